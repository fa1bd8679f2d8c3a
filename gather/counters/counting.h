// --counters on one host: each rank's totals, which the kernel counts, and its functions' shares,
// which are sampled. Nothing runs in the ranks. All functions take NULL, and then do nothing.
#pragma once

#include "gather/inspect/rank_capture.h"
#include "tree-merge/model/report.h"

struct counting;

// Starts to count the events that `list` names. Returns NULL if that is NULL.
struct counting *counting_create(const char *list);
void counting_add_rank(struct counting *counting, const struct target *target);
// Takes in the samples, and follows new threads. Call it many times a second.
void counting_update(struct counting *counting);
// Adds what has been counted so far, and why the rest has not. The caller tidies the report.
void counting_report(struct counting *counting, struct report *report);
void counting_destroy(struct counting *counting);

// For a profile that was asked for these events: says so of any that no host has heard of.
void counting_note_ignored(const char *list, struct report *report);
