// Writes an OTF2 archive as `atp-run --trace` does, but with known times and of any size.
//
//   write_trace FOLDER RANKS ROUNDS SOURCE CALLER [varied] [threaded]
//
// A round takes 10 ms and 10 events a rank. A rank works for 2 ms, but rank RANKS / 2 for 6 ms. It
// sends 1000 * (1 + rank % 4) bytes to the next rank in 0.5 ms (line 2 of SOURCE), receives from
// the one before (line 3), and is in MPI_Allreduce (line 4) until 9 ms. The messages travel on a
// communicator that numbers the ranks backwards.
//
// With `varied`, times and sizes differ from call to call. With `threaded`, rank 0 has a second
// thread. From 1 to 5 ms that waits for 20 messages of 8 bytes from rank 1, on an
// intercommunicator (line 5), from 6 to 8 ms its events are lost, and from 10 to 14 ms
// it polls 50 times, with 1 ms within the polls (line 6).
#include <otf2/otf2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(call) ((call) == OTF2_SUCCESS ? (void)0 : abort())
#define MICROSECONDS(count) (UINT64_C(1000) * (count))
#define START UINT64_C(1700000000000000000)

enum { SEND, RECV, ALLREDUCE, WAITALL, TEST, REGIONS };
enum { POLLS, TIME_IN_POLLS };
enum { WORLD, BACKWARDS, BRIDGE };
enum { ROUND = 10000, TAG = 7, RANKS_PER_HOST = 2 };

static uint32_t ranks, rounds;
static bool is_varied, is_threaded;

static OTF2_FlushType always_flush(void *unused, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool is_final) {
    return OTF2_FLUSH;
}

static uint64_t variation(uint32_t rank, uint32_t round) {
    uint64_t mixed = (((uint64_t)rank << 32) + round + 1) * 0x9e3779b97f4a7c15;
    return is_varied ? (mixed >> 32) % 1000 : 0;
}

static uint64_t send_time(uint32_t rank, uint32_t round) {
    return (rank == ranks / 2 ? 6000 : 2000) + variation(rank, round);
}

static uint64_t send_size(uint32_t rank, uint32_t round) {
    return 1000 * (1 + rank % 4) + variation(rank, round);
}

static void write_round(OTF2_EvtWriter *events, uint32_t rank, uint32_t round) {
    uint32_t next = (rank + 1) % ranks, before = (rank + ranks - 1) % ranks;
    uint64_t own = send_time(rank, round), theirs = send_time(before, round);
    uint64_t start = START + MICROSECONDS(ROUND) * round, sending = start + MICROSECONDS(own);
    uint64_t sent = sending + MICROSECONDS(500), end = start + MICROSECONDS(9000);
    uint64_t received = start + MICROSECONDS((own > theirs ? own : theirs) + 1000);
    CHECK(OTF2_EvtWriter_Enter(events, NULL, sending, SEND));
    CHECK(OTF2_EvtWriter_MpiSend(events, NULL, sending, ranks - 1 - next, BACKWARDS, TAG,
                                 send_size(rank, round)));
    CHECK(OTF2_EvtWriter_Leave(events, NULL, sent, SEND));
    CHECK(OTF2_EvtWriter_Enter(events, NULL, sent, RECV));
    CHECK(OTF2_EvtWriter_MpiRecv(events, NULL, received, ranks - 1 - before, BACKWARDS, TAG,
                                 send_size(before, round)));
    CHECK(OTF2_EvtWriter_Leave(events, NULL, received, RECV));
    CHECK(OTF2_EvtWriter_Enter(events, NULL, received, ALLREDUCE));
    CHECK(OTF2_EvtWriter_MpiCollectiveBegin(events, NULL, received));
    CHECK(OTF2_EvtWriter_MpiCollectiveEnd(events, NULL, end, OTF2_COLLECTIVE_OP_ALLREDUCE, WORLD,
                                          OTF2_UNDEFINED_UINT32, 8, 8));
    CHECK(OTF2_EvtWriter_Leave(events, NULL, end, ALLREDUCE));
}

