#include "gather/launcher/scheduler.h"

#include "common/files.h"

// Without a driver, a scheduler only gives its jobs their names.
static const struct scheduler_driver *const drivers[SCHEDULER_COUNT] = {
    [SCHEDULER_SLURM] = &slurm_driver,
    [SCHEDULER_GRID_ENGINE] = &grid_engine_driver,
};

static bool is_installed(const char *program) {
    AUTO_FREE char *path = path_of_command(program);
    return path != NULL;
}

static bool can_be_asked(const struct scheduler_driver *driver) {
    return driver && is_installed(driver->program);
}

// A launch that was read from a message may name its job but not whose job that is. It is then
// taken for a job of this host's scheduler. NULL if there is none.
static const struct scheduler_driver *driver_of(const struct launch *launch) {
    if (launch->scheduler != SCHEDULER_NONE)
        return drivers[launch->scheduler];
    for (enum scheduler each = FIRST_SCHEDULER; each < SCHEDULER_COUNT; each++)
        if (can_be_asked(drivers[each]))
            return drivers[each];
    return NULL;
}

scheduler_entry_list scheduler_list(void) {
    scheduler_entry_list entries = {0};
    for (enum scheduler each = FIRST_SCHEDULER; each < SCHEDULER_COUNT; each++)
        if (can_be_asked(drivers[each]))
            drivers[each]->list(&entries);
    return entries;
}

struct short_string scheduler_step_of(pid_t launcher) {
    struct short_string step = {""};
    for (enum scheduler each = FIRST_SCHEDULER; each < SCHEDULER_COUNT && !step.text[0]; each++)
        if (drivers[each] && drivers[each]->step_of)
            step = drivers[each]->step_of(launcher);
    return step;
}

char *scheduler_hosts(const struct launch *launch, const char *id) {
    const struct scheduler_driver *driver = driver_of(launch);
    return driver ? driver->hosts(id) : text_copy("");
}

void scheduler_cancel(const struct launch *launch) {
    const struct scheduler_driver *driver = driver_of(launch);
    if (driver)
        driver->cancel(launch->id);
}

static bool read_time(const char *seconds_since_1970, nanos *time) {
    uint64_t seconds;
    if (!text_number(seconds_since_1970, UINT32_MAX, &seconds))
        return false;
    *time = (nanos)seconds * SECOND;
    return true;
}

bool scheduler_stated_end_time(nanos *end) {
    for (enum scheduler each = FIRST_SCHEDULER; each < SCHEDULER_COUNT; each++) {
        const char *variable = drivers[each] ? drivers[each]->end_time_variable : NULL;
        if (variable && read_time(getenv(variable), end))
            return true;
    }
    return false;
}

bool scheduler_end_time(const struct launch *launch, nanos deadline, nanos *end) {
    const struct scheduler_driver *driver = launch->scheduler_job[0] ? driver_of(launch) : NULL;
    AUTO_FREE char *answer = driver ? driver->end_time(launch->scheduler_job, deadline) : NULL;
    return read_time(answer, end);
}

bool scheduler_clock(const struct launch *launch, nanos deadline, nanos *now) {
    const struct scheduler_driver *driver = launch->scheduler_job[0] ? driver_of(launch) : NULL;
    return driver && driver->clock && driver->clock(launch->scheduler_job, deadline, now);
}

command_line scheduler_on_step_hosts(const struct launch *launch) {
    const struct scheduler_driver *driver = driver_of(launch);
    return driver && driver->on_step_hosts ? driver->on_step_hosts(launch) : (command_line){0};
}

// Slurm comes last, since it takes any number for one of its jobs.
const char *scheduler_shell(const char *job) {
    for (enum scheduler each = SCHEDULER_COUNT - 1; each >= FIRST_SCHEDULER; each--) {
        const struct scheduler_driver *driver = drivers[each];
        if (driver && driver->shell && is_installed(driver->shell) && driver->shell_can_enter(job))
            return driver->shell;
    }
    return NULL;
}

bool scheduler_add_shell_options(command_line *line, const char *job, const char *host,
                                 bool terminal) {
    for (enum scheduler each = FIRST_SCHEDULER; each < SCHEDULER_COUNT; each++)
        if (drivers[each] && text_order(drivers[each]->shell, text_basename(line->items[0])) == 0) {
            drivers[each]->add_shell_options(line, job, host, terminal);
            return true;
        }
    return false;
}
