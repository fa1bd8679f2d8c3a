"""Every MPI call reaches what it would without ATP, and those of the real MPI are recorded."""

import shutil

import pytest

from jobs import Launcher, line_of
from machines import TESTS, read

SHARED = ("-shared", "-fPIC")
SUMS = "programs/binding/sums.c"


class Mpi:
    """Builds and runs programs of two ranks with one MPI library."""

    def __init__(self, name, host, build):
        home = Launcher(name).home
        self.name, self.host, self.builder = name, host, build
        self.tools = f"{home}/bin/{{}}{'.mpich' if name == 'mpich' else ''}"

    def build(self, source, *flags, compiler="mpicc"):
        return self.builder(source, *flags, compiler=self.tools.format(compiler))

    def run(self, *command, wrapper=("atp-run", "--profile")):
        """Returns the distinct lines of the output."""
        job = self.host.run(*wrapper, self.tools.format("mpiexec"), "-n", 2, *command)
        return set(job.out.splitlines())

    def recorded(self):
        """The calls of MPI_Allreduce in the profile, by call site."""
        report = self.host.report()
        assert report["trigger"] == "profile"
        return report.measures("call", "MPI_Allreduce")

    def calls(self):
        """How many each rank made."""
        return sum(site["count"] for site in self.recorded()) / 2

    def places(self):
        return {site["place"] for site in self.recorded()}


@pytest.fixture
def mpi(request, host, build):
    return Mpi(getattr(request, "param", "mpich"), host, build)


def under(*names):
    return pytest.mark.parametrize("mpi", names, indirect=True)


@pytest.fixture
def loader(build):
    return build("programs/binding/host.c", "-D_GNU_SOURCE", compiler="gcc")


@pytest.fixture
def serial(build):
    """Call it to get a plugin that is linked with a stub of MPI, built with these flags."""
    def make(*flags):
        stub = build("programs/binding/stub.c", *SHARED, *flags, compiler="gcc")
        for name in ("libneighbour.so", "libmpi_abi.so.1"):
            shutil.copy(stub, stub.parent / name)
        return build("programs/binding/serial.c", *SHARED, stub,
                     f"-Wl,--enable-new-dtags,-rpath,{stub.parent}", compiler="gcc")
    return make


@pytest.fixture(params=["off", "on"])
def preload(request, prefix):
    enabled = int(request.param == "on")
    return ["env", f"LD_PRELOAD={prefix}/lib/libatp.so.0", f"ATP_ENABLED={enabled}"]


@pytest.mark.parametrize("mpi, flags", [
    ("mpich", "-Wl,-z,lazy"), ("mpich", "-Wl,-z,now"), ("mpich", "-fno-plt"),
    ("mpich", "-Wl,--hash-style=sysv"), ("openmpi", "-fno-pie -no-pie"),
    ("openmpi5", "-Wl,-z,now"), ("openmpi5", "-fno-pie -no-pie")], indirect=["mpi"])
def test_ways_to_link(mpi, flags):
    assert mpi.run(mpi.build(SUMS, *flags.split())) == {"sum 8"}
    assert mpi.calls() == 4


def test_linked_with_atp_but_calling_none_of_it(mpi, prefix):
    program = mpi.build(SUMS, f"-Wl,--as-needed,-rpath,{prefix}/lib", f"-L{prefix}/lib", "-latp")
    assert mpi.run(program, wrapper=("env", "ATP_ENABLED=1", "ATP_PROFILE=1")) == {"sum 8"}
    assert mpi.calls() == 4


@under("openmpi", "mpich")
@pytest.mark.parametrize("binding", ["HEADER", "MODULE", "F08"])
def test_fortran_has_its_own_call_sites(mpi, binding):
    source = "programs/binding/sums.F90"
    assert mpi.run(mpi.build(source, f"-D{binding}", compiler="mpifort")) == {"sum 2"}
    assert (mpi.calls(), mpi.places()) == (1, {"{}:{}".format(*line_of(source, "reduce"))})


@pytest.mark.parametrize("mpi, mode", [("mpich", "local"), ("mpich", "deep"), ("openmpi", "local"),
                                       ("openmpi5", "global")], indirect=["mpi"])
def test_plugins_before_and_after_mpi_init(mpi, loader, mode):
    early, late = mpi.build(SUMS, *SHARED), mpi.build(SUMS, *SHARED, "-fno-plt")
    output = mpi.run(loader, f"{mode}={early}", "0.start", f"{mode}={late}", "0.sum", "1.sum",
                     "1.stop")
    assert output == {"0.start 0", "0.sum 8", "1.sum 8", "1.stop 0"}
    assert mpi.calls() == 8


def test_large_count_call_of_a_late_plugin(mpi, loader):
    early, late = mpi.build(SUMS, *SHARED), mpi.build(SUMS, *SHARED, "-fno-plt")
    assert "1.large_sum 2" in mpi.run(loader, f"local={early}", "0.start", f"local={late}",
                                      "1.large_sum", "0.stop")
    assert mpi.calls() == 1


@pytest.mark.parametrize("is_linked", [False, True], ids=["plugin", "linked"])
def test_constructor_starts_mpi(mpi, build, is_linked):
    plugin = mpi.build(SUMS, *SHARED, "-DSTART_WHEN_LOADED")
    linked = ["-Wl,--no-as-needed", plugin] if is_linked else []
    program = build("programs/binding/host.c", "-D_GNU_SOURCE", *linked, compiler="gcc")
    assert "0.sum 8" in mpi.run(program, f"local={plugin}", "0.sum", "0.stop")
    assert mpi.calls() == 4


