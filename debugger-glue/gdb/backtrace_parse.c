#include "debugger-glue/gdb/backtrace_parse.h"

#include <ctype.h>
#include <string.h>

#include "tree-merge/model/call_site.h"
#include "tree-merge/model/intern.h"

typedef ARRAY(struct mapped_file {
    uint64_t start, end, bias;
    const char *path;
}) file_list;

// "START END SIZE OFFSET [PERMISSIONS] PATH". A file's first mapping tells where it was loaded,
// unless it lies so low that it was linked for that address.
static void parse_mapping(char *line, file_list *files) {
    struct mapped_file file;
    file.start = strtoull(line, &line, 16);
    file.end = strtoull(line, &line, 16);
    file.path = intern(strchr(line, '/') ?: strstr(line, "[vdso]"));
    const struct mapped_file *before = files->count ? &files->items[files->count - 1] : NULL;
    file.bias = before && before->path == file.path ? before->bias
                : file.start > UINT32_MAX           ? file.start
                                                    : 0;
    if (file.path)
        *ARRAY_ADD(*files) = file;
}

// A report has the address inside a call, and no name for code in no file.
static void find_module(struct gdb_frame *found, const file_list *files) {
    struct frame *frame = &found->frame;
    ARRAY_EACH (file, *files)
        if (found->pc >= file->start && found->pc < file->end) {
            frame->module = file->path;
            frame->offset = found->pc - file->bias - (found->level > 0);
        }
    if (files->count && !frame->module && !frame->file)
        frame->function = intern(FRAME_UNKNOWN);
}

// Cuts "NAME (...) at FILE:LINE" or "NAME () from LIBRARY" down to the name.
static void parse_place(char *text, struct frame *frame) {
    for (char *open = text; (open = strstr(open, " (")); open++) {
        char *rest = open + 2 + (text_starts(open + 2, "...") ? 3 : 0), *colon = strrchr(rest, ':');
        if (text_starts(rest, ") at ") && colon) {
            frame->line = strtoul(colon + 1, NULL, 10);
            *colon = '\0';
            frame->file = intern(rest + strlen(") at "));
        } else if (text_starts(rest, ") from ")) {
            frame->module = intern(rest + strlen(") from "));
        } else if (strcmp(rest, ")") != 0) {
            continue;
        }
        *open = '\0';
        return;
    }
}

// gdb takes a function's name from its debug information, which has MPI's and glibc's inner one.
static const char *public_name(const char *name) {
    if (text_starts(name, "__GI___libc_"))
        return name + strlen("__GI___libc_");
    if (text_starts(name, "__GI_"))
        return name + strlen("__GI") + strspn(name + strlen("__GI"), "_");
    if (text_starts(name, "__libc_") && !text_starts(name, "__libc_start"))
        return name + strlen("__libc_");
    return name + text_starts(name, "PMPI_");
}

// "#3  0x000055d0 in solve (...) at /src/solver.c:20"
static void parse_frame(char *line, const file_list *files, struct gdb_frame *found) {
    struct frame *frame = &found->frame;
    found->level = strtoul(line + 1, &line, 10);
    line += strspn(line, " ");
    if (text_starts(line, "0x"))
        found->pc = strtoull(line, &line, 16);
    line += text_starts(line, " in ") ? strlen(" in ") : strspn(line, " ");
    parse_place(line, frame);
    if (strcmp(line, "??") != 0)
        frame->function = intern(public_name(line));
    find_module(found, files);
    if (text_starts(line, "<signal handler"))
        *frame = (struct frame){.function = intern(FRAME_SIGNAL)};
}

// `line` starts at its #.
static void insert_python_frame(char *line, gdb_backtrace *stack) {
    struct gdb_frame found = {.frame.language = LANGUAGE_PYTHON};
    parse_frame(line, &(file_list){0}, &found);
    struct gdb_frame *place = ARRAY_ADD(*stack);
    for (; place > stack->items && place[-1].frame.language != LANGUAGE_PYTHON &&
           place[-1].level >= found.level;
         place--)
        *place = place[-1];
    *place = found;
}

gdb_backtrace backtrace_parse(const char *text) {
    gdb_backtrace stack = {0};
    file_list files = {0};
    AUTO_FREE char *copy = text_copy(text);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
        if (text_starts(line + strspn(line, " "), "0x"))
            parse_mapping(line, &files);
        else if (line[0] == '#' && isdigit((unsigned char)line[1]))
            parse_frame(line, &files, ARRAY_ADD(stack));
        else if (text_starts(line, PYTHON_FRAME_PREFIX))
            insert_python_frame(strchr(line, '#'), &stack);
    free(files.items);
    // Beyond the loader's entry point gdb takes the program's arguments for return addresses.
    while (stack.count > 1 && stack.items[stack.count - 1].frame.function == intern(FRAME_UNKNOWN))
        stack.count--;
    return stack;
}

