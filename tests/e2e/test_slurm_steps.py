"""A Slurm step is one job that has ATP, however it is laid out and whatever it exports."""

import re
import shutil

import pytest

from jobs import line_of, snapshot
from machines import read, wait_for

REMOTE_CONTROL = "programs/remote_control.c"
# Needs no MPI, and so starts quickly on many hosts.
TASK = ["/usr/bin/python3", "-S", "-c", """
import ctypes, os, time
os.write(1, b"ready\\n")
while os.environ["SLURM_PROCID"] != "1" or not os.path.exists("go"):
    time.sleep(0.5)
ctypes.string_at(0)"""]
WITHHELD = {"SECRET": "1", "LD_PRELOAD": "libm.so.6", "ASAN_OPTIONS": "verbosity=0"}


def assert_crash_of_task(machine, job, size, hosts):
    machine.go()
    assert job.wait() != 0
    report = machine.report()
    assert (report.suspects, report["missing"], report["job"]["size"]) == ({1}, "", size)
    assert len(report["hosts"]) == hosts


@pytest.mark.slow
def test_more_hosts_than_one_port_of_srun_serves(cluster):
    machine = cluster(hosts=49, slurm=True)
    job = machine.start("atp-run", "srun", "-K", "--mpi=none", "-N49", *TASK).until("ready", 49)
    assert snapshot(machine)["missing"] == ""  # through the tree, which goes by the hosts' numbers
    assert_crash_of_task(machine, job, 49, 49)


@pytest.mark.parametrize("allocation", [[], ["salloc", "-N3", "-n6"]], ids=["job", "step"])
def test_heterogeneous(cluster, allocation):
    machine = cluster(slurm=True)
    job = machine.start(*allocation, "atp-run", "srun", "-K", "--mpi=none", "-N2", "-n2", *TASK,
                        ":", "-N1", "-n2", *TASK).until("ready", 4)
    assert re.fullmatch(r"JOBID.*\n1\.0 +4 +3 .*\n", machine.run("atp-dump", "--list").out)
    assert_crash_of_task(machine, job, 4, 3)


@pytest.mark.parametrize("launch", [[], ["salloc", "-N3"]],
                         ids=["job", "step"])
def test_heterogeneous_without_atp(cluster, launch):
    machine = cluster(slurm=True)
    machine.start(*launch, "srun", "--mpi=none", "-N2", "-n2", *TASK, ":", "-N1", "-n1",
                  *TASK).until("ready", 3)
    report = snapshot(machine)
    assert (report["job"]["size"], report["missing"], len(report["hosts"])) == (3, "", 3)


def variables(text):
    return dict(line.split("=", 1) for line in text.splitlines() if "=" in line)


def assert_only_atp_is_added(found, prefix, **wanted):
    assert re.fullmatch(rf"{prefix}/[^:]*libatp[^:]*", found["LD_PRELOAD"].split(":")[0])
    assert found["LD_PRELOAD"].split(":")[1:] == wanted.pop("LD_PRELOAD", "").split()
    assert (found["ATP_ENABLED"], found["ASAN_OPTIONS"]) == ("1", "verify_asan_link_order=0")
    assert {name: found[name] for name in ["SECRET", "SET"] if name in found} == wanted


def test_export_lists_of_srun_gain_only_atp(cluster, prefix):
    machine = cluster(hosts=1, slurm=True)
    for options, settings, wanted in [
            ("", {"SLURM_EXPORT_ENV": "NONE"}, {}),
            ("", {"SLURM_EXPORT_ENV": "NONE", "SRUN_EXPORT_ENV": "SECRET"}, {"SECRET": "1"}),
            ("-J env --unbuffered --export none", {}, {}),
            ("-n 1 --export=SET=2,LD_PRELOAD=libz.so.1", {},
             {"SET": "2", "LD_PRELOAD": "libz.so.1"})]:
        job = machine.run("atp-run", "sh", "-c", f"srun --mpi=none {options} /usr/bin/env",
                          **WITHHELD, **settings)
        assert_only_atp_is_added(variables(job.out), prefix, **wanted)
        assert "ATP" not in job.err
    job = machine.run("atp-run", "srun", "--mpi=none", "-u", "/bin/echo", "--export=NONE")
    assert job.out.strip() == "--export=NONE"
    job = machine.run("atp-run", "srun", "--mpi=none", "--export=NONE,SECRET", "/bin/true")
    assert job.err.count("withholds ATP from the job") == 1


@pytest.mark.parametrize("option, directive", [(["--export=NONE"], ""),
                                               ([], "#SBATCH -J x --export='NONE' # as ever")])
def test_export_none_in_sbatch(cluster, build, prefix, option, directive):
    machine = cluster(hosts=2, slurm=True)
    (machine.work / "order").write_text("crash 1\n")
    (machine.work / "script").write_text(
        f"#!/bin/sh\n{directive}\n/usr/bin/env > variables\n"
        f"srun -K /usr/bin/env OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,self {build(REMOTE_CONTROL)} "
        "order\necho over")
    machine.run("atp-run", "sbatch", "-N2", "-o", "out", *option, "script", **WITHHELD)
    wait_for(lambda: "over" in read(machine.work / "out"), "the batch job")
    assert_only_atp_is_added(variables(read(machine.work / "variables")), prefix)
    report = machine.report()
    assert (report.at(*line_of(REMOTE_CONTROL, "crash")), report["missing"]) == ({1}, "")


def test_directive_that_exports_all_is_left_alone(cluster):
    machine = cluster(hosts=1, slurm=True)
    (machine.work / "script").write_text(
        '#!/bin/sh\n#SBATCH --export="ALL,SET=a b"\nenv\necho over')
    assert "ATP" not in machine.run("atp-run", "sbatch", "-o", "out", "script", SECRET=1).err
    wait_for(lambda: "\nover" in read(machine.work / "out"), "the batch job")
    found = variables(read(machine.work / "out"))
    assert (found["SET"], found["SECRET"], found["ATP_ENABLED"]) == ("a b", "1", "1")


def test_export_none_with_an_awkward_path(cluster, prefix):
    machine = cluster(hosts=1, slurm=True)
    moved = shutil.copytree(prefix, machine.work / "moved, here", symlinks=True)
    job = machine.start(moved / "bin/atp-run", "srun", "-K", "--mpi=none", "-n2", "--export=NONE",
                        *TASK).until("ready", 2)
    assert_crash_of_task(machine, job, 2, 1)


@pytest.mark.parametrize("wrapper", [["atp-run"], []], ids=["atp", "bare"])
def test_hidepid_hides_no_ranks(cluster, wrapper):
    machine = cluster(hosts=1, slurm=True)
    machine.run("mount", "-o", "remount,hidepid=2", "/proc")
    for directory in [machine.env["CLUSTER_DIR"], machine.env["TMPDIR"]]:
        machine.run("chmod", "755", directory)
    user = machine.as_user(uid=65534)
    assert machine.run(*user, "test", "-e", "/proc/1", status=1)
    machine.start(*user, *wrapper, "srun", "--mpi=none", "-n2", *TASK).until("ready", 2)
    listed = machine.run(*user, "atp-dump", "--list").out
    assert ("without ATP" in listed) == (not wrapper)
    machine.run(*user, "atp-dump", "--hang")
    assert (machine.report()["job"]["size"], machine.report()["missing"]) == (2, "")
