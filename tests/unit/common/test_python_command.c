// What Python's command line runs.
#include "common/python_command.h"
#include "tests/support/support.h"

static void finds_the_script_or_module(void **state) {
    static const struct {
        const char *line, *target;
    } cases[] = {{"/opt/bin/python3.13 /opt/bin/torchrun -m x", "/opt/bin/torchrun"},
                 {"python -u -m deepspeed.launcher.launch a.py", "deepspeed.launcher.launch"},
                 {"python -umtorch.distributed.run", "torch.distributed.run"},
                 {"python -W ignore -Xdev --check-hash-based-pycs never a.py", "a.py"},
                 {"python -Wmodule -- -a.py", "-a.py"},
                 {"python -c torchrun", NULL},
                 {"python - torchrun", NULL},
                 {"python -X", NULL},
                 {"python -m", NULL},
                 {"python", NULL},
                 {"./solver torchrun", NULL}};
    for (ROWS(row, cases)) {
        AUTO_FREE char *line = text_copy(row->line);
        for (char *rest = line; strsep(&rest, " ");)
            continue;
        const char *target = python_command_target(line, strlen(row->line) + 1);
        assert_text(target ? target : "none", row->target ? row->target : "none");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(finds_the_script_or_module)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
