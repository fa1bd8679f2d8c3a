"""Where the tests run their jobs: a cluster of namespaces, or without root this host alone."""

import glob
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parents[2]
# Seconds until a wait counts as failed; no test waits for this to pass.
PATIENCE = int(os.environ.get("TEST_PATIENCE", 90))
REPORT_FILES = {"report.json", "report.txt", "atpMergedBT.dot", "atpMergedBT_line.dot"}


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def ranks(text):
    found = set()
    for first, last, stride in re.findall(r"(\d+)(?:-(\d+)(?::(\d+))?)?", text):
        found.update(range(int(first), int(last or first) + 1, int(stride or 1)))
    return found


def read(path):
    try:
        return Path(path).read_bytes().decode(errors="replace")
    except OSError:
        return ""


class Turn:
    """A thread's turn to run, from now on. It is over when the thread has had some CPU time, has
    been scheduled several times (a rank that yields uses little), or does not want to run."""

    NANOSECONDS, TIMESLICES = 5e6, 10

    def __init__(self, thread):
        self.thread = thread
        self.start = self.usage()

    def usage(self):
        nanoseconds, _, timeslices = map(int, (read(self.thread / "schedstat") or "0 0 0").split())
        return nanoseconds, timeslices

    def is_over(self):
        nanoseconds, timeslices = (now - start for now, start in zip(self.usage(), self.start))
        return (state_of(self.thread) != "R" or nanoseconds >= self.NANOSECONDS
                or timeslices >= self.TIMESLICES)


def state_of(task):
    return read(task / "stat").rpartition(") ")[2][:1]


class Report(dict):
    def __init__(self, directory, text=None):
        super().__init__(json.loads(text or (directory / "report.json").read_text()))
        self.directory = directory

    def at(self, file, line):
        """The ranks that have a frame at this line."""
        return set().union(*(ranks(node["ranks"]) for node in self["nodes"]
                             if Path(node.get("file", "")).name == file
                             and node.get("line") == line))

    def within(self, function):
        return set().union(*(ranks(node["ranks"]) for node in self["nodes"]
                             if node.get("function") == function))

    def path(self, node):
        """The nodes from below the root down to this one."""
        entry = self["nodes"][node]
        return self.path(entry["parent"]) + [entry] if node else []

    def failing_functions(self):
        return [node.get("function") for node in self.path(self["failures"][0]["node"])]

    def process(self, rank):
        return next(entry for entry in self["processes"] if entry["rank"] == rank)

    def activity(self, name):
        return ranks(self["activity"].get(name, ""))

    def measures(self, kind, name=None):
        return [measure for measure in self["measures"]
                if measure["kind"] == kind and name in (None, measure.get("name"))]

    @property
    def summary(self):
        return read(self.directory / "report.txt")

    @property
    def text(self):
        return self["verdict"]["text"]

    @property
    def causes(self):
        return [(cause["kind"], ranks(cause.get("suspects", "")))
                for cause in self["verdict"].get("causes", [])]

    @property
    def proven(self):
        return self["verdict"].get("confidence") == "proven"

    @property
    def suspects(self):
        return ranks(self["verdict"]["suspects"])


class Job:
    def __init__(self, machine, process, files):
        self.machine, self.process, self.files = machine, process, files

    @property
    def out(self):
        return read(f"{self.files}.out")

    @property
    def err(self):
        """Without the warning that Open MPI gives when its remote shell starts too quickly."""
        return re.sub(r"(?m)^.*Warning: setpgid.*\n", "", read(f"{self.files}.err"))

    @property
    def pid(self):
        """As the machine's own processes see it."""
        return int(wait_for(lambda: read(f"{self.files}.pid").strip(), "the job's pid"))

    @property
    def running(self):
        return self.process.poll() is None

    def wait(self):
        """The exit status, as a shell would give it."""
        wait_for(lambda: not self.running, f"the end of {self.process.args[-8:]}")
        status = self.process.returncode
        return status if status >= 0 else 128 - status

    def until(self, text, count=1):
        def printed():
            running = self.running
            found = (self.out + self.err).count(text) >= count
            assert found or running, f"the job ended without printing {text!r}"
            return found
        wait_for(printed, repr(text))
        return self

    def rank_pid(self, rank):
        """For programs that print `rank N pid P`."""
        self.until(f"rank {rank} pid ")
        return int(re.search(rf"rank {rank} pid (\d+)", self.out)[1])


