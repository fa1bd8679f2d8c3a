// The frame cursor on the core of a process that is gone, against libdwfl's unwinder.
#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/proc.h"
#include "gather/core/core_write.h"
#include "gather/postmortem/core_source.h"
#include "tests/support/support.h"

#define PLAIN __attribute__((noinline, no_sanitize("address", "undefined")))

// Each of the child's threads spins at the end of another kind of stack.
enum { PLAIN_THREAD, DEEP_THREAD, ALLOCA_THREAD, HANDLER_THREAD, THREADS };
enum { RECURSION_DEPTH = 40, HANDLER_STACK_SIZE = 256 << 10 };

static volatile struct {
    int spins[THREADS];
    uint64_t cfas[THREADS]; // of spin(), as the compiler knows it
} * child;

PLAIN static int spin(int thread) {
    child->cfas[thread] = (uintptr_t)__builtin_dwarf_cfa();
    do
        child->spins[thread] = 1;
    while (child->spins[thread]);
    return child->spins[thread];
}

PLAIN static int recurse(int depth) {
    volatile int kept = depth;
    return (depth ? recurse(depth - 1) : spin(DEEP_THREAD)) + kept;
}

// Its size is not constant, so only the frame pointer leads to its caller.
PLAIN static int use_alloca(size_t size) {
    volatile char *bytes = alloca(size);
    bytes[0] = 1;
    return spin(ALLOCA_THREAD) + bytes[0];
}

PLAIN static void handle(int signal) {
    child->spins[HANDLER_THREAD] = spin(HANDLER_THREAD);
}

PLAIN static void *run(void *argument) {
    static char handler_stack[HANDLER_STACK_SIZE];
    volatile size_t size = 3 * CURSOR_WINDOW;
    if ((intptr_t)argument == DEEP_THREAD)
        return (void *)(intptr_t)recurse(RECURSION_DEPTH);
    if ((intptr_t)argument == ALLOCA_THREAD)
        return (void *)(intptr_t)use_alloca(size);
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    return NULL;
}

static pid_t start_child(void) {
    child = mmap(NULL, sizeof *child, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(child != MAP_FAILED);
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (intptr_t thread = PLAIN_THREAD + 1; thread < THREADS; thread++)
            pthread_create(&(pthread_t){0}, NULL, run, (void *)thread);
        _exit(spin(PLAIN_THREAD));
    }
    for (int thread = 0; thread < THREADS; thread++)
        while (!child->spins[thread])
            clock_pause(MILLISECOND);
    return pid;
}

static struct {
    int file;
    Elf *elf; // for libdw
    struct core_file *ours;
    struct address_space space;
    thread_list threads;
} core;

static int make_core(void **state) {
    scratch_create(state);
    const char *path = keep(text_format("%s/core", (char *)*state));
    struct proc_stat stat;
    struct error error = {""};
    pid_t pid = start_child();
    require(proc_stat(pid, &stat));
    core_write(&(struct target){.pid = pid, .start = stat.start}, path, UINT64_MAX,
               clock_now() + 100 * SECOND, &(uint64_t){0}, &error);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    assert_text(error.text, "");
    elf_version(EV_CURRENT);
    core.file = open(path, O_RDONLY | O_CLOEXEC);
    core.elf = elf_begin(core.file, ELF_C_READ_MMAP, NULL);
    core.ours = core_file_open(path, &error);
    require(core.elf && core.ours && address_space_load(&core.space, core_source(core.ours)));
    core.threads = source_threads(core.space.source);
    assert_int_equal(core.threads.count, THREADS);
    return 0;
}

static int remove_core(void **state) {
    free(core.threads.items);
    address_space_release(&core.space);
    core_file_close(&core.ours);
    elf_end(core.elf);
    close(core.file);
    return scratch_destroy(state);
}

struct expected_frame {
    Dwarf_Addr pc;
    bool interrupted;
    struct registers registers;
};
typedef ARRAY(struct expected_frame) expected_list;

static int add_expected(Dwfl_Frame *frame, void *list) {
    struct expected_frame *expected = ARRAY_ADD(*(expected_list *)list);
    dwfl_frame_pc(frame, &expected->pc, &expected->interrupted);
    for (int number = 0; number < REGISTER_COUNT; number++) {
        Dwarf_Word value;
        if (dwfl_frame_reg(frame, number, &value) == 0)
            register_set(&expected->registers, number, value);
    }
    return DWARF_CB_OK;
}

