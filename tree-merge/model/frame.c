#include "tree-merge/model/frame.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "common/hash_index.h"
#include "common/memory.h"
#include "tree-merge/model/intern.h"

int frame_order(const struct frame *a, const struct frame *b) {
    int order = text_order(a->function, b->function);
    order = order ? order : text_order(a->file, b->file);
    order = order ? order : ORDER(a->line, b->line);
    if (order || a->function)
        return order;
    order = text_order(a->module, b->module);
    return order ? order : ORDER(a->offset, b->offset);
}

uint64_t frame_hash(const struct frame *frame) {
    uint64_t hash = hash_mix((uintptr_t)frame->function, frame->line);
    hash = hash_mix(hash, (uintptr_t)frame->file);
    return frame->function ? hash
                           : hash_mix(hash_mix(hash, (uintptr_t)frame->module), frame->offset);
}

void frame_merge(struct frame *frame, const struct frame *other) {
    if (frame->module != other->module || frame->offset != other->offset)
        frame->offset = 0;
    if (text_order(other->module, frame->module) > 0)
        frame->module = other->module;
    if (frame->callee != other->callee)
        frame->callee = NULL;
    frame->language = MAX(frame->language, other->language);
    frame->start = MAX(frame->start, other->start);
    frame->omitted = MAX(frame->omitted, other->omitted);
    frame->inlined &= other->inlined;
    frame->wrapper_like |= other->wrapper_like;
}

struct frame frame_function(struct frame frame) {
    if (frame.language != LANGUAGE_PYTHON) // there, names such as __init__ say little without it
        frame.file = NULL;
    frame.callee = NULL;
    frame.line = 0;
    if (!frame.function && frame.start)
        frame.offset = frame.start;
    return frame;
}

char *frame_full_name(const struct frame *frame) {
    if (frame->function || !frame->module)
        return text_copy(frame->function ? frame->function : FRAME_UNKNOWN);
    return text_format("%s+0x%" PRIx64, text_basename(frame->module), frame->offset);
}

// Cuts the parameter list, which is the last thing in parentheses if only qualifiers follow it.
static void cut_parameters(char *name) {
    char *close = strrchr(name, ')');
    if (!close || strpbrk(close, ":>}") || strcmp(name, "operator()") == 0 ||
        text_ends(name, "::operator()"))
        return;
    for (int depth = 0; close > name; close--)
        if ((depth += (*close == ')') - (*close == '(')) == 0) {
            *close = '\0';
            return;
        }
}

// Empties the brackets of every template: vector<int>::at becomes vector<>::at.
static void cut_templates(char *name) {
    char *kept = name;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        bool starts_word = at == name || !(isalnum((unsigned char)at[-1]) || at[-1] == '_');
        size_t symbol = starts_word && text_starts(at, "operator") ? 8 + strspn(at + 8, "<>=-") : 0;
        if (symbol && depth == 0) {
            memmove(kept, at, symbol);
            kept += symbol;
        }
        if (symbol) {
            at += symbol - 1;
            continue;
        }
        depth -= *at == '>' && depth > 0;
        if (depth == 0)
            *kept++ = *at;
        depth += *at == '<';
    }
    *kept = '\0';
}

struct short_string frame_name(const struct frame *frame) {
    enum { LONG_NAME = 48, LONGEST_NAME = 72 };
    if (frame->omitted)
        return short_format("[recursion: %u more frames]", frame->omitted);
    AUTO_FREE char *name = frame_full_name(frame);
    cut_parameters(name);
    if (strlen(name) > LONG_NAME)
        cut_templates(name);
    size_t length = strlen(name);
    if (length <= LONGEST_NAME)
        return short_format("%s", name);
    const char *tail = name + length - (LONGEST_NAME - 3);
    while ((*tail & 0xc0) == 0x80)
        tail++;
    return short_format("...%s", tail);
}

struct short_string frame_place(const struct frame *frame) {
    if (frame->file && frame->line)
        return short_format("%s:%u", text_basename(frame->file), frame->line);
    return short_format("%s", frame->file ? text_basename(frame->file) : "");
}

struct short_string frame_label(const struct frame *frame) {
    return short_format("%s%s%s%s", frame_name(frame).text, frame->file ? "  " : "",
                        frame_place(frame).text, frame->inlined ? " (inlined)" : "");
}

enum { LONGEST_CYCLE = 48, SHORTEST_RECURSION = 16 };

static bool occurs_shortly_before(const struct frame *frames, size_t at) {
    for (size_t back = 1; back <= MIN(at, LONGEST_CYCLE); back++)
        if (frames[at - back].function == frames[at].function &&
            frame_order(&frames[at - back], &frames[at]) == 0)
            return true;
    return false;
}

static struct frame marker_for(const struct frame *frames, size_t count) {
    struct frame marker = {.function = intern(FRAME_RECURSION)};
    for (size_t i = 0; i < count; i++)
        marker.omitted += MAX(frames[i].omitted, 1);
    return marker;
}

static size_t count_python_frames(const struct frame *frames, size_t count) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += frames[i].language == LANGUAGE_PYTHON;
    return found;
}

// The interpreter takes the same long way to each Python function, recursive or not.
static bool is_recursion(const struct frame *run, size_t count, uint32_t omitted, bool has_python) {
    if (!has_python)
        return omitted >= SHORTEST_RECURSION;
    return omitted > 2 * LONGEST_CYCLE || count_python_frames(run, count) >= SHORTEST_RECURSION;
}

size_t frames_compress_recursion(struct frame *frames, size_t count) {
    if (count <= SHORTEST_RECURSION)
        return count;
    // The innermost frame is where the thread is, so it always stays.
    AUTO_FREE bool *repeats = NEW(bool, count);
    for (size_t i = 0; i + 1 < count; i++)
        repeats[i] = frames[i].omitted || occurs_shortly_before(frames, i);

    bool has_python = count_python_frames(frames, count) > 0;
    size_t kept = 0;
    for (size_t i = 0; i < count;) {
        size_t end = i;
        while (repeats[end])
            end++;
        struct frame marker = end > i ? marker_for(frames + i, end - i) : (struct frame){0};
        if (is_recursion(frames + i, end - i, marker.omitted, has_python)) {
            frames[kept++] = marker;
            i = end;
        }
        while (i <= end)
            frames[kept++] = frames[i++];
    }
    if (kept <= STACK_LIMIT)
        return kept;
    size_t outer = STACK_LIMIT / 2, inner = STACK_LIMIT - outer - 1;
    frames[outer] = marker_for(frames + outer, kept - outer - inner);
    memmove(frames + outer + 1, frames + kept - inner, inner * sizeof *frames);
    return STACK_LIMIT;
}
