// Chooses the one thread that stands for a rank.
#pragma once

#include "gather/inspect/rank_capture.h"

enum lead_purpose {
    LEAD_FOR_SNAPSHOT, // the thread that says why the rank fails or waits
    LEAD_FOR_PROFILE,  // the thread that says where its time goes
};

// One of the last capture's threads, which has a stack if any has. If the rank has a followed or
// a stuck thread, it is that one. NULL if there is none.
struct captured_thread *lead_thread(const struct rank_capture *rank, enum lead_purpose purpose);
