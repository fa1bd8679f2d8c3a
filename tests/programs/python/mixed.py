"""Parks a thread at the end of each of several ways through Python and C, and writes what Python's
own traceback says of it into TID.json. The argument is the library of native.c."""

import asyncio
import contextlib
import ctypes
import json
import sys
import threading
import traceback

DEPTH = 400
native = ctypes.CDLL(sys.argv[1])
callback = ctypes.CFUNCTYPE(None)


def note():
    stack = [[entry.name, entry.filename, entry.lineno]
             for entry in traceback.extract_stack(sys._getframe(1))]
    with open(f"{threading.get_native_id()}.json", "w") as file:
        json.dump(stack, file)


def rest(*ignored):
    native.park(note())


def callbacks():
    def inner():
        native.call_back(callback(rest))

    def outer():
        inner()

    native.call_back(callback(outer))


def generators():
    def leaf():
        yield 1
        native.call_back(callback(rest))

    def middle():
        yield from leaf()

    for _ in (value for value in middle()):
        pass


def coroutines():
    async def leaf():
        await asyncio.sleep(0)
        rest()

    async def task():
        await leaf()

    asyncio.run(task())


def classes():
    class Größe:
        def __init__(self, parks):
            if parks:
                self.多少

        @property
        def 多少(self):
            sorted([1], key=lambda value: rest())

    for turn in range(3000):  # so that the calls get specialized
        Größe(turn == 2999)


def long_lines():
    with contextlib.ExitStack() as stack:
        stack.callback(
            lambda: [
                rest(
                    value,
                )
                for value in range(1)
            ]
        )


def far_lines():
    source = "\n" * 70000 + "if True:\n  pass\n" + "\n" * 300 + "x = [" + "len, " * 400 + "rest()]"
    exec(compile(source, "made\udcff.py", "exec"))


def recursion(depth=DEPTH):
    list(map(recursion, [depth - 1])) if depth else rest()


def main():
    sys.setrecursionlimit(5000)
    threading.stack_size(16 << 20)
    for way in callbacks, generators, coroutines, classes, long_lines, far_lines, recursion:
        threading.Thread(target=way, name=way.__name__).start()
    try:
        raise LookupError("no such\n  cell", 7)  # raises
    except LookupError:
        variables(3, "é\n'", scale=-2.5e-7)


def variables(count, name, *, scale):
    nothing, flag, big, whole, items, shared = None, True, -2**70, 100.0, [], 12  # noqa: F841
    (lambda: rest(shared))()


main()
