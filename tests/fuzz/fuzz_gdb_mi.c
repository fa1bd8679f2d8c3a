// Whatever gdb prints is read without harm, and reaches the terminal without control characters.
#include <string.h>

#include "debugger-glue/client/command.h"
#include "debugger-glue/client/mi_session.h"
#include "debugger-glue/client/output_merge.h"
#include "debugger-glue/gdb/mi.h"
#include "tests/fuzz/fuzz.h"

const char *const fuzz_seeds[] = {
    "=thread-group-started,id=\"i1\",pid=\"2214\"\n^running\n*running,thread-id=\"all\"\n(gdb) \n"
    "~\"Thread 1 \\\"a\\\" received signal SIGURG, Urgent.\\n\"\n"
    "*stopped,signal-name=\"SIGURG\",frame={addr=\"0x1\",args=[{name=\"x\",value=\"1\"}]}\n7^done",
    "&\"No symbol \\\"x\\\".\\n\"\n^error,msg=\"No symbol \\\"x\\\".\"\n@\"\\e[2J\\303\\251\\000\"",
    "^done,completion=\"br\",matches=[\"break\",\"break-range\"],bkpt={n=\"1\"},{n=\"1.1\"},a=[]",
    "~\"$1 = {\\n  p = 0x7ffc12345678 \\\"0x55 (LWP 3)\\\"\\n}\\nx = (process 12)\\n\"",
    "  0x7f00  0x7fff  0xff  0x0  r-xp  /lib/libatp.so.0\n* 1 Thread 0x7f (LWP 2214) \"a\"\n"
    "#0  0x00007f10 in wait () from /lib/libc.so.6\n#1  <signal handler called>\n"
    "#2  0x000055d0 in ns::f<int (*)()> (...) at /src/a.cpp:20\n#3  0x0000 in ?? ()\n",
    "1.0,a1.b1.c,0.0.1000,3.0.0",
    NULL};
const unsigned fuzz_rounds = 20000;

static void try_quoting(const char *text) {
    AUTO_FREE char *quoted = mi_quote(text);
    AUTO_FREE char *line = text_format("~%s", quoted);
    AUTO(mi_record_release) struct mi_record record;
    CHECK(!strchr(quoted, '\n') && mi_parse(line, &record) && strcmp(record.text, text) == 0);
}

static void try_folding(const char *answer, bool by_variable) {
    AUTO(buffer_release) struct buffer shown = {0};
    struct command command = command_parse("print x");
    AUTO_FREE char *tidy = command_tidy_answer(&command, answer);
    struct output_merge merge = {.by_variable = by_variable};
    output_merge_add(&merge, 0, answer);
    output_merge_add(&merge, 1, tidy);
    output_merge_write(&merge, &shown);
    for (size_t i = 0; i < shown.size; i++)
        CHECK((unsigned char)shown.data[i] >= ' ' || shown.data[i] == '\n' ||
              shown.data[i] == '\t');
}

static void try_stack(const char *text) {
    AUTO(backtrace_release) gdb_backtrace stack = backtrace_parse(text);
    size_t count;
    bool moved;
    AUTO_FREE struct frame *frames = backtrace_frames(&stack, &count);
    AUTO(frame_match_release)
    struct frame_match marks =
        count ? frame_match_make(frames, count, count / 2) : frame_match_parse(text);
    CHECK((frame_match_find(&marks, &stack, &moved) != NULL) == (stack.count > 0));
    gdb_thread_to_select(text, 2214);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *text = memory_copy(data, size);
    try_quoting(text);
    try_stack(text);
    command_parse(text);
    AUTO(mi_session_release) struct mi_session gdb = {.child = {.input = -1, .output = -1}};
    mi_session_run(&gdb, "continue", true);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
        mi_session_take_line(&gdb, line);
    try_folding(gdb.answer.data, false);
    try_folding(gdb.answer.data, true);
    return 0;
}
