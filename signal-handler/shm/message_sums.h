// How a set of messages is summed up, by their communicators and tags. The sums of what was sent,
// less those of what was received, are the sums of the messages in between.
#pragma once

#include <stdint.h>

// The low half counts messages, and the high half adds up their tags.
static inline uint64_t message_increment(uint64_t comm_id, int32_t tag) {
    return ((comm_id >> 8) + (uint32_t)tag) << 32 | 1;
}

// The tag of the one message in such a sum, if that was sent in this communicator.
static inline int32_t message_tag(uint64_t sum, uint64_t comm_id) {
    return (int32_t)((sum >> 32) - (comm_id >> 8));
}

// Unlike the sum of tags, the sum of these tells any two sets apart, but for one pair in 2^32.
static inline uint32_t message_checksum(uint64_t comm_id, int32_t tag) {
    uint64_t mixed = (comm_id ^ (uint64_t)(uint32_t)tag << 20) * 0x9e3779b97f4a7c15;
    return (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93 >> 32;
}
