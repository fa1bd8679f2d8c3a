// Notices that an uncaught exception has ended the script, before Python shuts down and forgets it.
// The exception is copied for later reports. A worker also reports it at once, since by the time of
// exit() Python has closed its connections, of which the other workers die.
//
// It adds one function to those of the module atexit.
#pragma once

// Does nothing unless Python is running in this process, and nothing the second time.
void script_exit_watch(void);
