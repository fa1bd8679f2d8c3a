// Many reports, grouped by their signatures. Strings are interned, except the paths.
#pragma once

#include "tree-merge/model/report.h"

struct listed_run {
    char *path;
    const char *signature, *job_id, *command;
    const char *host; // the one that all suspects were on, or NULL
    struct job_run run;
    nanos time;
    uint32_t size;
};

// A host that had the suspects of many runs.
struct recurring_host {
    const char *name; // NULL if there is none
    size_t runs;
};

struct run_group {
    const struct listed_run *runs; // newest first
    size_t count;
    const char *title;   // "SIGSEGV in Domain::pbc"
    const char *message; // the newest run's last words or reason, or NULL
    struct recurring_host host;
};

struct run_list {
    ARRAY(struct listed_run) runs;
    ARRAY(struct run_group) groups; // largest first
    struct recurring_host host;     // over all groups
    const char *first_host;
    bool has_several_hosts;
    size_t unreadable;
    const char *first_error;
};

// With no paths, reads the working directory and ATP_OUTPUT_DIR. Release the list in any case.
bool run_list_read(struct run_list *list, char *const *paths, size_t count, struct error *error);
void run_list_release(struct run_list *list);
