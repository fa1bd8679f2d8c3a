#include "debugger-glue/gdb/frame_match.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "common/hash_index.h"

enum { PAGE = 4096 };

static bool is_name_character(char character) {
    return isalnum((unsigned char)character) || character == '_';
}

// Only a function's own identifier is spelt alike everywhere: "solve" of
// "void grid::solve<3>(int) const", of "solve.constprop.0" and of Fortran's "solve_".
static uint32_t hash_name(const char *name) {
    const char *start = name, *end = name + strlen(name);
    int depth = 0;
    for (const char *at = name; *at && name[0] != '['; at++) {
        bool opens_word = is_name_character(*at) && (at == name || !is_name_character(at[-1]));
        if (depth == 0 && at > name && strchr("(.@", *at) && at[-1] != ':')
            break;
        if (depth == 0 && opens_word)
            for (start = end = at; is_name_character(*end);)
                end++;
        depth += (strchr("<([{", *at) != NULL) - (depth && strchr(">)]}", *at));
    }
    start += text_starts(start, "PMPI_");
    while (start < end && *start == '_')
        start++;
    while (start < end && end[-1] == '_')
        end--;
    return text_hash(start, end - start) | 1;
}

static struct frame_signature signature_of(const struct frame *frame, uint64_t address) {
    const char *file = frame->file && frame->line ? text_basename(frame->file) : NULL;
    return (struct frame_signature){
        .name = frame->function ? hash_name(frame->function) : 0,
        .place = file ? hash_mix(text_hash(file, strlen(file)), frame->line) | 1 : 0,
        .address = address ? address % PAGE + 1 : 0};
}

struct frame_match frame_match_make(const struct frame *frames, size_t count, size_t wanted) {
    // Of a compressed recursion the turn that was kept stands for the rest.
    while (wanted && frames[wanted].omitted)
        wanted--;
    size_t outermost = wanted, innermost = wanted;
    while (outermost && !frames[outermost - 1].omitted && wanted - outermost < STACK_LIMIT / 2)
        outermost--;
    while (innermost + 1 < count && !frames[innermost + 1].omitted &&
           innermost - wanted < STACK_LIMIT / 2)
        innermost++;
    struct frame_match match = {.wanted = innermost - wanted,
                                .outer = innermost + 1 < count && !outermost};
    for (size_t i = innermost + 1; i-- > outermost;)
        *ARRAY_ADD(match.signatures) = signature_of(&frames[i], frames[i].offset);
    return match;
}

void frame_match_release(struct frame_match *match) {
    free(match->signatures.items);
    *match = (struct frame_match){0};
}

char *frame_match_format(const struct frame_match *match) {
    struct buffer text = {0};
    buffer_format(&text, "%zu.%d", match->wanted, match->outer);
    ARRAY_EACH (signature, match->signatures)
        buffer_format(&text, ",%x.%x.%x", signature->name, signature->place, signature->address);
    return buffer_take(&text);
}

struct frame_match frame_match_parse(const char *text) {
    char *at;
    struct frame_match match = {.wanted = strtoul(text, &at, 10)};
    match.outer = *at == '.' && strtoul(at + 1, &at, 10);
    while (*at == ',') {
        struct frame_signature *signature = ARRAY_ADD(match.signatures);
        signature->name = strtoul(at + 1, &at, 16);
        signature->place = *at == '.' ? strtoul(at + 1, &at, 16) : 0;
        signature->address = *at == '.' ? strtoul(at + 1, &at, 16) : 0;
    }
    if (*at || match.wanted >= match.signatures.count)
        frame_match_release(&match);
    return match;
}

int frame_match_frame_count(const struct frame_match *match) {
    return match->outer ? -BACKTRACE_LIMIT : BACKTRACE_LIMIT;
}

// A report has the address inside a call, and gdb the one after it.
static unsigned similarity(const struct frame_signature *signature,
                           const struct frame_signature *seen) {
    bool same_address =
        signature->address && seen->address && (seen->address - signature->address) % PAGE <= 1;
    return 4 * (signature->place && signature->place == seen->place) +
           3 * (signature->name && signature->name == seen->name) + 2 * same_address;
}

// Pairs the two lists in order so that they are most alike, as diff does, and returns the partner
// of marks[wanted], or SIZE_MAX. Among equally good pairings it takes the earliest frames.
static size_t align(const struct frame_signature *signatures, size_t rows,
                    const struct frame_signature *seen, size_t columns, size_t wanted) {
    AUTO_FREE unsigned *best = NEW(unsigned, (rows + 1) * (columns + 1));
#define BEST(row, column) best[(row) * (columns + 1) + (column)]
    for (size_t row = rows; row-- > 0;)
        for (size_t column = columns; column-- > 0;) {
            unsigned paired =
                similarity(&signatures[row], &seen[column]) + BEST(row + 1, column + 1);
            unsigned apart = MAX(BEST(row + 1, column), BEST(row, column + 1));
            BEST(row, column) = MAX(paired, apart);
        }
    for (size_t row = 0, column = 0; row <= wanted && column < columns;) {
        unsigned score = similarity(&signatures[row], &seen[column]);
        bool paired = score && BEST(row, column) == score + BEST(row + 1, column + 1);
        if (paired && row == wanted)
            return column;
        bool frame_is_extra = BEST(row, column) == BEST(row, column + 1);
        row += paired || !frame_is_extra;
        column += paired || frame_is_extra;
    }
#undef BEST
    return SIZE_MAX;
}

// Outside a recursion both lists are read from their outer ends.
static size_t reading_order(const struct frame_match *match, size_t index, size_t count) {
    return match->outer ? count - 1 - index : index;
}

const struct gdb_frame *frame_match_find(const struct frame_match *match,
                                         const gdb_backtrace *stack, bool *moved) {
    size_t rows = match->signatures.count, columns = stack->count;
    *moved = false;
    if (!rows || !columns)
        return backtrace_user_frame(stack);
    AUTO_FREE struct frame_signature *signatures = NEW(struct frame_signature, rows);
    AUTO_FREE struct frame_signature *seen = NEW(struct frame_signature, columns);
    for (size_t i = 0; i < rows; i++)
        signatures[reading_order(match, i, rows)] = match->signatures.items[i];
    for (size_t i = 0; i < columns; i++)
        seen[reading_order(match, i, columns)] =
            signature_of(&stack->items[i].frame, stack->items[i].pc);
    size_t at = align(signatures, rows, seen, columns, reading_order(match, match->wanted, rows));
    *moved = at == SIZE_MAX;
    return *moved ? backtrace_user_frame(stack) : &stack->items[reading_order(match, at, columns)];
}
