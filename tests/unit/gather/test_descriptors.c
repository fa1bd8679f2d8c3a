// Reading what the kernel says of locks, mounts and sockets.
#include <sys/sysmacros.h>

#include "gather/descriptors/descriptors.h"
#include "gather/descriptors/sockets.h"
#include "tests/support/support.h"

static void only_held_locks_are_read(void **state) {
    kernel_lock_list locks = {0};
    kernel_locks_parse("1: FLOCK  ADVISORY  WRITE 812 103:2a:5678 0 EOF\n"
                       "1: -> FLOCK  ADVISORY  WRITE 813 103:2a:5678 0 EOF\n"
                       "2: LEASE  ACTIVE    READ 814 08:01:9 0 EOF\n"
                       "lock:\t1: OFDLCK ADVISORY  READ -1 08:01:9 100 199\n",
                       &locks);
    require(locks.count == 2);
    const struct kernel_lock *whole = locks.items, *range = whole + 1;
    assert_true(whole->style == LOCK_STYLE_FLOCK && whole->exclusive && whole->pid == 812);
    assert_true(whole->device == makedev(0x103, 0x2a) && whole->inode == 5678);
    assert_true(whole->first == 0 && whole->last == INT64_MAX);
    assert_true(range->style == LOCK_STYLE_OFD && !range->exclusive && range->pid == -1);
    assert_true(range->first == 100 && range->last == 199);
    free(locks.items);
}

static void a_mount_says_how_far_its_locks_reach(void **state) {
    static const struct {
        const char *rest;
        enum lock_reach flock_reach, fcntl_reach;
        bool is_remote, flock_is_fcntl;
    } cases[] = {
        {"ext4 /dev/vda rw", LOCKS_OF_HOST, LOCKS_OF_HOST, false, false},
        {"nfs4 s:/home rw,local_lock=none", LOCKS_OF_ALL, LOCKS_OF_ALL, true, true},
        {"nfs s:/home rw,nolock,vers=3", LOCKS_OF_HOST, LOCKS_OF_HOST, true, false},
        {"nfs s:/home rw,local_lock=flock", LOCKS_OF_HOST, LOCKS_OF_ALL, true, false},
        {"lustre m@o2ib:/fs rw,flock", LOCKS_OF_ALL, LOCKS_OF_ALL, true, false},
        {"lustre m@o2ib:/fs rw,localflock", LOCKS_OF_HOST, LOCKS_OF_HOST, true, false},
        {"fuse.sshfs s: rw", LOCKS_MAYBE_OF_ALL, LOCKS_MAYBE_OF_ALL, true, false},
    };
    for (ROWS(row, cases)) {
        const char *text = keep(text_format("7 1 8:1 / / rw - tmpfs none rw\n"
                                            "70 7 0:52 / /a\\040b rw shared:3 - %s\n",
                                            row->rest));
        struct mount mount;
        assert_false(mount_parse(text, 8, &mount));
        require(mount_parse(text, 70, &mount));
        assert_true(text_starts(row->rest, mount.type) && mount.device == makedev(0, 52));
        assert_int_equal(mount.flock_reach, row->flock_reach);
        assert_int_equal(mount.fcntl_reach, row->fcntl_reach);
        assert_int_equal(mount.is_remote, row->is_remote);
        assert_int_equal(mount.flock_is_fcntl, row->flock_is_fcntl);
    }
}

static void sockets_have_both_addresses(void **state) {
    inet_socket_list sockets = {0};
    inet_sockets_parse(
        "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid\n"
        "   0: 0100007F:1267 02004D0A:0050 01 00000000:00000000 00:00000000 00000000 0 0 91 1\n"
        "   1: 00000000000000000000000001000000:0016 00000000000000000000000000000000:0000 0A "
        "00000000:00000000 00:00000000 00000000 0 0 92 1\n",
        &sockets);
    require(sockets.count == 2);
    const struct inet_socket *four = sockets.items, *six = four + 1;
    assert_text(socket_address_phrase(&four->own, sizeof four->own).text, "127.0.0.1:4711");
    assert_text(socket_address_phrase(&four->peer, sizeof four->peer).text, "10.77.0.2:80");
    assert_text(socket_address_phrase(&six->own, sizeof six->own).text, "[::1]:22");
    assert_true(four->inode == 91 && six->inode == 92 && six->state == 10);
    free(sockets.items);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_held_locks_are_read),
        cmocka_unit_test(a_mount_says_how_far_its_locks_reach),
        cmocka_unit_test(sockets_have_both_addresses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
