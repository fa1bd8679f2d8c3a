// What a rank does over and over: a loop that it does not leave, and handles that it does not free.
#include "common/clock.h"
#include "gather/snapshot/recorder/reader.h"

enum { LOOP_SITE_LIMIT = 16, FEWEST_HANDLES = 500 };

// To one digit, so that ranks which do the same have the same record.
static uint64_t round_down(uint64_t number) {
    uint64_t unit = 1;
    while (number / unit >= 10)
        unit *= 10;
    return number / unit * unit;
}

// Since when the thread has surely been past that many calls.
static nanos time_since(const struct checkpoints *checkpoints, uint64_t completed) {
    uint32_t count = shared_count(&checkpoints->count, CHECKPOINT_COUNT);
    nanos now = clock_now();
    for (uint32_t i = 0; i < count; i++) {
        struct checkpoint checkpoint = checkpoints->list[i];
        if (checkpoint.completed > completed && checkpoint.time > 0 && checkpoint.time <= now)
            return now - checkpoint.time;
    }
    return 0;
}

static int order_by_last_use(const void *left, const void *right) {
    return ORDER(((const struct site_use *)right)->last, ((const struct site_use *)left)->last);
}

// The fewest sites that were used last, while no other was used for many times as long.
static bool add_loop(struct recorder_reader *reader, uint64_t fewest_turns) {
    const struct thread_record *thread = &reader->recorder->threads[0];
    struct site_use sites[COUNT_OF(thread->sites)];
    memcpy(sites, thread->sites, sizeof sites);
    uint64_t forgotten = SHARED_VALUE(thread->forgotten);
    qsort(sites, COUNT_OF(sites), sizeof *sites, order_by_last_use);
    for (size_t count = 1; count <= LOOP_SITE_LIMIT && sites[count - 1].key; count++) {
        uint64_t begin = MIN(MAX(sites[count].last, forgotten), sites[0].last);
        uint64_t calls = sites[0].last - begin, turn = sites[0].last - sites[count - 1].last + 1;
        nanos duration = time_since(&reader->recorder->checkpoints, begin);
        if (calls / fewest_turns < turn || duration < SECOND / 2)
            continue;
        struct comm_record record = {RECORD_LOOP, .count = round_down(calls),
                                     .microseconds = round_down(duration / 1000)};
        for (size_t i = 0; i < count; i++) {
            reader_set_call(reader, &record, sites[i].key);
            reader_add(reader, &record);
        }
        return true;
    }
    return false;
}

// A few turns may be those of an inner loop, so they count only if no loop has made many.
void reader_add_loop(struct recorder_reader *reader) {
    enum { MANY_TURNS = 50, FEW_TURNS = 4 };
    if (!add_loop(reader, MANY_TURNS))
        add_loop(reader, FEW_TURNS);
}

static void add_comms_held(struct recorder_reader *reader) {
    const struct handle_counts *handles = &reader->recorder->handles;
    const struct maker *most = handles->makers;
    for (size_t i = 1; i < MAKER_LIMIT; i++)
        most = handles->makers[i].count > most->count ? &handles->makers[i] : most;
    struct comm_record record = {RECORD_COMMS, .count = most->count,
                                 .number = handles->comms_made - handles->comms_freed};
    if ((int64_t)record.number < FEWEST_HANDLES)
        return;
    reader_set_call(reader, &record, most->key);
    reader_add(reader, &record);
}

static int order_keys(const void *left, const void *right) {
    return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

// The table has only some of them, so the site's count is a lower bound too.
static void add_requests_held(struct recorder_reader *reader) {
    const struct recorder_shm *recorder = reader->recorder;
    uint64_t unlisted = recorder->handles.requests_unlisted, keys[REQUEST_LIMIT], most = 0;
    struct comm_record record = {RECORD_REQUESTS};
    size_t listed = 0;
    for (uint32_t at = 0; at < REQUEST_LIMIT; at++)
        if (recorder->request_keys[at])
            keys[listed++] = call_key(recorder->requests[at].call, recorder->requests[at].site);
    record.number = listed + unlisted - MIN(unlisted, recorder->handles.requests_missed);
    if (record.number < FEWEST_HANDLES)
        return;
    qsort(keys, listed, sizeof *keys, order_keys);
    for (size_t i = 0, run = 0; i < listed; i++) {
        run = i && keys[i] == keys[i - 1] ? run + 1 : 1;
        most = run > record.count ? keys[i] : most;
        record.count = MAX(record.count, run);
    }
    reader_set_call(reader, &record, most);
    reader_add(reader, &record);
}

void reader_add_handles(struct recorder_reader *reader) {
    add_comms_held(reader);
    add_requests_held(reader);
}