static void write_second_thread(OTF2_EvtWriter *events) {
    uint64_t done = START + MICROSECONDS(5000);
    CHECK(OTF2_EvtWriter_Enter(events, NULL, START + MICROSECONDS(1000), WAITALL));
    for (uint64_t request = 0; request < 20; request++)
        CHECK(OTF2_EvtWriter_MpiIrecv(events, NULL, done, 0, BRIDGE, TAG, 8, request));
    CHECK(OTF2_EvtWriter_Leave(events, NULL, done, WAITALL));
    CHECK(OTF2_EvtWriter_MeasurementOnOff(events, NULL, START + MICROSECONDS(6000),
                                          OTF2_MEASUREMENT_OFF));
    CHECK(OTF2_EvtWriter_MeasurementOnOff(events, NULL, START + MICROSECONDS(8000),
                                          OTF2_MEASUREMENT_ON));
    OTF2_AttributeList *polls = OTF2_AttributeList_New();
    CHECK(OTF2_AttributeList_AddUint64(polls, POLLS, 50));
    CHECK(OTF2_AttributeList_AddUint64(polls, TIME_IN_POLLS, MICROSECONDS(1000)));
    CHECK(OTF2_EvtWriter_Enter(events, NULL, START + MICROSECONDS(10000), TEST));
    CHECK(OTF2_EvtWriter_Leave(events, polls, START + MICROSECONDS(14000), TEST));
    OTF2_AttributeList_Delete(polls);
}

// Returns how many events it has.
static uint64_t write_location(OTF2_Archive *archive, uint32_t location) {
    uint64_t count = 0;
    OTF2_EvtWriter *events = OTF2_Archive_GetEvtWriter(archive, location);
    for (uint32_t round = 0; location < ranks && round < rounds; round++)
        write_round(events, location, round);
    if (location == ranks)
        write_second_thread(events);
    CHECK(OTF2_EvtWriter_GetNumberOfEvents(events, &count));
    CHECK(OTF2_Archive_CloseEvtWriter(archive, events));
    CHECK(OTF2_Archive_CloseDefWriter(archive, OTF2_Archive_GetDefWriter(archive, location)));
    return count;
}

static OTF2_StringRef string(OTF2_GlobalDefWriter *out, const char *text) {
    static OTF2_StringRef count;
    CHECK(OTF2_GlobalDefWriter_WriteString(out, count, text));
    return count++;
}

static OTF2_StringRef numbered(OTF2_GlobalDefWriter *out, const char *prefix, uint32_t number) {
    char text[64];
    snprintf(text, sizeof text, "%s%u", prefix, number);
    return string(out, text);
}

static void define_ranks(OTF2_GlobalDefWriter *out, const uint64_t *counts) {
    OTF2_StringRef node = string(out, "node"), thread = string(out, "thread");
    for (uint32_t host = 0; host * RANKS_PER_HOST < ranks; host++)
        CHECK(OTF2_GlobalDefWriter_WriteSystemTreeNode(out, host, numbered(out, "n", host + 1),
                                                       node, OTF2_UNDEFINED_SYSTEM_TREE_NODE));
    for (uint32_t rank = 0; rank < ranks; rank++)
        CHECK(OTF2_GlobalDefWriter_WriteLocationGroup(
            out, rank, numbered(out, "MPI Rank ", rank), OTF2_LOCATION_GROUP_TYPE_PROCESS,
            rank / RANKS_PER_HOST, OTF2_UNDEFINED_LOCATION_GROUP));
    for (uint32_t location = 0; location < ranks + is_threaded; location++)
        CHECK(OTF2_GlobalDefWriter_WriteLocation(out, location, thread,
                                                 OTF2_LOCATION_TYPE_CPU_THREAD, counts[location],
                                                 location % ranks));
}

static void define_regions(OTF2_GlobalDefWriter *out, const char *source, const char *caller) {
    static const char *const names[] = {"MPI_Send", "MPI_Recv", "MPI_Allreduce", "MPI_Waitall",
                                        "MPI_Test"};
    OTF2_StringRef file = string(out, source), description = string(out, caller);
    for (uint32_t region = 0; region < REGIONS; region++) {
        OTF2_StringRef name = string(out, names[region]);
        CHECK(OTF2_GlobalDefWriter_WriteRegion(
            out, region, name, name, description, OTF2_REGION_ROLE_FUNCTION, OTF2_PARADIGM_MPI,
            OTF2_REGION_FLAG_NONE, file, region + 2, region + 2));
    }
}

