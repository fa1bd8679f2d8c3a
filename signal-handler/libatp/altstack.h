// Every thread gets an alternate signal stack, so that its stack overflow can be reported.
#pragma once

// Gives the calling thread one, and from now on every thread that pthread_create starts.
void altstack_prepare(void);
