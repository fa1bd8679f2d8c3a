// The numbers of system calls that older headers lack, as glibc 2.28's do. They are the same on
// every architecture. A kernel that is too old for one answers ENOSYS.
#pragma once

#include <sys/syscall.h>

#ifndef SYS_pidfd_send_signal
#define SYS_pidfd_send_signal 424 // Linux 5.1
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434 // 5.3
#endif
#ifndef SYS_close_range
#define SYS_close_range 436 // 5.9
#endif
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438 // 5.6
#endif
