#include "tree-merge/analysis/wording.h"

#include <ctype.h>
#include <string.h>

struct short_string ranks_phrase(const rankset *ranks) {
    struct short_string list = rankset_phrase(ranks, 24);
    if (text_ends(list.text, "..."))
        return short_format("%u ranks (%s)", rankset_count(ranks), list.text);
    return short_format("%s %s", agree(ranks, "rank", "ranks"), list.text);
}

struct short_string ranks_subject(const rankset *ranks) {
    struct short_string phrase = ranks_phrase(ranks);
    phrase.text[0] = (char)toupper(phrase.text[0]);
    return phrase;
}

struct short_string ranks_introduced(const struct report *report, const rankset *ranks) {
    uint32_t rank = rankset_first(ranks);
    const struct host *host = report_host_of(report, rank);
    const struct process *process = report_process(report, rank);
    if (rankset_count(ranks) == 1 && host && process)
        return short_format("Rank %u (%s, pid %d)", rank, host->name, process->pid);
    if (rankset_count(ranks) == 1 && process && process->core)
        return short_format("Rank %u (pid %d)", rank, process->pid);
    if (rankset_count(ranks) == report->size && report->size > 1)
        return short_format("All %u ranks", report->size);
    if (host && report->hosts.count > 1 && rankset_covers(host->ranks, ranks))
        return short_format("%s (on %s)", ranks_subject(ranks).text, host->name);
    return ranks_subject(ranks);
}

struct short_string record_site_phrase(const struct comm_record *record) {
    return record->site
               ? short_format(" %s %s",
                              strchr(record->site, ':') && !strstr(record->site, "::") ? "at"
                                                                                       : "in",
                              record->site)
               : (struct short_string){""};
}

struct short_string comm_phrase(const struct report *report, uint64_t comm) {
    AUTO_RANKSET rankset *members = NULL;
    const struct comm_record *end;
    for (const struct comm_record *record =
             records_of_comm(&report->records, RECORD_MEMBER, comm, &end);
         record != end; record++) {
        if (record->name)
            return short_format(text_starts(record->name, "MPI_COMM_") ? "%s" : "communicator '%s'",
                                record->name);
        rankset_join(&members, record->ranks);
    }
    return short_format("the communicator of %s", ranks_phrase(members).text);
}
