"""A generated program: one script of steps for each rank. All ranks in it are the world's."""

from dataclasses import dataclass, field
from typing import Optional

ANY = -1
SOURCE_FILE = "program.c"
LINES = range(2, 130)
ELEMENT_BYTES = {"MPI_INT": 4, "MPI_DOUBLE": 8}
# Counts of elements. Open MPI buffers a message of the first three, and never one of the last.
SMALL_COUNTS, LARGE_COUNT = (1, 6, 200), 3000

SENDS = {"MPI_Send", "MPI_Ssend", "MPI_Isend", "MPI_Issend", "MPI_Send_init", "MPI_Ssend_init",
         "MPI_Sendrecv"}
SYNCHRONOUS = {"MPI_Ssend", "MPI_Issend", "MPI_Ssend_init"}
RECEIVES = {"MPI_Recv", "MPI_Irecv", "MPI_Recv_init", "MPI_Sendrecv"}
PROBES = {"MPI_Probe", "MPI_Iprobe"}
PERSISTENT = {"MPI_Send_init", "MPI_Ssend_init", "MPI_Recv_init"}
STARTS = {"MPI_Start", "MPI_Startall"}
COMPLETE_ALL = {"MPI_Wait", "MPI_Waitall", "MPI_Test", "MPI_Testall"}
COMPLETE_ONE = {"MPI_Waitany", "MPI_Testany"}
POLLS = {"MPI_Test", "MPI_Testall", "MPI_Testany", "MPI_Iprobe"}
WINDOW_LOCKS = {"MPI_Win_lock": "MPI_Win_unlock", "MPI_Win_lock_all": "MPI_Win_unlock_all"}
FILE_LOCKS = {"flock": "flock_unlock", "fcntl": "fcntl_unlock"}
UNLOCKS = {**WINDOW_LOCKS, **FILE_LOCKS}
DELAYS = {"sleep", "spin", "stop"}

SIZED = ("count", "datatype")
# The arguments on which the members must agree.
COLLECTIVES: dict[str, tuple[str, ...]] = {
    "MPI_Barrier": (), "MPI_Ibarrier": (),
    "MPI_Bcast": ("root", *SIZED), "MPI_Ibcast": ("root", *SIZED),
    "MPI_Reduce": ("root", "operation", *SIZED),
    "MPI_Allreduce": ("operation", *SIZED), "MPI_Iallreduce": ("operation", *SIZED),
    "MPI_Gather": ("root", *SIZED), "MPI_Scatter": ("root", *SIZED),
    "MPI_Allgather": SIZED, "MPI_Alltoall": SIZED,
    "MPI_Alltoallv": ("datatype",), "MPI_Ialltoallv": ("datatype",),
    "MPI_Comm_dup": (), "MPI_Comm_split": (), "MPI_Win_allocate": (), "MPI_Win_free": (),
    "MPI_Finalize": ()}
PER_PEER = {"MPI_Alltoallv", "MPI_Ialltoallv"}
NONBLOCKING = {"MPI_Isend", "MPI_Issend", "MPI_Irecv", "MPI_Ibarrier", "MPI_Ibcast",
               "MPI_Iallreduce", "MPI_Ialltoallv"}
SPARE_HANDLE = 15  # for a communicator that is made and never used


@dataclass(frozen=True, eq=False)
class Group:
    """A communicator or a window. The parts of one split have the same handle."""
    handle: int
    members: tuple[int, ...]
    call: str = ""
    line: int = 0
    name: str = ""


@dataclass(frozen=True, eq=False)
class Step:
    call: str
    line: int
    group: Optional[Group] = None
    made: Optional[Group] = None
    peer: int = ANY  # the destination, the root, or a lock's target
    tag: int = 0
    source: int = ANY
    source_tag: int = 0
    count: int = 0
    datatype: str = "MPI_INT"
    operation: str = "MPI_SUM"
    requests: tuple[int, ...] = ()
    sends: tuple[int, ...] = ()  # counts, by member
    takes: tuple[int, ...] = ()
    file: int = 0
    exclusive: bool = False
    pauses: bool = False  # between its polls
    partners: tuple[int, ...] = ()  # the other ends that the correct program meant it to have
    is_faulty: bool = False

    @property
    def root(self) -> int:
        return self.peer

    @property
    def bytes(self) -> int:
        return self.count * ELEMENT_BYTES[self.datatype]

    @property
    def site(self) -> str:
        return f"{SOURCE_FILE}:{self.line}"

    @property
    def members(self) -> tuple[int, ...]:
        return self.group.members if self.group else ()

    def encode(self, rank: int) -> str:
        """A line for programs/hangs/interpreter.c."""
        def local(peer: int) -> int:
            return ANY if peer == ANY else self.members.index(peer)

        kinds = [NONBLOCKING, STARTS, COMPLETE_ALL, COMPLETE_ONE]
        effect = next((number for number, calls in enumerate(kinds, 1) if self.call in calls), 0)
        made = ((self.made.handle, min(self.made.members), self.made.members.index(rank))
                if self.made else (SPARE_HANDLE * (self.call == "MPI_Comm_dup"), 0, 0))
        numbers = [self.line, effect, self.pauses, self.group.handle if self.group else 0, *made,
                   local(self.peer), self.tag, local(self.source), self.source_tag, self.count,
                   ELEMENT_BYTES[self.datatype], self.operation == "MPI_MAX", self.file,
                   self.exclusive]
        for listed in self.requests, self.sends, self.takes:
            numbers += [len(listed), *listed]
        name = self.group.name if self.group else ""
        return " ".join([self.call, name or "-", *(str(int(number)) for number in numbers)])

    def __str__(self) -> str:
        plain = Step("", 0)
        shown = {name: value.handle if isinstance(value, Group) else value
                 for name, value in vars(self).items()
                 if name not in ("call", "line", "partners") and value != getattr(plain, name)}
        return f"{self.line}: {self.call} " + " ".join(f"{k}={v}" for k, v in shown.items())


@dataclass(frozen=True)
class Fault:
    kind: str
    rank: int
    line: int
    touched: frozenset[int]  # that rank, and the other ends of the message or lock that it spoils


@dataclass
class Program:
    scripts: list[list[Step]]
    groups: list[Group]  # the world first
    faults: list[Fault] = field(default_factory=list)
    has_lazy_locks: bool = False  # a window's lock is waited for in MPI_Win_unlock, as over TCP

    @property
    def ranks(self) -> range:
        return range(len(self.scripts))
