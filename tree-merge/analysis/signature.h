// What reports of the same failure have in common, whatever the job's size, ranks, hosts, addresses
// and arguments. Both results are interned, and need a judged report.
#pragma once

#include "tree-merge/model/report.h"

// 16 hexadecimal digits.
const char *signature_of(const struct report *report);
// The same for people: "SIGSEGV in store_cell at solver.c:12".
const char *signature_title(const struct report *report);
