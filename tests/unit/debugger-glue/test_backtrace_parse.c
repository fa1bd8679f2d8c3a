// Reading gdb's stacks, and finding a report's frames in them.
#include "debugger-glue/gdb/frame_match.h"
#include "tests/support/fixtures.h"
#include "tests/support/support.h"

#define MAPPINGS \
    "      Start Addr        End Addr    Size  Offset  Perms  objfile\n" \
    "  0x550000000000  0x550000001000  0x1000     0x0  r--p   /bin/solver\n" \
    "  0x550000001000  0x550000003000  0x2000  0x1000  r-xp   /bin/solver\n" \
    "  0x7f0000000000  0x7f0000001000  0x1000     0x0  rwxp   \n" \
    "  0x7f0000001000  0x7f0000002000  0x1000     0x0  r-xp   /opt/my atp/libatp.so.0\n" \
    "  0x7f0000003000  0x7f0000004000  0x1000     0x0  r-xp   /lib/libc.so.6\n" \
    "  0x7f0000005000  0x7f0000006000  0x1000     0x0 /lib/libmpi.so.40\n"

static const char HELD[] =
    MAPPINGS "#0  0x00007f0000003010 in syscall () at ../sysdeps/syscall.S:38\n"
             "#1  0x00007f0000001010 in failure_report (...) at /atp/failure.c:90\n"
             "#2  <signal handler called>\n"
             "#3  0x0000550000001234 in store_cell (...) at /src/solver.c:12\n"
             "#4  0x0000550000001234 in update_grid (...) at /src/solver.c:20\n"
             "#5  0x0000550000001400 in main (...) at /src/solver.c:39\n"
             "#6  0x00007f0000003800 in __libc_start_call_main (...) at ../libc.h:58\n";

static const char *shown(const char *text) {
    AUTO(backtrace_release) gdb_backtrace stack = backtrace_parse(text);
    size_t count;
    AUTO_FREE struct frame *frames = backtrace_frames(&stack, &count);
    struct buffer names = {0};
    for (size_t i = 0; i < count; i++)
        buffer_format(&names, "%s%s", i ? " " : "", frame_name(&frames[i]).text);
    return keep(buffer_take(&names));
}

// The level that gdb is to select for the frame at `depth` of a report's stack; -1 if it has moved.
static int level_of(const char *text, const char *reported, size_t depth) {
    AUTO_REPORT struct report *report = report_create();
    node_id end = add_stack(report, ROLE_LEAD, "0", reported);
    size_t count = tree_node(&report->tree, end)->depth;
    AUTO_FREE struct frame *frames = tree_frames(&report->tree, end);
    for (size_t i = 0; i < count; i++)
        frames[i].omitted = frames[i].function == intern(FRAME_RECURSION) ? 100 : 0;
    AUTO(frame_match_release) struct frame_match made = frame_match_make(frames, count, depth);
    AUTO(frame_match_release)
    struct frame_match sent = frame_match_parse(keep(frame_match_format(&made)));
    AUTO(backtrace_release) gdb_backtrace stack = backtrace_parse(text);
    bool moved;
    const struct gdb_frame *frame = frame_match_find(&sent, &stack, &moved);
    return moved ? -1 : (int)frame->level;
}

static void frames_are_read(void **state) {
    AUTO(backtrace_release)
    gdb_backtrace stack = backtrace_parse(
        MAPPINGS "#0  0x00007f0000005010 in ?? () from /lib/libmpi.so.40\n"
                 "#1  0x00007f0000005020 in PMPI_Recv () from /lib/libmpi.so.40\n"
                 "#2  0x0000550000001000 in run<void ()> (...) at /a (b) at c/d:e.cpp:7\n"
                 "#3  0x0000550000002000 in plain(int) const ()\n"
                 "(More stack frames follow...)\n");
    require(stack.count == 4);
    assert_text(stack.items[0].frame.function, NULL);
    assert_text(stack.items[0].frame.module, "/lib/libmpi.so.40");
    assert_text(stack.items[1].frame.function, "MPI_Recv");
    assert_text(stack.items[2].frame.function, "run<void ()>");
    assert_text(stack.items[2].frame.file, "/a (b) at c/d:e.cpp");
    assert_int_equal(stack.items[2].frame.line, 7);
    assert_text(stack.items[3].frame.function, "plain(int) const");
    assert_int_equal(backtrace_user_frame(&stack)->level, 2);
}

static void names_are_those_of_a_report(void **state) {
    assert_text(shown(MAPPINGS "#0  0x0000000000000000 in ?? ()\n"
                               "#1  0x00007f0000003010 in __GI___poll (...) at poll.c:29\n"
                               "#2  0x00007f0000003020 in __libc_pause () at pause.c:29\n"
                               "#3  0x0000550000001235 in ?? ()\n"),
                "solver+0x1234 pause poll " FRAME_UNKNOWN);
}

