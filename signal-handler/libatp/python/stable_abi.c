#include "signal-handler/libatp/python/stable_abi.h"

#include "signal-handler/libatp/loader/loaded_elf.h"

struct python_functions python;

bool python_is_loaded(void) {
#define FIND(name, ...) \
    if (!python.name && !(python.name = loaded_elf_next_symbol(#name))) \
        return false;
    PYTHON_FUNCTIONS(FIND)
    return true;
}

void python_release(py_object **object) {
    python.Py_DecRef(*object);
}

py_object *python_attribute(py_object *object, const char *name) {
    py_object *found = object ? python.PyObject_GetAttrString(object, name) : NULL;
    python.PyErr_Clear();
    return found;
}

bool python_text_is(py_object *object, const char *text) {
    return python.PyUnicode_CompareWithASCIIString(object, text) == 0;
}