class Machine:
    """This host. Everything that it starts is marked by the test's directory in its environment."""

    proc = Path("/proc")

    def __init__(self, work, prefix):
        self.work, self.prefix, self.jobs = work, prefix, []
        self.output, self.state = work / "var" / "output", work / "var" / "state"
        (work / "var").mkdir()
        self.env = {name: value for name, value in os.environ.items()
                    if not name.startswith(("ATP_", "SLURM_", "LD_PRELOAD", "TMUX", "DEBUGINFOD_"))}
        self.env.update(PATH=f"{prefix}/bin:{os.environ['PATH']}", LC_ALL="C.UTF-8",
                        ATP_OUTPUT_DIR=str(self.output), ATP_STATE_DIR=str(self.state),
                        OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
                        OMPI_MCA_rmaps_base_oversubscribe="1", OMPI_MCA_mpi_yield_when_idle="1",
                        OMPI_MCA_pml="ob1", OMPI_MCA_btl="tcp,self",
                        OMPI_MCA_btl_tcp_if_include="lo")
        self.env["SHELL"] = "/bin/bash"  # or mpirun warns about a user who has no login shell
        self.env["HWLOC_COMPONENTS"] = "-gl"  # its search for X displays can hang MPI_Init
        # Open MPI names these files after pids, which repeat in the tests' namespaces.
        for component in "btl_vader", "osc_sm", "osc_rdma":
            self.env[f"OMPI_MCA_{component}_backing_directory"] = str(work)

    def entry(self, host):
        return []

    def visible(self, path, host="n1"):
        """A path as the test must spell it to see what the host sees."""
        return path

    def start(self, *command, host="n1", **env):
        files = self.work / f"job{len(self.jobs)}"
        note_pid = ["sh", "-c", f'echo $$ > {shlex.quote(str(files))}.pid; exec "$@"', "sh"]
        variables = ["env", *(f"{name}={value}" for name, value in env.items())]
        with open(f"{files}.out", "ab") as out, open(f"{files}.err", "ab") as err:
            process = subprocess.Popen(
                [*self.entry(host), *note_pid, *variables, *map(str, command)], cwd=self.work,
                env=self.env, stdin=subprocess.DEVNULL, stdout=out, stderr=err,
                start_new_session=True)
        self.jobs.append(Job(self, process, files))
        return self.jobs[-1]

    def run(self, *command, status=0, **options):
        job = self.start(*command, **options)
        assert job.wait() == status or status is None
        return job

    def go(self):
        """Lets tests/programs/waits.c go on."""
        (self.work / "go").touch()

    def as_user(self, uid=1234):
        """Words that run a command without root, from a copy of ATP that everyone can reach."""
        if os.geteuid() != 0:
            return []
        copy = self.work / "public"
        if not copy.exists():
            shutil.copytree(self.prefix, copy, symlinks=True)
            (self.work / "var").chmod(0o777)
        return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups", "env",
                f"PATH={copy}/bin:/usr/bin:/bin", f"HOME={self.work}/var",
                f"TMPDIR={self.work}/var"]

    def kill(self, name, *pids):
        self.run("sh", "-c", f"kill -s {name} {' '.join(map(str, pids))}")

    def stop(self, *pids):
        self.kill("STOP", *pids)
        wait_for(lambda: all(self.process_state(pid) == "T" for pid in pids), f"{pids} to stop")

    def processes(self, name=None):
        marker = f"ATP_STATE_DIR={self.work}"
        return sorted(int(entry.name) for entry in self.proc.glob("[0-9]*")
                      if name in (None, read(entry / "comm").strip())
                      and marker in read(entry / "environ"))

    def process_state(self, pid):
        return state_of(self.proc / str(pid))

    def threads(self):
        return [Path(path) for pid in self.processes()
                for path in glob.glob(f"{self.proc}/{pid}/task/*")]

    def let_all_run(self, rounds=8):
        """Waits until every thread has had several turns to run, however busy the machine is. Ranks
        that have said that they are about to wait are then in their waits. This asks only the
        kernel, so it also serves for jobs without ATP."""
        for _ in range(rounds):
            for turn in [Turn(thread) for thread in self.threads()]:
                wait_for(turn.is_over, f"{turn.thread} to run")

    def reports(self, host="n1"):
        return sorted(self.visible(self.output, host).glob("*"),
                      key=lambda path: int(path.name.rpartition("-")[2]))

    def report(self):
        """The only report, which must be whole."""
        (directory,) = self.reports()
        assert {path.name for path in directory.glob("[!.]*")} >= REPORT_FILES
        return Report(directory)

    def assert_tidy(self):
        wait_for(lambda: not self.processes("atp-agent") + self.processes("atp-pmix"),
                 "the agents to end")
        assert not list(self.visible(self.state).glob("*"))

    def close(self):
        for job in self.jobs:
            if job.running:
                os.killpg(job.process.pid, signal.SIGKILL)
                job.process.wait()
        for pid in self.processes():
            subprocess.run(["kill", "-KILL", str(pid)], stderr=subprocess.DEVNULL)


