#include "gather/waits/library_call.h"

#include "gather/arch/arch.h"

static const char *plain_name(struct pc_info *pc) {
    const char *name = pc ? pc_function(pc) : NULL;
    if (name && text_starts(name, "__GI_"))
        name += strlen("__GI_");
    return name ? name + strspn(name, "_") : NULL;
}

const char *library_callee(struct task task, const struct elf_module *binary, uint64_t bias,
                           uint64_t address, const uint8_t *code) {
    if (!code)
        return NULL;
    uint64_t slot = arch_call_slot(code, address), stub = arch_call_target(code, address), target;
    code = stub ? elf_module_bytes(binary, stub, SLOT_BRANCH_LIMIT) : NULL;
    if (code)
        slot = arch_stub_slot(code, stub);
    if (!slot || !task_read(task, slot + bias, &target, sizeof target))
        return NULL;
    return plain_name(address_space_pc(&task.process->space, target));
}

static bool is_among(const char *name, const char *names) {
    return name && text_among(name, names);
}

static bool has_called(struct task task, uint64_t level, const char *names) {
    struct pc_info *caller = task_frame(task, level);
    if (!caller || !level)
        return false;
    uint64_t bias = trace_address(&task.thread->trace, level) - caller->address;
    const size_t sizes[] = {arch_traits.call_size, arch_traits.slot_call_size};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        uint64_t address = caller->address + 1 - sizes[i];
        const uint8_t *code = elf_module_bytes(caller->binary, address, SLOT_BRANCH_LIMIT);
        if (is_among(library_callee(task, caller->binary, bias, address, code), names))
            return true;
    }
    return false;
}

bool library_call_is(struct task task, const char *names) {
    uint64_t level = 0;
    for (struct pc_info *pc; (pc = task_frame(task, level)) && pc->binary->kind == KIND_SYSTEM;
         level++)
        if (is_among(plain_name(pc), names))
            return true;
    return has_called(task, level, names);
}

bool frame_is_openmp(const struct pc_info *frame) {
    return frame && text_among(text_basename(frame->binary->path), OPENMP_LIBRARIES);
}
