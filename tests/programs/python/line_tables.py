"""Prints the line tables of some of the standard library, for check_lines.c: a line with the first
line's number and the table's bytes, and after it one for each instruction, with Python's answer."""

import asyncio.base_events
import dis
import sys
import types


def codes(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes(constant)


def positions(code):
    if sys.version_info >= (3, 11):
        for line, end_line, column, end_column in code.co_positions():
            yield (line or 0, 0, 0, 0) if column is None else (line, end_line, column, end_column)
    elif sys.version_info >= (3, 10):
        for start, end, line in code.co_lines():
            yield from [(line or 0, 0, 0, 0)] * ((end - start) // 2)
    else:
        starts, line = dict(dis.findlinestarts(code)), None
        for offset in range(0, len(code.co_code), 2):
            line = starts.get(offset, line)
            yield line, 0, 0, 0


for module in asyncio.base_events, asyncio.tasks, asyncio.streams, dis:
    with open(module.__file__, encoding="utf-8") as file:
        for code in codes(compile(file.read(), module.__file__, "exec")):
            table = code.co_linetable if sys.version_info >= (3, 10) else code.co_lnotab
            print("table", code.co_firstlineno, *table)
            for index, position in enumerate(positions(code)):
                print("at", 2 * index, *position)
