// Reports to test with. The caller destroys them.
#pragma once

#include "tests/support/random.h"
#include "tree-merge/model/report.h"

#define LIBC "!/lib/libc.so.6"
#define LIBMPI "!/lib/libmpi.so.40"
#define START_UP "_start __libc_start_main" LIBC " __libc_start_call_main" LIBC " "

// The README's example, judged: rank 4 of 6 writes through NULL and the others wait in a barrier.
struct report *sample_crash(void);

// A random part of a job. Two parts may share ranks, and then hold the same of each.
struct report *sample_part(struct seed *seed, uint64_t job_seed);

// A random profile of one host's ranks, which are placed round robin.
struct report *sample_profile(struct seed *seed, uint32_t host, uint32_t hosts);
