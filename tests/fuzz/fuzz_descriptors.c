// Any text may be read as the kernel's table of locks, mounts or sockets, or as a socket's address.
#include "gather/descriptors/descriptors.h"
#include "gather/descriptors/sockets.h"
#include "tests/fuzz/fuzz.h"

const char *const fuzz_seeds[] = {
    "pos:\t0\nlock:\t1: POSIX  ADVISORY  WRITE 812 08:01:5678 10 19\n"
    "2: -> FLOCK  ADVISORY  READ 813 00:2a:9 0 EOF\n",
    "1 0 8:1 / / rw shared:1 - nfs4 server:/ rw,local_lock=posix\n2 1 0:5 / /a rw - tmpfs t rw\n",
    "0: 0100007F:1267 00000000000000000000000001000000:0050 01 0:0 0:0 0 0 0 91 1\n", NULL};
const unsigned fuzz_rounds = 10000;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *text = memory_copy(data, size);
    kernel_lock_list locks = {0};
    kernel_locks_parse(text, &locks);
    ARRAY_EACH (lock, locks)
        CHECK(lock->style <= LOCK_STYLE_OFD && lock->first <= INT64_MAX && lock->last <= INT64_MAX);
    free(locks.items);
    struct mount mount;
    if (mount_parse(text, 1, &mount))
        CHECK(strlen(mount.type) < sizeof mount.type);
    inet_socket_list sockets = {0};
    inet_sockets_parse(text, &sockets);
    ARRAY_EACH (socket, sockets)
        CHECK(socket_address_phrase(&socket->peer, sizeof socket->peer).text[0]);
    free(sockets.items);
    socket_address_phrase(text, size);
    return 0;
}