class Cluster(Machine):
    """Hosts n1..nN from tests/testbed. Closing it ends every process in it."""

    def __init__(self, work, prefix, hosts, slurm, private):
        super().__init__(work, prefix)
        del self.env["OMPI_MCA_btl_tcp_if_include"]
        self.hosts = ",".join(f"n{number}:2" for number in range(1, hosts + 1))
        options = ["--hosts", str(hosts)] + ["--slurm"] * slurm
        options += ["--private", str(work / "var")] * private
        self.holder = subprocess.Popen(
            [TESTS / "testbed" / "cluster", *options, "--", "sh", "-c", "env -0; echo; exec cat"],
            cwd=work, env=self.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        text = b""
        while not text.endswith(b"\0\n"):
            text += (line := self.holder.stdout.readline())
            assert line, "the cluster did not start"
        self.env = dict(entry.split("=", 1) for entry in text.decode().split("\0")[:-1])
        self.init = self.children(self.children(self.holder.pid)[0])[0]
        self.proc = Path(f"/proc/{self.init}/root/proc")
        inner = {read(f"/proc/{pid}/status").split("NSpid:")[1].split("\n")[0].split()[-1]: pid
                 for pid in self.children(self.init) if read(f"/proc/{pid}/comm") == "sleep\n"}
        self.anchors = {path.stem: inner[path.read_text().strip()]
                        for path in Path(self.env["CLUSTER_DIR"]).glob("n*.pid")}

    @staticmethod
    def children(parent):
        return subprocess.run(["pgrep", "-P", str(parent)], capture_output=True,
                              text=True).stdout.split()

    def entry(self, host):
        return ["nsenter", "--target", self.anchors[host], "--pid", "--net", "--uts", "--mount",
                f"--wdns={self.work}"]

    def visible(self, path, host="n1"):
        return Path(f"/proc/{self.anchors[host]}/root{path}")

    def threads(self):
        return [Path(path) for path in glob.glob(f"{self.proc}/[0-9]*/task/*")]

    def on_host(self, name, host):
        """The processes of this name on one host."""
        space = os.readlink(f"/proc/{self.anchors[host]}/ns/uts")
        return [pid for pid in self.processes(name)
                if os.readlink(self.proc / str(pid) / "ns" / "uts") == space]

    def close(self):
        self.holder.stdin.close()
        for job in self.jobs:
            if job.running:  # nsenter stops itself when its child is stopped
                os.kill(job.process.pid, signal.SIGCONT)
        self.holder.wait()
        self.holder.stdout.close()
        for job in self.jobs:
            job.wait()
