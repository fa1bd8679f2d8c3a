// Runs the file script.RANK with real MPI, and shows in the mapped file log.RANK how far it has
// come. Every message starts with its own id, and receives land in that file. So a reader sees what
// each receive has matched, without asking MPI or ATP. tests/bench/hangs/log.py is that reader.
#include "interpreter.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { MOST_STEPS = 512, MOST_REQUESTS = 256, MOST_STARTS = 8, MOST_GROUPS = 16, MOST_FILES = 2 };
enum { MOST_ELEMENTS = 4096, MOST_BYTES = MOST_ELEMENTS * sizeof(double) };
enum { ANY = -1, POLL_PAUSE_US = 2000 };

static struct log {
    int pid, step, turns, woken;             // steps count from 1
    int active[MOST_REQUESTS];               // started, and not yet returned by a wait or a test
    int earlier[MOST_REQUESTS][MOST_STARTS]; // what a persistent receive held at each start
    int buffers[MOST_STEPS][MOST_BYTES / sizeof(int)];
} * shown;

static struct request {
    MPI_Request handle;
    int *sent, *taken, starts;
} requests[MOST_REQUESTS];

static int rank, files[MOST_FILES];
static MPI_Comm comms[MOST_GROUPS];
static MPI_Win windows[MOST_GROUPS];

struct step {
    struct call call;
    int line, pauses;
    enum { PLAIN, POSTS, STARTS, COMPLETES_ALL, COMPLETES_ONE } effect;
    int slots[MOST_AT_ONCE];
};

static int number(FILE *script) {
    char word[16];
    if (fscanf(script, "%15s", word) != 1)
        errx(2, "the script ends within a step");
    return (int)strtol(word, NULL, 10);
}

static int numbers(FILE *script, int *into) {
    int count = number(script);
    for (int i = 0; i < count; i++)
        into[i] = number(script);
    return count;
}

static int function_named(const char *name) {
#define AS_NAME(name, statement) #name,
    static const char *const names[] = {CALLS(AS_NAME)};
    for (int function = 0; function < CALL_COUNT; function++)
        if (strcmp(name, names[function]) == 0)
            return function;
    errx(2, "%s is not a call", name);
}

static int or_any(int value, int any) {
    return value == ANY ? any : value;
}

// The order is that of Step.encode in tests/bench/hangs/program.py.
static bool read_step(FILE *script, struct step *step) {
    char function[32];
    struct call *call = &step->call;
    *step = (struct step){.call = {.capacity = MOST_ELEMENTS, .woken = &shown->woken}};
    if (fscanf(script, "%31s %31s", function, call->name) != 2)
        return false;
    call->function = function_named(function);
    step->line = number(script);
    step->effect = number(script);
    step->pauses = number(script);
    int group = number(script), made = number(script);
    call->comm = comms[group];
    call->made = &comms[made];
    call->window = &windows[made ? made : group];
    call->color = number(script);
    call->key = number(script);
    call->peer = number(script);
    call->tag = number(script);
    call->source = or_any(number(script), MPI_ANY_SOURCE);
    call->source_tag = or_any(number(script), MPI_ANY_TAG);
    call->count = number(script);
    call->type = number(script) == sizeof(double) ? MPI_DOUBLE : MPI_INT;
    call->op = number(script) ? MPI_MAX : MPI_SUM;
    call->file = files[number(script)];
    call->lock = number(script);
    call->request_count = numbers(script, step->slots);
    numbers(script, call->sends);
    numbers(script, call->takes);
    return true;
}

static int message_id(int slot) {
    return (slot * MOST_STEPS + shown->step) * MOST_RANKS + rank;
}

// Buffers are never used again, since a fault may leave any request pending.
static void give_buffers(struct call *call, bool receives) {
    static char arena[MOST_STEPS][2][MOST_RANKS * MOST_BYTES];
    call->sent = arena[shown->step][0];
    call->taken = receives ? (void *)shown->buffers[shown->step] : arena[shown->step][1];
    *(int *)call->sent = message_id(0);
    for (int i = 0; i < MOST_RANKS; i++)
        call->offsets[i] = i * MOST_ELEMENTS;
}

static void start(int slot) {
    struct request *request = &requests[slot];
    shown->earlier[slot][request->starts++] = *request->taken;
    shown->active[slot] = true;
    *request->taken = 0;
    *request->sent = message_id(slot);
}

static void note_request(const struct step *step, int index) {
    const struct call *call = &step->call;
    int slot = step->slots[index];
    requests[slot].handle = call->requests[index];
    if (step->effect == PLAIN || step->effect == POSTS) {
        requests[slot].sent = call->sent;
        requests[slot].taken = call->taken;
        shown->active[slot] = step->effect == POSTS;
    } else if (step->effect == COMPLETES_ALL ||
               (step->effect == COMPLETES_ONE && index == call->index)) {
        shown->active[slot] = false;
    }
}

static void run(struct step *step) {
    struct call *call = &step->call;
    give_buffers(call, call->function >= CALL_MPI_Recv && call->function <= CALL_MPI_Sendrecv);
    for (int i = 0; i < call->request_count; i++) {
        call->requests[i] = requests[step->slots[i]].handle;
        if (step->effect == STARTS)
            start(step->slots[i]);
    }
    call->done = true;
    for (places[step->line](call); !call->done; places[step->line](call))
        if (step->pauses)
            usleep(POLL_PAUSE_US);
    for (int i = 0; i < call->request_count; i++)
        note_request(step, i);
}

static int open_numbered(const char *name, int which) {
    char path[32];
    snprintf(path, sizeof path, "%s.%d", name, which);
    int file = open(path, O_RDWR | O_CREAT, 0600);
    if (file < 0)
        err(2, "%s", path);
    return file;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(comms[0] = MPI_COMM_WORLD, &rank);
    shown = mmap(NULL, sizeof *shown, PROT_READ | PROT_WRITE, MAP_SHARED,
                 open_numbered("log", rank), 0);
    if (shown == MAP_FAILED)
        err(2, "the log");
    madvise(shown, sizeof *shown, MADV_RANDOM);
    for (int i = 0; i < MOST_FILES; i++)
        files[i] = open_numbered("lock", i);
    for (int i = 0; i < MOST_REQUESTS; i++)
        requests[i].handle = MPI_REQUEST_NULL;
    shown->pid = getpid();
    nap_turns = &shown->turns;

    FILE *script = fdopen(open_numbered("script", rank), "r");
    for (struct step step; read_step(script, &step); run(&step)) {
        nap_streak = 0;
        shown->step++;
    }
    shown->step++;
    return 0;
}
