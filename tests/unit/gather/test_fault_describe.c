// Why a rank failed, in words.
#include <signal.h>
#include <unistd.h>

#include "gather/snapshot/fault_describe.h"
#include "tests/support/support.h"

#ifdef __aarch64__
enum { READ = 0x92000004, WRITE = 0x92000044, FETCH = 0x82000004 };
#define TRAP_OF(access) ((access) >> 26)
#else
enum { READ = 4, WRITE = 6, FETCH = 20 };
#define TRAP_OF(access) 14
#endif
enum { READ_ONLY = 0x10000, GUARD = 0x20000, STACK_POINTER = 0x7000000 };

static const char *describe(struct fault fault, const char *message) {
    struct mapping mappings[] = {{.start = READ_ONLY,
                                  .end = READ_ONLY + 4096,
                                  .readable = true,
                                  .inode = 1,
                                  .path = "/data"},
                                 {.start = GUARD, .end = GUARD + 4096, .path = ""}};
    struct address_space space = {.mappings = {mappings, COUNT_OF(mappings)}};
    fault.tid = getpid();
    fault.registers.value[REGISTER_SP] = STACK_POINTER;
    return fault_describe(&fault, message, getpid(), &space, STACK_POINTER + 0x10000);
}

static const char *page_fault(int code, uint64_t access, uint64_t address) {
    return describe((struct fault){.signal = SIGSEGV,
                                   .code = code,
                                   .trap = TRAP_OF(access),
                                   .trap_error = access,
                                   .address = address},
                    "");
}

static void page_faults_give_the_access_and_the_memory(void **state) {
    assert_text(page_fault(SEGV_MAPERR, WRITE, 0), "write to unmapped address 0x0");
    assert_text(page_fault(SEGV_MAPERR, READ, 8), "read of unmapped address 0x8");
    assert_text(page_fault(SEGV_MAPERR, FETCH, 0), "call through a null pointer");
    assert_text(page_fault(SEGV_ACCERR, WRITE, READ_ONLY), "write to read-only address 0x10000");
    assert_text(page_fault(SEGV_ACCERR, READ, GUARD), "read of protected address 0x20000");
    assert_contains(page_fault(SEGV_ACCERR, FETCH, STACK_POINTER), "jump to non-executable");
    assert_contains(page_fault(SEGV_MAPERR, WRITE, STACK_POINTER - 8), "stack overflow");
    assert_contains(page_fault(SI_KERNEL, 0, 0), "invalid or misaligned pointer");
}

static void other_faults_follow_their_code(void **state) {
    assert_text(describe((struct fault){.signal = SIGFPE, .code = FPE_INTDIV}, ""),
                "integer divide by zero");
    assert_text(describe((struct fault){.signal = SIGFPE, .code = SI_KERNEL}, ""), NULL);
    assert_contains(
        describe((struct fault){.signal = SIGBUS, .code = BUS_ADRERR, .address = READ_ONLY}, ""),
        "past the end of mapped file /data");
    assert_text(describe((struct fault){0}, ""), NULL);
}

static void a_sent_signal_has_a_sender_and_no_address(void **state) {
    struct fault fault = {.signal = SIGSEGV, .code = SI_USER, .sender = INT32_MAX, .address = 8};
    assert_text(describe(fault, "an old message"), "sent by pid 2147483647");
    fault.sender = getpid();
    assert_text(describe(fault, ""), "raised by the rank itself");
}

static void an_abort_gives_its_message(void **state) {
    struct fault fault = {.signal = SIGABRT, .code = SI_TKILL, .sender = getpid()};
    assert_text(describe(fault, ""), "abort() was called");
    assert_text(describe(fault, "a: a.c:3: main: Assertion `n > 0' failed.\n"),
                "Assertion `n > 0' failed");
    assert_text(describe(fault, "free(): invalid pointer\n"), "free(): invalid pointer");
}

static void signals_have_names(void **state) {
    assert_text(fault_signal_name(SIGSEGV), "SIGSEGV");
    assert_text(fault_signal_name(40), "signal 40");
    assert_text(fault_signal_name(0), NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(page_faults_give_the_access_and_the_memory),
        cmocka_unit_test(other_faults_follow_their_code),
        cmocka_unit_test(a_sent_signal_has_a_sender_and_no_address),
        cmocka_unit_test(an_abort_gives_its_message),
        cmocka_unit_test(signals_have_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