def test_library_that_is_unloaded_and_loaded_again(mpi, loader):
    """More often than there would be trampolines for, if none were taken back."""
    plugin, rounds = mpi.build(SUMS, *SHARED), 12
    reloads = [word for n in range(rounds) for word in (f"local={plugin}", f"close={n}")]
    assert f"{rounds}.sum 8" in mpi.run(loader, *reloads, f"local={plugin}", f"{rounds}.start",
                                        f"{rounds}.sum", f"{rounds}.stop")
    assert mpi.calls() == 4


def test_program_built_for_gprof(mpi, build):
    program = build("programs/binding/host.c", "-D_GNU_SOURCE", "-pg", "-rdynamic", compiler="gcc")
    assert "0.sum 8" in mpi.run(program, f"local={mpi.build(SUMS, *SHARED)}", "0.start", "0.sum",
                                "0.stop")
    assert mpi.calls() == 4
    assert (mpi.host.work / "gmon.out").read_bytes().startswith(b"gmon")


def test_ctypes(mpi):
    assert mpi.run("/usr/bin/python3", TESTS / "programs/binding/by_name.py") == {"sum 2"}
    assert mpi.calls() == 1


@under("openmpi")
def test_mpi4py(mpi):
    script = ("from mpi4py import MPI; import array; a = array.array('i', [1]);"
              "MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, a); assert a[0] == 2")
    mpi.run("/usr/bin/python3", "-c", script)
    assert mpi.calls() == 1


@pytest.mark.parametrize("way", ["linked", "before", "after"])
def test_pmpi_tool_sees_every_call_and_is_not_the_call_site(mpi, way):
    tool = mpi.build("programs/binding/tool.c", *SHARED)
    preloads = {"linked": "$LD_PRELOAD", "before": f"{tool}:$LD_PRELOAD",
                "after": f"$LD_PRELOAD:{tool}"}[way]
    program = mpi.build(SUMS, *([tool] if way == "linked" else []))
    assert mpi.run("sh", "-c", f"LD_PRELOAD={preloads} exec {program}") == {"sum 8", "tool 4"}
    assert mpi.calls() == 4 and {place.split(":")[0] for place in mpi.places()} == {"sums.c"}


@pytest.mark.parametrize("stub, real", [(0, 1), (1, 0)], ids=["stub_first", "real_first"])
def test_stub_beside_the_real_library(mpi, loader, serial, prefix, stub, real):
    plugins = {stub: serial(), real: mpi.build(SUMS, *SHARED)}
    command = [loader, f"local={plugins[0]}", f"local={plugins[1]}", "0.start", "1.start", "0.sum",
               "1.sum", f"{stub}.stop", f"{real}.sum", f"{real}.stop"]
    output = mpi.run(*command)
    assert {line for line in output if "sum" in line} == {f"{stub}.sum 1", f"{real}.sum 8"}
    assert mpi.calls() == 8
    assert mpi.run(*command, wrapper=("env", f"LD_PRELOAD={prefix}/lib/libatp.so.0")) == output


def test_other_library_is_loaded_but_not_started(mpi, build, loader):
    other = build(SUMS, *SHARED)
    assert "1.sum 8" in mpi.run(loader, f"local={other}", f"local={mpi.build(SUMS, *SHARED)}",
                                "1.start", "1.sum", "1.stop")
    assert mpi.calls() == 4


def test_stub_does_not_start_mpi(host, loader, serial):
    """An exit after a real MPI_Init would be reported."""
    job = host.run("atp-run", loader, f"global={serial()}", "0.start")
    assert job.err == "" and not host.reports()


def test_absent_names_stay_absent(host, loader, preload):
    names = ["MPI_Init", "PMPI_Init", "MPI_Send", "mpi_send_", "mpi_barrier_f08_", "PMIx_Abort"]
    job = host.run(*preload, loader, "weak", *(f"has={name}" for name in names))
    assert [line.split()[1] for line in job.out.splitlines()] == ["0"] * (1 + len(names))


def test_dlopen_searches_its_callers_runpath(host, loader, serial, preload):
    job = host.run(*preload, loader, f"local={serial()}", "0.finds_neighbour")
    assert job.out == "0.finds_neighbour 1\n"


def test_only_enabled_atp_changes_a_symbol_table(host, preload):
    """The two names are one function in MPICH, and have a trampoline each."""
    script = ("import ctypes as c; m = c.CDLL('libmpich.so.12');"
              "print(len({c.cast(f, c.c_void_p).value for f in (m.MPI_Send, m.PMPI_Send)}));"
              "print(sum('libmpich' in l and ' rw' in l for l in open('/proc/self/maps')))")
    addresses, writable = host.run(*preload, "/usr/bin/python3", "-c", script).out.split()
    assert (addresses, writable) == ("2" if "ATP_ENABLED=1" in preload else "1", "1")


@pytest.mark.parametrize("flags, recorder", [
    ("-DLIKE_OPEN_MPI=ompi_mpi_comm_world", "openmpi"),
    ("-DLIKE_OPEN_MPI=(void*)0x101", None),
    ("-DLIKE_OPEN_MPI=ompi_mpi_comm_world -DABI_VERSION=1", None),
    ("-DLIKE_MPICH -DABI_VERSION=-1", "mpich"),
    ("-DLIKE_MPICH -DABI_VERSION=1", None),
    ("-DLIKE_MPICH -Wl,-soname,libmpi_abi.so.1", None)])
def test_recorder_is_chosen_only_for_its_own_abi(host, loader, serial, flags, recorder):
    job = host.run("atp-run", "--log=log", loader, f"local={serial(*flags.split())}", "0.start",
                   "0.sum", "0.stop")
    log = "".join(map(read, (host.work / "log").iterdir()))
    assert "0.sum 1" in job.out and "phase: ended" in log
    assert (f"libatp-{recorder}.so" if recorder else "of no ABI that ATP knows") in log
