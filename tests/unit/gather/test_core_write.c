// The core writer on children of this test, with gdb as the reader.
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/files.h"
#include "common/proc.h"
#include "gather/core/core_write.h"
#include "signal-handler/shm/rank_shm.h"
#include "tests/support/support.h"

#define PLAIN __attribute__((noinline, no_sanitize("address", "undefined")))
#ifdef __clang__
#define UNOPTIMISED __attribute__((optnone)) PLAIN
#else
#define UNOPTIMISED __attribute__((optimize("O0", "no-omit-frame-pointer"))) PLAIN
#endif

enum { MIB = 1 << 20 };
static int to_child[2], from_child[2];
static struct rank_shm *shm;
static char *volatile reserved, *volatile secret, *volatile shared;
static volatile uint64_t turns;

static void answer(char letter) {
    require(write(from_child[1], &letter, 1) == 1);
}

// epoll_wait fails with EINTR if its thread is stopped. The call is direct, since a sanitizer
// would wrap the function.
UNOPTIMISED static void wait_in_epoll(int depth) {
    int poller = epoll_create1(0), marker = depth + 1000;
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(poller, EPOLL_CTL_ADD, to_child[0], &event);
    answer(syscall(SYS_epoll_pwait, poller, &event, 1, -1, NULL, 0) == 1 && marker ? 'y' : 'n');
}

UNOPTIMISED static void wait_in_callee(void) {
    int depth = 234;
    wait_in_epoll(depth);
}

PLAIN static void *spin(void *unused) {
    while (++turns)
        continue;
    return NULL;
}

static char *map(size_t size, int flags, const char *text) {
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED);
    return strcpy(memory, text);
}

static void healthy_child(void) {
    pthread_t thread;
    reserved = map(4096L * MIB, MAP_PRIVATE | MAP_NORESERVE, "near");
    strcpy(reserved + 4000L * MIB, "far");
    shared = map(MIB, MAP_SHARED, "shared");
    secret = map(MIB, MAP_PRIVATE, "secret");
    madvise(secret, MIB, MADV_DONTDUMP);
    pthread_create(&thread, NULL, spin, NULL);
    while (!turns)
        sched_yield();
    wait_in_callee();
}

static void announce(int signal, siginfo_t *info, void *context) {
    shm->fault = (struct fault){.tid = (pid_t)syscall(SYS_gettid),
                                .signal = signal,
                                .code = info->si_code,
                                .address = (uintptr_t)info->si_addr};
    registers_from_context(&shm->fault.registers, context);
    shm->stage = STAGE_ANNOUNCED;
    for (;;)
        pause();
}

PLAIN static void *fault_in_thread(void *unused) {
#ifdef __aarch64__
#define VECTOR_REGISTER "$d9.f"
    __asm__ volatile("fmov d9, %0; str wzr, [%1]" : : "r"(2.5), "r"(0x18L) : "d9");
#else
#define VECTOR_REGISTER "$xmm9.v2_double[0]"
    __asm__ volatile("movq %0, %%xmm9; movl $1, 0x18" : : "r"(2.5) : "xmm9");
#endif
    return NULL;
}

static void failing_child(void) {
    pthread_t thread;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = announce, .sa_flags = SA_SIGINFO}, NULL);
    pthread_create(&thread, NULL, fault_in_thread, NULL);
    while (shm->stage != STAGE_ANNOUNCED)
        sched_yield();
    wait_in_callee();
}

static struct target start(void (*body)(void)) {
    AUTO_CLOSE int memory = memfd_create("shm", 0);
    require(ftruncate(memory, sizeof *shm) == 0);
    shm = mmap(NULL, sizeof *shm, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    shm->magic = shm->end_magic = RANK_SHM_MAGIC;
    shm->launch.size = 1;
    require(pipe(to_child) == 0 && pipe(from_child) == 0);
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        body();
        _exit(0);
    }
    for (char call[16] = ""; strtol(call, NULL, 10) != SYS_epoll_pwait; clock_pause(MILLISECOND))
        require(file_peek(proc_path(pid, "syscall").text, call, sizeof call) > 0);
    struct proc_stat stat;
    require(proc_stat(pid, &stat));
    return (struct target){
        .rank = 7, .pid = pid, .start = stat.start, .shm = shm_view_open(memory, NULL)};
}

// The child must not have noticed anything.
static void finish(struct target *target) {
    AUTO_FREE pid_t *tids = proc_list(proc_path(target->pid, "task").text);
    struct proc_stat stat;
    for (pid_t *tid = tids; *tid; tid++)
        assert_true(proc_thread_stat(target->pid, *tid, &stat) && !strchr("tT", stat.state));
    char letter = 0;
    require(write(to_child[1], "", 1) == 1 && read(from_child[0], &letter, 1) == 1);
    assert_int_equal(letter, 'y');
    waitpid(target->pid, NULL, 0);
    shm_view_close(&target->shm);
}

