#include "signal-handler/libatp/worker/python_exit.h"

#include <stdlib.h>

#include "signal-handler/libatp/crash_report.h"
#include "signal-handler/libatp/loader/loaded_elf.h"
#include "signal-handler/libatp/state.h"
#include "signal-handler/libatp/worker/worker.h"

typedef struct py_object py_object;

struct py_method {
    const char *name;
    py_object *(*function)(py_object *self, py_object *arguments);
    int flags;
    const char *documentation;
};
enum { METH_NOARGS = 4 };

#define PYTHON_FUNCTIONS(X) \
    X(Py_IsInitialized, int, void) \
    X(Py_AddPendingCall, int, int (*)(void *), void *) \
    X(Py_BuildValue, py_object *, const char *, ...) \
    X(Py_DecRef, void, py_object *) \
    X(PyCFunction_NewEx, py_object *, struct py_method *, py_object *, py_object *) \
    X(PyErr_Clear, void, void) \
    X(PyImport_ImportModule, py_object *, const char *) \
    X(PyObject_CallFunctionObjArgs, py_object *, py_object *, ...) \
    X(PyObject_GetAttrString, py_object *, py_object *, const char *) \
    X(PyObject_IsTrue, int, py_object *) \
    X(PySys_GetObject, py_object *, const char *) \
    X(PyUnicode_CompareWithASCIIString, int, py_object *, const char *)

#define DECLARE(name, result, ...) result (*name)(__VA_ARGS__);
static struct { PYTHON_FUNCTIONS(DECLARE) } python;

bool python_exit_is_python(void) {
#define FIND(name, ...) \
    if (!python.name && !(python.name = loaded_elf_next_symbol(#name))) \
        return false;
    PYTHON_FUNCTIONS(FIND)
    return true;
}

static void release(py_object **object) {
    python.Py_DecRef(*object);
}
#define AUTO_OBJECT __attribute__((cleanup(release))) py_object

// NULL if `object` is, or lacks it.
static py_object *attribute(py_object *object, const char *name) {
    py_object *found = object ? python.PyObject_GetAttrString(object, name) : NULL;
    python.PyErr_Clear();
    return found;
}

static bool is_text(py_object *object, const char *text) {
    return python.PyUnicode_CompareWithASCIIString(object, text) == 0;
}

// Whoever prints an exception and goes on, as pytest does, leaves it in sys too. But only the
// traceback of one that has ended the script begins at the script's outermost frame.
static bool has_uncaught_exception(void) {
    AUTO_OBJECT *frame = attribute(python.PySys_GetObject("last_traceback"), "tb_frame");
    AUTO_OBJECT *caller = attribute(frame, "f_back");
    AUTO_OBJECT *code = attribute(frame, "f_code");
    AUTO_OBJECT *name = attribute(code, "co_name");
    return name && caller && !python.PyObject_IsTrue(caller) &&
           (is_text(name, "<module>") || is_text(name, "_run_module_as_main"));
}

static py_object *report_exception(py_object *self, py_object *no_arguments) {
    if (worker_is_at_work() && !rank_was_terminated(WINDING_DOWN) && has_uncaught_exception())
        crash_report_exit(TRIGGER_EXIT, BY_WORKER_EXIT, EXIT_FAILURE, NULL);
    return python.Py_BuildValue("");
}

static int register_at_exit(void *unused) {
    static struct py_method method = {"atp_report_exception", report_exception, METH_NOARGS, NULL};
    AUTO_OBJECT *module = python.PyImport_ImportModule("atexit");
    AUTO_OBJECT *add = attribute(module, "register");
    AUTO_OBJECT *function = python.PyCFunction_NewEx(&method, NULL, NULL);
    if (add && function)
        python.Py_DecRef(python.PyObject_CallFunctionObjArgs(add, function, NULL));
    python.PyErr_Clear();
    return 0;
}

// The caller is inside the loader, and may not hold the GIL. Python's main thread makes a pending
// call between two instructions.
void python_exit_watch(void) {
    static bool is_watching;
    if (!is_watching && python_exit_is_python() && python.Py_IsInitialized())
        is_watching = python.Py_AddPendingCall(register_at_exit, NULL) == 0;
}
