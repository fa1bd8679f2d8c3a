// Where each version of CPython keeps what the reader needs, on 64-bit Linux. A new version is a
// row in layout.c, which tests/programs/python/check_layout.c compares with its headers.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// How a code object maps instructions to lines.
enum line_format {
    LINES_LNOTAB,    // steps in offset and line, from the start of a line to the next
    LINES_RANGES,    // the length of each range of instructions, and its step in lines
    LINES_LOCATIONS, // entries of variable length, which also have columns
};

// What the interpreter leaves on the C stack each time that C code enters it.
enum entry_mark {
    MARK_NONE,   // nothing, but each frame has a call of the interpreter to itself
    MARK_CFRAME, // a record in a list of its own, beside the list of frames
    MARK_SHIM,   // a frame that runs no code
};

// The way from _PyRuntime to a thread's frames. These structures are private, and may change from
// one patch release to the next.
struct python_roots {
    uint32_t first_interpreter;                        // in _PyRuntime
    uint32_t next_interpreter, first_thread, sys, gil; // in an interpreter's state
    uint32_t collector, collecting;                    // there too, and in the collector's state
    uint32_t next_thread, pthread, tid, frame;         // in a thread's state
};

// The numbers are offsets in the structure that their group is named for, and 0 where a version
// lacks the member.
struct python_layout {
    unsigned minor; // of Python 3
    bool free_threaded;
    const char *new_symbol; // that it was the first to have, if it has no Py_Version
    enum line_format lines;
    enum entry_mark marks;
    bool gil_in_runtime, collector_in_runtime; // and not in each interpreter

    struct python_roots roots;
    // Where in _PyRuntime the process itself tells each root. Such a root overrides the one above.
    struct python_roots published;

    struct {
        uint32_t cframe, handled;
    } thread;
    struct {
        uint32_t frame, previous;
    } cframe;
    struct {
        uint32_t previous, code, globals, locals;
        uint32_t index, index_unit; // the current instruction as a number, and its unit in bytes,
        uint32_t instruction, bytecode_copy; // or as an address, perhaps in a thread's own copy
        uint32_t is_entry, owner;
        uint32_t in_object; // where a frame object points to its frame, if they are not one
    } frame;
    struct {
        uint32_t name, file, first_line, lines, flags, arguments, keyword_arguments;
        uint32_t local_names, cell_names, free_names;
        uint32_t bytecode, bytecode_copies, first_traceable;
    } code;
    struct {
        uint32_t head; // the size of PyObject, which ends with the type
        uint32_t type_flags, type_dict, tuple_items;
        uint32_t text_kind_bit, ascii_text, other_text;
        bool tagged_integers;
    } object;
    struct {
        uint32_t keys, values;                                  // in a dict
        uint32_t slots, log2_index_bytes, kind, count, indices; // in its keys
    } dict;
    struct {
        uint32_t value, previous; // in an item of a thread's stack of handled exceptions
        uint32_t traceback;       // in an exception
    } exception;
    struct {
        uint32_t holder, locked, size;
    } gil;
};

// Oldest first.
extern const struct python_layout python_layouts[];
extern const size_t python_layout_count;
