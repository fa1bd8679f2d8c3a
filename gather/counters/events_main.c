// atp-events NAME...: looks the names of events up in libpfm4, and prints a line for each:
//
//   here TYPE CONFIG CONFIG1 CONFIG2 EXCLUDED    EXCLUDED: 1 for user mode, plus 2 for the kernel
//   elsewhere REASON                             another processor has it
//   unknown REASON
#include <stdio.h>

#include "common/memory.h"
#include "common/text.h"

#if HAVE_LIBPFM

#include <perfmon/pfmlib_perf_event.h>

static struct short_string encode(const char *name) {
    struct perf_event_attr attributes = {0};
    pfm_perf_encode_arg_t argument = {.attr = &attributes, .size = sizeof argument};
    int status = pfm_get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &argument);
    if (status == PFM_ERR_NOTFOUND)
        return short_format("unknown neither perf nor libpfm4 has an event of that name");
    if (status != PFM_SUCCESS)
        return short_format("unknown libpfm4 says: %s", pfm_strerror(status));
    return short_format(
        "here %u %llx %llx %llx %u", attributes.type, (unsigned long long)attributes.config,
        (unsigned long long)attributes.config1, (unsigned long long)attributes.config2,
        attributes.exclude_user + 2U * attributes.exclude_kernel);
}

static bool has_event(const pfm_pmu_info_t *unit, const char *name) {
    struct short_string prefix = short_format("%s::", unit->name);
    if (strncasecmp(name, prefix.text, strlen(prefix.text)) == 0)
        return pfm_find_event(name) >= 0;
    return !strstr(name, "::") && pfm_find_event(short_format("%s%s", prefix.text, name).text) >= 0;
}

static bool is_elsewhere(const char *name) {
    for (int pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX; pmu++) {
        pfm_pmu_info_t unit = {.size = sizeof unit};
        if (pfm_get_pmu_info(pmu, &unit) == PFM_SUCCESS && !unit.is_present &&
            has_event(&unit, name))
            return true;
    }
    return false;
}

static void look_up(char **names, int count, struct short_string *answers) {
    unsetenv("LIBPFM_ENCODE_INACTIVE");
    pfm_initialize();
    for (int i = 0; i < count; i++)
        answers[i] = encode(names[i]);
    pfm_terminate();
    setenv("LIBPFM_ENCODE_INACTIVE", "1", true); // which opens the tables of all processors
    pfm_initialize();
    for (int i = 0; i < count; i++)
        if (text_starts(answers[i].text, "unknown") && is_elsewhere(names[i]))
            answers[i] = short_format("elsewhere libpfm4 has no such event for this processor");
    pfm_terminate();
}

#else

static void look_up(char **names, int count, struct short_string *answers) {
    for (int i = 0; i < count; i++)
        answers[i] = short_format("unknown it is none of perf's generic events, and this ATP was "
                                  "built without libpfm4");
}

#endif

int main(int argc, char **argv) {
    AUTO_FREE struct short_string *answers = NEW(struct short_string, argc);
    look_up(argv + 1, argc - 1, answers);
    for (int i = 0; i < argc - 1; i++)
        puts(answers[i].text);
    return EXIT_SUCCESS;
}
