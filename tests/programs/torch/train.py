"""Trains a small model with DistributedDataParallel and loader processes. The arguments say what
goes wrong on the last rank in the third step, one for each attempt."""

import ctypes
import datetime
import os
import signal
import sys
import threading
import time

import torch
import torch.distributed as dist


def crash():
    ctypes.memset(0, 0, 1)  # crash


def raise_error():
    raise ValueError("the loss is not finite")  # raise


def vanish():
    os.kill(os.getpid(), signal.SIGKILL)


def stall():
    os.write(1, b"ready\n")
    time.sleep(1000)  # stall


TROUBLES = {"crash": crash, "raise": raise_error, "vanish": vanish, "stall": stall,
            "timeout": stall}


def join():
    """Returns this attempt's trouble."""
    if "RANK" not in os.environ:
        os.environ.update(RANK=os.environ["SLURM_PROCID"], WORLD_SIZE=os.environ["SLURM_NTASKS"])
    if len(sys.argv) == 2:
        dist.init_process_group("gloo")
        return sys.argv[1]
    # torchrun's store still has the addresses of the earlier attempts.
    store, rank, size = next(dist.rendezvous("env://"))
    attempt = store.add(f"starts of {rank}", 1) - 1
    dist.init_process_group("gloo", store=dist.PrefixStore(str(attempt), store), rank=rank,
                            world_size=size)
    return sys.argv[1 + attempt]


def keep_busy():
    """As loggers and progress bars do, whether or not the training gets on."""
    while True:
        time.sleep(0.02)
        time.sleep(0.03)


def train(trouble):
    threading.Thread(target=keep_busy, daemon=True).start()
    torch.manual_seed(dist.get_rank())
    data = torch.utils.data.TensorDataset(torch.randn(64, 8), torch.randn(64, 1))
    loader = torch.utils.data.DataLoader(data, batch_size=8, num_workers=1,
                                         multiprocessing_context=os.environ.get("LOADER", "fork"))
    layers = torch.nn.Sequential(torch.nn.Linear(8, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1))
    model = torch.nn.parallel.DistributedDataParallel(layers)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    while trouble == "unbalanced":  # a healthy job, in which rank 0 mostly waits
        os.write(1, b"ready\n")
        time.sleep(0.05 * dist.get_rank())
        model(torch.ones(64, 8)).sum().backward()
    for step, (inputs, targets) in enumerate(loader):
        loss = torch.nn.functional.mse_loss(model(inputs), targets)
        if step == 2 and trouble == "timeout":  # not earlier: starting may take long
            dist.barrier()
            dist.set_timeout(datetime.timedelta(seconds=3))
        if step == 2 and dist.get_rank() == dist.get_world_size() - 1 and trouble in TROUBLES:
            TROUBLES[trouble]()
        optimizer.zero_grad()
        loss.backward()  # backward
        optimizer.step()
        os.write(1, f"rank {dist.get_rank()} step {step} loss {loss.item().hex()}\n".encode())


if __name__ == "__main__":
    train(join())
    dist.destroy_process_group()
