// Reads the memory of a process that runs CPython. Nothing in it is trusted: it may change under
// the reader, or be overwritten.
#pragma once

#include "gather/python/layout.h"

// The interpreter of one process. {0} stands for none.
struct python_runtime {
    unsigned major, minor;
    const struct python_layout *layout; // NULL if this version cannot be read
    struct python_roots roots;
    uint64_t address;      // of _PyRuntime
    size_t tid_in_pthread; // where libc keeps a thread's id, from its pthread_t
};

// Returns how many bytes could be read.
typedef size_t python_read_function(const void *context, uint64_t address, void *bytes,
                                    size_t size);

enum { PYTHON_BLOCK_SIZE = 1024, PYTHON_BLOCK_COUNT = 16 };

// It keeps what it has read, so use one for a moment only. It owns nothing.
struct python_reader {
    const struct python_runtime *runtime;
    const struct python_layout *layout;
    // Set by any read that fails, and by whoever finds nonsense. Later reads then give zeros, so
    // it is enough to look at this in the end.
    bool failed;

    // The rest is private.
    python_read_function *read;
    const void *context;
    uint64_t block_starts[PYTHON_BLOCK_COUNT];
    uint8_t blocks[PYTHON_BLOCK_COUNT][PYTHON_BLOCK_SIZE];
};

// `version` is as in PY_VERSION_HEX, and `address` that of _PyRuntime.
struct python_runtime python_runtime_open(uint32_t version, uint64_t address, size_t tid_in_pthread,
                                          python_read_function *read, const void *context);

// The runtime must have a layout.
void python_reader_start(struct python_reader *reader, const struct python_runtime *runtime,
                         python_read_function *read, const void *context);
// Forgets what was read, and that anything failed.
void python_reader_reset(struct python_reader *reader);

void python_read(struct python_reader *reader, uint64_t address, void *bytes, size_t size);
uint64_t python_read_word(struct python_reader *reader, uint64_t address);
int32_t python_read_int(struct python_reader *reader, uint64_t address);
uint8_t python_read_byte(struct python_reader *reader, uint64_t address);
// For memory that may well be gone: this returns false instead of setting `failed`.
bool python_try_read(struct python_reader *reader, uint64_t address, void *bytes, size_t size);

// Sets `failed` unless the condition holds. Returns whether all is well so far.
static inline bool python_expect(struct python_reader *reader, bool condition) {
    reader->failed |= !condition;
    return !reader->failed;
}
