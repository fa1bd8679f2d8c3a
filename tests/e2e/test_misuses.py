"""Hangs that come of how a rank's threads use MPI, or of a bad argument."""

from fnmatch import fnmatchcase

import pytest

from jobs import await_stall, snapshot


@pytest.mark.parametrize("way, is_certain, text", [
    ("null_buffer", False, "Rank 1 waits in MPI_Get at *null pointer as the buffer for 8 bytes."),
    ("shared_request", False, "A thread of rank 1 waits in MPI_Wait* another thread has"),
    ("lost_probe", True, "rank 1 had found such a message with MPI_Probe at *"),
    ("threads", True, "wait in MPI_Recv at *Rank 1 waits in MPI_Ssend at *"),
    ("free_thread", False, "Apparent deadlock: 0 -> 1 -> 0."),
    ("unstarted", True, "Rank 1 made a persistent request that would match (MPI_Send_init at"),
    ("polls_one", False, "rank 1 polls in MPI_Test at * from rank 0 (MPI_Irecv at *, tag 1)"),
])
def test_cause(host, build, way, is_certain, text):
    program = build("programs/recorder/misuses.c", "-fopenmp")
    # Over shared memory, Open MPI retries a transfer from a null pointer for ever.
    host.start("atp-run", "mpirun", "--mca", "btl", "vader,self", "-np", 2, program,
               way).until("ready", 2)
    await_stall(host)
    report = snapshot(host)
    assert fnmatchcase(report.text, f"*{text}*") and 1 in report.suspects
    assert report["verdict"].get("certain", False) == is_certain
