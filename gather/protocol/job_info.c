#include "gather/protocol/job_info.h"

#include <stdio.h>

#include "gather/protocol/json_message.h"
#include "tree-merge/model/intern.h"

// The nearest launcher above a rank, or else the rank itself if it is the whole job.
static pid_t launcher_above(const struct roster *roster) {
    struct proc_stat stat;
    pid_t rank = roster->members.items[0].target.pid;
    for (pid_t pid = rank; pid > 1 && proc_stat(pid, &stat); pid = stat.parent)
        if (launch_is_launcher(stat.name))
            return pid;
    return roster->launch.size == 1 ? rank : 0;
}

static bool count_hosts(const struct roster *roster, uint64_t *hosts) {
    *hosts = roster_job_hosts(roster);
    return roster->launch.host_count || roster_is_whole_job(roster) ||
           text_number(getenv("OMPI_MCA_orte_num_nodes"), RANK_LIMIT, hosts) ||
           text_number(getenv("OMPI_MCA_num_nodes"), RANK_LIMIT, hosts);
}

void listing_describe(const struct roster *roster, struct buffer *out) {
    const struct launch *launch = &roster->launch;
    struct launch_origin origin = launch_origin(getenv(LAUNCH_VARIABLE));
    const char *host = intern(proc_host_name());
    const char *launcher_host = origin.pid ? intern(origin.host) : host;
    uint64_t hosts;
    bool hosts_known = count_hosts(roster, &hosts);
    json_t *object = json_pack(
        "{ss sI ss si si ss? si sb sb sI ss? ss? s[ii]}", "id", launch->id, "key",
        (json_int_t)launch->key, "slurm_id", launch->slurm_id, "launcher", launch->launcher, "size",
        launch->size, "command", roster->members.items[0].command, "hosts", (int)hosts,
        "hosts_known", hosts_known, "pmix", roster_prefers_pmix(roster), "started",
        (json_int_t)roster->started, "host", host, "launcher_host", launcher_host, "launchers",
        origin.pid, launcher_host == host ? launcher_above(roster) : 0);
    message_write(object, out);
}

bool listing_publish(const struct job_dir *dir, const struct roster *roster) {
    AUTO(buffer_release) struct buffer text = {0};
    listing_describe(roster, &text);
    return job_dir_create(dir) && job_dir_put(dir, LISTING_FILE, &text, FILE_REPLACE);
}

static const char *text_in(json_t *object, const char *key) {
    return intern(message_text(object, key) ? message_text(object, key) : "");
}

bool listing_decode(const struct buffer *text, struct listing *listing) {
    json_t *object = json_loadb(text->data, text->size, 0, NULL);
    // The key has all 64 bits, and so may be written as a negative number.
    *listing =
        (struct listing){.launch = {.key = json_integer_value(json_object_get(object, "key")),
                                    .launcher = message_number(object, "launcher", LAUNCHER_SLURM),
                                    .size = message_number(object, "size", INT32_MAX)},
                         .command = text_in(object, "command"),
                         .hosts = message_number(object, "hosts", RANK_LIMIT),
                         .hosts_known = message_flag(object, "hosts_known"),
                         .via_pmix = message_flag(object, "pmix"),
                         .started = message_number(object, "started", INT64_MAX),
                         .host = text_in(object, "host"),
                         .launcher_host = text_in(object, "launcher_host")};
    struct launch *launch = &listing->launch;
    snprintf(launch->id, sizeof launch->id, "%s", text_in(object, "id"));
    snprintf(launch->slurm_id, sizeof launch->slurm_id, "%s", text_in(object, "slurm_id"));
    for (size_t i = 0; i < ANCESTOR_LIMIT; i++)
        listing->launchers[i] =
            (pid_t)json_integer_value(json_array_get(json_object_get(object, "launchers"), i));
    json_decref(object);
    return launch->id[0] && !strchr(launch->id, '/') && launch->size && launch->size <= RANK_LIMIT;
}