void backtrace_release(gdb_backtrace *stack) {
    memory_release(&stack->items);
    stack->count = 0;
}

const struct gdb_frame *backtrace_user_frame(const gdb_backtrace *stack) {
    AUTO(tree_release) struct tree tree;
    node_id end = ROOT;
    tree_init(&tree);
    for (size_t i = stack->count; i-- > 0;)
        end = tree_child(&tree, end, &stack->items[i].frame);
    node_id site = call_site_of(&tree, end).user_node;
    if (site != ROOT)
        return &stack->items[stack->count - tree_node(&tree, site)->depth];
    return stack->count ? stack->items : NULL;
}

// gdb hides such frames by default.
static bool is_past_main(const gdb_backtrace *stack, const struct gdb_frame *frame) {
    // In Fortran gdb stops at the main program, which the compiler's own main calls.
    if (text_order(frame->frame.function, "main") == 0 && frame->frame.file)
        return strcasestr(text_basename(frame->frame.file), ".f") != NULL;
    for (const struct gdb_frame *inner = stack->items; inner < frame; inner++)
        if (text_order(inner->frame.function, "main") == 0)
            return true;
    return false;
}

static bool is_atp(const struct frame *frame) {
    return frame->module && text_starts(text_basename(frame->module), "libatp") &&
           !frame_is_mpi_call(frame);
}

// The level of the signal that interrupted `frame`, if the thread now sleeps in ATP; or else 0.
static uint32_t held_signal_level(const gdb_backtrace *stack, const struct gdb_frame *frame) {
    const struct gdb_frame *innermost = stack->items;
    if (stack->count < 2 || text_order(innermost->frame.function, "syscall") != 0 ||
        !is_atp(&innermost[1].frame))
        return 0;
    while (frame > innermost && frame->frame.function != intern(FRAME_SIGNAL))
        frame--;
    return frame->level;
}

struct short_string backtrace_preparation(const gdb_backtrace *stack, const struct gdb_frame *frame,
                                          bool live) {
    return short_format("atp-prepare-frame %d %u", is_past_main(stack, frame),
                        live ? held_signal_level(stack, frame) : 0);
}

// How many of the innermost frames are ATP at work: its own, what they call in system libraries,
// and the signal that led there.
static size_t count_atp_frames(const gdb_backtrace *stack) {
    size_t count = 0;
    for (size_t i = 0; i < stack->count; i++) {
        const struct frame *frame = &stack->items[i].frame;
        if (frame->function == intern(FRAME_SIGNAL))
            return count + (count && count == i);
        if (is_atp(frame))
            count = i + 1;
        else if (frame_module_kind(frame->module) != KIND_SYSTEM)
            break;
    }
    return count;
}

bool backtrace_is_held_at_start(const gdb_backtrace *stack) {
    const char *outermost = stack->count ? stack->items[stack->count - 1].frame.module : NULL;
    return outermost && text_among(text_basename(outermost), "ld-linux* ld-2*") &&
           count_atp_frames(stack) && frame_kind(&backtrace_user_frame(stack)->frame) != KIND_USER;
}

struct frame *backtrace_frames(const gdb_backtrace *stack, size_t *count) {
    struct frame *frames = NEW(struct frame, stack->count + 1);
    size_t own = count_atp_frames(stack);
    *count = 0;
    if (stack->count >= BACKTRACE_LIMIT)
        frames[(*count)++].function = intern(FRAME_TRUNCATED);
    for (size_t i = stack->count; i-- > own;)
        if (!is_atp(&stack->items[i].frame))
            frames[(*count)++] = stack->items[i].frame;
    *count = frames_compress_recursion(frames, *count);
    return frames;
}

// "* 1    Thread 0x7f00 (LWP 2214) ...", or without the thread library "LWP 2214" or "process 2214"
pid_t gdb_thread_id(const char *text) {
    const char *id = strstr(text, "LWP ") ?: strstr(text, "process ");
    return id ? (pid_t)strtol(strchr(id, ' '), NULL, 10) : 0;
}

unsigned gdb_thread_to_select(const char *text, pid_t tid) {
    AUTO_FREE char *copy = text_copy(text);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
        if (tid && gdb_thread_id(line) == tid)
            return line[0] == '*' ? 0 : strtoul(line, NULL, 10);
    return 0;
}
