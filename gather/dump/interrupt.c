#include "gather/dump/interrupt.h"

#include <signal.h>

#include "common/memory.h"

static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t pending;

static void note(int signal) {
    pending = signal;
}

static void replace(void (*old)(int), void (*handler)(int)) {
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        struct sigaction found;
        if (sigaction(signals[i], NULL, &found) == 0 && found.sa_handler == old)
            sigaction(signals[i], &(struct sigaction){.sa_handler = handler}, NULL);
    }
}

void interrupt_defer(void) {
    replace(SIG_DFL, note);
}

bool interrupt_is_pending(void) {
    return pending != 0;
}

void interrupt_deliver(void) {
    replace(note, SIG_DFL);
    if (pending)
        raise(pending);
}
