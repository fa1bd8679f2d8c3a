#include "gather/transport/pmix_helper.h"

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "common/log.h"
#include "common/proc.h"
#include "gather/inspect/address_space.h"
#include "gather/protocol/pmix_abi.h"
#include "gather/protocol/unix_socket.h"

#define ANSWER_TIME (60 * SECOND)     // for the agent to take one
#define RECEIVE_TIME (5 * SECOND)     // for the rest of a message
#define FINALIZE_TIME (2 * SECOND)    // once the rank is gone
#define RANK_POLL (100 * MILLISECOND) // without pidfds

#define PMIX_CALLS(X) X(Init) X(Finalize) X(Put) X(Commit) X(Get) X(Get_nb) X(Resolve_nodes)
#define DECLARE(name) __typeof__(PMIx_##name) *name; // NOLINT(bugprone-macro-parentheses)
#define LOAD(name) &&(pmix.name = dlsym(library, "PMIx_" #name))

static struct { PMIX_CALLS(DECLARE) } pmix;

static struct {
    int socket;
    pthread_mutex_t sending; // answers come from PMIx's thread
    struct shm_view *rank;
    pthread_mutex_t counting;
    unsigned open_questions;
    pthread_cond_t all_answered;
    bool finalizes;
    _Atomic bool connected;
    pmix_proc_t self;
    ARRAY(struct peer {
        char *name;
        pmix_rank_t lowest;
    })
    hosts;
} helper = {.sending = PTHREAD_MUTEX_INITIALIZER,
            .counting = PTHREAD_MUTEX_INITIALIZER,
            .all_answered = PTHREAD_COND_INITIALIZER};

// Returns whether the rank will wait for the answer. close_question() must follow in either case.
static bool open_question(void) {
    pthread_mutex_lock(&helper.counting);
    helper.open_questions++;
    bool rank_waits = shm_begin_pmix_questions(helper.rank);
    pthread_mutex_unlock(&helper.counting);
    return rank_waits;
}

static void close_question(void) {
    pthread_mutex_lock(&helper.counting);
    if (--helper.open_questions == 0) {
        shm_end_pmix_questions(helper.rank);
        pthread_cond_signal(&helper.all_answered);
    }
    pthread_mutex_unlock(&helper.counting);
}

static void finalize(void) {
    static pthread_mutex_t finalizing = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&finalizing);
    if (helper.finalizes && atomic_exchange(&helper.connected, false)) {
        pmix.Finalize(NULL, 0);
        log_line("finalized");
    }
    shm_set_pmix_must_finalize(helper.rank, false);
    pthread_mutex_unlock(&finalizing);
}

static void await_answers(void) {
    pthread_mutex_lock(&helper.counting);
    while (helper.open_questions)
        pthread_cond_wait(&helper.all_answered, &helper.counting);
    pthread_mutex_unlock(&helper.counting);
}

// As for any question, the rank does not enter MPI_Finalize meanwhile.
static void hang_up(void) {
    await_answers();
    if (open_question() && shm_status(helper.rank).phase == PHASE_RUNNING)
        finalize();
    close_question();
}

// Once the rank has ended, its server closes this connection, and warns if it was about to answer.
static void *finalize_before_rank_leaves(void *unused) {
    shm_await_pmix_close(helper.rank);
    await_answers();
    finalize();
    return NULL;
}

static void plan_finalize(void) {
    pthread_t thread;
    if (helper.finalizes && pthread_create(&thread, NULL, finalize_before_rank_leaves, NULL) == 0)
        shm_set_pmix_must_finalize(helper.rank, true);
}

static void answer(const struct helper_message *message, const struct buffer *value) {
    pthread_mutex_lock(&helper.sending);
    socket_send(helper.socket, message, sizeof *message, value, clock_now() + ANSWER_TIME);
    pthread_mutex_unlock(&helper.sending);
}

// The rank's own libpmix is sure to match the server. Open MPI may have PMIx built into a plugin,
// and then the system's will do. A rank with neither is no PMIx client, whatever it was offered,
// unless MPI_Finalize has just unloaded them.
static bool load_library(pid_t pid) {
    AUTO(address_space_release) struct address_space space;
    address_space_open(&space, pid);
    const struct mapping *own = address_space_file(&space, "libpmix.so*");
    void *library = own ? dlopen(own->path, RTLD_NOW | RTLD_GLOBAL) : NULL;
    bool has_ended = shm_status(helper.rank).phase == PHASE_ENDED;
    if (!library && (own || has_ended || address_space_file(&space, "mca_pmix_*")))
        library = dlopen("libpmix.so.2", RTLD_NOW | RTLD_GLOBAL);
    return library PMIX_CALLS(LOAD);
}

