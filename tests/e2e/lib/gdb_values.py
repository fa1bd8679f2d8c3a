"""A script for gdb: prints, as JSON, what gdb makes of the variables in every frame of the current
thread. Each is written as ATP's manual says, from gdb's own reading of types and locations."""

import json
import re
import struct

import gdb

OPTIMIZED_OUT = "<optimized out>"
ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\x1b": "\\x1b"}


def quoted(text):
    return '"' + "".join(ESCAPES.get(character, character) for character in text) + '"'


def real(value):
    number = float(value)
    if value.type.sizeof == 4:
        return next(text for digits in range(6, 10) if struct.pack(
            "f", float(text := f"{number:.{digits}g}")) == struct.pack("f", number))
    return next(text for digits in range(15, 18) if float(text := f"{number:.{digits}g}") == number)


def is_char(kind):
    return kind.strip_typedefs().unqualified().name == "char"


def elements(get, first, count, braces):
    if braces or not count or get(first).type.strip_typedefs().code == gdb.TYPE_CODE_STRUCT:
        return ""
    shown = [show(get(first + i), 1) for i in range(min(count, 6))]
    return " {" + ", ".join(shown + ["..."] * (count > 6)) + "}"


def array(value, kind, braces):
    if str(value).startswith(("<not allocated", "<not associated")):
        return str(value)
    bounds, inner = [], kind
    while inner.code == gdb.TYPE_CODE_ARRAY:
        bounds.append(inner.range())
        inner = inner.target().strip_typedefs()
    if (inner.name or "").startswith("character"):
        return quoted(value.string().rstrip())
    if is_char(inner):
        return quoted(value.string().partition("\0")[0])
    if gdb.current_language() == "fortran":
        shape = "(" + ",".join(f"{low}:{high}" for low, high in reversed(bounds)) + ")"
    else:
        shape = "".join(f"[{high + 1}]" for _, high in bounds)
    low, high = bounds[0]
    return "array" + shape + elements(value.__getitem__, low, (high - low + 1) * (len(bounds) == 1),
                                      braces)


def members(value, braces):
    for field in value.type.strip_typedefs().fields():
        if field.is_base_class:
            yield from members(value[field], braces)
        elif hasattr(field, "bitpos") and not field.artificial:
            yield f"{field.name} = {show(value[field], braces + 1)}"


def structure(value, kind, braces):
    if not kind.fields():
        return "<of a type that the debug information leaves out>"
    if "basic_string<char" in (kind.name or "").partition(",")[0]:
        return quoted(value["_M_dataplus"]["_M_p"].string(length=int(value["_M_string_length"])))
    if (kind.name or "").startswith("std::vector<"):
        start, end = value["_M_impl"]["_M_start"], value["_M_impl"]["_M_finish"]
        count = int(end - start)
        return f"vector[{count}]" + elements(start.__getitem__, 0, count, braces)
    return "{...}" if braces >= 2 else "{" + ", ".join(members(value, braces)) + "}"


def pointer(value, kind, braces):
    target = kind.target().strip_typedefs()
    if not int(value):
        return "NULL"
    try:
        if gdb.current_language() == "fortran":
            return show(value.dereference())
        if is_char(target):
            return quoted(value.string())
        if target.code == gdb.TYPE_CODE_STRUCT and not braces:
            return f"{int(value):#x} -> {show(value.dereference())}"
    except gdb.MemoryError:
        return f"{int(value):#x}" + " <unreadable>" * is_char(target)
    return str(value) if target.code == gdb.TYPE_CODE_FUNC else f"{int(value):#x}"


def reference(value, kind, braces):
    if braces and kind.target().strip_typedefs().code == gdb.TYPE_CODE_STRUCT:
        return f"{int(value.referenced_value().address):#x}"
    return show(value.referenced_value(), braces)


def complex_number(value, kind, braces):
    parts = value.cast(kind.target().array(1))
    return f"({real(parts[0])}, {real(parts[1])})"


def integer(value, kind, braces):
    return str(value) if is_char(kind) else str(int(value))


WRITERS = {
    gdb.TYPE_CODE_ARRAY: array, gdb.TYPE_CODE_STRUCT: structure, gdb.TYPE_CODE_PTR: pointer,
    gdb.TYPE_CODE_REF: reference, gdb.TYPE_CODE_COMPLEX: complex_number,
    gdb.TYPE_CODE_INT: integer, gdb.TYPE_CODE_CHAR: integer,
    gdb.TYPE_CODE_FLT: lambda value, *_: real(value),
    gdb.TYPE_CODE_BOOL: lambda value, *_: str(value).lower(),
    gdb.TYPE_CODE_ENUM: lambda value, *_: str(int(value)) if "unknown" in str(value)
    else str(value).rpartition("::")[2],
    gdb.TYPE_CODE_STRING: lambda value, *_: quoted(str(value).strip("'").rstrip()),
}


def reason(error):
    return OPTIMIZED_OUT if re.search("optimized out|synthetic", str(error)) else f"<{error}>"


def show(value, braces=0):
    kind = value.type.strip_typedefs()
    try:
        if str(value) in (OPTIMIZED_OUT, "<synthetic pointer>"):
            return OPTIMIZED_OUT
        return WRITERS[kind.code](value, kind, braces)
    except gdb.MemoryError:
        return "<unreadable>"
    except gdb.error as error:
        return reason(error)


def variables(frame):
    """Of two with one name, the inner one. Those that are declared below the line are left out."""
    found, block = {}, frame.block()
    while True:
        for symbol in block:
            is_local = symbol.is_variable or symbol.addr_class == gdb.SYMBOL_LOC_CONST
            is_declared = symbol.is_argument or is_local and symbol.line <= frame.find_sal().line
            if is_declared and symbol.name[0] not in "._":
                try:
                    found.setdefault(symbol.name, show(symbol.value(frame)))
                except gdb.error as error:
                    found.setdefault(symbol.name, reason(error))
        if block.function:
            return found
        block = block.superblock


gdb.execute("set print repeats unlimited")
gdb.execute("disable pretty-printer", to_string=True)
frames, frame = [], gdb.newest_frame()
while frame:
    place = frame.find_sal()
    if place.symtab and frame.type() != gdb.TAILCALL_FRAME:
        frame.select()
        frames.append({"file": place.symtab.filename, "line": place.line,
                       "variables": variables(frame)})
    frame = frame.older()
print("VALUES", json.dumps(frames))
