#include "gather/values/activation.h"

#include <dwarf.h>

#include "gather/inspect/signal_context.h"
#include "signal-handler/shm/stack_trace.h"

const char *absence_text(enum absence absence) {
    static const char *const texts[] = {
        [PRESENT] = "",
        [OPTIMIZED_OUT] = "<optimized out>",
        [UNSAVED] = "<in a register that was not read>",
        [UNREADABLE] = "<unreadable>",
        [UNSET] = "<not set yet>",
        [NOT_PASSED] = "<not present>",
        [UNSUPPORTED] = "<debug information not understood>",
    };
    return texts[absence];
}

static struct activation activation_at(struct frame_cursor *cursor,
                                       const struct values_thread *thread) {
    uint64_t address = cursor_pc(cursor) - !cursor->interrupted;
    struct activation activation = {.thread = thread,
                                    .interrupted = cursor->interrupted,
                                    .pc = address_space_pc(thread->space, address)};
    activation.bias = activation.pc ? address - activation.pc->address : 0;
    cursor_cfa(cursor, &activation.cfa);
    activation.registers = cursor->registers;
    return activation;
}

activation_list activations_of(const struct values_thread *thread) {
    activation_list activations = {0};
    struct frame_cursor cursor;
    uint64_t context = thread->signal_context;
    cursor_start(&cursor, thread->space, &thread->registers, thread->stack, true);
    do {
        struct activation *activation = ARRAY_ADD(activations);
        *activation = activation_at(&cursor, thread);
        activation->signal_context = cursor.interrupted ? context : 0;
        context = arch_signal_context(cursor_sp(&cursor));
    } while (activations.count < TRACE_HALF && cursor_step(&cursor) == STEP_DONE);
    for (size_t i = 1; i < activations.count; i++) {
        activations.items[i - 1].caller = &activations.items[i];
        activations.items[i].callee = &activations.items[i - 1];
    }
    return activations;
}

void activations_release(activation_list *activations) {
    ARRAY_EACH (activation, *activations) {
        free(activation->scopes.items);
        free(activation->variables.items);
    }
    free(activations->items);
}

// GCC keeps variables in any register that it knows a callee to leave alone, and ends the others'
// locations inside the call instruction. Clang's locations run to its end, whatever the callee
// does.
static bool is_by_gcc(Dwarf_Die *function) {
    Dwarf_Die unit;
    Dwarf_Attribute attribute;
    const char *producer = dwarf_formstring(
        dwarf_attr(dwarf_diecu(function, &unit, NULL, NULL), DW_AT_producer, &attribute));
    return producer && text_starts(producer, "GNU ");
}

Dwarf_Die *activation_function(struct activation *activation) {
    if (activation->pc && !activation->has_scopes) {
        symbolize_scopes(activation->pc->binary, activation->pc->address, &activation->scopes);
        activation->knows_clobbers =
            activation->scopes.count && is_by_gcc(activation->scopes.items);
    }
    activation->has_scopes = true;
    return activation->scopes.count ? activation->scopes.items : NULL;
}

// A handler that has returned or jumped away leaves a context that may have been overwritten.
static bool read_context(const struct activation *activation, ucontext_t *context) {
    return signal_context_read(activation->thread->space, activation->signal_context, context) &&
           signal_context_holds(context, &activation->registers);
}

static enum absence read_vector_register(const struct activation *activation, uint64_t number,
                                         void *bytes, size_t size) {
    const struct vector_registers *own = &activation->thread->vector;
    size_t offset;
    ucontext_t context;
    if (!arch_vector_register_offset(number, &offset))
        return UNSAVED;
    if (!activation->callee && offset + size <= own->size) {
        memcpy(bytes, own->bytes + offset, size);
        return PRESENT;
    }
    uint64_t saved = read_context(activation, &context)
                         ? arch_context_vectors(&context, activation->signal_context)
                         : 0;
    return saved && activation_read(activation, saved + offset, bytes, size) == size ? PRESENT
                                                                                     : UNSAVED;
}

// The first callee that uses the register has saved it. If none does, it still has the value.
static enum absence read_preserved_vector_register(const struct activation *activation,
                                                   uint64_t number, void *bytes, size_t size) {
    while (!activation->interrupted) {
        activation = activation->callee;
        int64_t offset;
        enum saved_place place = activation->cfa
                                     ? pc_saved_register(activation->pc, (int)number, &offset)
                                     : SAVED_ELSEWHERE;
        if (place == SAVED_IN_FRAME &&
            activation_read(activation, activation->cfa + offset, bytes, size) == size)
            return PRESENT;
        if (place != NOT_SAVED)
            return UNSAVED;
    }
    return read_vector_register(activation, number, bytes, size);
}

enum absence activation_register(const struct activation *activation, uint64_t number, void *bytes,
                                 size_t size) {
    if (size > (number < REGISTER_COUNT ? WORD_SIZE : REGISTER_SIZE_LIMIT))
        return UNSUPPORTED;
    if (arch_preserves_vector_register(number))
        return read_preserved_vector_register(activation, number, bytes, size);
    bool is_preserved =
        number < REGISTER_COUNT && arch_traits.preserved_registers & REGISTER_BIT(number);
    if (!is_preserved && !register_is_known(&activation->registers, number)) {
        if (!activation->interrupted && !activation->knows_clobbers)
            return OPTIMIZED_OUT;
        while (!activation->interrupted)
            activation = activation->callee;
    }
    if (number >= REGISTER_COUNT)
        return read_vector_register(activation, number, bytes, size);
    if (!register_is_known(&activation->registers, number))
        return UNSAVED;
    memcpy(bytes, &activation->registers.value[number], size);
    return PRESENT;
}

// Reading a device's memory may have effects, or block.
size_t activation_read(const struct activation *activation, uint64_t address, void *bytes,
                       size_t size) {
    const struct values_thread *thread = activation->thread;
    const struct stack_copy *copy = thread->stack;
    if (copy && size <= copy->size && address - copy->start <= copy->size - size) {
        memcpy(bytes, copy->bytes + (address - copy->start), size);
        return size;
    }
    const struct mapping *mapping = address_space_mapping(thread->space, address);
    if (!mapping || !mapping->readable || mapping_is_device(mapping))
        return 0;
    return address_space_read(thread->space, address, bytes, size);
}
