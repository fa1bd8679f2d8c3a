#include "signal-handler/libatp/cxx_exception.h"

#include <stdlib.h>

#include "common/text.h"
#include "signal-handler/libatp/delivery/handler.h"
#include "signal-handler/libatp/loader/loaded_elf.h"
#include "signal-handler/libatp/next_function.h"
#include "signal-handler/libatp/state.h"

// As the Itanium C++ ABI lays them out.
struct type_info {
    const void *methods;
    const char *name;
};
struct exception {
    const struct {
        void *destructors[2];
        const char *(*what)(const struct exception *self);
    } * methods;
};

static char text[FAULT_MESSAGE_SIZE];
static PER_THREAD bool has_text;

const char *cxx_exception_text(void) {
    return has_text ? text : NULL;
}

// Does what `catch (const std::exception &e) { e.what(); }` does.
static const char *ask_what(struct loaded_elf runtime, const struct type_info *type) {
    void (*current)(void **result) = loaded_elf_symbol(runtime, "_ZSt17current_exceptionv");
    const struct type_info *base = loaded_elf_symbol(runtime, "_ZTISt9exception");
    bool (*catches)(const struct type_info *, const struct type_info *, void **, unsigned) =
        loaded_elf_symbol(runtime,
                          "_ZNK10__cxxabiv117__class_type_info10__do_catchEPKSt9type_infoPPvj");
    void *thrown = NULL;
    if (current && base && catches)
        current(&thrown);
    const struct exception *exception = thrown && catches(base, type, &thrown, 1) ? thrown : NULL;
    return exception ? exception->methods->what(exception) : NULL;
}

// Returns the new end of `text`.
static char *append(char *end, const char *piece) {
    while (*piece && end < text + sizeof text - 1)
        *end++ = *piece++;
    *end = '\0';
    return end;
}

static void describe_exception(struct loaded_elf runtime) {
    const struct type_info *(*current_type)(void) =
        loaded_elf_symbol(runtime, "__cxa_current_exception_type");
    const struct type_info *type = current_type ? current_type() : NULL;
    if (!type)
        return;
    const char *what = ask_what(runtime, type);
    char *end = append(text, UNCAUGHT_MARK);
    end = append(end, type->name + (type->name[0] == '*'));
    append(append(end, " "), what ? what : "");
    has_text = true;
}

static bool is_cxx_runtime(const struct link_map *object) {
    return object && text_among(text_basename(object->l_name), "libstdc++* libc++abi*");
}

// A call from the C++ runtime itself is std::terminate.
__attribute__((noinline)) static void note_abort(void *caller) {
    const struct link_map *object = loaded_elf_containing(caller);
    if (is_cxx_runtime(object))
        describe_exception(loaded_elf_of(object));
    handler_before_abort();
}

// Not being `noreturn`, this ends in a jump, and leaves no frame in the application's backtraces.
static void call_abort(void) {
    if (rank_is_active())
        note_abort(__builtin_return_address(0));
    NEXT_FUNCTION(call_abort, "abort")();
}

EXPORT_AS(abort, call_abort);
