// Raw events in about a fifth of their size, so that the disk keeps up with busier ranks. Each word
// is stored as its difference from the same word of the last event of its kind, in 7 bits a byte.
#pragma once

#include "signal-handler/shm/trace_shm.h"

// What one chunk takes at most.
enum { PACKED_LIMIT = TRACE_CHUNK_WORDS * 11 + 1 };

// Returns the size. What is no whole event is packed as a word of 0, and nothing after it.
size_t events_pack(const uint64_t *words, size_t count, uint8_t *bytes);
// Reads up to a zero byte between events. Returns how many words it has made, which are at most a
// chunk's. Bytes that are no whole event become a word of 0, and nothing follows.
size_t events_unpack(const uint8_t *bytes, size_t size, uint64_t words[TRACE_CHUNK_WORDS]);
