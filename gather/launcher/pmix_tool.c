// The process table that a launcher gives to a PMIx tool. PMIx can block, so the tool is a forked
// process, which prints the table and frees nothing.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/launch.h"
#include "common/proc.h"
#include "common/subprocess.h"
#include "gather/inspect/address_space.h"
#include "gather/launcher/rank_locations.h"
#include "gather/protocol/pmix_abi.h"

#define ANSWER_TIME (5 * SECOND)

struct pmix_server {
    pid_t pid;
    const char *library_path; // of its own libpmix, which is sure to match it
};

static const pmix_value_t *query(void *library, const char *key, const char *job) {
    __typeof__(PMIx_Query_info) *ask = dlsym(library, "PMIx_Query_info");
    pmix_info_t qualifier = {.key = PMIX_NSPACE,
                             .value = {.type = PMIX_STRING, .data.string = (char *)job}};
    pmix_query_t question = {(char *[]){(char *)key, NULL}, job ? &qualifier : NULL, job != NULL};
    pmix_info_t *answers = NULL;
    size_t count = 0;
    if (!ask || ask(&question, 1, &answers, &count) != PMIX_SUCCESS)
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (strcmp(answers[i].key, key) == 0)
            return &answers[i].value;
    return NULL;
}

// The launcher's daemons and this tool have namespaces too.
static bool is_rank(const pmix_proc_info_t *process) {
    return process->hostname && process->executable_name && process->pid != getpid() &&
           !launch_is_daemon(text_basename(process->executable_name));
}

// Returns whether there were any.
static bool print_ranks(const pmix_value_t *table) {
    if (!table || table->type != PMIX_DATA_ARRAY || table->data.darray->type != PMIX_PROC_INFO)
        return false;
    const pmix_proc_info_t *ranks = table->data.darray->array;
    bool printed = false;
    for (size_t i = 0; i < table->data.darray->size; i++)
        if (is_rank(&ranks[i]))
            printed = printf("%u %d %s\n", ranks[i].proc.rank, ranks[i].pid, ranks[i].hostname) > 0;
    return printed;
}

static void print_first_job(void *library, const pmix_proc_t *self) {
    const pmix_value_t *jobs = query(library, PMIX_QUERY_NAMESPACES, NULL);
    char *rest = jobs && jobs->type == PMIX_STRING ? jobs->data.string : NULL;
    for (char *job; (job = strsep(&rest, ","));)
        if (strcmp(job, self->nspace) != 0 &&
            print_ranks(query(library, PMIX_QUERY_PROC_TABLE, job)))
            return;
}

// A tool finds the server by a file in the server's temporary directory.
static void adopt_temporary_directory(pid_t server) {
    AUTO_FREE char **environment = proc_strings(server, "environ");
    setenv("TMPDIR", environment_get(environment, "TMPDIR") ?: "/tmp", true);
}

static void run_tool(const void *argument) {
    const struct pmix_server *server = argument;
    void *library = dlopen(server->library_path, RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        return;
    __typeof__(PMIx_tool_init) *connect_tool = dlsym(library, "PMIx_tool_init");
    __typeof__(PMIx_tool_finalize) *finalize = dlsym(library, "PMIx_tool_finalize");
    adopt_temporary_directory(server->pid);
    pmix_proc_t self;
    pmix_info_t by_pid = {.key = PMIX_SERVER_PIDINFO,
                          .value = {.type = PMIX_PID, .data.pid = server->pid}};
    if (!connect_tool || !finalize || connect_tool(&self, &by_pid, 1) != PMIX_SUCCESS)
        return;
    print_first_job(library, &self);
    fflush(stdout); // the table counts even if finalizing blocks
    finalize();
}

char *pmix_tool_read_table(pid_t launcher, const char *library) {
    AUTO(address_space_release) struct address_space space;
    address_space_open(&space, launcher);
    const struct mapping *libpmix = address_space_file(&space, "libpmix.so*");
    // Other launchers have a PMIx server too, and not all of them survive a tool.
    if (!libpmix || !address_space_file(&space, library))
        return text_copy("");
    return subprocess_function_output(run_tool, &(struct pmix_server){launcher, libpmix->path},
                                      clock_now() + ANSWER_TIME);
}
