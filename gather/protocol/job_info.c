#include "gather/protocol/job_info.h"

#include <stdio.h>

#include "gather/protocol/json_message.h"
#include "tree-merge/model/intern.h"

// Version 1 gave the launcher as an index in this list, and had one for both Open MPIs.
static const enum launcher numbered_launchers[] = {LAUNCHER_NONE, LAUNCHER_OPEN_MPI_4,
                                                   LAUNCHER_HYDRA, LAUNCHER_SLURM};

static int launcher_number(enum launcher launcher) {
    for (size_t number = 0; number < COUNT_OF(numbered_launchers); number++)
        if (numbered_launchers[number] == launcher)
            return (int)number;
    return 1;
}

void job_info_encode(const struct job_info *info, struct buffer *out) {
    const struct launch *launch = &info->launch;
    message_write(json_pack("{ss sI ss ss si si ss? si sb ss sI ss? ss? s[ii] sb si sI sb sI}",
                            "id", launch->id, "key", (json_int_t)launch->key, "slurm_id",
                            launch->scheduler_job, "launcher_name", launcher_name(launch->launcher),
                            "launcher", launcher_number(launch->launcher), "size", launch->size,
                            "command", info->command, "hosts", info->hosts, "hosts_known",
                            info->hosts_known, "route", route_names[info->route], "started",
                            (json_int_t)info->started, "host", info->host, "launcher_host",
                            info->launcher_host, "launchers", info->launchers[0],
                            info->launchers[1], "spawned", launch->is_spawned, "rank_pid",
                            info->rank_pid, "rank_start", (json_int_t)info->rank_start, "contained",
                            launch->is_contained, "launched", (json_int_t)info->launched),
                  out);
}

static const char *text_in(json_t *object, const char *key) {
    const char *text = intern(message_text(object, key));
    return text ? text : "";
}

static struct launch launch_in(json_t *object) {
    // The key has all 64 bits, and so may be written as a negative number.
    struct launch launch = {.key = json_integer_value(json_object_get(object, "key")),
                            .size = message_number(object, "size", INT32_MAX),
                            .is_spawned = message_flag(object, "spawned"),
                            .is_contained = message_flag(object, "contained")};
    if (!launcher_parse(text_in(object, "launcher_name"), &launch.launcher))
        launch.launcher = numbered_launchers[message_number(object, "launcher",
                                                            COUNT_OF(numbered_launchers) - 1)];
    snprintf(launch.id, sizeof launch.id, "%s", text_in(object, "id"));
    snprintf(launch.scheduler_job, sizeof launch.scheduler_job, "%s", text_in(object, "slurm_id"));
    return launch;
}

bool job_info_decode(const struct buffer *text, struct job_info *info) {
    json_auto_t *object = json_loadb(text->data, text->size, 0, NULL);
    enum route route = message_choice(object, "route", route_names, ROUTE_COUNT);
    *info = (struct job_info){.launch = launch_in(object),
                              .command = intern(message_text(object, "command")),
                              .hosts = message_number(object, "hosts", RANK_LIMIT),
                              .hosts_known = message_flag(object, "hosts_known"),
                              .other_version = !message_is_ours(object),
                              .route = route == ROUTE_COUNT ? ROUTE_DIRECTORY : route,
                              .started = message_number(object, "started", INT64_MAX),
                              .launched = message_number(object, "launched", INT64_MAX / 2),
                              .rank_pid = (pid_t)message_number(object, "rank_pid", INT32_MAX),
                              .rank_start = message_number(object, "rank_start", INT64_MAX),
                              .host = text_in(object, "host"),
                              .launcher_host = text_in(object, "launcher_host")};
    for (size_t i = 0; i < ANCESTOR_LIMIT; i++)
        info->launchers[i] =
            (pid_t)json_integer_value(json_array_get(json_object_get(object, "launchers"), i));
    const struct launch *launch = &info->launch;
    return launch->id[0] && !strchr(launch->id, '/') && launch->size && launch->size <= RANK_LIMIT;
}
