// Any list of a process's cgroups gives a folder in the hierarchies, or else the whole host.
#include "common/memory.h"
#include "common/text.h"
#include "gather/host/cgroup.h"
#include "tests/fuzz/fuzz.h"

const char *const fuzz_seeds[] = {
    "0::/system.slice/slurmstepd.scope/job_1/step_0/user/task_0\n",
    "4:cpu,memory:/slurm/uid_1/job_2/step_0\n2:freezer:/\n1:name=systemd:/a:b\n", NULL};
const unsigned fuzz_rounds = 5000;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *text = text_format("%.*s", (int)size, (const char *)data);
    struct cgroup cgroup = cgroup_parse(text, "/sys/fs/cgroup");
    CHECK(text_starts(cgroup.path, cgroup.version == CGROUP_NONE ? "/proc" : "/sys/fs/cgroup"));
    return 0;
}
