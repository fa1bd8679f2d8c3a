#include "signal-handler/libatp/python/exception_copy.h"

#include <string.h>

#include "signal-handler/libatp/link/shared_memory.h"
#include "signal-handler/libatp/state.h"

// Writes str(object), cut to fit, and returns its length.
static size_t copy_text(py_object *object, char *text, size_t size) {
    AUTO_OBJECT *unicode = object ? python.PyObject_Str(object) : NULL;
    AUTO_OBJECT *bytes =
        unicode ? python.PyUnicode_AsEncodedString(unicode, "utf-8", "surrogateescape") : NULL;
    python.PyErr_Clear();
    const char *whole = bytes ? python.PyBytes_AsString(bytes) : "";
    size_t length = strnlen(whole, size - 1);
    memcpy(text, whole, length);
    text[length] = '\0';
    return length;
}

static size_t copy_attribute(py_object *object, const char *name, char *text, size_t size) {
    AUTO_OBJECT *value = python_attribute(object, name);
    return copy_text(value, text, size);
}

// As a traceback names it.
static void copy_type(py_object *exception, char *name, size_t size) {
    AUTO_OBJECT *type = python_attribute(exception, "__class__");
    size_t length = copy_attribute(type, "__module__", name, size / 2);
    if (strcmp(name, "builtins") == 0 || strcmp(name, "__main__") == 0)
        length = 0;
    if (length)
        name[length++] = '.';
    copy_attribute(type, "__name__", name + length, size - length);
}

static void copy_frame(py_object *entry, struct uncaught_frame *copy) {
    AUTO_OBJECT *frame = python_attribute(entry, "tb_frame");
    AUTO_OBJECT *code = python_attribute(frame, "f_code");
    AUTO_OBJECT *line = python_attribute(entry, "tb_lineno");
    copy_attribute(code, "co_name", copy->function, sizeof copy->function);
    copy_attribute(code, "co_filename", copy->file, sizeof copy->file);
    long number = line ? python.PyLong_AsLong(line) : 0;
    python.PyErr_Clear();
    copy->line = number > 0 ? number : 0;
}

static struct uncaught_frame *next_frame(struct uncaught_exception *copy) {
    if (copy->depth++ < UNCAUGHT_FRAME_LIMIT)
        return &copy->frames[copy->depth - 1];
    struct uncaught_frame *inner_half = copy->frames + UNCAUGHT_FRAME_LIMIT / 2;
    memmove(inner_half, inner_half + 1, (UNCAUGHT_FRAME_LIMIT / 2 - 1) * sizeof *inner_half);
    return &copy->frames[UNCAUGHT_FRAME_LIMIT - 1];
}

void exception_copy(py_object *exception, py_object *traceback) {
    shared_memory_update();
    struct uncaught_exception *copy = &rank.shm->uncaught;
    copy_type(exception, copy->type, sizeof copy->type);
    copy_text(exception, copy->message, sizeof copy->message);
    copy->depth = 0;
    python.Py_IncRef(traceback);
    AUTO_OBJECT *entry = traceback;
    while (entry && python.PyObject_IsTrue(entry)) {
        copy_frame(entry, next_frame(copy));
        AUTO_OBJECT *done = entry;
        entry = python_attribute(done, "tb_next");
    }
    rank.shm->has_uncaught = FLAG_SET;
}
