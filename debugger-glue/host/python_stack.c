#include "debugger-glue/host/python_stack.h"

#include <inttypes.h>
#include <stdio.h>

#include "debugger-glue/gdb/backtrace_parse.h"
#include "gather/inspect/python_frames.h"
#include "gather/postmortem/core_source.h"

// Each line is "PC SP". gdb counts an inlined call as a frame, with the same two as its caller.
static void parse_trace(const char *text, struct trace *trace) {
    uint64_t last_sp = 0;
    for (const char *line = text; (line = strstr(line, "\n0x")); line++) {
        char *rest;
        uint64_t pc = strtoull(line, &rest, 16), sp = strtoull(rest, NULL, 16);
        if (sp == last_sp && trace->depth)
            trace->pcs[trace_index(trace->depth - 1)] = 0;
        trace_add(trace, pc, trace->depth == 0, last_sp = sp);
    }
    trace->complete = trace->depth < BACKTRACE_LIMIT;
}

// No text may pass through gdb's commands as it is.
static void print_echo(const char *text) {
    fputs("echo ", stdout);
    for (; *text; text++)
        printf("\\%03o", (unsigned char)*text);
    puts("\\n");
}

void python_stack_list(const char *frames) {
    pid_t tid = gdb_thread_id(frames);
    const char *path = getenv(CORE_PATH_VARIABLE);
    AUTO_CORE_FILE *core = path && *path ? core_file_open(path, NULL) : NULL;
    AUTO(address_space_release) struct address_space space = {0};
    if (core)
        address_space_load(&space, core_source(core));
    else if ((path && *path) || !address_space_open(&space, tid))
        return;
    AUTO(python_stack_release) struct python_stack stack = {0};
    AUTO_FREE struct trace *trace = NEW(struct trace, 1);
    parse_trace(frames, trace);
    python_find_runtime(&space);
    python_take_stack(&space, tid, true, &stack);
    AUTO_FREE uint64_t *levels = python_frame_levels(&space, trace, &stack);
    for (size_t i = 0; i < MIN(stack.frames.count, BACKTRACE_LIMIT); i++) {
        const struct python_frame *frame = &stack.frames.items[i];
        AUTO_FREE char *line =
            text_format(PYTHON_FRAME_PREFIX "%" PRIu64 " %s () at %s:%u", levels[i],
                        frame->function ?: "??", frame->file ?: "??", frame->position.line);
        print_echo(line);
    }
}

// What leads from a script to native code and back has mostly no names.
static bool is_hidden(const struct gdb_frame *found) {
    const struct frame *frame = &found->frame;
    enum frame_kind kind = frame_kind(frame);
    return kind == KIND_INTERPRETER || kind == KIND_STARTUP || (!frame->function && found->level) ||
           (frame->module && text_among(text_basename(frame->module), "libatp* libffi*"));
}

void python_stack_show(const char *stack) {
    AUTO(backtrace_release) gdb_backtrace frames = backtrace_parse(stack);
    ARRAY_EACH (found, frames) {
        const struct frame *frame = &found->frame;
        if (is_hidden(found))
            continue;
        AUTO_FREE char *name = frame_full_name(frame);
        printf("#%-3u%s", found->level, name);
        if (frame->file)
            printf(" at %s:%u", frame->file, frame->line);
        else if (frame->function && frame->module)
            printf(" from %s", frame->module);
        puts(frame->language == LANGUAGE_PYTHON ? " (Python)" : "");
    }
}
