// The calls, outside MPI, that mean waiting for other ranks or for a GPU. No recorder follows these
// libraries, so stacks must tell.
#pragma once

#include "tree-merge/model/tree.h"

enum awaited {
    AWAITS_NOTHING,
    AWAITS_RANKS,
    AWAITS_GPU,      // which may in turn wait for other ranks, in a kernel of NCCL's
    AWAITS_BACKWARD, // another thread of the rank, which runs PyTorch's backward pass for a GPU
};

struct waiting_call {
    enum awaited awaited;
    const struct frame *frame; // the outermost frame that says so; in the tree
};
// For the stack that ends at `id`.
struct waiting_call waiting_call_of(const struct tree *tree, node_id id);
bool stack_awaits_gpu(const struct tree *tree, node_id id);

// Whether that stack is of a thread that runs a backward pass.
bool stack_runs_backward(const struct tree *tree, node_id id);
// Whether any stack shows that the job communicates through torch.distributed.
bool tree_has_process_group(const struct tree *tree);
