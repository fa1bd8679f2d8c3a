#include "gather/trace/packing.h"

// An event begins with its kind plus 1.
enum { END = 0, NO_EVENT = 1, MORE = 0x80 };

// The sign goes into the lowest bit, so that small differences are short either way.
static uint8_t *put_word(uint8_t *out, uint64_t word, uint64_t *last) {
    uint64_t difference = word - *last, folded = difference << 1 ^ -(difference >> 63);
    *last = word;
    for (; folded >= MORE; folded >>= 7)
        *out++ = folded | MORE;
    *out++ = folded;
    return out;
}

size_t events_pack(const uint64_t *words, size_t count, uint8_t *bytes) {
    uint64_t last[1 << RAW_KIND_BITS][RAW_WORD_LIMIT] = {{0}};
    uint8_t *out = bytes;
    for (size_t at = 0, size; at < count; at += size) {
        uint64_t head = __atomic_load_n(&words[at], __ATOMIC_RELAXED);
        enum raw_kind kind = raw_kind(head);
        size = raw_words(kind);
        if (!size || size > count - at) {
            *out++ = NO_EVENT;
            break;
        }
        *out++ = kind + 1;
        out = put_word(out, raw_value(head), &last[kind][0]);
        for (size_t i = 1; i < size; i++)
            out = put_word(out, words[at + i], &last[kind][i]);
    }
    return out - bytes;
}

// Returns NULL if the bytes end first.
static const uint8_t *take_word(const uint8_t *in, const uint8_t *end, uint64_t *last) {
    uint64_t folded = 0;
    for (unsigned shift = 0; in < end && shift < 64; shift += 7) {
        folded |= (uint64_t)(*in & ~MORE) << shift;
        if (!(*in++ & MORE)) {
            *last += folded >> 1 ^ -(folded & 1);
            return in;
        }
    }
    return NULL;
}

size_t events_unpack(const uint8_t *bytes, size_t size, uint64_t words[TRACE_CHUNK_WORDS]) {
    uint64_t last[1 << RAW_KIND_BITS][RAW_WORD_LIMIT] = {{0}};
    size_t count = 0;
    for (const uint8_t *end = bytes + size;
         bytes < end && *bytes != END && count < TRACE_CHUNK_WORDS;) {
        unsigned kind = *bytes++ - 1;
        size_t length = kind < 1 << RAW_KIND_BITS ? raw_words(kind) : 0;
        if (!length || length > TRACE_CHUNK_WORDS - count)
            bytes = NULL;
        for (size_t i = 0; bytes && i < length; i++) {
            bytes = take_word(bytes, end, &last[kind][i]);
            words[count + i] = i ? last[kind][i] : raw_head(kind, last[kind][0]);
        }
        if (!bytes) {
            words[count] = 0;
            return count + 1;
        }
        count += length;
    }
    return count;
}
