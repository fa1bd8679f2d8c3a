"""Under Open MPI atp-run starts each rank itself, and must start just what mpirun would have."""

import shutil

import pytest

from jobs import Launcher

COPIES = ["solver", "my solver", "twin", "on_path/twin", "a/twin", "a/first", "a/second",
          "b/second", "place/resident", "place/a/first", "on_path/shadowed", "a/shadowed"]
N1, N2 = "-H n1:2 -np 1", "-H n2:2 -np 1"
EITHER, ONLY_4 = ["openmpi", "openmpi5"], ["openmpi"]


class Site:
    """Two hosts, and copies of a program in several folders. n2 gets nothing of mpirun's
    environment, so a rank there has ATP only if it was started through atp-run."""

    def __init__(self, cluster, build, launcher):
        launcher = Launcher(launcher)
        self.machine, self.mpirun = cluster(hosts=2), f"{launcher.home}/bin/mpirun"
        self.work = self.machine.work
        program = build("programs/whoami.c", "-D_GNU_SOURCE", compiler=launcher.compiler)
        for name in COPIES:
            (self.work / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(program, self.work / name)
        self.script("wrapper", '#!/bin/sh\necho "$0"; exec ./solver\n')
        self.script("agent", '#!/bin/sh\necho "agent of $*"; shift; exec ./solver "$@"\n')
        self.script("no_interpreter", "echo ran\n")
        (self.work / "apps").write_text(f"{N1} solver\n{N2} -wdir place resident\n")
        self.machine.env["PATH"] += f":{self.work}/on_path"

    def script(self, name, text):
        (self.work / name).write_text(text)
        (self.work / name).chmod(0o755)

    def both_ways(self, line, atp_run="atp-run", status=0, **env):
        return [self.machine.run("sh", "-c", f"exec {wrapper} {self.mpirun} {line}", status=status,
                                 **env) for wrapper in ("", atp_run)]

    def assert_same(self, line, **options):
        bare, wrapped = self.both_ways(line, **options)
        assert "without ATP" in bare.out
        assert (sorted(wrapped.out.splitlines())
                == sorted(bare.out.replace("without ATP", "with ATP").splitlines()))
        assert "atp" not in wrapped.err.lower()
        return wrapped.out


def cases(table):
    return [pytest.param(launcher, line, id=f"{launcher}-{name}")
            for name, (launchers, line) in table.items() for launcher in launchers]


@pytest.mark.parametrize("launcher, line", cases({
    "bare names": (EITHER, f"{N1} solver : {N2} 'my solver' 'a b' : {N2} wrapper"),
    "PATH first": (EITHER, f"{N1} twin : {N2} twin"),
    "dot in PATH": (EITHER, f"-x PATH=.:$PATH {N2} twin"),
    "odd PATH": (EITHER, f"-x PATH=::/none:'$PWD/a':$PATH {N2} twin"),
    "relative PATH": (EITHER, f"-x PATH=a:$PATH {N2} twin"),
    "own path and wdir": (EITHER, f"{N2} --path $PWD/a twin : {N2} --path b second : "
                                  f"{N1} -wdir place resident : {N1} -wdir place --path a first"),
    "path of an earlier program": (ONLY_4, f"{N1} --path a first : {N1} shadowed : "
                                           f"{N2} twin : {N2} --path b:a first"),
    "app file": (EITHER, "--app apps"),
    "index in name": (ONLY_4, f"--index-argv-by-rank {N1} solver : {N2} ./solver"),
    # After a spawn with infos, Open MPI 5's mpirun often crashes, without ATP too.
    "spawn": (ONLY_4, "-H n1:1,n2:1 -np 1 solver spawn twin path $PWD/a"),
    "spawn in wdir": (ONLY_4, "-H n1:1,n2:1 -np 1 solver spawn resident wdir $PWD/place"),
    "spawn by path": (ONLY_4, "-H n1:1,n2:1 -np 1 --path $PWD/a first spawn second"),
}))
def test_same_program_starts(cluster, build, launcher, line):
    Site(cluster, build, launcher).assert_same(line)


@pytest.mark.parametrize("launcher, line", cases({
    "bare": (EITHER, f"{N2} absent"),
    "not in wdir": (ONLY_4, f"{N2} -wdir place ./solver"),
}))
def test_launcher_itself_reports_a_missing_program(cluster, build, launcher, line):
    bare, wrapped = Site(cluster, build, launcher).both_ways(line, status=None)
    assert wrapped.wait() == bare.wait() != 0
    assert "Executable: " in wrapped.err and "atp-run" not in wrapped.err


@pytest.mark.parametrize("name", ["./no_interpreter", "no_interpreter"])
def test_script_without_interpreter_runs_as_under_the_first_release(cluster, build, name):
    site = Site(cluster, build, "openmpi")
    assert site.machine.run("atp-run", site.mpirun, *N1.split(), name).out == "ran\n"


@pytest.mark.parametrize("given_by", ["variable", "option", "file"])
@pytest.mark.parametrize("launcher, project, name", [
    ("openmpi", "OMPI", "orte_fork_agent"), ("openmpi5", "PRTE", "odls_base_exec_agent")])
def test_users_own_fork_agent(cluster, build, launcher, project, name, given_by):
    site = Site(cluster, build, launcher)
    agent = site.work / "agent"
    env = {f"{project}_MCA_{name}": agent} if given_by == "variable" else {"HOME": site.work}
    option = f"--mca {name} {agent}" if given_by == "option" else ""
    if given_by == "file":
        folder = site.work / {"OMPI": ".openmpi", "PRTE": ".prte"}[project]
        folder.mkdir()
        (folder / "mca-params.conf").write_text(
            f"# {name} = old\n{name}_not = 1\n  {name} = {agent} \n")
    host = N1 if given_by == "file" else N2  # only mpirun has this home
    assert "agent of twin word" in site.assert_same(f"{option} {host} twin word", **env)


def test_fork_agent_as_runtime_option(cluster, build):
    site = Site(cluster, build, "openmpi5")
    assert "agent of twin" in site.assert_same(f"--runtime-options exec-agent=$PWD/agent {N2} twin")


def test_fork_agent_is_found_in_the_launchers_own_path(cluster, build):
    site = Site(cluster, build, "openmpi")
    shutil.move(site.work / "agent", site.work / "on_path")
    assert "agent of solver" in site.assert_same(f"-x PATH=/bin {N1} solver",
                                                 OMPI_MCA_orte_fork_agent="agent")


def test_from_an_installation_with_spaces(cluster, build, prefix):
    site = Site(cluster, build, "openmpi")
    shutil.copytree(prefix, site.work / "my tools", symlinks=True)
    assert "[solver-1]" in site.assert_same(f"--index-argv-by-rank {N1} solver : {N2} solver",
                                            atp_run="'my tools/bin/atp-run'")
