// Each rank gets stuck outside MPI in the way that its argument names: stuck WAY0 WAY1 ...
// A way has a part that runs before a barrier, and one that runs after the rank has said "ready".
#include <fcntl.h>
#include <mpi.h>
#include <netinet/in.h>
#include <omp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PORT = 4711, BACKLOGGED_PORT = 4712, FOR_LONG = 100000 };

static pthread_mutex_t table_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t index_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t mesh_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t done = PTHREAD_COND_INITIALIZER;
static omp_lock_t cell_lock;
static sem_t started;
static char bytes[1 << 20];

static void must(int succeeded) {
    if (!succeeded) {
        perror("stuck");
        abort();
    }
}

static void *doze(void *unused) {
    for (;;)
        sleep(FOR_LONG); // dozes
    return unused;
}

static pthread_t start(void *(*function)(void *)) {
    pthread_t thread;
    must(pthread_create(&thread, NULL, function, NULL) == 0);
    return thread;
}

static void barrier(void) {
    MPI_Barrier(MPI_COMM_WORLD); // barrier
}

static void rest(void) {
    doze(NULL);
}

static int open_file(const char *name) {
    int file = open(name, O_CREAT | O_RDWR | O_CLOEXEC, 0600);
    must(file >= 0);
    return file;
}

static void flock_cache(void) {
    must(flock(open_file("cache.lock"), LOCK_EX) == 0); // flocks
}

static void flock_cache_beside_thread(void) {
    flock_cache();
    start(doze);
}

static void on_alarm(int signal) {
}

static void flock_cache_with_alarm(void) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    alarm(FOR_LONG);
    flock_cache();
}

static void *flock_cache_in_thread(void *unused) {
    flock_cache();
    return unused;
}

static void join_flock(void) {
    pthread_join(start(flock_cache_in_thread), NULL);
}

static void flock_twice(void) {
    for (int i = 0; i < 2; i++)
        must(flock(open_file("twice.lock"), LOCK_EX) == 0);
}

static void flock_outside(void) {
    must(flock(open_file("outside.lock"), LOCK_SH) == 0);
}

static void lock_range(int command, off_t first, off_t length) {
    struct flock range = {.l_type = F_WRLCK, .l_start = first, .l_len = length};
    must(fcntl(open_file("ranges.dat"), command, &range) == 0);
}

static void lock_head(void) {
    lock_range(F_SETLKW, 0, 100);
}

static void lock_middle(void) {
    lock_range(F_OFD_SETLKW, 100, 100);
}

static void lockf_middle(void) {
    int file = open_file("ranges.dat");
    lseek(file, 150, SEEK_SET);
    must(lockf(file, F_LOCK, 10) == 0);
}

static void relock(void) {
    pthread_mutex_lock(&table_mutex);
    pthread_mutex_lock(&table_mutex); // relocks
}

static void relock_for_long(void) {
    pthread_mutex_lock(&table_mutex);
    pthread_mutex_timedlock(&table_mutex, &(struct timespec){.tv_sec = time(NULL) + FOR_LONG});
}

static void relock_beside_thread(void) {
    start(doze);
    relock();
}

static void *lock_in_reverse(void *unused) {
    pthread_mutex_lock(&index_mutex);
    sem_post(&started);
    pthread_mutex_lock(&table_mutex); // locks in reverse
    return unused;
}

static void lock_crosswise(void) {
    pthread_mutex_lock(&table_mutex);
    start(lock_in_reverse);
    sem_wait(&started);
    pthread_mutex_lock(&index_mutex);
}

static void *lock_and_end(void *unused) {
    pthread_mutex_lock(&table_mutex);
    return unused;
}

static void lock_abandoned(void) {
    pthread_join(start(lock_and_end), NULL);
    pthread_mutex_lock(&table_mutex);
}

static void *write_mesh(void *unused) {
    pthread_rwlock_wrlock(&mesh_lock);
    sem_post(&started);
    return doze(unused);
}

static void read_mesh(void) {
    start(write_mesh);
    sem_wait(&started);
    pthread_rwlock_rdlock(&mesh_lock);
}

static void upgrade_mesh(void) {
    pthread_rwlock_rdlock(&mesh_lock);
    pthread_rwlock_wrlock(&mesh_lock);
}

static pthread_mutex_t *shared_mutex(void) {
    int file = open_file("mutex.map");
    must(ftruncate(file, sizeof(pthread_mutex_t)) == 0);
    return mmap(NULL, sizeof(pthread_mutex_t), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

static void hold_shared_mutex(void) {
    pthread_mutex_t *mutex = shared_mutex();
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(mutex, &attributes);
    pthread_mutex_lock(mutex);
}

static void lock_shared_mutex(void) {
    pthread_mutex_lock(shared_mutex());
}

static void join_sleeper(void) {
    pthread_join(start(doze), NULL);
}

static void await_signal(void) {
    pthread_mutex_lock(&table_mutex);
    for (;;)
        pthread_cond_wait(&done, &table_mutex);
}

static void await_sleeper(void) {
    start(doze);
    await_signal();
}

__attribute__((noinline)) static void log_line(void) {
#pragma omp critical(io) // logs
    bytes[0]++;
}

static void reenter_critical(void) {
#pragma omp parallel num_threads(3)
    {
        if (omp_get_thread_num() != 1)
            sem_wait(&started);
#pragma omp critical(io)
        {
            sem_post(&started);
            sem_post(&started);
            log_line();
        }
    }
}

static void sleep_in_critical(void) {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
#pragma omp critical
        {
            sem_post(&started);
            sleep(FOR_LONG); // sleeps in a critical section
        }
    } else {
        sem_wait(&started);
#pragma omp critical
        bytes[0]++;
    }
}

static void set_lock_twice(void) {
    omp_init_lock(&cell_lock);
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == 1) {
        omp_set_lock(&cell_lock);
        omp_set_lock(&cell_lock);
        bytes[0]++;
    }
}

