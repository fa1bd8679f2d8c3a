// The instructions of aarch64 that the agent recognises.
#include <string.h>

#include "gather/arch/aarch64.h"

// An instruction is of a form if it has these bits where the mask is set.
struct form {
    uint32_t mask, bits;
};
static const struct form call = {0xfc000000, 0x94000000}, // bl label
    jump = {0xfc000000, 0x14000000},                      // b label
    call_by_register = {0xfffffc1f, 0xd63f0000},          // blr xN
    jump_if = {0xff000010, 0x54000000},                   // b.cond label
    jump_by_zero = {0x7e000000, 0x34000000},              // cbz, cbnz
    jump_by_bit = {0x7e000000, 0x36000000},               // tbz, tbnz
    page_address = {0x9f000000, 0x90000000},              // adrp xD, label
    load_word = {0xffc00000, 0xf9400000},                 // ldr xD, [xN, offset]
    any_load = {0x0a400000, 0x08400000},                  //
    any_store = {0x0ac00000, 0x08000000},                 //
    frame_pointer_from_sp = {0xffc003ff, 0x910003fd};     // add x29, sp, offset

#define BTI_C 0xd503245fU
#define YIELD 0xd503203fU
#define WAIT_FOR_EVENT 0xd503205fU
#define INSTRUCTION_BARRIER 0xd5033fdfU
#define CHOOSE_SIGRETURN 0xd2801168U // mov x8, 139

static uint32_t instruction_at(const uint8_t *code, size_t index) {
    uint32_t instruction;
    memcpy(&instruction, code + index * INSTRUCTION_SIZE, sizeof instruction);
    return instruction;
}

static bool is(uint32_t instruction, struct form form) {
    return (instruction & form.mask) == form.bits;
}

static uint32_t field(uint32_t instruction, int first, int width) {
    return instruction >> first & ((1U << width) - 1);
}

static int64_t signed_field(uint32_t instruction, int first, int width) {
    int64_t sign = INT64_C(1) << (width - 1);
    return (field(instruction, first, width) ^ sign) - sign;
}

static uint32_t destination_of(uint32_t instruction) {
    return field(instruction, 0, 5);
}

static uint32_t source_of(uint32_t instruction) {
    return field(instruction, 5, 5);
}

static uint64_t branch_target(const uint8_t *code, uint64_t address, struct form form) {
    uint32_t instruction = instruction_at(code, 0);
    return address % INSTRUCTION_SIZE == 0 && is(instruction, form)
               ? address + signed_field(instruction, 0, 26) * INSTRUCTION_SIZE
               : 0;
}

uint64_t arch_call_target(const uint8_t *code, uint64_t address) {
    return branch_target(code, address, call);
}

uint64_t arch_jump_target(const uint8_t *code, uint64_t address) {
    return branch_target(code, address, jump);
}

// The address that the first two instructions load from.
static uint64_t loaded_slot(const uint8_t *code, uint64_t address) {
    enum { PAGE = 4096 }; // to adrp, whatever the kernel's
    uint32_t page = instruction_at(code, 0), load = instruction_at(code, 1);
    if (address % INSTRUCTION_SIZE || !is(page, page_address) || !is(load, load_word) ||
        source_of(load) != destination_of(page))
        return 0;
    int64_t pages = signed_field(page, 5, 19) * 4 + field(page, 29, 2);
    return (address / PAGE + pages) * PAGE + field(load, 10, 12) * sizeof(uint64_t);
}

uint64_t arch_call_slot(const uint8_t *code, uint64_t address) {
    uint32_t branch = instruction_at(code, 2);
    bool calls = is(branch, call_by_register) &&
                 source_of(branch) == destination_of(instruction_at(code, 1));
    return calls ? loaded_slot(code, address) : 0;
}

// Only the linker loads into x17.
uint64_t arch_stub_slot(const uint8_t *code, uint64_t address) {
    size_t at = instruction_at(code, 0) == BTI_C ? INSTRUCTION_SIZE : 0;
    return destination_of(instruction_at(code + at, 1)) == 17 ? loaded_slot(code + at, address + at)
                                                              : 0;
}

bool arch_is_signal_return(const uint8_t *code) {
    return instruction_at(code, 0) == CHOOSE_SIGRETURN && instruction_at(code, 1) == SYSTEM_CALL;
}

bool arch_sets_frame_pointer(const uint8_t *code, size_t size) {
    for (size_t i = 0; i < size / INSTRUCTION_SIZE; i++)
        if (is(instruction_at(code, i), frame_pointer_from_sp))
            return true;
    return false;
}

// How many instructions away a branch leads, or 0 for anything else.
static int64_t branch_distance(uint32_t instruction) {
    if (is(instruction, jump_if) || is(instruction, jump_by_zero))
        return signed_field(instruction, 5, 19);
    if (is(instruction, jump_by_bit))
        return signed_field(instruction, 5, 14);
    return is(instruction, jump) ? signed_field(instruction, 0, 26) : 0;
}

static bool only_reads(const uint8_t *code, size_t first, size_t end) {
    bool reads = false;
    for (size_t i = first; i < end; i++) {
        uint32_t instruction = instruction_at(code, i);
        if (is(instruction, any_store) || is(instruction, call) ||
            is(instruction, call_by_register))
            return false;
        reads |= is(instruction, any_load);
    }
    return reads;
}

// GCC's OpenMP runtime spins without a hint, in a loop that does nothing but read.
bool arch_is_busy_wait(const uint8_t *code, size_t size) {
    size_t count = size / INSTRUCTION_SIZE, middle = count / 2;
    for (size_t i = 0; i < count; i++) {
        uint32_t instruction = instruction_at(code, i);
        size_t target = i + branch_distance(instruction);
        if (instruction == YIELD || instruction == WAIT_FOR_EVENT ||
            instruction == INSTRUCTION_BARRIER ||
            (target <= middle && middle <= i && only_reads(code, target, i)))
            return true;
    }
    return false;
}
