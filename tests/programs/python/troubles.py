"""All ranks but 0 get into the trouble that the first argument names, and it waits for them. The
second is the library of native.c."""

import atexit
import contextlib
import ctypes
import gc
import multiprocessing
import sys
import threading
import time

from mpi4py import MPI

world = MPI.COMM_WORLD
native = ctypes.CDLL(sys.argv[2])


def read_time_step(settings):
    return settings["time_step"]  # raises


def uncaught():
    read_time_step({})  # reads


def uncaught_at_exit():
    atexit.register(native.park)
    uncaught()


def abort_in_handler():
    try:
        uncaught()
    except KeyError:
        world.Abort(3)  # aborts


def receive_on_leaving():
    @contextlib.contextmanager
    def collective_file():
        try:
            yield
        finally:
            world.recv(source=0)  # waits on leaving

    with collective_file():
        uncaught()


def exit_with_message():
    print("no time step in the settings", file=sys.stderr)
    world.Abort(2)


def crash():
    native.store(None)  # crashes


def reduction():
    def add(*buffers):
        native.park()

    cells = bytearray(8)
    MPI.Op.Create(add).Reduce_local(cells, bytearray(cells))  # reduces


def gil():
    def hold():
        time.sleep(0.01)
        ctypes.PyDLL(sys.argv[2]).park()  # holds

    threading.Thread(target=hold).start()
    while True:
        time.sleep(0.001)


def collector():
    class Cycle:
        def __del__(self):
            native.park()

    cycle = Cycle()
    cycle.itself = cycle
    del cycle
    gc.collect()  # collects


def child():
    def draw():
        native.park()  # draws

    plotter = multiprocessing.get_context("fork").Process(target=draw)
    plotter.start()
    plotter.join()  # joins


def one_line():
    print("parked", flush=True)
    while sum(iter(int, 1)):  # spins
        pass


def many_lines():
    exec("print('parked', flush=True)\n" + "time.sleep(0.02)\n" * 5000)


def dump():
    from atp import atp_dump, atp_progress
    atp_progress()
    atp_dump()  # dumps


world.Barrier()
if world.rank > 0:
    print("ready", flush=True)
    globals()[sys.argv[1]]()
world.Barrier()  # waits
