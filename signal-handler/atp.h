/* Calls that a program can make to ATP. Link with -latp; atp_dump(3) describes them.
 * They do nothing unless ATP is enabled, and Fortran calls them by the same names. */
#ifndef ATP_H
#define ATP_H

#ifdef __cplusplus
extern "C" {
#endif

/* Tells the watchdog that this rank is getting on, in a long phase without MPI. */
void atp_progress(void);

/* Reports where all ranks of the job are, and returns when that is done. Not collective. */
void atp_dump(void);

/* Gives this process's resident and virtual memory (VmRSS and VmSize) in bytes, whether or not
 * ATP is enabled. Either pointer may be null. Returns 0, or -1 if they cannot be read. */
int atp_memory(long long *resident, long long *size);

#ifdef __cplusplus
}
#endif

#endif
