// Whatever a parameter file holds, a value read from it is a trimmed piece of one of its lines.
#include <sys/mman.h>

#include "common/files.h"
#include "signal-handler/run/mca_parameter.h"
#include "tests/fuzz/fuzz.h"

const char *const fuzz_seeds[] = {"# agent = a\nagent_not=b\n\t agent = /bin/env A=1 \r\n",
                                  "agent=first\nagent =", NULL};
const unsigned fuzz_rounds = 10000;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_CLOSE int file = memfd_create("parameters", 0);
    CHECK(file >= 0 && file_write_all(file, data, size));
    setenv("OMPI_MCA_mca_base_param_files", short_format("/proc/self/fd/%d", file).text, true);
    AUTO_FREE char *value = mca_parameter_read("OMPI_MCA_agent", "mpirun");
    if (value)
        CHECK(memmem(data, size, value, strlen(value)) && !strchr(value, '\n') &&
              !text_starts(value, " ") && !text_ends(value, " "));
    return 0;
}
