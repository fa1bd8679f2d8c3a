// The functions of CPython's stable ABI that libatp calls, which it finds in the process.
#pragma once

#include <stdbool.h>
#include <stddef.h>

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
    X(Py_IncRef, void, py_object *) \
    X(PyBytes_AsString, char *, py_object *) \
    X(PyCFunction_NewEx, py_object *, struct py_method *, py_object *, py_object *) \
    X(PyErr_Clear, void, void) \
    X(PyImport_ImportModule, py_object *, const char *) \
    X(PyLong_AsLong, long, py_object *) \
    X(PyObject_CallFunctionObjArgs, py_object *, py_object *, ...) \
    X(PyObject_GetAttrString, py_object *, py_object *, const char *) \
    X(PyObject_IsTrue, int, py_object *) \
    X(PyObject_Str, py_object *, py_object *) \
    X(PySys_GetObject, py_object *, const char *) \
    X(PyUnicode_AsEncodedString, py_object *, py_object *, const char *, const char *) \
    X(PyUnicode_CompareWithASCIIString, int, py_object *, const char *)

#define DECLARE(name, result, ...) result (*name)(__VA_ARGS__);
extern struct python_functions { PYTHON_FUNCTIONS(DECLARE) } python;
#undef DECLARE

// Whether this process has a Python interpreter. The rest needs that, and the GIL.
bool python_is_loaded(void);

void python_release(py_object **object);
#define AUTO_OBJECT __attribute__((cleanup(python_release))) py_object

// A new reference. NULL if `object` is, or lacks it.
py_object *python_attribute(py_object *object, const char *name);
// For a str.
bool python_text_is(py_object *object, const char *text);
