#include "gather/python/reader.h"

#include <string.h>

#include "common/memory.h"

// How _PyRuntime starts since Python 3.13.
#define PUBLISHED_COOKIE "xdebugpy"
struct published_header {
    char cookie[8];
    uint64_t version, free_threaded;
};

// Structures still change between alpha and beta releases.
static bool is_settled(uint32_t version) {
    enum { LEVEL_MASK = 0xf0, RELEASE_CANDIDATE = 0xc0 };
    return (version & LEVEL_MASK) >= RELEASE_CANDIDATE;
}

static const struct python_layout *find_layout(unsigned minor, bool free_threaded) {
    for (size_t i = 0; i < python_layout_count; i++)
        if (python_layouts[i].minor == minor && python_layouts[i].free_threaded == free_threaded)
            return &python_layouts[i];
    return NULL;
}

static bool take_published_roots(struct python_runtime *runtime, python_read_function *read,
                                 const void *context) {
    enum { ROOT_COUNT = sizeof(struct python_roots) / sizeof(uint32_t) };
    uint32_t places[ROOT_COUNT], roots[ROOT_COUNT];
    memcpy(places, &runtime->layout->published, sizeof places);
    memcpy(roots, &runtime->layout->roots, sizeof roots);
    for (size_t i = 0; i < ROOT_COUNT; i++) {
        uint64_t told = roots[i];
        if (places[i] &&
            read(context, runtime->address + places[i], &told, sizeof told) != sizeof told)
            return false;
        roots[i] = told;
    }
    memcpy(&runtime->roots, roots, sizeof roots);
    return true;
}

struct python_runtime python_runtime_open(uint32_t version, uint64_t address, size_t tid_in_pthread,
                                          python_read_function *read, const void *context) {
    struct python_runtime runtime = {.major = version >> 24,
                                     .minor = version >> 16 & 0xff,
                                     .address = address,
                                     .tid_in_pthread = tid_in_pthread};
    struct published_header header = {0};
    read(context, address, &header, sizeof header);
    bool publishes = memcmp(header.cookie, PUBLISHED_COOKIE, sizeof header.cookie) == 0;
    if (runtime.major == 3 && is_settled(version))
        runtime.layout = find_layout(runtime.minor, publishes && header.free_threaded);
    if (runtime.layout && !take_published_roots(&runtime, read, context))
        runtime.layout = NULL;
    return runtime;
}

void python_reader_start(struct python_reader *reader, const struct python_runtime *runtime,
                         python_read_function *read, const void *context) {
    reader->runtime = runtime;
    reader->layout = runtime->layout;
    reader->read = read;
    reader->context = context;
    python_reader_reset(reader);
}

void python_reader_reset(struct python_reader *reader) {
    reader->failed = false;
    memset(reader->block_starts, 0, sizeof reader->block_starts);
}

// A block lies within one page, so it can be read whole or not at all.
static const uint8_t *fetch_block(struct python_reader *reader, uint64_t start) {
    size_t slot = start / PYTHON_BLOCK_SIZE % PYTHON_BLOCK_COUNT;
    uint8_t *block = reader->blocks[slot];
    if (start && reader->block_starts[slot] != start) {
        size_t size = reader->read(reader->context, start, block, PYTHON_BLOCK_SIZE);
        reader->block_starts[slot] = size == PYTHON_BLOCK_SIZE ? start : 0;
    }
    return start && reader->block_starts[slot] ? block : NULL;
}

bool python_try_read(struct python_reader *reader, uint64_t address, void *bytes, size_t size) {
    if (size > PYTHON_BLOCK_SIZE)
        return reader->read(reader->context, address, bytes, size) == size;
    for (size_t done = 0; done < size;) {
        size_t into = (address + done) % PYTHON_BLOCK_SIZE;
        size_t piece = MIN(size - done, PYTHON_BLOCK_SIZE - into);
        const uint8_t *block = fetch_block(reader, address + done - into);
        if (!block)
            return false;
        memcpy((uint8_t *)bytes + done, block + into, piece);
        done += piece;
    }
    return true;
}

void python_read(struct python_reader *reader, uint64_t address, void *bytes, size_t size) {
    reader->failed = reader->failed || !python_try_read(reader, address, bytes, size);
    if (reader->failed)
        memset(bytes, 0, size);
}

uint64_t python_read_word(struct python_reader *reader, uint64_t address) {
    uint64_t word;
    python_read(reader, address, &word, sizeof word);
    return word;
}

int32_t python_read_int(struct python_reader *reader, uint64_t address) {
    int32_t number;
    python_read(reader, address, &number, sizeof number);
    return number;
}

uint8_t python_read_byte(struct python_reader *reader, uint64_t address) {
    uint8_t byte;
    python_read(reader, address, &byte, sizeof byte);
    return byte;
}
