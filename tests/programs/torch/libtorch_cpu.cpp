// Stands in for PyTorch's library in quick tests, with the name of its wait for a collective.
#include <chrono>
#include <stdexcept>
#include <thread>
#include <unistd.h>

namespace c10d {
struct Work {
    static bool wait(std::chrono::milliseconds timeout);
};

__attribute__((noinline)) bool Work::wait(std::chrono::milliseconds timeout) {
    return sleep(timeout.count() / 1000) == 0;
}
} // namespace c10d

extern "C" int all_reduce() {
    return c10d::Work::wait(std::chrono::hours(1)) ? 0 : -1;
}

// As NCCL's does, it ends the process from a thread of its own. Its time is up once the file
// exists.
extern "C" void start_watchdog() {
    std::thread([] {
        while (access("stalled", F_OK) != 0)
            usleep(20000);
        throw std::runtime_error(
            "[PG ID 0 PG GUID 0(default_pg) Rank 0] Process group watchdog thread terminated with "
            "exception: [Rank 0] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=4, "
            "OpType=ALLREDUCE, NumelIn=4, NumelOut=4, Timeout(ms)=600000) ran for 600012 "
            "milliseconds before timing out.\nException raised from checkTimeout");
    }).detach();
}
