// Correct programs with unusual habits, by the first argument. Those that loop do so until the
// file "go" appears.
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#if MPI_VERSION < 4
int MPI_Bcast_c(void *buffer, MPI_Count count, MPI_Datatype type, int root, MPI_Comm comm);
#endif
#pragma weak MPI_Bcast_c

static int rank;
static int *volatile nowhere;
static jmp_buf recovery;

static void say(const char *word) {
    printf("%s\n", word);
    fflush(stdout);
}

__attribute__((noinline)) static void loop(MPI_Comm comm) {
    volatile char untouched[4096]; // leaves what earlier calls had on the stack as it was
    say("ready");
    for (untouched[0] = 0; access("go", F_OK) != 0; usleep(10000))
        MPI_Barrier(MPI_COMM_NULL == comm ? MPI_COMM_SELF : comm);
}

static void probes(void) {
    (MPI_Bcast_c ? MPI_Bcast_c(&rank, 1, MPI_INT, 0, MPI_COMM_WORLD)
                 : MPI_Bcast(&rank, 1, MPI_INT, 0, MPI_COMM_WORLD));
}

static void jump_out(MPI_Comm *comm, int *code, ...) {
    longjmp(recovery, 1);
}

static void jumps(void) {
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(jump_out, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    if (!setjmp(recovery))
        MPI_Send(&rank, 1, MPI_INT, 999, 0, MPI_COMM_WORLD);
    loop(MPI_COMM_NULL);
}

static void save(int signal) {
    volatile char state[2 << 20];
    for (size_t i = sizeof state; i > 0; i -= 4096)
        state[i - 1] = 1;
}

static void checkpoints(void) {
    signal(SIGXCPU, save);
    raise(SIGXCPU);
}

static void *send_late(void *unused) {
    while (access("go", F_OK) != 0)
        usleep(10000);
    MPI_Send(&rank, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD);
    return NULL;
}

static void threads(void) {
    pthread_t sender;
    pthread_create(&sender, NULL, send_late, NULL);
    say("ready");
    MPI_Recv(&(int){0}, 1, MPI_INT, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    pthread_join(sender, NULL);
}

// Two groups of five ranks that differ only in their second member.
static void overlaps(void) {
    MPI_Group world, part;
    MPI_Comm comms[2] = {MPI_COMM_NULL, MPI_COMM_NULL};
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int i = 0; i < 2; i++) {
        MPI_Group_excl(world, 1, &(int){2 - i}, &part);
        if (rank != 2 - i)
            MPI_Comm_create_group(MPI_COMM_WORLD, part, 0, &comms[i]);
    }
    if (comms[0] != MPI_COMM_NULL)
        MPI_Barrier(comms[0]);
    say("ready");
    if (rank == 2)
        pause();
    if (comms[1] != MPI_COMM_NULL)
        MPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_INT, MPI_SUM, comms[1]);
}

static int in_session(void) {
#if MPI_VERSION >= 4
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://SELF", &group);
    MPI_Comm_create_from_group(group, "own", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    loop(comm);
#endif
    return 0;
}

int main(int argc, char **argv) {
    const char *way = argc > 1 ? argv[1] : "tool";
    if (strcmp(way, "tool") == 0)
        return 0;
    if (strcmp(way, "sessions") == 0)
        return in_session();
    if (strcmp(way, "runs_tool") == 0 && system(argv[0]) != 0)
        return 1;
    int level = strcmp(way, "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(&argc, &argv, level, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (strcmp(way, "runs_tool") == 0 && rank == 1)
        *nowhere = 1;
    static const struct {
        const char *name;
        void (*function)(void);
    } ways[] = {{"probes", probes},
                {"jumps", jumps},
                {"checkpoints", checkpoints},
                {"threads", threads},
                {"overlaps", overlaps}};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (strcmp(way, ways[i].name) == 0)
            ways[i].function();
    MPI_Finalize();
    return 0;
}