static void run_command(void) {
    must(system("sleep 100000; true") == 0); // NOLINT(cert-env33-c)
}

static void read_command(void) {
    FILE *output = popen("exec sleep 100000", "r"); // NOLINT(cert-env33-c)
    must(fgetc(output) != EOF);
}

static void wait_before_reading(void) {
    int ends[2];
    must(pipe(ends) == 0);
    if (fork() == 0) {
        close(ends[0]);
        _exit(write(ends[1], bytes, sizeof bytes) < 0); // fills the pipe
    }
    close(ends[1]);
    wait(NULL);
}

static void run_flock(void) {
    must(system("flock cache.lock true") == 0); // NOLINT(cert-env33-c)
}

static void read_input(void) {
    int ends[2];
    must(pipe(ends) == 0);
    dup2(ends[0], STDIN_FILENO);
    must(getchar() != EOF);
}

static void open_fifo(void) {
    must(mkfifo("commands.fifo", 0600) == 0);
    must(open("commands.fifo", O_RDONLY) >= 0);
}

static void select_terminal(void) {
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    must(master >= 0 && unlockpt(master) == 0);
    int terminal = open(ptsname(master), O_RDWR | O_NOCTTY);
    fd_set set;
    FD_ZERO(&set);
    FD_SET(terminal, &set);
    select(terminal + 1, &set, NULL, NULL, NULL);
}

static int loopback_socket(int port, int (*use)(int, const struct sockaddr *, socklen_t)) {
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    int end = socket(AF_INET, SOCK_STREAM, 0);
    must(use(end, (struct sockaddr *)&address, sizeof address) == 0);
    return end;
}

static int listener;

static void listen_on_port(void) {
    listener = loopback_socket(PORT, bind);
    must(listen(listener, 1) == 0);
}

static void accept_for_good(void) {
    while (accept(listener, NULL, NULL) >= 0)
        continue;
}

static void poll_server(void) {
    poll(&(struct pollfd){loopback_socket(PORT, connect), POLLIN, 0}, 1, -1);
}

static void connect_to_full_backlog(void) {
    must(listen(loopback_socket(BACKLOGGED_PORT, bind), 0) == 0);
    for (;;)
        loopback_socket(BACKLOGGED_PORT, connect);
}

static void epoll_child(void) {
    int ends[2], instance = epoll_create1(0);
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    if (fork() == 0)
        rest();
    close(ends[1]);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(instance, EPOLL_CTL_ADD, ends[0], &event);
    epoll_wait(instance, &event, 1, FOR_LONG * 1000);
}

static const struct way {
    const char *name;
    void (*before)(void), (*after)(void);
} ways[] = {
    {"barrier", NULL, barrier},
    {"holds", flock_cache, barrier},
    {"holds-and-sleeps", flock_cache, rest},
    {"holds-beside-thread", flock_cache_beside_thread, barrier},
    {"flock", NULL, flock_cache},
    {"flock-alarm", NULL, flock_cache_with_alarm},
    {"flock-in-thread", NULL, join_flock},
    {"flock-in-child", NULL, run_flock},
    {"flock-twice", NULL, flock_twice},
    {"flock-outside", NULL, flock_outside},
    {"head-then-middle", lock_head, lockf_middle},
    {"middle-then-head", lock_middle, lock_head},
    {"relock", NULL, relock},
    {"relock-timed", NULL, relock_for_long},
    {"relock-beside-thread", NULL, relock_beside_thread},
    {"crosswise", NULL, lock_crosswise},
    {"abandoned", NULL, lock_abandoned},
    {"rwlock", NULL, read_mesh},
    {"rwlock-upgrade", NULL, upgrade_mesh},
    {"holds-shared-mutex", hold_shared_mutex, barrier},
    {"shared-mutex", NULL, lock_shared_mutex},
    {"join", NULL, join_sleeper},
    {"condition", NULL, await_signal},
    {"condition-beside-thread", NULL, await_sleeper},
    {"critical-reentered", NULL, reenter_critical},
    {"critical-held", NULL, sleep_in_critical},
    {"omp-lock", NULL, set_lock_twice},
    {"system", NULL, run_command},
    {"popen", NULL, read_command},
    {"full-pipe", NULL, wait_before_reading},
    {"stdin", NULL, read_input},
    {"fifo", NULL, open_fifo},
    {"terminal", NULL, select_terminal},
    {"accept", listen_on_port, accept_for_good},
    {"poll", NULL, poll_server},
    {"connect", NULL, connect_to_full_backlog},
    {"epoll", NULL, epoll_child},
};

static const struct way *find_way(const char *name) {
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        if (strcmp(ways[i].name, name) == 0)
            return &ways[i];
    abort();
}

int main(int argc, char **argv) {
    int rank, provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    sem_init(&started, 0, 0);
    const struct way *way = find_way(argv[1 + rank]);
    if (way->before)
        way->before();
    MPI_Barrier(MPI_COMM_WORLD);
    puts("ready");
    fflush(stdout);
    way->after();
    MPI_Finalize();
    return 0;
}
