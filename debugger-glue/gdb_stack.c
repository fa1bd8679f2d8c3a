#include "debugger-glue/gdb_stack.h"

#include <ctype.h>
#include <string.h>

#include "tree-merge/intern.h"

typedef ARRAY(struct library {
    uint64_t start, end;
    const char *path;
}) library_list;

// "0x00007f00 0x00007fff  Yes (*)     /lib/libmpi.so.40"
static void parse_library(char *line, library_list *libraries) {
    struct library library;
    library.start = strtoull(line, &line, 16);
    library.end = strtoull(line, &line, 16);
    if ((library.path = intern(strchr(line, '/'))))
        *ARRAY_ADD(*libraries) = library;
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

// "#3  0x000055d0 in solve (...) at /src/solver.c:20"
static void parse_frame(char *line, const library_list *libraries, struct gdb_frame *found) {
    struct frame *frame = &found->frame;
    found->level = strtoul(line + 1, &line, 10);
    line += strspn(line, " ");
    if (text_starts(line, "0x"))
        found->pc = strtoull(line, &line, 16);
    line += text_starts(line, " in ") ? strlen(" in ") : strspn(line, " ");
    parse_place(line, frame);
    if (text_starts(line, "<signal handler"))
        frame->function = intern(FRAME_SIGNAL);
    else if (strcmp(line, "??") != 0)
        frame->function = intern(line + text_starts(line, "PMPI_"));
    ARRAY_EACH (library, *libraries)
        if (found->pc >= library->start && found->pc < library->end)
            frame->module = library->path;
}

gdb_stack gdb_stack_parse(const char *text) {
    gdb_stack stack = {0};
    library_list libraries = {0};
    AUTO_FREE char *copy = text_copy(text);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
        if (text_starts(line, "0x"))
            parse_library(line, &libraries);
        else if (line[0] == '#' && isdigit((unsigned char)line[1]))
            parse_frame(line, &libraries, ARRAY_ADD(stack));
    free(libraries.items);
    return stack;
}

void gdb_stack_release(gdb_stack *stack) {
    memory_release(&stack->items);
    stack->count = 0;
}

// The vDSO, which has clock_gettime's inside, is in no library's range and has no source.
static bool is_in_vdso(const gdb_stack *stack, const struct gdb_frame *found) {
    return found == stack->items && stack->count > 1 && !found->frame.module &&
           !found->frame.file && frame_module_kind(found[1].frame.module) == KIND_SYSTEM &&
           found->pc >> 40 == 0x7f;
}

const struct gdb_frame *gdb_stack_user_frame(const gdb_stack *stack) {
    ARRAY_EACH (found, *stack)
        if (frame_kind(&found->frame) == KIND_USER && !is_in_vdso(stack, found) &&
            found->pc > 0xfff)
            return found;
    return stack->count ? stack->items : NULL;
}

bool gdb_stack_is_past_main(const gdb_stack *stack, const struct gdb_frame *frame) {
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

// How many of the innermost frames are ATP at work: its own, what they call in system libraries,
// and the signal that led there.
static size_t count_atp_frames(const gdb_stack *stack) {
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

struct frame *gdb_stack_frames(const gdb_stack *stack, size_t *count) {
    struct frame *frames = NEW(struct frame, stack->count + 1);
    size_t own = count_atp_frames(stack);
    *count = 0;
    if (stack->count >= GDB_STACK_LIMIT)
        frames[(*count)++].function = intern(FRAME_TRUNCATED);
    for (size_t i = stack->count; i-- > own;)
        if (!is_atp(&stack->items[i].frame) && !is_in_vdso(stack, &stack->items[i]))
            frames[(*count)++] = stack->items[i].frame;
    *count = frames_fold(frames, *count);
    return frames;
}

// "* 1    Thread 0x7f00 (LWP 2214) ...", or without the thread library "LWP 2214" or "process 2214"
unsigned gdb_thread_to_select(const char *text, pid_t tid) {
    AUTO_FREE char *copy = text_copy(text);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        const char *id = strstr(line, "LWP ") ?: strstr(line, "process ");
        if (id && strtol(strchr(id, ' '), NULL, 10) == tid)
            return line[0] == '*' ? 0 : strtoul(line, NULL, 10);
    }
    return 0;
}
