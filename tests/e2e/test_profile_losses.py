"""The causes of lost time. Their sizes need an idle machine: see bench/accuracy_of_profiles."""

import os

import pytest

from jobs import BOTH_ABIS, line_of

DELAYS = "programs/delays.c"
NAPS = 4  # long against the time that a rank may wait for a CPU
slow = pytest.mark.slow
two_cpus = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")


@pytest.fixture
def profile(build):
    """Of a job that is under way, since a busy machine is slow to start one."""
    def take(machine, launch, *words, compiler=None, wrapper=("atp-run",), **env):
        program = build(DELAYS, "-fopenmp", "-fno-optimize-sibling-calls", compiler=compiler)
        machine.start(*wrapper, *launch, program, words[0], 10**6, *words[1:], **env).until("ready")
        machine.run("atp-dump", "--profile", 2)
        return machine.report()
    return take


def largest(report, *kinds):
    found = max((each for each in report.measures("loss") if each["loss"] in kinds),
                key=lambda measure: measure["sum"])
    return found["loss"], found.get("name"), found["place"]


def longest_wait(report):
    return largest(report, "late_sender", "late_receiver", "last_rank")


def place(mark):
    return "{}:{}".format(*line_of(DELAYS, mark))


def peers_of(report, rank):
    """The longest wait first."""
    return [peer for peer, _ in report.process(rank)["waited_for"]]


@pytest.mark.parametrize("kind, loss, call, mark, late", [
    ("late-sender", "late_sender", "MPI_Recv", "receive", 0),
    ("late-receiver", "late_receiver", "MPI_Send", "send", 1),
    pytest.param("polling", "late_sender", "MPI_Test", "test", 0, marks=slow)])
@pytest.mark.parametrize("compiler, launch",
                         [BOTH_ABIS[0], pytest.param(*BOTH_ABIS[1], marks=slow)])
def test_late_peer(host, profile, kind, loss, call, mark, late, compiler, launch):
    report = profile(host, [launch, "-np", 2], kind, NAPS, compiler=compiler)
    assert longest_wait(report) == (loss, call, place(mark))
    assert peers_of(report, 1 - late) == [late]
    assert report.process(late)["work_us"] > 2 * report.process(1 - late)["work_us"]


def test_chain_over_hosts_is_charged_to_its_head(cluster, profile):
    report = profile(cluster(hosts=2), ["mpirun", "-H", "n1:2,n2:2", "-np", 4], "chain", NAPS)
    assert [peers_of(report, rank)[0] for rank in range(3)] == [1, 2, 3]
    assert report.suspects == {3} and "partly through ranks 1-2" in report.text
    assert f"The difference is in nanosleep at {place('extra')}" in report.text


@slow
def test_halo_exchange_is_charged_to_the_slow_rank(host, profile):
    report = profile(host, ["mpirun", "-np", 5], "halo", NAPS)
    assert longest_wait(report) == ("late_sender", "MPI_Waitall", place("halo"))
    assert (sorted(peers_of(report, 3)), report.suspects) == ([2, 4], {1})


@pytest.mark.parametrize("wrapper", [["atp-run"], pytest.param([], marks=slow)],
                         ids=["atp", "bare"])
def test_one_rank_does_all_the_work(host, profile, wrapper):
    report = profile(host, ["mpirun", "-np", 4], "five-functions", NAPS, wrapper=wrapper)
    assert report.suspects == {0} and int(report.text.partition("%")[0]) >= 70
    assert "lost to waiting for the last rank of a collective" in report.summary


@two_cpus
def test_ranks_that_are_bound_to_one_cpu(host, profile):
    one = min(os.sched_getaffinity(0))
    report = profile(host, ["mpirun", "--bind-to", "none", "-np", 2, "taskset", "-c", one], "even")
    assert "The largest loss is waiting for a CPU" in report.text
    assert "2 busy threads are bound to 1 of the host's" in report.text


@two_cpus
@pytest.mark.parametrize("policy", ["passive", pytest.param("active", marks=slow)])
@pytest.mark.parametrize("kind, loss", [("serial-part", "serial"),
                                        ("uneven-threads", "idle_threads")])
def test_idle_threads(host, profile, kind, loss, policy):
    report = profile(host, ["mpirun", "--bind-to", "none", "-np", 1], kind, NAPS,
                     OMP_NUM_THREADS=3, OMP_WAIT_POLICY=policy)
    assert largest(report, loss) == (loss, None, place("extra"))
    assert [each["name"] for each in report.measures("thread")].count("nanosleep") == 1


def test_threads_without_cpus_of_their_own_lose_nothing(host, profile):
    one = min(os.sched_getaffinity(0))
    report = profile(host, ["mpirun", "--bind-to", "none", "-np", 1, "taskset", "-c", one],
                     "serial-part", NAPS, OMP_NUM_THREADS=3, OMP_WAIT_POLICY="passive")
    assert report.measures("thread") and "OpenMP" not in report.summary
