// Walks another process's stack by the unwind tables that libdw decodes. libdw's own walker needs
// a Dwfl per process, which would open and index every library again for each rank.
#pragma once

#include "common/clock.h"
#include "gather/inspect/address_space.h"
#include "signal-handler/arch/registers.h"
#include "signal-handler/shm/stack_trace.h"

// The top of a stack, copied while its thread stood still.
struct stack_copy {
    uint64_t start;
    size_t size;
    uint8_t *bytes;
};

// What lies outside the copy is read from the live process. Registers that are not known end the
// walk where they are needed, unless `guess` allows a search for the frame pointer.
void unwind_stack(struct address_space *space, struct registers registers,
                  const struct stack_copy *copy, bool guess, struct trace *trace);

// The address to look up for frame `level`: inside the call, for a return address.
static inline uint64_t trace_address(const struct trace *trace, uint64_t level) {
    uint64_t pc = trace->pcs[trace_index(level)];
    return pc & TRACE_EXACT ? pc & ~TRACE_EXACT : pc - 1;
}
