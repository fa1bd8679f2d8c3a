#include "gather/inspect/frame_providers.h"

#include <string.h>

#include "gather/symbols/demangle.h"
#include "signal-handler/shm/frame_names.h"
#include "tree-merge/model/intern.h"

void frame_path_add_marker(struct frame_path *path, const char *name, uint64_t omitted) {
    *ARRAY_ADD(path->frames) = (struct frame){.function = intern(name), .omitted = omitted};
}

// `function` is interned.
static bool ends_with(const struct frame_path *path, const char *function) {
    return path->frames.count && path->frames.items[path->frames.count - 1].function == function;
}

static bool is_unknown_code(struct pc_info *pc) {
    return !pc;
}

static void add_unknown_code(struct frame_path *path, struct pc_info *pc) {
    if (!ends_with(path, intern(FRAME_UNKNOWN)))
        frame_path_add_marker(path, FRAME_UNKNOWN, 0);
}

static bool is_signal_frame(struct pc_info *pc) {
    bool is_signal = false;
    if (pc->binary->kind == KIND_SYSTEM && pc_rules(pc))
        dwarf_frame_info(pc->rules, NULL, NULL, &is_signal);
    return is_signal || pc_returns_from_signal(pc);
}

static void add_signal_frame(struct frame_path *path, struct pc_info *pc) {
    frame_path_add_marker(path, FRAME_SIGNAL, 0);
}

// The name that the application has called one of ATP's functions by.
static const char *public_name(struct pc_info *pc) {
    const char *function = pc_function(pc);
    bool is_wrapper = function && text_starts(function, WRAPPER_PREFIX);
    return is_wrapper ? demangle_symbol(function + strlen(WRAPPER_PREFIX)) : function;
}

// The files of the library whose function this one of ATP's replaces, or NULL.
static const char *replaced_library(struct pc_info *pc) {
    struct frame frame = {.function = public_name(pc)};
    if (!frame.function)
        return NULL;
    if (frame_is_mpi_call(&frame) || text_among(frame.function, REPLACED_IN_MPI))
        return "libmpi.so* libmpich.so*";
    return text_among(frame.function, REPLACED_IN_LIBC) ? "libc.so* libc-2*" : NULL;
}

static bool is_atp_wrapper(struct pc_info *pc) {
    return pc->binary->is_atp && replaced_library(pc);
}

// A wrapper stands in for the function that it wraps, which may have left no frame of its own.
static void add_stand_in(struct frame_path *path, struct pc_info *pc) {
    const struct mapping *library = address_space_file(path->space, replaced_library(pc));
    struct frame frame = {.function = public_name(pc)};
    frame.module = library ? address_space_binary(path->space, library)->path : NULL;
    if (!ends_with(path, frame.function))
        *ARRAY_ADD(path->frames) = frame;
    path->atp_entered = ATP_NOT_ENTERED;
}

static bool is_atp_code(struct pc_info *pc) {
    return pc->binary->is_atp;
}

// The frame of a signal that led into ATP's handler goes with it.
static void enter_atp(struct frame_path *path, struct pc_info *pc) {
    bool only_starts_thread = text_order(pc_function(pc), THREAD_TRAMPOLINE_NAME) == 0;
    if (path->atp_entered == ATP_NOT_ENTERED && !only_starts_thread)
        path->atp_entered = path->frames.count - ends_with(path, intern(FRAME_SIGNAL));
}

static void note_module(struct report *report, const struct elf_module *binary) {
    if (binary->build_id && report_build_id(report, binary->path) != binary->build_id)
        *ARRAY_ADD(report->modules) = (struct module){binary->path, binary->build_id};
}

static bool ends_with_stand_in(const struct frame_path *path, const char *function) {
    return function && ends_with(path, function) &&
           !path->frames.items[path->frames.count - 1].offset;
}

static void add_native(struct frame_path *path, struct pc_info *pc) {
    // What ATP calls in libc is its own work; anything else is the application's handler or MPI.
    if (pc->binary->kind != KIND_SYSTEM)
        path->atp_entered = ATP_NOT_ENTERED;
    note_module(path->report, pc->binary);
    const frame_list *frames = pc_frames(pc);
    if (ends_with_stand_in(path, frames->items[0].function))
        path->frames.count--;
    ARRAY_EACH (frame, *frames)
        *ARRAY_ADD(path->frames) = *frame;
}

// The first that claims a frame replaces it. So only the first row is asked about a NULL `pc`.
static const struct frame_provider {
    bool (*claims)(struct pc_info *pc);
    void (*replace)(struct frame_path *path, struct pc_info *pc);
} providers[] = {
    {is_unknown_code, add_unknown_code},
    {is_signal_frame, add_signal_frame},
    {is_atp_wrapper, add_stand_in},
    {is_atp_code, enter_atp},
};

void frame_path_add(struct frame_path *path, struct pc_info *pc) {
    for (size_t i = 0; i < COUNT_OF(providers); i++)
        if (providers[i].claims(pc)) {
            providers[i].replace(path, pc);
            return;
        }
    add_native(path, pc);
}
