// The verdict on a profile: how much time is lost, the largest cause, and who is to blame.
#pragma once

#include "tree-merge/model/report.h"

// It also gives a minimum of 0 to what some ranks lack.
void profile_judge(struct report *report);
