#include <string.h>

#include "common/memory.h"
#include "signal-handler/recorder/mpi/abi.h"
#include "signal-handler/recorder/mpi/polls/polls.h"
#include "signal-handler/recorder/mpi/wrappers/wrappers.h"

static const struct binding *const families[] = {
    MPI_bindings,
    PMPI_bindings,
#ifndef OPEN_MPI
    MPI_bindings_c,
    PMPI_bindings_c,
#endif
};

static bool claim(const struct binding *binding, void *next) {
    void *holder = NULL;
    return atomic_compare_exchange_strong((void *_Atomic *)binding->next, &holder, next) ||
           holder == next;
}

// A trace needs the time of every poll.
static void *shorten(const char *name, void *wrapper, void *next) {
#ifdef TRACING
    return wrapper;
#else
    return (recorder.threaded ? polls_bind_threaded : polls_bind_alone)(name, wrapper, next);
#endif
}

__attribute__((visibility("default"))) void *atp_recorder_bind(const char *name, void *next) {
    for (size_t i = 0; i < COUNT_OF(families); i++)
        for (const struct binding *binding = families[i]; binding->wrapper; binding++)
            if (strcmp(name, binding->name) == 0)
                return claim(binding, next) ? shorten(name, binding->wrapper, next) : NULL;
    return NULL;
}