static OTF2_GroupRef group(OTF2_GlobalDefWriter *out, OTF2_GroupType type, uint32_t count,
                           const uint64_t *members) {
    static OTF2_GroupRef groups;
    CHECK(OTF2_GlobalDefWriter_WriteGroup(out, groups, string(out, ""), type, OTF2_PARADIGM_MPI,
                                          OTF2_GROUP_FLAG_NONE, count, members));
    return groups++;
}

static void define_communicators(OTF2_GlobalDefWriter *out) {
    uint64_t *members = calloc(ranks + 1, sizeof *members);
    for (uint32_t rank = 0; rank < ranks; rank++)
        members[rank] = rank;
    group(out, OTF2_GROUP_TYPE_COMM_LOCATIONS, ranks, members);
    OTF2_GroupRef all = group(out, OTF2_GROUP_TYPE_COMM_GROUP, ranks, members);
    OTF2_GroupRef first = group(out, OTF2_GROUP_TYPE_COMM_GROUP, 1, members);
    OTF2_GroupRef rest = group(out, OTF2_GROUP_TYPE_COMM_GROUP, ranks - 1, members + 1);
    for (uint32_t rank = 0; rank < ranks; rank++)
        members[rank] = ranks - 1 - rank;
    OTF2_GroupRef backwards = group(out, OTF2_GROUP_TYPE_COMM_GROUP, ranks, members);
    CHECK(OTF2_GlobalDefWriter_WriteComm(out, WORLD, string(out, "MPI_COMM_WORLD"), all,
                                         OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE));
    CHECK(OTF2_GlobalDefWriter_WriteComm(out, BACKWARDS, string(out, "backwards"), backwards, WORLD,
                                         OTF2_COMM_FLAG_NONE));
    CHECK(OTF2_GlobalDefWriter_WriteInterComm(out, BRIDGE, string(out, "bridge"), first, rest,
                                              WORLD, OTF2_COMM_FLAG_NONE));
    free(members);
}

int main(int argc, char **argv) {
    if (argc < 6)
        return 2;
    ranks = strtoul(argv[2], NULL, 10);
    rounds = strtoul(argv[3], NULL, 10);
    for (int i = 6; i < argc; i++) {
        is_varied |= strcmp(argv[i], "varied") == 0;
        is_threaded |= strcmp(argv[i], "threaded") == 0;
    }
    OTF2_Archive *archive =
        OTF2_Archive_Open(argv[1], "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                          OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    static const OTF2_FlushCallbacks flushing = {always_flush, NULL};
    CHECK(OTF2_Archive_SetFlushCallbacks(archive, &flushing, NULL));
    CHECK(OTF2_Archive_SetSerialCollectiveCallbacks(archive));
    CHECK(OTF2_Archive_OpenEvtFiles(archive));
    CHECK(OTF2_Archive_OpenDefFiles(archive));
    uint64_t *counts = calloc(ranks + 1, sizeof *counts);
    for (uint32_t location = 0; location < ranks + is_threaded; location++)
        counts[location] = write_location(archive, location);
    CHECK(OTF2_Archive_CloseEvtFiles(archive));
    CHECK(OTF2_Archive_CloseDefFiles(archive));
    OTF2_GlobalDefWriter *out = OTF2_Archive_GetGlobalDefWriter(archive);
    CHECK(OTF2_GlobalDefWriter_WriteClockProperties(
        out, MICROSECONDS(1000000), START, MICROSECONDS(ROUND) * rounds, OTF2_UNDEFINED_TIMESTAMP));
    CHECK(
        OTF2_GlobalDefWriter_WriteAttribute(out, POLLS, string(out, "polls"), 0, OTF2_TYPE_UINT64));
    CHECK(OTF2_GlobalDefWriter_WriteAttribute(out, TIME_IN_POLLS, string(out, "time in polls"), 0,
                                              OTF2_TYPE_UINT64));
    define_ranks(out, counts);
    define_regions(out, argv[4], argv[5]);
    define_communicators(out);
    CHECK(OTF2_Archive_Close(archive));
    free(counts);
    return 0;
}
