// The exception that has ended a rank's Python script. The rank copies it here, since Python frees
// it before mpi4py calls MPI_Finalize or MPI_Abort.
#pragma once

#include <stdint.h>

enum { UNCAUGHT_FRAME_LIMIT = 48 };

struct uncaught_exception {
    char type[120], message[512];
    // Of a deeper traceback, the outer and the inner half of the limit are kept.
    uint32_t depth;
    struct uncaught_frame {
        char function[92], file[416];
        uint32_t line;
    } frames[UNCAUGHT_FRAME_LIMIT]; // outermost first
};
