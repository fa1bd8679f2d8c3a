#include "gather/python/stack.h"

#include "common/hash_index.h"
#include "gather/python/code.h"
#include "gather/python/objects.h"

enum { OWNED_BY_GENERATOR = 1, FIRST_SHIM_OWNER = 3 };

// A frame before its code has been read.
struct link {
    uint64_t address, code, mark;
    int64_t offset; // of its current instruction; negative before the first
    uint64_t owner;
};
typedef ARRAY(struct link) link_list;

static int64_t read_offset(struct python_reader *reader, uint64_t frame, uint64_t code) {
    const struct python_layout *layout = reader->layout;
    if (!layout->frame.instruction)
        return (int64_t)python_read_int(reader, frame + layout->frame.index) *
               layout->frame.index_unit;
    uint64_t bytecode = code + layout->code.bytecode;
    uint32_t copy = layout->frame.bytecode_copy
                        ? python_read_int(reader, frame + layout->frame.bytecode_copy)
                        : 0;
    if (copy) { // the copies follow their count
        uint64_t copies = python_read_word(reader, code + layout->code.bytecode_copies);
        bytecode = python_read_word(reader, copies + (1ULL + copy) * sizeof(uint64_t));
    }
    return (int64_t)(python_read_word(reader, frame + layout->frame.instruction) - bytecode);
}

// Follows one thread's frames outwards.
struct walk {
    uint64_t frame, cframe;
    size_t unmarked; // the first link that waits for a shim
};

static struct walk walk_start(struct python_reader *reader, uint64_t state, size_t links) {
    const struct python_layout *layout = reader->layout;
    uint32_t in_state = reader->runtime->roots.frame;
    struct walk walk = {.unmarked = links};
    if (layout->thread.cframe)
        walk.cframe = python_read_word(reader, state + layout->thread.cframe);
    walk.frame =
        python_read_word(reader, in_state ? state + in_state : walk.cframe + layout->cframe.frame);
    return walk;
}

static uint64_t take_cframe(struct python_reader *reader, struct walk *walk) {
    const struct python_layout *layout = reader->layout;
    uint64_t cframe = walk->cframe;
    bool is_entry =
        !layout->frame.is_entry || python_read_byte(reader, walk->frame + layout->frame.is_entry);
    if (is_entry && cframe)
        walk->cframe = python_read_word(reader, cframe + layout->cframe.previous);
    return cframe;
}

static void walk_step(struct python_reader *reader, struct walk *walk, link_list *links) {
    const struct python_layout *layout = reader->layout;
    struct link link = {.address = walk->frame};
    if (layout->frame.owner)
        link.owner = python_read_byte(reader, link.address + layout->frame.owner);
    if (link.owner >= FIRST_SHIM_OWNER) {
        for (; walk->unmarked < links->count; walk->unmarked++)
            links->items[walk->unmarked].mark = link.address;
    } else {
        link.code = python_read_reference(reader, link.address + layout->frame.code);
        link.offset = read_offset(reader, link.address, link.code);
        link.mark = layout->marks == MARK_CFRAME ? take_cframe(reader, walk) : 0;
        *ARRAY_ADD(*links) = link;
    }
    walk->frame = python_read_word(reader, link.address + layout->frame.previous);
}

// A ring is found by Brent's method: it comes back to the frame of the last power of two.
static void add_links(struct python_reader *reader, uint64_t state, link_list *links) {
    struct walk walk = walk_start(reader, state, links->count);
    uint64_t milestone = 0;
    for (size_t steps = 1; walk.frame && links->count <= PYTHON_DEPTH_LIMIT; steps++) {
        if (!python_expect(reader, walk.frame != milestone && steps < 4ULL * PYTHON_DEPTH_LIMIT))
            return;
        if ((steps & (steps - 1)) == 0)
            milestone = walk.frame;
        walk_step(reader, &walk, links);
    }
}

static link_list read_links(struct python_reader *reader, const python_thread_list *threads) {
    link_list links = {0};
    ARRAY_EACH (thread, *threads)
        add_links(reader, thread->state, &links);
    return links;
}

// The code objects of one stack. They are not kept for longer, as another may take the address.
struct code_set {
    ARRAY(struct python_code) codes;
    struct hash_index by_address;
};

static const struct python_code *find_code(struct python_reader *reader, struct code_set *set,
                                           uint64_t address) {
    uint64_t hash = hash_mix(0, address);
    for (size_t cursor = 0, at;
         set->codes.count && hash_index_next(&set->by_address, hash, &cursor, &at);)
        if (set->codes.items[at].address == address)
            return &set->codes.items[at];
    hash_index_add(&set->by_address, hash, set->codes.count);
    struct python_code *code = ARRAY_ADD(set->codes);
    *code = python_code_read(reader, address);
    return code;
}

static void code_set_release(struct code_set *set) {
    ARRAY_EACH (code, set->codes)
        python_code_release(code);
    free(set->codes.items);
    hash_index_release(&set->by_address);
}

// Python hides a frame until its call is set up, and some of its own frames never get that far.
static bool has_started(const struct link *link, const struct python_code *code) {
    return link->offset >= 0 &&
           (link->owner == OWNED_BY_GENERATOR || (uint64_t)link->offset >= code->first_traceable);
}

static void add_frames(struct python_reader *reader, const link_list *links,
                       struct python_stack *stack) {
    AUTO(code_set_release) struct code_set codes = {0};
    for (size_t i = 0; i < links->count && !reader->failed; i++) {
        const struct link *link = &links->items[i];
        const struct python_code *code = find_code(reader, &codes, link->code);
        if (has_started(link, code))
            *ARRAY_ADD(stack->frames) =
                (struct python_frame){.function = code->function,
                                      .file = code->file,
                                      .position = python_code_position(reader, code, link->offset),
                                      .mark = link->mark,
                                      .address = link->address,
                                      .code = link->code};
    }
}

static void expect_unchanged(struct python_reader *reader, const python_thread_list *threads,
                             const link_list *before) {
    python_reader_reset(reader);
    link_list after = read_links(reader, threads);
    python_expect(reader,
                  after.count == before->count &&
                      !memcmp(after.items, before->items, after.count * sizeof *after.items));
    free(after.items);
}

void python_stack_read(struct python_reader *reader, pid_t tid, bool is_held,
                       struct python_stack *stack) {
    python_stack_release(stack);
    python_reader_reset(reader);
    python_thread_list threads = python_threads_find(reader, tid);
    link_list links = read_links(reader, &threads);
    add_frames(reader, &links, stack);
    if (!is_held && links.count && !reader->failed)
        expect_unchanged(reader, &threads, &links);
    stack->is_cut = links.count > PYTHON_DEPTH_LIMIT;
    if (reader->failed)
        python_stack_release(stack);
    stack->is_unreadable = reader->failed;
    free(links.items);
    free(threads.items);
}

void python_stack_release(struct python_stack *stack) {
    free(stack->frames.items);
    *stack = (struct python_stack){0};
}