// Returns how many registers both know. libdwfl forgets some that a call preserves.
static unsigned assert_same_frame(const struct frame_cursor *cursor,
                                  const struct expected_frame *expected) {
    unsigned compared = 0;
    assert_int_equal(cursor_pc(cursor), expected->pc);
    assert_int_equal(cursor_sp(cursor), expected->registers.value[REGISTER_SP]);
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (register_is_known(&cursor->registers, number) &&
            register_is_known(&expected->registers, number)) {
            assert_int_equal(cursor->registers.value[number], expected->registers.value[number]);
            compared++;
        }
    return compared;
}

static void assert_same_stack(Dwfl_Thread *oracle, const struct source_thread *thread) {
    expected_list expected = {0};
    dwfl_thread_getframes(oracle, add_expected, &expected);
    require(expected.count > 2);
    struct frame_cursor cursor;
    cursor_start(&cursor, &core.space, &thread->registers, NULL, false);
    ARRAY_EACH (frame, expected) {
        bool is_last = frame + 1 == expected.items + expected.count;
        uint64_t cfa;
        assert_int_equal(cursor.level, frame - expected.items);
        assert_true(assert_same_frame(&cursor, frame) > 2);
        assert_true(!cursor.interrupted || frame->interrupted);
        if (pc_returns_from_signal(address_space_pc(&core.space, cursor_pc(&cursor))))
            break; // libdwfl needs a table for that, which aarch64 lacks
        assert_true(cursor_cfa(&cursor, &cfa));
        if (!is_last)
            assert_int_equal(cfa, frame[1].registers.value[REGISTER_SP]);
        assert_int_equal(cursor_step(&cursor), is_last ? STEP_OUTERMOST : STEP_DONE);
    }
    free(expected.items);
}

static int compare_thread(Dwfl_Thread *oracle, void *compared) {
    ARRAY_EACH (thread, core.threads)
        if (thread->tid == dwfl_thread_tid(oracle)) {
            assert_same_stack(oracle, thread);
            ++*(int *)compared;
        }
    return DWARF_CB_OK;
}

static int find_no_debug_file(Dwfl_Module *module, void **user_data, const char *name,
                              Dwarf_Addr base, const char *file, const char *link,
                              GElf_Word checksum, char **found) {
    return -1;
}

static void frames_and_registers_agree_with_libdwfl(void **state) {
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = find_no_debug_file};
    Dwfl *oracle = dwfl_begin(&callbacks);
    require(dwfl_core_file_report(oracle, core.elf, NULL) > 0);
    require(dwfl_report_end(oracle, NULL, NULL) == 0);
    require(dwfl_core_file_attach(oracle, core.elf) > 0);
    int compared = 0;
    dwfl_getthreads(oracle, compare_thread, &compared);
    assert_int_equal(compared, THREADS);
    dwfl_end(oracle);
}

static void the_cfa_is_the_compilers(void **state) {
    unsigned matched = 0;
    ARRAY_EACH (thread, core.threads) {
        struct frame_cursor cursor;
        uint64_t cfa;
        cursor_start(&cursor, &core.space, &thread->registers, NULL, false);
        assert_true(cursor_cfa(&cursor, &cfa));
        for (int i = 0; i < THREADS; i++)
            matched |= (unsigned)(cfa == child->cfas[i]) << i;
    }
    assert_int_equal(matched, (1 << THREADS) - 1);
}

static void a_tree_is_built_from_the_core(void **state) {
    AUTO_REPORT struct report *report = report_create();
    report->size = 1;
    ARRAY_EACH (thread, core.threads) {
        struct trace trace;
        unwind_stack(&core.space, thread->registers, NULL, false, &trace);
        assert_true(trace.complete);
        node_id end = frames_add_trace(report, &core.space, &trace, NULL);
        assert_text(tree_node(&report->tree, end)->frame.function, "spin");
        rankset_add(&tree_node(&report->tree, end)->ends[ROLE_OTHER], 0);
    }
    report_tidy(report);
    static const char *const names[] = {"\"main\"", "\"recurse\"", "\"use_alloca\"", "\"handle\"",
                                        FRAME_SIGNAL};
    for (ROWS(name, names))
        assert_contains(json_of(report), *name);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_and_registers_agree_with_libdwfl),
        cmocka_unit_test(the_cfa_is_the_compilers),
        cmocka_unit_test(a_tree_is_built_from_the_core),
    };
    return cmocka_run_group_tests(tests, make_core, remove_core);
}
