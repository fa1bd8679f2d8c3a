#include "gather/host_part.h"

#include "common/proc.h"
#include "gather/snapshot.h"
#include "tree-merge/intern.h"

static void note_finished(struct report *part, const struct roster *roster) {
    AUTO_RANKSET rankset *seen = tree_ranks(&part->tree);
    ARRAY_EACH (member, roster->members) {
        const struct target *target = &member->target;
        if (target->slot->exited && !rankset_has(seen, target->rank) &&
            target->slot->stage == STAGE_NONE)
            rankset_add(&part->traits[TRAIT_FINISHED], target->rank);
    }
}

struct report *host_part_take(const struct roster *roster, const struct bell *bell) {
    struct report *part = report_create();
    part->job_id = intern(roster->launch.id);
    part->size = roster->launch.size;
    part->trigger = bell->trigger;
    part->time = bell->time;
    part->command = roster->members.items[0].command;
    ARRAY(struct target) targets = {0};
    ARRAY_EACH (member, roster->members)
        *ARRAY_ADD(targets) = member->target;
    struct snapshot_plan plan = {bell->samples, bell->interval, trigger_is_failure(bell->trigger)};
    snapshot_take(part, targets.items, targets.count, plan);
    note_finished(part, roster);
    free(targets.items);
    return part;
}
