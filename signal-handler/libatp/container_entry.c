#include "signal-handler/libatp/container_entry.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/container.h"
#include "common/memory.h"
#include "signal-handler/libatp/link/warning.h"
#include "signal-handler/libatp/state.h"

// Some launchers name the job only in their processes, which a pid namespace hides.
static void pass_key_in(void) {
    struct launch launch;
    launch_identify(environ, getpid(), &launch);
    if (launch.size > 1 && launch.tie <= TIE_INFERRED)
        setenv(JOB_KEY_VARIABLE, short_format("%" PRIx64, launch.key).text, false);
}

// Apptainer is written in Go, which does not see what setenv does.
static void restart_apptainer(char **arguments) {
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) < 0)
        return;
    AUTO_FREE char *helper = text_format("%s/" APPTAINER_HELPER, rank.private_dir);
    setenv(APPTAINER_VARIABLE, self, true);
    execv(helper, arguments);
    unsetenv(APPTAINER_VARIABLE);
    warn("ATP: cannot run ", helper, ". Check that ATP is fully installed on every host.", NULL);
}

void container_entry_prepare(const char *program, char **arguments) {
    pass_key_in();
    // The variable is still set if the helper could not take libatp out of the runtime.
    if (container_is_apptainer(program) && !getenv(APPTAINER_VARIABLE))
        restart_apptainer(arguments);
}
