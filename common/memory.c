#include "common/memory.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void *or_die(void *memory) {
    if (!memory) {
        fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
        exit(EXIT_FAILURE);
    }
    return memory;
}

void *memory_new(size_t count, size_t size) {
    return or_die(calloc(MAX(count, 1), size));
}

void *memory_resize(void *memory, size_t count, size_t size) {
    return or_die(reallocarray(memory, MAX(count, 1), size));
}

void *memory_copy(const void *bytes, size_t size) {
    char *copy = or_die(malloc(size + 1));
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    return copy;
}

void memory_keep_freed(void) {
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
}

void memory_release(void *pointer_to_pointer) {
    void **pointer = pointer_to_pointer;
    free(*pointer);
    *pointer = NULL;
}

void descriptor_release(int *descriptor) {
    int saved = errno;
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
    errno = saved;
}

// The capacity is not stored: it is at least the count rounded up to a power of two.
void *array_extend(void *items, size_t count, size_t size) {
    if ((count & (count - 1)) == 0)
        items = memory_resize(items, 2 * count, size);
    memset((char *)items + count * size, 0, size);
    return items;
}
