#include "gather/transport/fallback_parts.h"

#include "gather/protocol/request.h"
#include "tree-merge/json/json.h"
#include "tree-merge/model/report_trim.h"

static struct short_string name_prefix(uint32_t number) {
    return short_format("%s.", request_key("fallback", number).text);
}

static struct short_string file_name(uint32_t number, uint32_t lowest_rank) {
    return short_format("%s%u", name_prefix(number).text, lowest_rank);
}

void fallback_part_put(const struct job_dir *dir, uint32_t number, uint32_t lowest_rank,
                       struct report *part) {
    AUTO(buffer_release) struct buffer packed = {0};
    part->transport = MAX(part->transport, TRANSPORT_DIRECTORY);
    report_trim(part);
    report_pack(part, &packed);
    job_dir_put(dir, file_name(number, lowest_rank).text, &packed, FILE_ONCE);
}

void fallback_part_delete(const struct job_dir *dir, uint32_t number, uint32_t lowest_rank) {
    job_dir_delete(dir, file_name(number, lowest_rank).text);
}

void fallback_parts_scan(const struct job_dir *dir, uint32_t number, struct reduction *reduction) {
    number_list ranks = job_dir_numbers(dir, name_prefix(number).text);
    ARRAY_EACH (rank, ranks) {
        AUTO(buffer_release) struct buffer packed = {0};
        if (!rankset_has(reduction->covered, *rank) &&
            job_dir_get(dir, file_name(number, *rank).text, &packed))
            reduction_offer(reduction, &packed);
    }
    free(ranks.items);
}
