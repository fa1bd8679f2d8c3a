#include "gather/protocol/job_info.h"

#include <stdio.h>

#include "gather/protocol/json_message.h"
#include "tree-merge/model/intern.h"

// The nearest launcher above a rank, or else the rank itself if it is the whole job.
static pid_t launcher_above(const struct local_ranks *ranks_here) {
    struct proc_stat stat;
    pid_t rank = ranks_here->locals.items[0].target.pid;
    for (pid_t pid = rank; pid > 1 && proc_stat(pid, &stat); pid = stat.parent)
        if (launch_is_launcher(stat.name))
            return pid;
    return ranks_here->launch.size == 1 ? rank : 0;
}

static bool count_hosts(const struct local_ranks *ranks_here, uint64_t *hosts) {
    *hosts = local_ranks_job_hosts(ranks_here);
    return ranks_here->launch.host_count || local_ranks_is_whole_job(ranks_here) ||
           text_number(getenv("OMPI_MCA_orte_num_nodes"), RANK_LIMIT, hosts) ||
           text_number(getenv("OMPI_MCA_num_nodes"), RANK_LIMIT, hosts);
}

void job_info_describe(const struct local_ranks *ranks_here, struct buffer *out) {
    const struct launch *launch = &ranks_here->launch;
    struct launch_origin origin = launch_origin(getenv(LAUNCH_VARIABLE));
    const char *host = intern(proc_host_name());
    const char *launcher_host = origin.pid ? intern(origin.host) : host;
    uint64_t hosts;
    bool hosts_known = count_hosts(ranks_here, &hosts);
    json_t *object = json_pack(
        "{ss sI ss si si ss? si sb sb sI ss? ss? s[ii]}", "id", launch->id, "key",
        (json_int_t)launch->key, "slurm_id", launch->scheduler_job, "launcher", launch->launcher,
        "size", launch->size, "command", ranks_here->locals.items[0].command, "hosts", (int)hosts,
        "hosts_known", hosts_known, "pmix", local_ranks_prefers_pmix(ranks_here), "started",
        (json_int_t)ranks_here->started, "host", host, "launcher_host", launcher_host, "launchers",
        origin.pid, launcher_host == host ? launcher_above(ranks_here) : 0);
    message_write(object, out);
}

bool job_info_publish(const struct job_dir *dir, const struct local_ranks *ranks_here) {
    AUTO(buffer_release) struct buffer text = {0};
    job_info_describe(ranks_here, &text);
    return job_dir_create(dir) && job_dir_put(dir, JOB_INFO_FILE, &text, FILE_REPLACE);
}

static const char *text_in(json_t *object, const char *key) {
    return intern(message_text(object, key) ? message_text(object, key) : "");
}

bool job_info_decode(const struct buffer *text, struct job_info *job_info) {
    json_t *object = json_loadb(text->data, text->size, 0, NULL);
    // The key has all 64 bits, and so may be written as a negative number.
    *job_info =
        (struct job_info){.launch = {.key = json_integer_value(json_object_get(object, "key")),
                                     .launcher = message_number(object, "launcher", LAUNCHER_SLURM),
                                     .size = message_number(object, "size", INT32_MAX)},
                          .command = text_in(object, "command"),
                          .hosts = message_number(object, "hosts", RANK_LIMIT),
                          .hosts_known = message_flag(object, "hosts_known"),
                          .via_pmix = message_flag(object, "pmix"),
                          .started = message_number(object, "started", INT64_MAX),
                          .host = text_in(object, "host"),
                          .launcher_host = text_in(object, "launcher_host")};
    struct launch *launch = &job_info->launch;
    snprintf(launch->id, sizeof launch->id, "%s", text_in(object, "id"));
    snprintf(launch->scheduler_job, sizeof launch->scheduler_job, "%s",
             text_in(object, "slurm_id"));
    for (size_t i = 0; i < ANCESTOR_LIMIT; i++)
        job_info->launchers[i] =
            (pid_t)json_integer_value(json_array_get(json_object_get(object, "launchers"), i));
    json_decref(object);
    return launch->id[0] && !strchr(launch->id, '/') && launch->size && launch->size <= RANK_LIMIT;
}
