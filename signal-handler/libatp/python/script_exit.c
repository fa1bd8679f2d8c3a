#include "signal-handler/libatp/python/script_exit.h"

#include <stdlib.h>

#include "signal-handler/libatp/crash_report.h"
#include "signal-handler/libatp/python/exception_copy.h"
#include "signal-handler/libatp/state.h"
#include "signal-handler/libatp/worker/worker.h"

// Whoever prints an exception and goes on, as pytest does, leaves it in sys too. But only the
// traceback of one that has ended the script begins at the script's outermost frame.
static bool has_uncaught_exception(void) {
    AUTO_OBJECT *frame = python_attribute(python.PySys_GetObject("last_traceback"), "tb_frame");
    AUTO_OBJECT *caller = python_attribute(frame, "f_back");
    AUTO_OBJECT *code = python_attribute(frame, "f_code");
    AUTO_OBJECT *name = python_attribute(code, "co_name");
    return name && caller && !python.PyObject_IsTrue(caller) &&
           (python_text_is(name, "<module>") || python_text_is(name, "_run_module_as_main"));
}

static py_object *report_exception(py_object *self, py_object *no_arguments) {
    if (!rank_is_active() || !has_uncaught_exception())
        return python.Py_BuildValue("");
    exception_copy(python.PySys_GetObject("last_value"), python.PySys_GetObject("last_traceback"));
    if (worker_is_at_work() && !rank_was_terminated(WINDING_DOWN))
        crash_report_exit(TRIGGER_EXIT, BY_WORKER_EXIT, EXIT_FAILURE, NULL);
    return python.Py_BuildValue("");
}

static int register_at_exit(void *unused) {
    static struct py_method method = {"atp_report_exception", report_exception, METH_NOARGS, NULL};
    AUTO_OBJECT *module = python.PyImport_ImportModule("atexit");
    AUTO_OBJECT *add = python_attribute(module, "register");
    AUTO_OBJECT *function = python.PyCFunction_NewEx(&method, NULL, NULL);
    if (add && function)
        python.Py_DecRef(python.PyObject_CallFunctionObjArgs(add, function, NULL));
    python.PyErr_Clear();
    return 0;
}

// The caller is inside the loader or MPI_Init, and may not hold the GIL. Python's main thread makes
// a pending call between two instructions.
void script_exit_watch(void) {
    static bool is_watching;
    if (!is_watching && python_is_loaded() && python.Py_IsInitialized())
        is_watching = python.Py_AddPendingCall(register_at_exit, NULL) == 0;
}
