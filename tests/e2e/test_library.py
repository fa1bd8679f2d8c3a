"""What libatp.so calls and exports, read from the installed binary."""

import re
import subprocess

# From signal-safety(7).
POSIX_SAFE = """_exit bind clock_gettime close connect geteuid getpid getsockopt kill memcpy memset
    pthread_sigmask raise sendmsg __sigaction sigaddset sigdelset sigemptyset sigfillset socket
    ftruncate stpcpy strcpy strlen strncmp strncpy waitpid write""".split()
# Not in POSIX's list, but in glibc no more than a system call, or the address of errno.
BARE_CALLS = """__errno_location __stack_chk_fail clone getrlimit memfd_create mmap munmap nanosleep
    getcontext prctl setrlimit sigaltstack syscall""".split()
# Takes the loader's lock on libunwind's behalf, under a timer that ends the wait.
GUARDED = ["dl_iterate_phdr"]
# The handler, the exits that a handler may take, and what they reach through pointers.
CRASH_PATH = ["handler_on_signal", "_exit", "walk_guarded", "detach_agent", "become_agent"]


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def calls_from(library, roots):
    """The functions of other libraries that can be reached from these."""
    graph, current = {}, None
    for line in output("objdump", "-d", "--no-show-raw-insn", library).splitlines():
        if start := re.fullmatch(r"[0-9a-f]+ <(.+)>:", line):
            current = graph.setdefault(start[1], set())
        elif target := re.search(r"\t(?:bnd )?(?:call|j[a-z]+) .*<([^>+]+)(\+0x\w+)?>$", line):
            current.add(target[1])
    seen, pending = set(), [name for name in graph if name.split(".")[0] in roots]
    assert {name.split(".")[0] for name in pending} == set(roots)
    while pending:
        if (name := pending.pop()) not in seen:
            seen.add(name)
            pending += [] if "@" in name else graph.get(name, [])
    return {re.sub(r"^__(?=\w+_chk@)|(64|_chk)?@.*", "", name) for name in seen if "@" in name}


def test_crash_path_is_async_signal_safe(prefix):
    called = calls_from(prefix / "lib" / "libatp.so", CRASH_PATH)
    assert {"sendmsg", "clone", "dl_iterate_phdr"} <= called
    assert called - {*POSIX_SAFE, *BARE_CALLS, *GUARDED} == set()


def test_the_same_check_finds_unsafe_calls(prefix):
    assert {"dlopen", "setenv"} <= calls_from(prefix / "lib" / "libatp.so", ["rank_start"])


def test_exports_only_its_own_names_and_wrappers(prefix):
    table = output("nm", "-D", "--defined-only", prefix / "lib" / "libatp.so")
    wrapped = (r"atp_\w+|P?MPI_\w+|mpi_\w+_|PMIx_Abort|abort"
               r"|sigaction|(bsd_|sysv_|__sysv_)?signal|sigset|sigignore"
               r"|pthread_create|_?[eE]xit")
    names = [line.split()[-1] for line in table.splitlines()]
    assert "MPI_Init" in names
    assert [name for name in names if not re.fullmatch(wrapped, name)] == []


def test_needs_nothing_but_libc(prefix):
    needed = re.findall(r"NEEDED +(\S+)", output("objdump", "-p", prefix / "lib" / "libatp.so"))
    assert "libc.so.6" in needed
    assert all(re.match(r"lib(c|dl|pthread)\.so|ld-linux", name) for name in needed)
