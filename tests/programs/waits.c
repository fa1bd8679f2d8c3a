// MPI jobs that wait, in the way that the first argument names, until the file "go" appears.
// In "sleeper" and "threads", they wait until rank 1 gets SIGUSR1.
#include <errno.h>
#include <mpi.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

void atp_progress(void) __attribute__((weak));
void atp_dump(void) __attribute__((weak));

static int rank, size;

static bool may_go(void) {
    return access("go", F_OK) == 0;
}

__attribute__((noinline)) static void await_go(void) {
    while (!may_go())
        usleep(20000); // await
}

static void wake(int signal) {
}

// Unlike await_go, it never wakes by itself, so every sample finds it asleep.
__attribute__((noinline)) static void await_sigusr1(void) {
    signal(SIGUSR1, wake);
    sleep(100000); // sleeps
}

static void say(const char *word) {
    printf("%s\n", word);
    fflush(stdout);
}

static int bell[2], full[2];
static char megabyte[1 << 20];

static void *block(void *call) {
    struct epoll_event event = {.events = EPOLLIN};
    int set = epoll_create1(0);
    epoll_ctl(set, EPOLL_CTL_ADD, bell[0], &event);
    say("blocks");
    bool whole = false;
    if (strcmp(call, "sleep") == 0)
        sleep(100000);
    else if (strcmp(call, "poll") == 0)
        whole = poll(&(struct pollfd){bell[0], POLLIN, 0}, 1, 1000000) == 1;
    else if (strcmp(call, "epoll") == 0)
        whole = epoll_wait(set, &event, 1, 1000000) == 1; // epoll
    else
        whole = write(full[1], megabyte, sizeof megabyte) == sizeof megabyte; // write
    say(whole ? "whole" : "disturbed");
    return NULL;
}

static void calls(void) {
    static char *names[] = {"sleep", "poll", "epoll", "write"};
    pthread_t threads[4];
    if (pipe(bell) != 0 || pipe(full) != 0)
        abort();
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, block, names[i]);
    await_go();
    ssize_t left = (ssize_t)sizeof megabyte * write(bell[1], "", 1);
    for (char sink[4096]; left > 0;)
        left -= read(full[0], sink, sizeof sink);
    for (int i = 1; i < 4; i++)
        pthread_join(threads[i], NULL);
}

static void one(void) {
    if (rank == 1)
        await_go();
    MPI_Barrier(MPI_COMM_WORLD); // barrier
}

static void sleeper(void) {
    if (rank == 1)
        await_sigusr1();
    MPI_Barrier(MPI_COMM_WORLD); // sleeper's barrier
}

static void finalize(void) {
    if (rank == 1)
        await_go();
}

static void leave(void) {
    await_go();
    if (rank == 2)
        exit(0);
    MPI_Barrier(MPI_COMM_WORLD);
}

// Until a child of vfork ends, its parent is in the kernel's state D.
static void kernel(void) {
    if (rank == 1 && vfork() == 0) { // NOLINT(clang-analyzer-unix.Vfork): that wait is the point
        await_go();                  // NOLINT(clang-analyzer-unix.Vfork)
        _exit(0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void poll_for_word(bool by_probe) {
    int word = 0, done = 0;
    MPI_Request request;
    if (rank == 1) {
        await_go();
        for (int peer = 0; peer < size; peer++)
            if (peer != rank)
                MPI_Send(&word, 1, MPI_INT, peer, 5, MPI_COMM_WORLD);
        return;
    }
    while (by_probe && !done)
        MPI_Iprobe(1, 5, MPI_COMM_WORLD, &done, MPI_STATUS_IGNORE);
    MPI_Irecv(&word, 1, MPI_INT, 1, 5, MPI_COMM_WORLD, &request);
    for (done = 0; !done;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void polls(void) {
    poll_for_word(rank % 2);
}

static void tests(void) {
    poll_for_word(false);
}

static void probes(void) {
    poll_for_word(true);
}

// Only the last rank gets anything done.
static void last_moves(void) {
    while (rank == size - 1 && !may_go()) {
        MPI_Barrier(MPI_COMM_SELF);
        usleep(1000);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void all_move(void) {
    for (int go = 0; !go;) {
        go = may_go();
        MPI_Allreduce(MPI_IN_PLACE, &go, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    }
}

static void tells_progress(void) {
    while (rank == size - 1 && !may_go()) {
        atp_progress();
        usleep(1000);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

static void dumps(void) {
    if (rank == 3)
        atp_dump(); // dump
    MPI_Barrier(MPI_COMM_WORLD);
}

static volatile sig_atomic_t told;

static void note(int signal) {
    told = write(STDOUT_FILENO, "told\n", 5) > 0;
}

static void checkpoints(void) {
    signal(SIGTERM, note);
    say("armed");
    while (!told)
        usleep(20000);
    await_go();
    say("saved");
    exit(0);
}

static void *listen_for_stop(void *unused) {
    int word;
    MPI_Recv(&word, 1, MPI_INT, MPI_ANY_SOURCE, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return NULL;
}

// Each rank has a second thread that is always in MPI.
static void threads(void) {
    pthread_t listener;
    pthread_create(&listener, NULL, listen_for_stop, NULL);
    sleeper();
    MPI_Send(&rank, 1, MPI_INT, rank, 9, MPI_COMM_WORLD);
    pthread_join(listener, NULL);
}

int main(int argc, char **argv) {
#define WAY(function) \
    { #function, function }
    static const struct {
        const char *name;
        void (*function)(void);
    } ways[] = {WAY(calls),          WAY(one),    WAY(finalize),    WAY(leave),
                WAY(kernel),         WAY(polls),  WAY(last_moves),  WAY(all_move),
                WAY(tells_progress), WAY(dumps),  WAY(checkpoints), WAY(threads),
                WAY(tests),          WAY(probes), WAY(sleeper),     WAY(await_go)};
    const char *early = getenv("OMPI_COMM_WORLD_RANK");
    if (strcmp(argv[1], "before_init") == 0 && early && (say("ready"), strcmp(early, "1") == 0))
        await_go();
    int level = strcmp(argv[1], "threads") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED;
    MPI_Init_thread(&argc, &argv, level, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    printf("rank %d pid %d\n", rank, getpid());
    say("ready");
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (strcmp(argv[1], ways[i].name) == 0)
            ways[i].function();
    MPI_Finalize();
    return 0;
}
