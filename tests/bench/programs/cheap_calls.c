// Prints the nanoseconds per call of MPI's cheapest calls, in the best of many batches. With an
// argument it asks for MPI_THREAD_MULTIPLE.
#include <mpi.h>
#include <stdio.h>

enum { BATCHES = 1000, TURNS = 500, PENDING = 4 };

static int sent = 1, received;
static MPI_Comm part;
static MPI_Datatype derived;
static MPI_Request pending[PENDING], persistent[2];

static void exchange(MPI_Comm comm, MPI_Datatype type, int source) {
    MPI_Request requests[2];
    MPI_Irecv(&received, 1, type, source, 7, comm, &requests[0]);
    MPI_Isend(&sent, 1, type, 0, 7, comm, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void exchange_plainly(void) {
    exchange(MPI_COMM_WORLD, MPI_INT, 0);
}

static void exchange_with_any(void) {
    exchange(MPI_COMM_WORLD, MPI_INT, MPI_ANY_SOURCE);
}

static void exchange_in_part(void) {
    exchange(part, derived, 0);
}

// Unlike a small MPI_Isend, this one's request is not complete at once.
static void exchange_synchronously(void) {
    MPI_Request requests[2];
    MPI_Issend(&sent, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&received, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void start_and_wait(void) {
    MPI_Start(&persistent[0]);
    MPI_Start(&persistent[1]);
    // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it does not know MPI_Start
    MPI_Waitall(2, persistent, MPI_STATUSES_IGNORE);
}

static void send_and_receive(void) {
    MPI_Send(&sent, 1, MPI_INT, 0, 7, MPI_COMM_WORLD);
    MPI_Recv(&received, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void send_receive(void) {
    MPI_Sendrecv(&sent, 1, MPI_INT, 0, 7, &received, 1, MPI_INT, 0, 7, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

static void probe(void) {
    int found;
    MPI_Iprobe(0, 7, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
}

static void test(void) {
    int done;
    MPI_Test(pending, &done, MPI_STATUS_IGNORE);
}

static void test_any(void) {
    int done, index;
    MPI_Testany(1, pending, &index, &done, MPI_STATUS_IGNORE);
}

static void test_any_of_several(void) {
    int done, index;
    MPI_Testany(PENDING, pending, &index, &done, MPI_STATUS_IGNORE);
}

static void reduce(void) {
    double own = 1, sum;
    MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static struct kind {
    const char *name;
    void (*turn)(void);
    int calls;
    double best;
} kinds[] = {{"Irecv+Isend+Waitall", exchange_plainly, 3, 1},
             {"same,ANY_SOURCE", exchange_with_any, 3, 1},
             {"same,split,derived", exchange_in_part, 3, 1},
             {"Irecv+Issend+Waitall", exchange_synchronously, 3, 1},
             {"Start+Start+Waitall", start_and_wait, 3, 1},
             {"Send+Recv", send_and_receive, 2, 1},
             {"Sendrecv", send_receive, 1, 1},
             {"Iprobe", probe, 1, 1},
             {"Allreduce", reduce, 1, 1},
             {"Test", test, 1, 1},
             {"Testany", test_any, 1, 1},
             {"Testany,4", test_any_of_several, 1, 1}};
enum { KINDS = sizeof kinds / sizeof *kinds };

static void run_batch(struct kind *kind) {
    double start = MPI_Wtime();
    for (int i = 0; i < TURNS; i++)
        kind->turn();
    double time = (MPI_Wtime() - start) / TURNS / kind->calls;
    kind->best = time < kind->best ? time : kind->best;
}

int main(int argc, char **argv) {
    int level;
    MPI_Init_thread(&argc, &argv, argc > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &part);
    MPI_Type_contiguous(1, MPI_INT, &derived);
    MPI_Type_commit(&derived);
    MPI_Recv_init(&received, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, &persistent[0]);
    MPI_Send_init(&sent, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, &persistent[1]);
    for (int i = 0; i < PENDING; i++)
        MPI_Irecv(&level, 1, MPI_INT, 0, 8, MPI_COMM_SELF, &pending[i]);
    // The kinds take turns, so that a slow spell of the machine spoils no kind's every batch.
    for (int batch = 0; batch < BATCHES * KINDS; batch++)
        run_batch(&kinds[batch % KINDS]);
    for (int i = 0; i < KINDS; i++)
        printf("%s %f\n", kinds[i].name, kinds[i].best * 1e9);
    for (int i = 0; i < PENDING; i++)
        MPI_Cancel(&pending[i]);
    MPI_Waitall(PENDING, pending, MPI_STATUSES_IGNORE);
    MPI_Finalize();
    return 0;
}
