// Compiled against the headers of one version of Python, with that version's row of
// gather/python/layout.c linked in. Prints each member of the row that the headers contradict, with
// the right value, and exits with 1 if there is one.
#define Py_BUILD_CORE 1
#define NEEDS_PY_IDENTIFIER
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_pystate.h>

#define SINCE(minor) (PY_MINOR_VERSION >= (minor))
#if SINCE(9)
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#endif
#if SINCE(11)
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#endif
#if SINCE(14)
#include <internal/pycore_interpframe.h>
#endif

#include "gather/python/layout.h"

#ifdef Py_GIL_DISABLED
enum { FREE_THREADED = 1 };
#else
enum { FREE_THREADED = 0 };
#endif

static struct python_layout row;
static int status;

static void expect(const char *name, size_t in_row, size_t in_headers) {
    if (in_row == in_headers)
        return;
    printf("%s = %zu\n", name, in_headers);
    status = 1;
}
#define VALUE(member, value) expect(#member, row.member, value)
#define OFFSET(member, type, field) VALUE(member, offsetof(type, field))
// For what the reader takes to be the same distance behind the object's head in every version.
#define BEHIND_HEAD(type, field, distance) \
    _Static_assert(offsetof(type, field) == sizeof(PyObject) + (distance), #field)

static void check_roots(void) {
    OFFSET(roots.first_interpreter, _PyRuntimeState, interpreters.head);
    OFFSET(roots.next_interpreter, PyInterpreterState, next);
    OFFSET(roots.sys, PyInterpreterState, sysdict);
    OFFSET(roots.next_thread, PyThreadState, next);
    OFFSET(roots.pthread, PyThreadState, thread_id);
    VALUE(gil_in_runtime, !SINCE(12));
    VALUE(collector_in_runtime, !SINCE(9));
    OFFSET(roots.collecting, struct _gc_runtime_state, collecting);
#if SINCE(9)
    OFFSET(roots.collector, PyInterpreterState, gc);
#else
    OFFSET(roots.collector, _PyRuntimeState, gc);
#endif
#if SINCE(11)
    OFFSET(roots.first_thread, PyInterpreterState, threads.head);
    OFFSET(roots.tid, PyThreadState, native_thread_id);
#else
    OFFSET(roots.first_thread, PyInterpreterState, tstate_head);
    OFFSET(roots.frame, PyThreadState, frame);
#endif
#if SINCE(12)
    OFFSET(roots.gil, PyInterpreterState, ceval.gil);
#else
    OFFSET(roots.gil, _PyRuntimeState, ceval.gil);
#endif
#if SINCE(13)
    OFFSET(roots.frame, PyThreadState, current_frame);
#endif
}

static void check_published_roots(void) {
#if SINCE(13)
#define PUBLISHED(member, field) OFFSET(published.member, _PyRuntimeState, debug_offsets.field)
    _Static_assert(offsetof(_PyRuntimeState, debug_offsets.free_threaded) == 16, "free_threaded");
    PUBLISHED(first_interpreter, runtime_state.interpreters_head);
    PUBLISHED(next_interpreter, interpreter_state.next);
    PUBLISHED(first_thread, interpreter_state.threads_head);
    PUBLISHED(sys, interpreter_state.sysdict);
    PUBLISHED(gil, interpreter_state.ceval_gil);
    PUBLISHED(collector, interpreter_state.gc);
    PUBLISHED(collecting, gc.collecting);
    PUBLISHED(next_thread, thread_state.next);
    PUBLISHED(pthread, thread_state.thread_id);
    PUBLISHED(tid, thread_state.native_thread_id);
    PUBLISHED(frame, thread_state.current_frame);
#endif
}

static void check_marks(void) {
    VALUE(marks, SINCE(12) ? MARK_SHIM : SINCE(10) ? MARK_CFRAME : MARK_NONE);
#if SINCE(10) && !SINCE(13)
    OFFSET(thread.cframe, PyThreadState, cframe);
#endif
#if SINCE(11) && !SINCE(13)
    OFFSET(cframe.frame, _PyCFrame, current_frame);
    OFFSET(cframe.previous, _PyCFrame, previous);
#elif PY_MINOR_VERSION == 10
    OFFSET(cframe.previous, CFrame, previous);
#endif
#if PY_MINOR_VERSION == 11
    OFFSET(frame.is_entry, _PyInterpreterFrame, is_entry);
#elif SINCE(14)
    _Static_assert(FRAME_OWNED_BY_INTERPRETER == 3, "the owner of a shim");
#elif SINCE(12)
    _Static_assert(FRAME_OWNED_BY_CSTACK == 3, "the owner of a shim");
#endif
}

static void check_frames(void) {
#if SINCE(11)
    _Static_assert(FRAME_OWNED_BY_GENERATOR == 1, "the owner of a generator's frame");
    OFFSET(frame.previous, _PyInterpreterFrame, previous);
    OFFSET(frame.globals, _PyInterpreterFrame, f_globals);
    OFFSET(frame.locals, _PyInterpreterFrame, localsplus);
    OFFSET(frame.owner, _PyInterpreterFrame, owner);
    OFFSET(frame.in_object, PyFrameObject, f_frame);
#else
    OFFSET(frame.previous, PyFrameObject, f_back);
    OFFSET(frame.code, PyFrameObject, f_code);
    OFFSET(frame.globals, PyFrameObject, f_globals);
    OFFSET(frame.locals, PyFrameObject, f_localsplus);
    OFFSET(frame.index, PyFrameObject, f_lasti);
    VALUE(frame.index_unit, SINCE(10) ? 2 : 1);
#endif
#if SINCE(13)
    OFFSET(frame.code, _PyInterpreterFrame, f_executable);
    OFFSET(frame.instruction, _PyInterpreterFrame, instr_ptr);
#elif SINCE(11)
    OFFSET(frame.code, _PyInterpreterFrame, f_code);
    OFFSET(frame.instruction, _PyInterpreterFrame, prev_instr);
#endif
#if SINCE(14) && defined(Py_GIL_DISABLED)
    _Static_assert(offsetof(_PyCodeArray, entries) == 8, "entries");
    OFFSET(frame.bytecode_copy, _PyInterpreterFrame, tlbc_index);
    OFFSET(code.bytecode_copies, PyCodeObject, co_tlbc);
#endif
}

static void check_code(void) {
    VALUE(lines, SINCE(11) ? LINES_LOCATIONS : SINCE(10) ? LINES_RANGES : LINES_LNOTAB);
    OFFSET(code.name, PyCodeObject, co_name);
    OFFSET(code.file, PyCodeObject, co_filename);
    OFFSET(code.first_line, PyCodeObject, co_firstlineno);
    OFFSET(code.flags, PyCodeObject, co_flags);
    OFFSET(code.arguments, PyCodeObject, co_argcount);
    OFFSET(code.keyword_arguments, PyCodeObject, co_kwonlyargcount);
#if SINCE(10)
    OFFSET(code.lines, PyCodeObject, co_linetable);
#else
    OFFSET(code.lines, PyCodeObject, co_lnotab);
#endif
#if SINCE(11)
    OFFSET(code.local_names, PyCodeObject, co_localsplusnames);
    OFFSET(code.bytecode, PyCodeObject, co_code_adaptive);
    OFFSET(code.first_traceable, PyCodeObject, _co_firsttraceable);
#else
    OFFSET(code.local_names, PyCodeObject, co_varnames);
    OFFSET(code.cell_names, PyCodeObject, co_cellvars);
    OFFSET(code.free_names, PyCodeObject, co_freevars);
#endif
}

static size_t text_kind_bit(void) {
    PyASCIIObject text = {.state.kind = 1};
    unsigned state;
    memcpy(&state, &text.state, sizeof state);
    return __builtin_ctz(state);
}

static void check_objects(void) {
    BEHIND_HEAD(PyObject, ob_type, -8);
    BEHIND_HEAD(PyVarObject, ob_size, 0);
    BEHIND_HEAD(PyTypeObject, tp_name, 8);
    BEHIND_HEAD(PyFloatObject, ob_fval, 0);
    BEHIND_HEAD(PyCellObject, ob_ref, 0);
    BEHIND_HEAD(PyBytesObject, ob_sval, 16);
    BEHIND_HEAD(PyASCIIObject, length, 0);
    BEHIND_HEAD(PyASCIIObject, state, 16);
#if SINCE(12)
    BEHIND_HEAD(PyLongObject, long_value.ob_digit, 8);
#else
    BEHIND_HEAD(PyLongObject, ob_digit, 8);
#endif
    _Static_assert(PyLong_SHIFT == 30, "the bits of a digit");
    VALUE(object.head, sizeof(PyObject));
    OFFSET(object.type_flags, PyTypeObject, tp_flags);
    OFFSET(object.type_dict, PyTypeObject, tp_dict);
    OFFSET(object.tuple_items, PyTupleObject, ob_item);
    VALUE(object.text_kind_bit, text_kind_bit());
    VALUE(object.ascii_text, sizeof(PyASCIIObject));
    VALUE(object.other_text, sizeof(PyCompactUnicodeObject));
    VALUE(object.tagged_integers, SINCE(12));
}

// Before 3.11 the keys of a dict are in no installed header.
static void check_dicts(void) {
    OFFSET(dict.keys, PyDictObject, ma_keys);
    OFFSET(dict.values, PyDictObject, ma_values);
#if SINCE(11)
    OFFSET(dict.log2_index_bytes, PyDictKeysObject, dk_log2_index_bytes);
    OFFSET(dict.kind, PyDictKeysObject, dk_kind);
    OFFSET(dict.count, PyDictKeysObject, dk_nentries);
    OFFSET(dict.indices, PyDictKeysObject, dk_indices);
#endif
}

static void check_exceptions(void) {
    BEHIND_HEAD(PyBaseExceptionObject, args, 8);
    BEHIND_HEAD(PyTracebackObject, tb_next, 0);
    BEHIND_HEAD(PyTracebackObject, tb_frame, 8);
    BEHIND_HEAD(PyTracebackObject, tb_lasti, 16);
    OFFSET(thread.handled, PyThreadState, exc_info);
    OFFSET(exception.value, _PyErr_StackItem, exc_value);
    OFFSET(exception.previous, _PyErr_StackItem, previous_item);
    OFFSET(exception.traceback, PyBaseExceptionObject, traceback);
}

// Threads wait for the GIL on its condition variable, which is as far as the size counts.
static void check_gil(void) {
    OFFSET(gil.holder, struct _gil_runtime_state, last_holder);
    OFFSET(gil.locked, struct _gil_runtime_state, locked);
    VALUE(gil.size, offsetof(struct _gil_runtime_state, cond) + sizeof(pthread_cond_t));
}

int main(void) {
    for (size_t i = 0; i < python_layout_count; i++)
        if (python_layouts[i].minor == PY_MINOR_VERSION &&
            python_layouts[i].free_threaded == FREE_THREADED)
            row = python_layouts[i];
    VALUE(minor, PY_MINOR_VERSION);
    VALUE(free_threaded, FREE_THREADED);
    check_roots();
    check_published_roots();
    check_marks();
    check_frames();
    check_code();
    check_objects();
    check_dicts();
    check_exceptions();
    check_gil();
    return status;
}
