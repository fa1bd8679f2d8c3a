// One rank's flight recorder as it is being read. Only recorder_mpi.c and this folder include it.
#pragma once

#include "gather/snapshot/recorder_mpi.h"
#include "gather/snapshot/shared_read.h"
#include "signal-handler/shm/recorder_shm.h"

enum { SITE_CACHE_SIZE = 64 };

struct recorder_reader {
    struct record_builder *builder;
    struct rank_capture *rank;
    const struct recorder_shm *recorder;
    uint32_t job_size;
    uint32_t threads; // how many thread records are in use
    struct named_site {
        uint64_t address;
        const char *site, *function;
    } sites[SITE_CACHE_SIZE];
};

#define THREADS_EACH(thread, reader) \
    for (const struct thread_record *(thread) = (reader)->recorder->threads; \
         (thread) < (reader)->recorder->threads + (reader)->threads; (thread)++)

void reader_add(struct recorder_reader *reader, const struct comm_record *record);
// Sets the record's call, site and function from a call_key().
void reader_set_call(struct recorder_reader *reader, struct comm_record *record, uint64_t key);
// Sets its peer, if that is a rank of the job or ANY_RANK.
void reader_set_peer(const struct recorder_reader *reader, struct comm_record *record,
                     int32_t peer);
// A member of a communicator as a rank of the world; NO_RANK if that is not known.
int32_t reader_world_rank(const struct recorder_reader *reader, const struct comm_info *comm,
                          int32_t member);
// The wait that an operation stands for, without the call.
struct comm_record reader_describe(const struct recorder_reader *reader,
                                   const struct operation *operation);

// Whether the request with this index is in the list of the thread's wait.
bool thread_awaits(const struct thread_record *thread, uint32_t request);
// Whether the thread waits for a request that another has waited for at the same time.
bool reader_shares_request(const struct recorder_reader *reader,
                           const struct thread_record *thread);

// Each adds one kind of records.

// What the threads wait for, the other requests, and the counters of the channels. `polls` is as
// in struct recorder_activity. Returns whether the rank waits.
bool reader_add_operations(struct recorder_reader *reader, bool polls);
// `open` holds the receives that are counted as posted, and have not returned.
typedef ARRAY(struct operation) operation_list;
void reader_add_channels(struct recorder_reader *reader, const operation_list *open);
// Communicators with their collectives, and the locks on windows.
void reader_add_comms(struct recorder_reader *reader);
// Mistakes in the calls that the threads are in.
void reader_add_misuses(struct recorder_reader *reader);
// A loop that the rank repeats, and handles that it piles up.
void reader_add_loop(struct recorder_reader *reader);
void reader_add_handles(struct recorder_reader *reader);
