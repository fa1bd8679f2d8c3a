"""One build under every launcher."""

import re
import os
import shutil

import pytest

from jobs import Case, Launcher, await_stall, line_of, mpirun, snapshot, waiting
from machines import read, wait_for

REMOTE_CONTROL = "programs/remote_control.c"
OTHERS = Launcher.NAMES[1:]


@pytest.mark.parametrize("name", ["crash/segv.c", "death/mpi_abort.c", "death/early_exit.c",
                                  "death/truncated_receive.c"])
@pytest.mark.parametrize("launcher", OTHERS)
def test_case(cluster, build, launcher, name):
    launcher, case = Launcher(launcher), Case(name)
    machine = launcher.cluster(cluster)
    job = machine.start("atp-run", *launcher.command(machine),
                        *case.command(build, launcher.compiler)).until("Explore it with")
    case.check_failure(machine.report())
    assert machine.report()["transport"] == ("directory" if launcher.name == "mpich" else "pmix")
    # With or without ATP, Hydra misses an early exit, and Open MPI 5 may hang as it ends a job.
    if launcher.name != "openmpi5" and (launcher.name, name) != ("mpich", "death/early_exit.c"):
        assert job.wait() != 0 and job.err.count("ATP:") == 1
        machine.assert_tidy()


@pytest.mark.parametrize("launcher", OTHERS)
def test_healthy_job(cluster, build, launcher):
    launcher, case = Launcher(launcher), Case("healthy/children.c")
    machine = launcher.cluster(cluster)
    job = machine.run("atp-run", *launcher.command(machine),
                      *case.command(build, launcher.compiler))
    machine.assert_tidy()
    assert "ATP" not in job.err and not machine.reports()


def test_sigkill_under_slurm(cluster, build):
    launcher = Launcher("slurm")
    machine = launcher.cluster(cluster)
    job = waiting(machine, build, "one", launcher=launcher)
    machine.kill("KILL", job.rank_pid(3))
    assert job.wait() != 0
    machine.assert_tidy()
    assert (machine.report().suspects, machine.report()["missing"]) == ({3}, "3")


@pytest.mark.parametrize("wrapper", [["atp-run"], []], ids=["atp", "bare"])
@pytest.mark.parametrize("launcher", OTHERS)
def test_hang(cluster, build, launcher, wrapper):
    launcher = Launcher(launcher)
    machine = launcher.cluster(cluster)
    job = waiting(machine, build, "sleeper", launcher=launcher, wrapper=wrapper)
    if wrapper:
        await_stall(machine)
    for name in [job.pid] + ["1.0", "1"] * (launcher.name == "slurm"):
        report = snapshot(machine, name)
        assert (report.suspects, report.proven) == ({1}, bool(wrapper))
        assert report["missing"] == "" and len(report["hosts"]) == 3
    machine.kill("USR1", job.rank_pid(1))
    assert job.wait() == 0 and "ATP" not in job.err


@pytest.mark.parametrize("wrapper", ["atp-run", ""], ids=["atp", "bare"])
def test_array_task_in_sbatch_through_srun(cluster, build, wrapper):
    machine = cluster(slurm=True)
    del machine.env["ATP_RSH"]
    machine.run("sbatch", "--array=3-4", "-N3", "-n3", "-o", "out.%a", "--wrap",
                f"{wrapper} srun {build('programs/waits.c')} one")
    wait_for(lambda: read(machine.work / "out.3").count("ready") == 3, "the first task")
    assert re.search(r"(?m)^1_3\.0 +3 ", machine.run("atp-dump", "--list").out)
    machine.let_all_run()
    if wrapper:
        await_stall(machine, "1_3")
    report = snapshot(machine, "1_3")
    assert (report["job"]["id"], report["missing"], report.suspects) == ("1_3.0", "", {1})


def test_silent_name_server_does_not_hold_up_the_search_for_hosts(cluster, build):
    launcher = Launcher("mpich")
    machine = launcher.cluster(cluster)
    waiting(machine, build, "one", launcher=launcher, wrapper=[])
    silence = build("programs/silent_name_server.c", "-shared", "-fPIC", compiler="gcc")
    dump = machine.run("atp-dump", "--hang", LD_PRELOAD=silence, ATP_RSH="/no/such/shell")
    assert machine.report()["missing"] == "2-5"
    assert re.search(r"Cannot reach \d+\.\d+\.\d+\.\d+: ", dump.out)


def test_mpmd_behind_a_wrapper_script(cluster, build):
    machine = cluster()
    script = machine.work / "wrap.sh"
    script.write_text('#!/bin/sh\n/bin/date > /dev/null\n"$@"\nexit $?\n')
    script.chmod(0o755)
    (machine.work / "order").write_text("crash 4\n")
    machine.run("atp-run", *mpirun(machine, 2), build(REMOTE_CONTROL), "order", ":",
                "-H", machine.hosts, "-np", 4, script, build(REMOTE_CONTROL, "-O0"), "order",
                status=139)
    report = machine.report()
    assert (report.at(*line_of(REMOTE_CONTROL, "crash")), report["missing"]) == ({4}, "")


@pytest.mark.parametrize("modules", [
    "/usr/share/modules", pytest.param(f"{os.environ.get('TEST_MPI_PACKAGES')}/lmod/lmod/lmod",
                                       marks=pytest.mark.slow)], ids=["Tcl", "Lmod"])
def test_module(cluster, build, prefix, modules):
    if not os.path.exists(modules):
        pytest.skip("needs Lmod, which tests/run --all installs")
    machine = cluster(slurm=True)
    (machine.work / "order").write_text("crash 3\n")
    moved = shutil.copytree(prefix, machine.work / "moved here", symlinks=True)
    script = (f". {modules}/init/bash; module use '{moved}/share/modulefiles'; "
              f"module load atp; type -p atp-dump; $0; "
              f"srun -N3 -n6 -K {build(REMOTE_CONTROL)} order")
    job = machine.run("bash", "-c", script, "true", status=None)
    assert f"{moved}/bin/atp-dump" in job.out and not machine.reports()
    machine.run("bash", "-c", script, "export ATP_ENABLED=1", status=None)
    assert (machine.report().suspects, machine.report()["missing"]) == ({3}, "")


@pytest.mark.parametrize("around_launcher", [True, False])
def test_static_program_gets_one_warning(host, build, around_launcher):
    program = build("programs/faults.c", "-D_GNU_SOURCE", "-static", compiler="gcc")
    launch = ["mpirun", "-np", 3]
    job = host.run(*(["atp-run", *launch] if around_launcher else [*launch, "atp-run"]), program)
    assert job.err.count("ATP cannot get into") == 1 and "statically linked" in job.err


def test_container_gets_one_warning(host):
    runtime = shutil.copy("/bin/true", host.work / "podman")
    job = host.run("atp-run", "mpirun", "-np", 2, runtime, "exec", "image.sif", "./app")
    assert job.err.count("Run atp-run inside the container") == 1