static bool take_identity(pid_t pid) {
    AUTO_FREE char **environment = proc_strings(pid, "environ");
    if (!environment_get(environment, "PMIX_RANK"))
        return false;
    for (char **entry = environment; *entry; entry++)
        if (text_starts(*entry, "PMIX_"))
            putenv(text_copy(*entry));
    return true;
}

static pmix_proc_t process_of(pmix_rank_t rank) {
    pmix_proc_t process = helper.self;
    process.rank = rank;
    return process;
}

// Asks only for what this client holds already: PMIx_Resolve_peers blocks on a list that it lacks.
static pmix_rank_t lowest_listed_for(char *host) {
    pmix_info_t how[] = {
        {.key = PMIX_OPTIONAL, .value = {.type = PMIX_BOOL, .data.flag = true}},
        {.key = PMIX_NODE_INFO, .value = {.type = PMIX_BOOL, .data.flag = true}},
        {.key = PMIX_HOSTNAME, .value = {.type = PMIX_STRING, .data.string = host}}};
    pmix_proc_t job = process_of(PMIX_RANK_WILDCARD);
    AUTO_FREE pmix_value_t *value = NULL;
    if (!host || pmix.Get(&job, PMIX_LOCAL_PEERS, how, COUNT_OF(how), &value) != PMIX_SUCCESS ||
        value->type != PMIX_STRING)
        return PMIX_RANK_UNDEF;
    AUTO_FREE char *list = value->data.string;
    uint64_t rank, lowest = PMIX_RANK_UNDEF;
    for (char *rest = list, *word; (word = strsep(&rest, ","));)
        if (text_number(word, UINT32_MAX, &rank))
            lowest = MIN(lowest, rank);
    return lowest;
}

// If Open MPI 4's mpirun has no ranks on its own host, a daemon files a later host's list under its
// own name, and has none under that host's.
static pmix_rank_t lowest_rank_of(uint32_t host) {
    struct peer *peer = &helper.hosts.items[host];
    if (peer->lowest != PMIX_RANK_UNDEF)
        return peer->lowest;
    char *own_name = getenv("PMIX_HOSTNAME");
    peer->lowest = lowest_listed_for(peer->name);
    if (text_order(peer->name, own_name) == 0) {
        peer->lowest = MIN(peer->lowest, helper.self.rank);
    } else if (peer->lowest == PMIX_RANK_UNDEF) {
        pmix_rank_t misfiled = lowest_listed_for(own_name);
        peer->lowest = misfiled > helper.self.rank ? misfiled : PMIX_RANK_UNDEF;
    }
    return peer->lowest;
}

// The host's name is only a hint where to look first: launchers spell names in different ways.
static bool find_host(pmix_rank_t lowest, const char *hint, uint32_t *host) {
    for (int pass = 0; pass < 2; pass++)
        for (*host = 0; *host < helper.hosts.count; ++*host)
            if ((pass || text_order(helper.hosts.items[*host].name, hint) == 0) &&
                lowest_rank_of(*host) == lowest)
                return true;
    return false;
}

// Every agent gets the same list from its own server, so no agreement is needed.
static bool number_hosts(uint32_t *own) {
    char *names = NULL;
    if (pmix.Resolve_nodes(helper.self.nspace, &names) != PMIX_SUCCESS || !names)
        return false;
    for (char *name; (name = strsep(&names, ","));)
        *ARRAY_ADD(helper.hosts) = (struct peer){name, PMIX_RANK_UNDEF};
    uint32_t first;
    if (!find_host(0, NULL, &first))
        return false;
    struct peer displaced = helper.hosts.items[0];
    helper.hosts.items[0] = helper.hosts.items[first];
    helper.hosts.items[first] = displaced;
    return find_host(helper.self.rank, getenv("PMIX_HOSTNAME"), own);
}

// Each rank has an agent, which takes a host's place in the tree.
static bool number_containers(uint32_t *own) {
    for (uint32_t rank = 0; rank < shm_launch(helper.rank)->size; rank++)
        *ARRAY_ADD(helper.hosts) = (struct peer){.lowest = rank};
    *own = helper.self.rank;
    return *own < helper.hosts.count;
}

static bool number_agents(uint32_t *own) {
    bool is_contained = helper.rank && shm_launch(helper.rank)->is_contained;
    return is_contained ? number_containers(own) : number_hosts(own);
}