static const char *core_in(void **state) {
    return keep(text_format("%s/core", (char *)*state));
}

static uint64_t take(const struct target *target, void **state) {
    uint64_t written;
    struct error error = {""};
    core_write(target, core_in(state), UINT64_MAX, clock_now() + 100 * SECOND, &written, &error);
    assert_text(error.text, "");
    return written;
}

static const char *ask_gdb(void **state, const char *options) {
    FILE *gdb = popen(keep(text_format("gdb -nx -batch -iex 'set debuginfod enabled off' %s "
                                       "/proc/%d/exe %s 2>&1",
                                       options, getpid(), core_in(state))),
                      "r");
    struct buffer text = {0};
    require(gdb && file_read_descriptor(fileno(gdb), MIB, &text));
    pclose(gdb);
    return keep(buffer_take(&text));
}

static void gdb_sees_threads_locals_and_memory(void **state) {
    struct target target = start(healthy_child);
    uint64_t written = take(&target, state);
    finish(&target);
    const char *text = ask_gdb(state, "-ex 'thread apply all bt' -ex 'frame function wait_in_epoll'"
                                      " -ex 'p marker' -ex 'p reserved' -ex 'p shared'"
                                      " -ex 'p reserved + (4000L << 20)' -ex 'p secret'");
    static const char *const expected[] = {" spin (",   "wait_in_epoll (depth=234)",
                                           " = 1234\n", " healthy_child (",
                                           "\"near\"",  "\"far\"",
                                           "\"shared\""};
    for (ROWS(part, expected))
        assert_contains(text, *part);
    assert_lacks(text, "\"secret\"");
    assert_lacks(text, "terminated with signal");

    struct stat status;
    require(stat(core_in(state), &status) == 0);
    assert_int_equal(status.st_mode & 0777, 0600);
    assert_true(status.st_size > 4096L * MIB);
    assert_in_range(written, 100 << 10, 100 * MIB);
    assert_in_range(status.st_blocks * 512, 0, written + 8 * MIB);
}

static void the_filter_is_obeyed(void **state) {
    struct target target = start(healthy_child);
    AUTO_CLOSE int filter = open(proc_path(target.pid, "coredump_filter").text, O_WRONLY);
    require(file_write_all(filter, "0x11", 4));
    take(&target, state);
    finish(&target);
    const char *text = ask_gdb(state, "-ex 'p reserved' -ex 'p shared'");
    assert_contains(text, "\"near\"");
    assert_lacks(text, "\"shared\"");
}

static void gdb_opens_at_the_fault(void **state) {
    struct target target = start(failing_child);
    take(&target, state);
    finish(&target);
    const char *text = ask_gdb(state, "-ex bt -ex 'p " VECTOR_REGISTER "'"
                                      " -ex 'p $_siginfo._sifields._sigfault.si_addr'");
    assert_contains(text, "Program terminated with signal SIGSEGV");
    assert_contains(text, "fault_in_thread (");
    assert_contains(text, " = 2.5\n");
    assert_contains(text, "(void *) 0x18\n");
    assert_lacks(text, "announce");
}

static void assert_refused(const struct target *target, const char *path, uint64_t limit,
                           nanos time, const char *message) {
    uint64_t written = 1;
    struct error error;
    assert_false(core_write(target, path, limit, clock_now() + time, &written, &error));
    assert_contains(error.text, message);
    assert_int_equal(written, 0);
}

static void a_failure_says_why_and_leaves_nothing(void **state) {
    struct target target = start(healthy_child), earlier = target;
    const char *path = core_in(state);
    earlier.start--;
    assert_refused(&target, path, 64 << 10, 100 * SECOND,
                   "it would be larger than the limit of 64 KiB");
    assert_refused(&target, path, UINT64_MAX, 0, "time ran out");
    assert_refused(&earlier, path, UINT64_MAX, 100 * SECOND, "the process has ended");
    assert_refused(&target, keep(text_format("%s/core", path)), UINT64_MAX, 100 * SECOND,
                   "No such file");
    finish(&target);
    assert_refused(&target, path, UINT64_MAX, 100 * SECOND, "the process has ended");
    glob_t found;
    assert_int_equal(
        glob(keep(text_format("%s/*core*", (char *)*state)), GLOB_PERIOD, NULL, &found),
        GLOB_NOMATCH);
}

int main(void) {
    AUTO_FREE char *gdb = path_of_command("gdb");
    const struct CMUnitTest tests[] = {
        scratch_test(gdb_sees_threads_locals_and_memory),
        scratch_test(the_filter_is_obeyed),
        scratch_test(gdb_opens_at_the_fault),
        scratch_test(a_failure_says_why_and_leaves_nothing),
    };
    return gdb ? cmocka_run_group_tests(tests, NULL, NULL) : 77; // meson's status for a skip
}
