// Stopping a thread in a system call that the kernel would end with EINTR.
#include <elf.h>
#include <errno.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/files.h"
#include "common/proc.h"
#include "gather/inspect/thread_stop.h"
#include "tests/support/support.h"

enum { ENDED_BY_A_STOP = -1 };

static long wait_in_epoll(int descriptor) {
    int poller = epoll_create1(0);
    struct epoll_event event = {.events = EPOLLIN};
    epoll_ctl(poller, EPOLL_CTL_ADD, descriptor, &event);
    return syscall(SYS_epoll_pwait, poller, &event, 1, -1, NULL, 0);
}

static long receive_with_timeout(int descriptor) {
    struct timeval timeout = {.tv_sec = 1000};
    setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    return syscall(SYS_recvfrom, descriptor, &(char){0}, 1, 0, NULL, NULL);
}

static void handle(int signal) {
}

static void look(const struct stop_batch *batch, size_t index) {
    ++*(int *)batch->context;
}

static void stop_once(pid_t pid) {
    int visits = 0;
    struct thread_stop stop = {pid};
    assert_true(
        thread_stop_all(&(struct stop_batch){&stop, 1, clock_now() + 100 * SECOND, .visit = look,
                                             .context = &visits, .keeps_held = true}));
    thread_stop_resume(&stop);
    assert_int_equal(visits, 1);
}

// Returns the call's errno, or 0 if it has got the byte that is sent after `signal`.
static int outcome(long (*wait)(int descriptor), long call, int signal) {
    int ends[2], status;
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL);
        _exit(wait(ends[0]) == 1 ? 0 : errno);
    }
    for (int stops = 0; stops <= 3; stops++) {
        for (char text[16] = "-1"; strtol(text, NULL, 10) != call; clock_pause(MILLISECOND)) {
            if (waitpid(pid, &status, WNOHANG) == pid)
                return WEXITSTATUS(status) == EINTR ? ENDED_BY_A_STOP : WEXITSTATUS(status);
            file_peek(proc_path(pid, "syscall").text, text, sizeof text);
        }
        if (stops < 3)
            stop_once(pid);
    }
    require(signal ? kill(pid, signal) == 0 : write(ends[1], "", 1) == 1);
    require(waitpid(pid, &status, 0) == pid);
    close(ends[0]);
    close(ends[1]);
    return WEXITSTATUS(status);
}

static void the_call_goes_on_with_its_arguments(void **state) {
    assert_int_equal(outcome(wait_in_epoll, SYS_epoll_pwait, 0), 0);
}

// On aarch64 the descriptor is lost, and must not be guessed.
static void a_receive_goes_on_if_its_socket_is_known(void **state) {
    assert_int_equal(outcome(receive_with_timeout, SYS_recvfrom, 0),
                     arch_traits.elf_machine == EM_AARCH64 ? ENDED_BY_A_STOP : 0);
}

static void a_signal_still_ends_it(void **state) {
    assert_int_equal(outcome(wait_in_epoll, SYS_epoll_pwait, SIGUSR1), EINTR);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_call_goes_on_with_its_arguments),
        cmocka_unit_test(a_receive_goes_on_if_its_socket_is_known),
        cmocka_unit_test(a_signal_still_ends_it),
    };
    thread_stop_block_signal();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
