"""The state and output directories stop answering while a job runs. A FUSE mount that nobody serves
stands in for the file server; test_slow_nfs.py has a real one."""

from pathlib import Path

import pytest

from jobs import Launcher, line_of
from rehearsal import DOZES

pytestmark = [pytest.mark.slow,
              pytest.mark.skipif(not Path("/dev/fuse").exists(), reason="needs FUSE")]

NOT_SAVED_YET = "The report is not saved yet"


def stall(machine):
    mount = """exec 3<> /dev/fuse
        mount -i -n -c -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0 stalled var &&
        echo mounted && exec sleep infinity"""
    for host in "n1", "n2", "n3":
        machine.start("sh", "-c", mount, host=host).until("mounted")


@pytest.mark.parametrize("name", ["openmpi", "slurm"])
def test_summaries_are_printed_all_the_same(cluster, build, name):
    launcher = Launcher(name)
    machine = launcher.cluster(cluster)
    command = ["atp-run", *launcher.command(machine), build(DOZES, "-DWITH_MPI")]
    job = machine.start(*command).until("ready", 6)
    stall(machine)
    dump = machine.run("atp-dump", "--hang", status=1, ATP_MAX_ANALYSIS_TIME=10)
    assert "var/state does not answer" in dump.err
    assert "[0-5]  main" in dump.out and NOT_SAVED_YET in dump.out

    (machine.work / "crash.3").touch()
    assert job.wait() == (143 if name == "slurm" else 139)  # as without ATP
    assert NOT_SAVED_YET in job.err and "No stack from" not in job.err
    assert "Rank 3 " in job.err and "{}:{}".format(*line_of(DOZES, "crash")) in job.err
    assert job.err.count("ATP:") == 1

    (machine.work / "crash.3").unlink()
    job = machine.start(*command, ATP_HANG_TIMEOUT=10).until("ready", 6)
    (machine.work / "hang").touch()
    assert job.wait() != 0 and "ATP now aborts the job." in job.err and "[0-5]  main" in job.err

    (machine.work / "finish").touch()
    assert "ATP" not in machine.run(*command).err
