// Simulates one crash with the whole protocol, and prints the outcome as JSON.
#include <stdio.h>
#include <string.h>

#include "common/files.h"
#include "tests/bench/simulation/protocol.h"

#define USAGE "usage: simulate-protocol [costs=FILE] [PARAMETER=NUMBER]...; site.h lists them"

static bool set_parameter(struct site *site, const char *word) {
#define SITE_ROW(name, usual) {#name "=", &site->name},
    const struct {
        const char *prefix;
        double *value;
    } rows[] = {SITE_PARAMETERS(SITE_ROW)};
    char *end;
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (text_starts(word, rows[i].prefix)) {
            *rows[i].value = strtod(word + strlen(rows[i].prefix), &end);
            return !*end && *rows[i].value >= 0;
        }
    return false;
}

static bool is_possible(const struct site *site) {
    return site->hosts >= 1 && site->ranks_per_host >= 1 &&
           site->hosts * site->ranks_per_host <= RANK_LIMIT && site->file_capacity > 0 &&
           site->pmix_capacity > 0 && site->launcher_capacity > 0 && site->pmix_bandwidth > 0;
}

int main(int argc, char **argv) {
    struct site site = USUAL_SITE;
    AUTO(buffer_release) struct buffer costs = {0};
    struct error error;
    for (char **word = argv + 1; *word; word++)
        if (!text_starts(*word, "costs=")) {
            if (!set_parameter(&site, *word))
                return error_print(EXIT_USAGE, USAGE);
        } else if (!file_read(*word + strlen("costs="), SIZE_MAX / 2, &costs, &error)) {
            return error_print(EXIT_FAILURE, "%s", error.text);
        }
    if (!is_possible(&site) ||
        (costs.data && costs.size != (size_t)site.hosts * sizeof(struct host_cost)))
        return error_print(EXIT_USAGE, "there is no such job, or the costs are of another");
    struct outcome outcome = protocol_simulate(&site, (const struct host_cost *)costs.data);
    printf("{\"healthy_load\": %.1f, \"woken\": %.6f, \"summary\": %.6f, \"released\": %.6f, "
           "\"missing_hosts\": %u}\n",
           outcome.healthy_load, (double)outcome.woken / SECOND, (double)outcome.summary / SECOND,
           (double)outcome.released / SECOND, outcome.missing_hosts);
    return EXIT_SUCCESS;
}
