// Steps through ELF notes that may be cut short or damaged.
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <string.h>

#include "common/memory.h"

struct bytes {
    const char *start;
    size_t size;
};

// The word with this index, or 0 past the end.
static inline uint64_t bytes_word(struct bytes bytes, size_t index) {
    uint64_t word = 0;
    if (index < bytes.size / sizeof word)
        memcpy(&word, bytes.start + index * sizeof word, sizeof word);
    return word;
}

// Takes `size` bytes off the front, and their padding as far as it is there.
static inline bool bytes_shift(struct bytes *rest, size_t size, struct bytes *taken) {
    size_t padded = MIN(size + -size % sizeof(Elf64_Word), rest->size);
    if (size > rest->size)
        return false;
    *taken = (struct bytes){rest->start, size};
    *rest = (struct bytes){rest->start + padded, rest->size - padded};
    return true;
}

struct note {
    uint32_t type;
    struct bytes owner, contents;
};

// Takes the first note off `rest`. False if there is no whole one.
static inline bool note_shift(struct bytes *rest, struct note *note) {
    Elf64_Nhdr header;
    struct bytes raw;
    if (!bytes_shift(rest, sizeof header, &raw))
        return false;
    memcpy(&header, raw.start, sizeof header);
    note->type = header.n_type;
    return bytes_shift(rest, header.n_namesz, &note->owner) &&
           bytes_shift(rest, header.n_descsz, &note->contents);
}

static inline bool note_is_by(const struct note *note, const char *owner) {
    return note->owner.size == strlen(owner) + 1 &&
           memcmp(note->owner.start, owner, note->owner.size) == 0;
}
