// Fails while another thread holds the loader's lock. That thread loads a plugin from a stalled
// file system, which is played by a FIFO. The argument says how to fail.
#include <csignal>
#include <cstdlib>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdexcept>
#include <string>
#include <sys/stat.h>
#include <thread>

int main(int argc, char **argv) {
    mkfifo("plugin.so", 0600);
    std::thread([] { dlopen("./plugin.so", RTLD_NOW); }).detach();
    open("plugin.so", O_WRONLY); // returns once the loader has opened it too
    if (std::string(argv[1]) == "throw")
        throw std::runtime_error("mesh is not closed"); // throw
    std::abort();                                       // abort
}
