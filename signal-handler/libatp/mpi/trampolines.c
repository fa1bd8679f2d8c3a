#include "signal-handler/libatp/mpi/trampolines.h"

#include "common/memory.h"
#include "signal-handler/recorder/recorder.h"

// An MPI library takes about 500 of the first kind, and its Fortran bindings 350 of the second.
#define PLAIN_COUNT 4096
#define NOTING_COUNT 2048
#define RECORD_SIZE 32
_Static_assert(sizeof(struct trampoline) == RECORD_SIZE, "the code steps through the records");

__thread struct recorder_thread atp_recorder_thread;

HIDDEN struct trampoline plain_records[PLAIN_COUNT], noting_records[NOTING_COUNT];
HIDDEN extern char plain_trampolines[], noting_trampolines[];
ASM_TRAMPOLINES("plain_trampolines", PLAIN_COUNT, ASM_PLAIN_SIZE, "plain_records", RECORD_SIZE, "")
ASM_TRAMPOLINES("noting_trampolines", NOTING_COUNT, ASM_STORING_SIZE, "noting_records", RECORD_SIZE,
                ASM_STORE_RETURN_ADDRESS("atp_recorder_thread"))

static struct pool {
    struct trampoline *records;
    char *code;
    size_t count, code_size;
    size_t first_free, used; // none is free before the one, and all are from the other on
} pools[] = {
    [TRAMPOLINE_PLAIN] = {plain_records, plain_trampolines, PLAIN_COUNT, ASM_PLAIN_SIZE, 0, 0},
    [TRAMPOLINE_NOTING_SITE] = {noting_records, noting_trampolines, NOTING_COUNT, ASM_STORING_SIZE,
                                0, 0},
};

void *trampoline_create(enum trampoline_kind kind, struct trampoline trampoline) {
    struct pool *pool = &pools[kind];
    while (pool->first_free < pool->used && pool->records[pool->first_free].definition)
        pool->first_free++;
    if (pool->first_free == pool->count)
        return NULL;
    pool->used += pool->first_free == pool->used;
    pool->records[pool->first_free] = trampoline;
    return pool->code + pool->first_free * pool->code_size;
}

void trampolines_destroy(const struct mpi_module *module) {
    for (struct pool *pool = pools; pool < pools + COUNT_OF(pools); pool++) {
        for (size_t i = 0; i < pool->used; i++)
            if (pool->records[i].module == module)
                pool->records[i] = (struct trampoline){0};
        pool->first_free = 0;
    }
}

struct trampoline *trampoline_at(const void *address) {
    for (const struct pool *pool = pools; pool < pools + COUNT_OF(pools); pool++) {
        size_t index = ((uintptr_t)address - (uintptr_t)pool->code) / pool->code_size;
        if (index < pool->used)
            return &pool->records[index];
    }
    return NULL;
}

void trampolines_retarget_direct(void *target) {
    for (size_t i = 0; i < pools[TRAMPOLINE_PLAIN].used; i++)
        if (plain_records[i].definition && plain_records[i].target == plain_records[i].definition)
            plain_records[i].target = target;
}
