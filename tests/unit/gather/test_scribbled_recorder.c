// Whatever a rank has written over its flight recorder, its host's part of a snapshot or a profile
// can be made, sent, read again and judged.
#include "gather/profile/rank_profile.h"
#include "gather/snapshot/recorder_mpi.h"
#include "gather/snapshot/snapshot.h"
#include "tests/support/random.h"
#include "tests/unit/gather/shm_rank.h"
#include "tree-merge/analysis/verdict.h"
#include "tree-merge/json/json.h"
#include "tree-merge/render/summary.h"

enum { ROUNDS = 48 };

// These come of merging, of a failure, or of numbers that agree.
#define NOT_FROM_SCRIBBLES \
    "balance unlisted unreceived communicators requests call_count loop lost_probe"

// Uniform bytes fail the first check. Small ones among zeros pass it, and so reach the later ones.
static void scribble(struct seed *seed, unsigned round) {
    static const struct {
        unsigned one_in, values;
    } styles[] = {{1, 256}, {1, 10}, {2, 256}, {2, 7}, {4, 4}, {16, 256}};
    __auto_type style = styles[round % COUNT_OF(styles)];
    uint8_t *bytes = (uint8_t *)&shm->recorder;
    for (size_t i = 0; i < sizeof shm->recorder; i++)
        bytes[i] = roll(seed, style.one_in) ? 0 : roll(seed, style.values);
    shm->recorder.recording = true;
    // Mostly few threads are in use, since many take long and one that is busy hides all waits.
    if (round >= COUNT_OF(styles) || !shm->recorder.threads_used)
        shm->recorder.threads_used = 1 + roll(seed, 3);
}

static struct report *create_part(enum trigger trigger) {
    struct report *part = report_create();
    part->size = JOB_SIZE;
    part->trigger = trigger;
    return part;
}

static void assert_usable(struct report *part) {
    struct error error = {""};
    AUTO(buffer_release) struct buffer json = {0}, summary = {0};
    report_tidy(part);
    report_write_json(part, &json);
    AUTO_REPORT struct report *copy = report_read_json(json.data, json.size, &error);
    assert_text(error.text, "");
    report_judge(copy);
    assert_true(!copy->suspects || rankset_last(copy->suspects) < JOB_SIZE);
    summary_write(copy, SUMMARY_WHOLE, &summary);
}

static void records_name_only_ranks_of_the_job(void **state) {
    struct seed seed = {1};
    struct rank_capture rank = {.target = create_rank()};
    bool seen[RECORD_KIND_COUNT] = {0}, unfinished;
    for (unsigned round = 0; round < ROUNDS; round++) {
        scribble(&seed, round);
        shm->phase = PHASE_RUNNING + 3 * round / ROUNDS; // going back would show the scribbling
        AUTO_REPORT struct report *part = create_part(TRIGGER_REQUEST);
        AUTO(record_builder_release) struct record_builder builder = {.records = &part->records};
        recorder_read(part, &builder, &rank,
                      (struct recorder_activity){roll(&seed, 2), round % 4 == 0});
        recorder_last_call(rank.target.shm, NULL, &unfinished);
        ARRAY_EACH (record, part->records) {
            assert_in_range(record->kind, 0, RECORD_KIND_COUNT - 1);
            seen[record->kind] = true;
            if (record->form == PEER_RANK || record->form == PEER_OFFSET)
                assert_in_range(record_peer(record, RANK), 0, JOB_SIZE - 1);
        }
        assert_usable(part);
    }
    for (enum record_kind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        if (!seen[kind] && !text_among(record_kind_name(kind), NOT_FROM_SCRIBBLES))
            fail_msg("no round made a record of kind %s", record_kind_name(kind));
    shm_view_close(&rank.target.shm);
}

static void timings_stay_within_what_a_report_holds(void **state) {
    struct seed seed = {2};
    struct rank_capture rank = {.target = create_rank()};
    size_t measures = 0;
    for (unsigned round = 0; round < ROUNDS / 4; round++) {
        scribble(&seed, round);
        AUTO_REPORT struct report *part = create_part(TRIGGER_PROFILE);
        part->profile.interval = MILLISECOND;
        rank_profile_report(&(struct rank_profile){0}, &rank, NULL, NULL, part);
        ARRAY_EACH (measure, part->profile.measures)
            measures += measure->kind == MEASURE_CALL;
        assert_usable(part);
    }
    assert_true(measures > 0);
    shm_view_close(&rank.target.shm);
}

// The notes of a job that has two hosts with two such ranks each.
static const char *notes_of(struct target target) {
    AUTO_REPORT struct report *whole = create_part(TRIGGER_REQUEST);
    for (uint32_t first = 0; first < JOB_SIZE; first += 2) {
        struct target targets[] = {target, target};
        targets[0].rank = first;
        targets[1].rank = first + 1;
        AUTO_REPORT struct report *part = create_part(TRIGGER_REQUEST);
        snapshot_take(part, targets, COUNT_OF(targets), (struct snapshot_plan){.samples = 1});
        report_merge(whole, part);
    }
    assert_in_range(whole->notes.count, 0, 1);
    return whole->notes.count ? whole->notes.items[0] : NULL;
}

static void one_note_says_why_there_are_no_records(void **state) {
    struct target target = create_rank();
    shm->phase = PHASE_LOADED;
    shm->counted = false;
    assert_text(notes_of(target), NULL);
    shm->phase = PHASE_RUNNING;
    assert_contains(notes_of(target), "no recorder");
    shm->counted = true;
    assert_text(notes_of(target), NULL);
    shm->counted = false;
    assert_contains(notes_of(target), "no recorder");
    shm->magic = 0;
    AUTO_REPORT struct report *part = create_part(TRIGGER_REQUEST);
    snapshot_take(part, &target, 1, (struct snapshot_plan){.samples = 1});
    assert_int_equal(part->notes.count, 0);
    assert_true(rankset_has(part->flags[RANK_OVERWRITTEN], target.rank));
    shm_view_close(&target.shm);
    assert_text(notes_of(target), NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_name_only_ranks_of_the_job),
        cmocka_unit_test(timings_stay_within_what_a_report_holds),
        cmocka_unit_test(one_note_says_why_there_are_no_records),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
