// Stands in for PyTorch's library in quick tests, with the name of its wait for a collective.
#include <chrono>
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
