// C++ exceptions that nothing caught. The runtime ends the process with abort(), which is wrapped
// to ask it about the exception while that is still allowed.
#pragma once

// UNCAUGHT_MARK, the mangled type, a space and what(); NULL if this thread has not aborted over an
// exception. Async-signal-safe.
const char *cxx_exception_text(void);
