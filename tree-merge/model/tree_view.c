#include "tree-merge/model/tree_view.h"

#include "tree-merge/model/frame_kind.h"
#include <string.h>

// What is known of a path from the root, carried from parent to child.
struct path_state {
    node_id shown;        // the last frame that was kept
    node_id process;      // the frame of the child or spawned process that it is in, or ROOT
    node_id before_call;  // what was last kept before the library call that the path is in
    enum frame_kind kind; // of the last frame, markers aside
    bool named;           // that call has been given a name which users know
    bool has_user_code, started;
    bool in_script; // it has had a Python frame
};

static bool is_library(enum frame_kind kind) {
    return kind == KIND_MPI || kind == KIND_SYSTEM;
}

// A run of library frames is shown as the function by which it was entered. Language bindings come
// before the C function of MPI, so a later frame may replace an earlier one.
static void step_into_library(struct tree *tree, struct path_state *path, const struct frame *frame,
                              enum frame_kind kind) {
    bool entering = !is_library(path->kind) || (kind == KIND_MPI && path->kind != KIND_MPI);
    bool is_public = kind == KIND_MPI ? frame_is_mpi_call(frame) : frame->function != NULL;
    if (entering && !is_library(path->kind))
        path->before_call = path->shown;
    if (entering || (!path->named && is_public && kind == path->kind)) {
        struct frame entry = frame->function ? frame_function(*frame) : *frame;
        path->shown = tree_child(tree, path->before_call, &entry);
        path->named = is_public;
    }
    if (entering)
        path->kind = kind;
}

// Once a path has Python frames, the interpreter's own say nothing more. Before that, one stands
// for it, since a process that is starting or ending may never get any.
static void enter_script(struct tree *tree, struct path_state *path) {
    if (!path->in_script && path->kind == KIND_INTERPRETER)
        path->shown = tree_node(tree, path->shown)->parent;
    path->in_script = true;
}

// Of a stripped library, one frame says as much as many. libffi is how ctypes makes its calls.
static bool is_hidden_by_script(const struct path_state *path, const struct frame *frame,
                                enum frame_kind kind) {
    bool is_nameless_sequel = !frame->function && kind == path->kind && !is_library(kind);
    bool is_libffi = frame->module && text_starts(text_basename(frame->module), "libffi");
    return kind == KIND_INTERPRETER || is_nameless_sequel || is_libffi;
}

static bool is_shown_singly(enum frame_kind kind) {
    return kind == KIND_USER || kind == KIND_PACKAGE || kind == KIND_EXTENSION ||
           kind == KIND_MARKER;
}

static void step(struct tree *tree, struct path_state *path, const struct frame *frame,
                 enum frame_kind kind, bool internals) {
    if (frame_is_process(frame)) {
        path->shown = path->process = tree_child(tree, ROOT, frame);
        return;
    }
    // Without libc's symbols its start-up code has no names, and neither has _start in a stripped
    // program, so those are known by their place.
    bool starting = kind == KIND_STARTUP || (!path->started && kind == KIND_SYSTEM);
    if (kind == KIND_STARTUP && !internals && !path->started)
        *path = (struct path_state){.shown = path->process, .process = path->process};
    path->has_user_code |= kind == KIND_USER || kind == KIND_EXTENSION;
    if (frame->language == LANGUAGE_PYTHON && !internals)
        enter_script(tree, path);
    path->started |= !starting && (frame->function || path->shown != path->process);
    if (internals) {
        path->shown = tree_child(tree, path->shown, frame);
    } else if (starting || (path->in_script && is_hidden_by_script(path, frame, kind)) ||
               (kind == KIND_MARKER && is_library(path->kind) && frame->omitted)) {
        return;
    } else if (is_library(kind)) {
        step_into_library(tree, path, frame, kind);
    } else if (kind != path->kind || is_shown_singly(kind)) {
        path->shown = tree_child(tree, path->shown, frame);
        path->kind = kind;
    }
}

static bool is_wanted(struct view_options options, enum role role, const struct path_state *path) {
    return role == ROLE_LEAD || options.threads == THREADS_ALL ||
           (options.threads == THREADS_BUSY && path->has_user_code);
}

// Makes the path to `id` in the view, from the draft in which it was worked out.
static node_id copy_path(struct tree *tree, const struct tree *draft, node_id *copied, node_id id) {
    const struct node *node = tree_node(draft, id);
    if (id != ROOT && copied[id] == ROOT)
        copied[id] = tree_child(tree, copy_path(tree, draft, copied, node->parent), &node->frame);
    return copied[id];
}

// A frame without a name is shown by its address, which addr2line can turn into the line. But
// threads that were running are at as many addresses as there are threads, and so are samples.
static bool stands_for_function(const struct tree *tree, const struct node *node) {
    return !node->frame.function &&
           (tree_has_samples(tree) || (node_ends_stack(node) && !node->has_failure));
}

void tree_view_init(struct tree_view *view, const struct tree *source,
                    struct view_options options) {
    size_t count = source->nodes.count;
    AUTO(tree_release) struct tree draft;
    AUTO_FREE struct path_state *paths = NEW(struct path_state, count);
    tree_init(&draft);
    for (node_id id = 1; id < count; id++) {
        const struct node *node = tree_node(source, id);
        bool merged = options.by_function || stands_for_function(source, node);
        struct frame frame = merged ? frame_function(node->frame) : node->frame;
        paths[id] = paths[node->parent];
        step(&draft, &paths[id], &frame, frame_kind(&node->frame), options.internals);
        // A thread that is nowhere but in start-up code is still somewhere.
        if (paths[id].shown == ROOT && node_ends_stack(node))
            paths[id].shown = tree_child(&draft, ROOT, &frame);
    }

    tree_init(&view->tree);
    view->shown_as = NEW(node_id, count);
    AUTO_FREE node_id *copied = NEW(node_id, draft.nodes.count);
    struct pending_unions pending = {0};
    for (node_id id = 0; id < count; id++)
        for (enum role role = 0; role < ROLE_COUNT; role++) {
            const rankset *ends = tree_node(source, id)->ends[role];
            if (!ends || !is_wanted(options, role, &paths[id]))
                continue;
            AUTO_RANKSET rankset *ranks =
                options.only ? rankset_intersection(ends, options.only) : rankset_share(ends);
            if (!ranks)
                continue;
            node_id shown = copy_path(&view->tree, &draft, copied, paths[id].shown);
            tree_add_ends(&view->tree, &pending, shown, role, ranks);
        }
    tree_flush_ends(&view->tree, &pending);
    for (node_id id = 0; id < count; id++)
        view->shown_as[id] = copied[paths[id].shown];
}

void tree_view_release(struct tree_view *view) {
    tree_release(&view->tree);
    memory_release(&view->shown_as);
}
