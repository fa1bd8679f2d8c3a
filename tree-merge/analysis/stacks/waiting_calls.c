#include "tree-merge/analysis/stacks/waiting_calls.h"

#include "tree-merge/model/frame_kind.h"

#define C10D_SCRIPT "/torch/distributed/distributed_c10d.py"

static const struct waiting_row {
    enum awaited awaited;
    const char *script;    // how a Python frame's file ends; NULL for native code
    const char *functions; // for text_among
} waiting_rows[] = {
    // torch.distributed. Its Python frames serve where the library has no names.
    {AWAITS_RANKS, C10D_SCRIPT,
     "all_reduce* all_gather* all_to_all* barrier monitored_barrier broadcast* gather* reduce "
     "reduce_scatter* scatter* recv* send* init_process_group new_group split_group "
     "_new_process_group_helper"},
    {AWAITS_RANKS, NULL,
     "c10d::Work::wait* c10d::wait_tensor* c10d::Reducer::finalize_backward* "
     "c10d::Reducer::sync_bucket_indices* c10d::verify_params_across_processes* "
     "c10d::broadcast_coalesced* torch::jit::PythonFutureWrapper::wait*"},
    // Its stores, through which ranks first meet.
    {AWAITS_RANKS, NULL,
     "c10d::TCPStore::TCPStore* c10d::TCPStore::doWait* c10d::TCPStore::wait* "
     "c10d::TCPStore::get* c10d::TCPStore::barrier* c10d::FileStore::wait* c10d::FileStore::get*"},
    // Gloo
    {AWAITS_RANKS, NULL,
     "gloo::transport::tcp::UnboundBuffer::wait* gloo::transport::tcp::Buffer::wait* "
     "gloo::transport::tcp::Pair::waitUntilConnected* gloo::rendezvous::Context::connectFullMesh*"},
    // NCCL, and RCCL, which has the same names.
    {AWAITS_RANKS, NULL,
     "ncclCommInit* ncclCommSplit ncclCommFinalize ncclCommDestroy ncclGroupEnd ncclAllReduce "
     "ncclAllGather ncclReduce ncclReduceScatter ncclBroadcast ncclBcast ncclAllToAll* ncclSend "
     "ncclRecv c10d::ProcessGroupNCCL::WorkNCCL::wait* "
     "c10d::ProcessGroupNCCL::WorkNCCL::synchronize* c10d::ProcessGroupNCCL::barrier*"},
    // CUDA. An asynchronous copy blocks too, if its memory is not pinned.
    {AWAITS_GPU, NULL,
     "cudaDeviceSynchronize cudaStreamSynchronize* cudaEventSynchronize cudaMemcpy* cudaFree "
     "cuCtxSynchronize* cuStreamSynchronize* cuEventSynchronize cuMemcpy*"},
    // HIP
    {AWAITS_GPU, NULL,
     "hipDeviceSynchronize hipStreamSynchronize* hipEventSynchronize hipMemcpy* hipFree"},
    {AWAITS_BACKWARD, NULL, "torch::autograd::ReadyQueue::pop*"},
};

static bool row_has(const struct waiting_row *row, const struct frame *frame) {
    bool is_of_file = frame->language == LANGUAGE_PYTHON
                          ? row->script && frame->file && text_ends(frame->file, row->script)
                          : !row->script;
    return is_of_file && frame->function && text_among(frame->function, row->functions);
}

static enum awaited awaited_in(const struct frame *frame) {
    for (size_t i = 0; i < COUNT_OF(waiting_rows); i++)
        if (row_has(&waiting_rows[i], frame))
            return waiting_rows[i].awaited;
    return AWAITS_NOTHING;
}

// A function that has called back into Python, as to pickle an object, does not wait. Neither does
// one that has raised an exception.
struct waiting_call waiting_call_of(const struct tree *tree, node_id id) {
    struct waiting_call call = {AWAITS_NOTHING};
    for (; id != ROOT; id = tree_node(tree, id)->parent) {
        const struct frame *frame = &tree_node(tree, id)->frame;
        if (frame->function && text_starts(frame->function, FRAME_UNCAUGHT))
            return (struct waiting_call){AWAITS_NOTHING};
        if (awaited_in(frame))
            call = (struct waiting_call){awaited_in(frame), frame};
        if (frame->language == LANGUAGE_PYTHON)
            break;
    }
    return call;
}

// This is asked of every stack of any job, so most frames are passed over by their first letters.
bool stack_awaits_gpu(const struct tree *tree, node_id id) {
    for (node_id at = id; at != ROOT; at = tree_node(tree, at)->parent) {
        const char *function = tree_node(tree, at)->frame.function;
        if (function && (text_starts(function, "cu") || text_starts(function, "hip")))
            return waiting_call_of(tree, id).awaited == AWAITS_GPU;
    }
    return false;
}

static bool is_native_among(const struct node *node, const char *functions) {
    return node->frame.function && node->frame.language == LANGUAGE_NATIVE &&
           text_among(node->frame.function, functions);
}

bool stack_runs_backward(const struct tree *tree, node_id id) {
    for (; id != ROOT; id = tree_node(tree, id)->parent)
        if (is_native_among(tree_node(tree, id), "torch::autograd::Engine::thread_main*"))
            return true;
    return false;
}

bool tree_has_process_group(const struct tree *tree) {
    ARRAY_EACH (node, tree->nodes)
        if (is_native_among(node, "c10d::*"))
            return true;
    return false;
}
