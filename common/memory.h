// Allocation, scope guards and growable arrays. Running out of memory ends the process, so code
// that runs inside a rank must not use these.
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
// -1, 0 or 1, as qsort wants.
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

// Zeroed memory for `count` items.
void *memory_new(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
// A copy with a zero byte after it.
void *memory_copy(const void *bytes, size_t size) __attribute__((returns_nonnull));
#define NEW(type, count) ((type *)memory_new(count, sizeof(type)))

// For a process that will soon end: freed memory is used again rather than given back, since fresh
// pages are slow.
void memory_keep_freed(void);

// Scope guards: the variable is released when it goes out of scope.
#define AUTO(release) __attribute__((cleanup(release)))
#define AUTO_FREE AUTO(memory_release)
#define AUTO_CLOSE AUTO(descriptor_release)
void memory_release(void *pointer_to_pointer);
// Closes it unless it is negative, and sets it to -1. Keeps errno.
void descriptor_release(int *descriptor);

// Moves a pointer out of a guarded variable.
#define TAKE(pointer) \
    ({ \
        __auto_type taken = (pointer); \
        (pointer) = NULL; \
        taken; \
    })

// An array that starts as {0}. ARRAY_ADD appends a zeroed item and gives its address, which holds
// until the next ARRAY_ADD.
#define ARRAY(...) \
    struct { \
        __VA_ARGS__ *items; \
        size_t count; \
    }
#define ARRAY_ADD(array) \
    ((array).items = \
         array_extend((array).items, (array).count, sizeof(__typeof__(*(array).items))), \
     &(array).items[(array).count++])
#define ARRAY_EACH(item, array) \
    for (__typeof__((array).items[0]) *(item) = (array).items; \
         (array).count && (item) < (array).items + (array).count; (item)++)
#define ARRAY_SORT(array, compare) \
    ((array).count > 1 \
         ? qsort((array).items, (array).count, sizeof(__typeof__(*(array).items)), compare) \
         : (void)0)
void *array_extend(void *items, size_t count, size_t size) __attribute__((returns_nonnull));
