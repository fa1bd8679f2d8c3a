"""Changes its stack as fast as it can, through code that it keeps compiling and freeing. Function
fN is all on line N of the file madeN."""

import itertools


def call(depth, turn):
    line = 1 + (turn * 7 + depth) % 23
    source = "\n" * (line - 1) + f"def f{line}(*rest): return sum(call(*rest) for _ in 'a')"
    names = {"call": call}
    exec(compile(source, f"made{line}", "exec"), names)
    return names.pop(f"f{line}")(depth - 1, turn) if depth else sum(range(200))


print("ready", flush=True)
for turn in itertools.count():
    call(turn % 9, turn)
