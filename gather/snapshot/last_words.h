// Picks, from the end of a rank's output, the words that are most likely to say why it failed.
#pragma once

#include "gather/inspect/shm_view.h"
#include "tree-merge/model/tree.h"

struct last_words {
    const char *text;    // one line, interned; NULL if the rank has printed nothing
    const char *places;  // "a.c:9 b.c:4": those that an error message names; interned, or NULL
    bool is_reason;      // it is the message with which a runtime on the stack ends a program
    bool is_outside_mpi; // and that runtime is MPI, which was not initialized or was finalized
};

// For a rank that has ended itself, with the stack that ends at `end`: a runtime's message, or else
// an error message of the program's, or else its last line.
struct last_words last_words_of_ending(const struct rank_output *output, const struct tree *tree,
                                       node_id end);
// For a rank that was struck by a signal, and so has had no time to say why.
const char *last_words_last_line(const struct rank_output *output);
