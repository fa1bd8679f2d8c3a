#include "gather/inspect/frame_builder.h"

#include <string.h>

#include "gather/symbols/symtab.h"
#include "tree-merge/model/intern.h"

struct builder {
    struct report *report;
    struct address_space *space;
    frame_list frames;  // outermost first
    size_t atp_entered; // the count of frames when ATP's own work began, or SIZE_MAX
};

static uint64_t omitted_frames(const struct trace *trace) {
    return trace->depth - MIN(trace->depth, 2 * (uint64_t)TRACE_HALF);
}

static void add_marker(struct builder *builder, const char *name, uint64_t omitted) {
    *ARRAY_ADD(builder->frames) = (struct frame){.function = intern(name), .omitted = omitted};
}

static const char *last_name(const struct builder *builder) {
    return builder->frames.count ? builder->frames.items[builder->frames.count - 1].function : NULL;
}

// A wrapper stands for the function that it wraps, which may have left no frame of its own.
static void add_atp_frame(struct builder *builder, struct site *site) {
    struct frame frame = {.function = site_frames(site)->items[0].function};
    if (frame.function && text_starts(frame.function, "wrap_"))
        frame.function = symbol_readable(frame.function + strlen("wrap_"));
    bool is_mpi = frame_is_mpi_call(&frame);
    if (is_mpi ||
        (frame.function && text_among(frame.function, "exit _exit _Exit abort PMIx_Abort"))) {
        const struct mapping *library = address_space_file(
            builder->space,
            is_mpi || frame.function[0] == 'P' ? "libmpi.so* libmpich.so*" : "libc.so* libc-2*");
        frame.module = library ? address_space_binary(builder->space, library)->path : NULL;
        if (frame.function != last_name(builder))
            *ARRAY_ADD(builder->frames) = frame;
        builder->atp_entered = SIZE_MAX;
    } else if (builder->atp_entered == SIZE_MAX && text_order(frame.function, "run_thread") != 0) {
        builder->atp_entered = builder->frames.count - (last_name(builder) == intern(FRAME_SIGNAL));
    }
}

static void note_module(struct report *report, const struct elf_module *binary) {
    if (binary->build_id && report_build_id(report, binary->path) != binary->build_id)
        *ARRAY_ADD(report->modules) = (struct module){binary->path, binary->build_id};
}

static bool is_signal_frame(struct site *site) {
    bool is_signal = false;
    if (site->binary->kind == KIND_SYSTEM && site_rules(site))
        dwarf_frame_info(site->rules, NULL, NULL, &is_signal);
    return is_signal;
}

static void add_site(struct builder *builder, struct site *site) {
    if (!site || is_signal_frame(site)) {
        if (site || last_name(builder) != intern(FRAME_UNKNOWN))
            add_marker(builder, site ? FRAME_SIGNAL : FRAME_UNKNOWN, 0);
        return;
    }
    if (site->binary->is_atp) {
        add_atp_frame(builder, site);
        return;
    }
    // What ATP calls in libc is its own work; anything else is the application's handler or MPI.
    if (site->binary->kind != KIND_SYSTEM)
        builder->atp_entered = SIZE_MAX;
    note_module(builder->report, site->binary);
    const frame_list *found = site_frames(site);
    const struct frame *last =
        builder->frames.count ? &builder->frames.items[builder->frames.count - 1] : NULL;
    if (last && !last->offset && last->function && last->function == found->items[0].function)
        builder->frames.count--; // the wrapper's stand-in is not needed
    ARRAY_EACH (frame, *found)
        *ARRAY_ADD(builder->frames) = *frame;
}

node_id frames_add_trace(struct report *report, struct address_space *space,
                         const struct trace *trace) {
    struct builder builder = {report, space, {0}, SIZE_MAX};
    for (uint64_t level = trace->depth; level-- > 0;) {
        if (level >= TRACE_HALF && level < TRACE_HALF + omitted_frames(trace)) {
            add_marker(&builder, FRAME_RECURSION, omitted_frames(trace));
            level = TRACE_HALF;
            continue;
        }
        struct site *site = address_space_site(space, trace_address(trace, level));
        bool is_main = site && text_order(site_frames(site)->items[0].function, "main") == 0;
        if (level + 1 == trace->depth && !trace->complete && !is_main)
            add_marker(&builder, FRAME_TRUNCATED, 0);
        add_site(&builder, site);
    }
    size_t count = frames_compress_recursion(builder.frames.items,
                                             MIN(builder.frames.count, builder.atp_entered));
    node_id end = tree_path(&report->tree, builder.frames.items, count);
    free(builder.frames.items);
    return end;
}

struct stack_signature stack_signature_of(struct address_space *space, const struct trace *trace) {
    struct stack_signature signature = {0};
    for (uint64_t level = 0; level < MIN(trace->depth, TRACE_HALF); level++) {
        struct site *site = address_space_site(space, trace_address(trace, level));
        enum frame_kind kind = site ? site->binary->kind : KIND_SYSTEM;
        // The recorder's frames count as MPI's, and those of libatp's handlers do not.
        signature.in_mpi |= kind == KIND_MPI && !signature.in_user_code &&
                            !(site->binary->is_atp && strstr(site->binary->path, "libatp.so"));
        if (kind != KIND_USER && kind != KIND_INTERPRETER)
            continue;
        // Inside a loop the address keeps changing, so there only the function counts.
        bool in_loop = !signature.in_user_code && !signature.in_mpi;
        uint64_t address =
            in_loop ? elf_module_function_start(site->binary, site->address) : site->address;
        signature.place = hash_mix(signature.place, address);
        signature.in_user_code = true;
    }
    signature.in_mpi &= signature.in_user_code;
    return signature;
}