static void atp_is_left_out(void **state) {
    assert_text(shown(HELD), "__libc_start_call_main main update_grid store_cell");
    assert_text(shown(MAPPINGS "#0  0x00007f0000003010 in pause () at pause.c:1\n"
                               "#1  0x0000550000001000 in worker () at a.c:1\n"
                               "#2  0x00007f0000001010 in run_thread (...) at stacks.c:9\n"),
                "worker pause");
}

static void each_frame_of_a_held_fault_is_found(void **state) {
    const char *reported = "__libc_start_call_main" LIBC " main@/src/solver.c:39 "
                           "update_grid@/src/solver.c:20 store_cell@/src/solver.c:12";
    for (int depth = 0; depth < 4; depth++)
        assert_int_equal(level_of(HELD, reported, depth), 6 - depth);
    AUTO(backtrace_release) gdb_backtrace stack = backtrace_parse(HELD);
    assert_text(backtrace_preparation(&stack, &stack.items[5], true).text, "atp-prepare-frame 0 2");
    assert_text(backtrace_preparation(&stack, &stack.items[6], false).text,
                "atp-prepare-frame 1 0");
}

static void names_may_be_spelt_differently(void **state) {
    const char *text = "#0  0x10001 in __GI___poll ()\n"
                       "#1  0x10002 in PMPI_Wait ()\n"
                       "#2  0x10003 in (anonymous namespace)::Grid<3>::step ()\n"
                       "#3  0x10004 in relax.constprop ()\n"
                       "#4  0x10005 in halo_ ()\n";
    const char *reported = "halo relax Grid<3ul>::step(std::vector<int>&) MPI_Wait poll";
    for (int depth = 0; depth < 5; depth++)
        assert_int_equal(level_of(text, reported, depth), 4 - depth);
}

static void a_frame_without_a_name_is_found_by_its_address(void **state) {
    struct frame frames[] = {{.offset = 0x21fff}, {.offset = 0x30123}};
    AUTO(frame_match_release) struct frame_match signatures = frame_match_make(frames, 2, 0);
    AUTO(backtrace_release)
    gdb_backtrace stack = backtrace_parse("#0  0x550030123 in ?? ()\n#1  0x550000777 in ?? ()\n"
                                          "#2  0x550022000 in ?? ()\n");
    bool moved;
    assert_int_equal(frame_match_find(&signatures, &stack, &moved)->level, 2);
}

static void turns_of_a_recursion_are_told_apart(void **state) {
    const char *text = "#0  0x1001 in f () at a.c:2\n#1  0x1002 in f () at a.c:1\n"
                       "#2  0x1002 in f () at a.c:1\n#3  0x1002 in f () at a.c:1\n"
                       "#4  0x1003 in main () at a.c:9\n";
    for (int depth = 0; depth < 5; depth++)
        assert_int_equal(level_of(text, "main@a.c:9 f@a.c:1 f@a.c:1 f@a.c:1 f@a.c:2", depth),
                         4 - depth);
    const char *compressed = "main@a.c:9 f@a.c:1 " FRAME_RECURSION " f@a.c:2";
    assert_int_equal(level_of(text, compressed, 1), 3);
    assert_int_equal(level_of(text, compressed, 2), 3);
    assert_int_equal(level_of(text, compressed, 3), 0);
}

static void a_rank_may_have_moved(void **state) {
    assert_int_equal(level_of(HELD, "main@solver.c:30 read_input@solver.c:5", 0), 5);
    assert_int_equal(level_of(HELD, "main@solver.c:30 read_input@solver.c:5", 1), -1);
}

static void threads_are_found_by_their_kernel_id(void **state) {
    const char *text = "  Id   Target Id   Frame\n* 1    Thread 0x7f (LWP 22) \"a\" f ()\n"
                       "  3    Thread 0x7e (LWP 221) \"LWP 5\" g ()\n  12   LWP 2 h ()\n";
    assert_int_equal(gdb_thread_to_select(text, 221), 3);
    assert_int_equal(gdb_thread_to_select(text, 2), 12);
    assert_int_equal(gdb_thread_to_select(text, 22), 0);
    assert_int_equal(gdb_thread_to_select(text, 5), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_are_read),
        cmocka_unit_test(names_are_those_of_a_report),
        cmocka_unit_test(atp_is_left_out),
        cmocka_unit_test(each_frame_of_a_held_fault_is_found),
        cmocka_unit_test(names_may_be_spelt_differently),
        cmocka_unit_test(a_frame_without_a_name_is_found_by_its_address),
        cmocka_unit_test(turns_of_a_recursion_are_told_apart),
        cmocka_unit_test(a_rank_may_have_moved),
        cmocka_unit_test(threads_are_found_by_their_kernel_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
