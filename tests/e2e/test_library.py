"""What libatp.so calls and exports, read from the installed binary."""

import re
import subprocess

# From signal-safety(7).
POSIX_SAFE = """_exit bind clock_gettime close connect ftruncate geteuid getpid getsockopt kill
    lseek memcpy memset open poll pthread_sigmask raise read sendmsg __sigaction sigaddset sigdelset
    sigemptyset sigfillset sigismember sigprocmask socket ssignal stpcpy strcmp strcpy strcspn
    readlink send strlen strncmp strncpy strrchr waitpid write""".split()
# Not in POSIX's list, but in glibc no more than a system call, or the address of errno.
BARE_CALLS = """__errno_location __stack_chk_fail clone getrlimit memfd_create mmap munmap nanosleep
    getcontext pipe2 prctl setrlimit sigorset syscall""".split()
# glibc's manual calls the first safe. The second takes the loader's lock on libunwind's behalf,
# under a timer that ends the wait.
LOADER_CALLS = ["_dl_find_object", "dl_iterate_phdr"]
SAFE = {*POSIX_SAFE, *BARE_CALLS, *LOADER_CALLS}
# Every export is checked, except these, which neither end a process nor may be called by a handler.
NOT_FOR_HANDLERS = r"__gmon_start__|pthread_create|atp_memory_?"
# What the kernel, the C library and the trampolines call on a dying path.
CALLBACKS = ["signal_entry", "during_quick_exit", "enter_MPI_Abort", "enter_PMIx_Abort"]


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def functions(library, *options):
    """The names and addresses of the functions that nm lists."""
    rows = map(str.split, output("nm", "--defined-only", *options, library).splitlines())
    return [(name, int(address, 16)) for address, kind, name in rows if kind in "TtWi"]


def calls_from(library, roots):
    """The functions of other libraries that these can reach, by a call or by taking an address."""
    graph, by_address, current = {}, {}, None
    for line in output("objdump", "-d", "--no-show-raw-insn", library).splitlines():
        if start := re.fullmatch(r"([0-9a-f]+) <(.+)>:", line):
            by_address[int(start[1], 16)] = start[2]
            current = graph.setdefault(start[2], set())
        elif target := re.search(r"\t(?:bnd )?(?:call|j[a-z]+) .*<([^>+]+)(\+0x\w+)?>$", line):
            current.add(target[1])
        elif pointer := re.search(r"\tlea .*<([^>+@]+)>$", line):
            current.add(pointer[1])
    found = [(name.split(".")[0], address) for name, address in functions(library)]
    assert {name for name, _ in found} >= set(roots)
    seen, pending = set(), [by_address[address] for name, address in found if name in roots]
    while pending:
        if (name := pending.pop()) not in seen:
            seen.add(name)
            pending += [] if "@" in name else graph.get(name, [])
    return {re.sub(r"^__(?=\w+_chk@)|(64|_chk)?@.*", "", name) for name in seen if "@" in name}


def test_dying_paths_are_async_signal_safe(prefix):
    library = prefix / "lib" / "libatp.so"
    wrappers = {name for name, _ in functions(library, "-D")
                if not re.fullmatch(NOT_FOR_HANDLERS, name)}
    assert {"abort", "exit", "_Exit", "sigaction", "sigset"} <= wrappers
    called = calls_from(library, [*wrappers, *CALLBACKS])
    assert {"sendmsg", "clone", "dl_iterate_phdr"} <= called
    assert called - SAFE == set()


def test_exit_handler_only_adds_the_flush_that_exit_would_do(prefix):
    called = calls_from(prefix / "lib" / "libatp.so", ["during_exit"])
    assert called - {*SAFE, "dup2", "fcntl", "fstat"} == {"fcloseall"}


def test_the_same_check_finds_unsafe_calls(prefix):
    assert {"dlopen", "setenv"} <= calls_from(prefix / "lib" / "libatp.so", ["enter_MPI_Init"])


def test_exports_only_its_own_names_and_wrappers(prefix):
    table = output("nm", "-D", "--defined-only", prefix / "lib" / "libatp.so")
    wrapped = (r"atp_\w+|__gmon_start__|__libc_start_main|abort"
               r"|sigaction|(bsd_|sysv_|__sysv_)?signal|sigset|sigignore|ssignal"
               r"|sigaltstack|sigprocmask|pthread_sigmask|sigrelse|sigblock"
               r"|pthread_create|_?[eE]xit")
    names = [line.split()[-1] for line in table.splitlines()]
    assert "abort" in names
    assert [name for name in names if not re.fullmatch(wrapped, name)] == []


def test_needs_nothing_but_libc(prefix):
    needed = re.findall(r"NEEDED +(\S+)", output("objdump", "-p", prefix / "lib" / "libatp.so"))
    assert "libc.so.6" in needed
    assert all(re.match(r"lib(c|dl|pthread)\.so|ld-linux", name) for name in needed)
