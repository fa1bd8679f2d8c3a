"""A worker for quick tests: worker.py LIBRARY TROUBLE...

Each attempt has its own TROUBLE, which befalls the last rank once the others are about to wait."""

import ctypes
import glob
import os
import signal
import subprocess
import sys
import time

RANK = int(os.environ.get("RANK") or os.environ["SLURM_PROCID"])
SIZE = int(os.environ.get("WORLD_SIZE") or os.environ["SLURM_NTASKS"])
ATTEMPT = int(os.environ.get("ATTEMPT", 0))
TROUBLE = sys.argv[2 + ATTEMPT]
torch = ctypes.CDLL(sys.argv[1])


def run_failing_children():
    """As loaders and compilers are: one forked, and one that loads PyTorch anew."""
    if os.fork() == 0:
        os._exit(3)
    os.wait()
    script = f"import ctypes; ctypes.CDLL({sys.argv[1]!r}); 1 / 0"
    subprocess.run([sys.executable, "-c", script], env=os.environ.copy(), capture_output=True)


def print_exception():
    """As pytest and interactive consoles do, it leaves the exception in sys."""
    try:
        raise KeyError("harmless")
    except KeyError:
        sys.last_type, sys.last_value, sys.last_traceback = sys.exc_info()


def load_batch():
    if TROUBLE == "crash":
        ctypes.memset(0, 0, 1)  # crash
    elif TROUBLE == "raise":
        raise ValueError("the loss is not finite")  # raise
    elif TROUBLE == "exit":
        sys.exit(3)
    elif TROUBLE == "vanish":
        os.kill(os.getpid(), signal.SIGKILL)
    os.write(1, b"ready\n")
    time.sleep(1000)  # stall


def is_asleep(note):
    with open(f"/proc/{note.rpartition('.')[2]}/stat") as stat:
        return stat.read().rpartition(") ")[2][0] == "S"


def others_wait():
    """The tests' hosts share their pids."""
    notes = glob.glob(f"waits.{ATTEMPT}.*")
    return len(notes) == SIZE - 1 and all(map(is_asleep, notes))


run_failing_children()
if TROUBLE == "none":
    print_exception()
elif RANK < SIZE - 1:
    open(f"waits.{ATTEMPT}.{os.getpid()}", "w").close()
    if TROUBLE == "watchdog":
        torch.start_watchdog()
    torch.all_reduce()  # all_reduce
else:
    while not others_wait():
        time.sleep(0.02)
    load_batch()
