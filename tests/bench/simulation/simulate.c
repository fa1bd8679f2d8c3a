// Simulates one incident of a large job, and prints its costs as JSON.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tests/bench/simulation/agents.h"

static bool read_job(char **words, struct job *job) {
    uint64_t ranks;
    if (!text_number(*words, RANK_LIMIT, &ranks) || !ranks || ranks % RANKS_PER_HOST)
        return false;
    *job = (struct job){.hosts = ranks / RANKS_PER_HOST};
    while (*++words) {
        if (!text_among(*words, "chain grid crash distinct silent"))
            return false;
        job->grid |= strcmp(*words, "grid") == 0;
        job->crash |= strcmp(*words, "crash") == 0;
        job->distinct |= strcmp(*words, "distinct") == 0;
        job->silent |= strcmp(*words, "silent") == 0;
    }
    return true;
}

static void print_seconds(const char *name, nanos time) {
    printf("\"%s\": %.6f, ", name, (double)time / SECOND);
}

int main(int argc, char **argv) {
    struct job job;
    struct costs costs;
    struct error error;
    if (argc < 3 || !read_job(argv + 2, &job))
        return error_print(
            EXIT_USAGE,
            "usage: simulate DIRECTORY RANKS [chain|grid] [crash] [distinct] [silent], "
            "with a multiple of %d ranks",
            RANKS_PER_HOST);
    if (!agents_run(&job, argv[1], &costs, &error))
        return error_print(EXIT_FAILURE, "%s", error.text);
    printf("{");
    print_seconds("critical_path", costs.critical_path);
    print_seconds("total", costs.total);
    print_seconds("merge", costs.merge);
    print_seconds("judge", costs.judge);
    print_seconds("write", costs.write);
    printf("\"memory_kib\": %" PRIu64 ", \"largest_value\": %" PRIu64 ", \"stalled\": %u}\n",
           costs.memory, costs.largest_value, job_stalled_rank(&job));
    return EXIT_SUCCESS;
}
