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

struct short_string site_phrase(const char *site) {
    if (!site)
        return (struct short_string){""};
    return short_format(" %s %s", strchr(site, ':') && !strstr(site, "::") ? "at" : "in", site);
}

// The first record that has a name, or else the first; NULL if there is none.
static const struct comm_record *find_member(const struct report *report, uint64_t comm) {
    const struct comm_record *found = NULL;
    RECORDS_EACH (record, &report->records, RECORD_MEMBER, comm)
        found = !found || (record->name && !found->name) ? record : found;
    return found;
}

static const char *noun_for(const struct comm_record *member) {
    const char *call = member->call ? member->call : "";
    return text_starts(call, "MPI_Win_")    ? "window"
           : text_starts(call, "MPI_File_") ? "file"
                                            : "communicator";
}

static struct short_string named_phrase(const struct comm_record *member) {
    return text_starts(member->name, "MPI_COMM_")
               ? short_format("%s", member->name)
               : short_format("%s '%s'", noun_for(member), member->name);
}

struct short_string comm_phrase(const struct report *report, uint64_t comm) {
    const struct comm_record *member = find_member(report, comm);
    if (!member)
        return short_format("a communicator of one rank");
    if (member->name)
        return named_phrase(member);
    const struct comm_record *parent = find_member(report, member->parent);
    if (parent && parent->name && member->call &&
        text_among(member->call, "MPI_Comm_dup* MPI_Comm_idup*"))
        return short_format("the duplicate of %s made%s", named_phrase(parent).text,
                            member->site ? site_phrase(member->site).text : " by MPI_Comm_dup");
    uint32_t size;
    AUTO_RANKSET rankset *members = records_members(&report->records, comm, &size);
    struct short_string whose = {""};
    if (size < report->size || !member->call)
        whose = short_format(" of %s", ranks_phrase(members).text);
    return short_format("the %s%s%s%s%s", noun_for(member), whose.text,
                        member->call ? " made by " : "", member->call ? member->call : "",
                        site_phrase(member->site).text);
}