static void connect_as(pid_t pid) {
    static struct helper_message result;
    static bool tried;
    bool can_connect = !tried && take_identity(pid) && load_library(pid);
    if (open_question() && can_connect)
        helper.connected = pmix.Init(&helper.self, NULL, 0) == PMIX_SUCCESS;
    if (!tried && helper.connected && number_agents(&result.host))
        result.hosts = helper.hosts.count;
    if (!tried && helper.connected)
        plan_finalize();
    close_question();
    if (!tried)
        log_line("%s as pid %d; %u hosts", helper.connected ? "connected" : "could not connect",
                 pid, result.hosts);
    tried = true;
    answer(&result, NULL);
}

static struct short_string full_key(const struct helper_message *message) {
    return short_format("atp.%.*s", (int)sizeof message->key, message->key);
}

static void put(const struct helper_message *message, const struct buffer *body) {
    pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {body->data, body->size}};
    if (open_question() && pmix.Put(PMIX_GLOBAL, full_key(message).text, &value) == PMIX_SUCCESS)
        pmix.Commit();
    close_question();
}

// PMIx keeps pointers to all of this until it calls back.
struct pending_get {
    struct helper_message message;
    struct short_string key;
    pmix_proc_t owner;
    pmix_info_t refresh;
};

static void on_value(pmix_status_t status, pmix_value_t *value, void *argument) {
    struct pending_get *pending = argument;
    close_question();
    bool found = status == PMIX_SUCCESS && value && value->type == PMIX_BYTE_OBJECT;
    pending->message.operation = found ? HELPER_FOUND : HELPER_ABSENT;
    answer(&pending->message,
           found ? &(struct buffer){value->data.bo.bytes, value->data.bo.size, 0} : NULL);
    free(pending);
}

// Without the refresh, Open MPI 5 waits for a key that is not there yet, and then gives up on it.
static void get(const struct helper_message *message) {
    bool may_ask = open_question();
    struct pending_get *pending = NEW(struct pending_get, 1);
    *pending = (struct pending_get){
        .message = *message,
        .key = full_key(message),
        .owner = process_of(may_ask ? lowest_rank_of(message->host) : PMIX_RANK_UNDEF),
        .refresh = {.key = PMIX_GET_REFRESH_CACHE, .value = {.type = PMIX_BOOL, .data.flag = true}},
    };
    if (pending->owner.rank == PMIX_RANK_UNDEF ||
        pmix.Get_nb(&pending->owner, pending->key.text, &pending->refresh, 1, on_value, pending) !=
            PMIX_SUCCESS)
        on_value(PMIX_ERROR, NULL, pending);
}

static bool serve_one(pid_t pid) {
    struct helper_message message;
    AUTO(buffer_release) struct buffer body = {0};
    if (!socket_receive(helper.socket, &message, sizeof message, &body, clock_now() + RECEIVE_TIME))
        return false;
    if (message.operation == HELPER_CONNECT)
        connect_as(pid);
    else if (message.operation == HELPER_HANG_UP)
        hang_up();
    else if (message.operation == HELPER_PUT && helper.connected)
        put(&message, &body);
    else if (message.operation == HELPER_GET && message.host < helper.hosts.count)
        get(&message);
    return true;
}

// PMIx may block for good once the launcher is gone, so a thread of its own ends the process.
static void *end_after_rank(void *argument) {
    const struct target *rank = argument;
    int watch = process_watch(rank->pid);
    while (target_is_running(rank))
        socket_is_readable(watch, watch < 0 ? clock_now() + RANK_POLL : INT64_MAX);
    clock_pause(FINALIZE_TIME);
    _exit(EXIT_SUCCESS);
}

void pmix_helper_serve(int socket, const struct target *target, bool finalizes) {
    pid_t pid = target->pid;
    prctl(PR_SET_NAME, "atp-pmix"); // so that whoever kills the agent by name spares the helper
    log_set_role("PMIx helper");
    pthread_t guard;
    pthread_create(&guard, NULL, end_after_rank, (void *)target);
    helper.socket = socket;
    helper.rank = target->shm;
    helper.finalizes = finalizes;
    struct pollfd watched[] = {{socket, POLLIN, 0}, {process_watch(pid), POLLIN, 0}};
    bool running = target_is_running(target);
    while (running && (watched[0].fd >= 0 || helper.connected)) {
        int ready = poll(watched, COUNT_OF(watched),
                         watched[1].fd < 0 ? (int)(RANK_POLL / MILLISECOND) : -1);
        if (ready == 0 || watched[1].revents)
            running = target_is_running(target);
        if (running && watched[0].revents && !serve_one(pid))
            watched[0].fd = -1;
    }
    finalize();
    _exit(EXIT_SUCCESS);
}
