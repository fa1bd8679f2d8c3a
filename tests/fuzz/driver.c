// Runs a harness on its seeds and on seeded mutations of them.
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "common/files.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/random.h"

static struct buffer input;

static void show_input(int signal_number) {
    static const char heading[] = "The input was:\n";
    file_write_all(STDERR_FILENO, heading, sizeof heading - 1);
    file_write_all(STDERR_FILENO, input.data, input.size);
}

static void splice_input(size_t at, size_t removed, const char *added, size_t size) {
    struct buffer changed = {0};
    size_t rest = MIN(at + removed, input.size);
    buffer_append(&changed, input.data, at);
    buffer_append(&changed, added, size);
    buffer_append(&changed, input.data + rest, input.size - rest);
    buffer_release(&input);
    input = changed;
}

// This keeps the syntax whole, and so reaches the code behind the parser.
static void replace_number(struct seed *seed, size_t at) {
    static const char *const numbers[] = {"0",
                                          "1",
                                          "2",
                                          "3",
                                          "5",
                                          "60",
                                          "-1",
                                          "0.5",
                                          "16777215",
                                          "16777216",
                                          "2147483648",
                                          "4294967296",
                                          "9223372036854775807"};
    const char *number = PICK(seed, numbers), *digits = "0123456789";
    at += strcspn(input.data + at, digits);
    splice_input(at, strspn(input.data + at, digits), number, strlen(number));
}

// In a report, that is a field or an entry of a list.
static void remove_item(size_t at) {
    at += strcspn(input.data + at, ",");
    if (input.data[at])
        splice_input(at, 1 + strcspn(input.data + at + 1, ",]}"), "", 0);
}

static void mutate(struct seed *seed, const char *other_seed) {
    size_t at = roll(seed, input.size + 1), length = roll(seed, 12);
    const char *piece = other_seed + roll(seed, strlen(other_seed) + 1);
    switch (roll(seed, 8)) {
    case 0:
        splice_input(at, 1, &(char){(char)roll(seed, 256)}, 1);
        break;
    case 1:
        splice_input(at, length ? length : input.size, "", 0);
        break;
    case 2:
        splice_input(at, 0, piece, strnlen(piece, length));
        break;
    case 3:
    case 4:
        remove_item(at);
        break;
    default:
        replace_number(seed, at);
    }
}

// Offsets and sizes stay valid, since nothing moves. Headers come first, and get most of the
// changes.
static void mutate_binary(struct seed *seed) {
    static const uint64_t words[] = {0, 1, 8, 0xffff, INT32_MAX, UINT32_MAX, INT64_MAX, -8, -1};
    size_t reach = input.size >> roll(seed, 6), size = (size_t)1 << roll(seed, 4);
    size_t at = roll(seed, reach + 1) / size * size, other = roll(seed, reach + 1) / size * size;
    uint64_t word = PICK(seed, words);
    if (MAX(at, other) + size > input.size)
        return;
    switch (roll(seed, 16)) {
    case 0:
        input.size = at;
        break;
    case 1 ... 4:
        input.data[at] = (char)(input.data[at] ^ 1 << roll(seed, 8));
        break;
    case 5 ... 8:
        memmove(input.data + at, input.data + other, size);
        break;
    default:
        memcpy(input.data + at, &word, size);
    }
}

// The copy has no byte to spare, so that a sanitizer sees any read past its end.
static void run_input(void) {
    AUTO_FREE uint8_t *exact = NEW(uint8_t, input.size);
    memcpy(exact, input.data, input.size);
    LLVMFuzzerTestOneInput(exact, input.size);
}

static int write_seeds(const char *directory) {
    struct error error;
    bool written = directory_make(directory, &error);
    if (written && fuzz_binary_seed) {
        AUTO_FREE char *path = text_format("%s/seed", directory);
        fuzz_binary_seed(&input);
        written = file_publish(path, input.data, input.size, FILE_REPLACE, &error);
    }
    for (size_t i = 0; written && fuzz_seeds[i]; i++) {
        AUTO_FREE char *path = text_format("%s/seed-%zu", directory, i);
        written = file_publish(path, fuzz_seeds[i], strlen(fuzz_seeds[i]), FILE_REPLACE, &error);
    }
    return written ? EXIT_SUCCESS : error_print(EXIT_FAILURE, "%s", error.text);
}

static int run_binary(void) {
    enum { MOST_CHANGES = 12 };
    AUTO(buffer_release) struct buffer original = {0};
    struct seed seed = {1};
    fuzz_binary_seed(&original);
    for (size_t round = 0; round <= fuzz_rounds; round++) {
        buffer_append(&input, original.data, original.size);
        for (uint32_t count = round ? 1 + roll(&seed, MOST_CHANGES) : 0; count > 0; count--)
            mutate_binary(&seed);
        run_input();
        buffer_release(&input);
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[1], "--write-seeds") == 0)
        return write_seeds(argv[2]);
    if (argc > 1)
        return error_print(EXIT_USAGE, "the only option is --write-seeds DIRECTORY");
    if (fuzz_binary_seed)
        return run_binary();
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = show_input}, NULL);
    size_t seeds = 0;
    while (fuzz_seeds[seeds])
        seeds++;
    CHECK(seeds > 0);
    struct seed seed = {1};
    for (size_t round = 0; round < seeds + fuzz_rounds; round++) {
        buffer_add(&input, fuzz_seeds[round % seeds]);
        for (uint32_t count = round < seeds ? 0 : 1 + roll(&seed, 3); count > 0; count--)
            mutate(&seed, fuzz_seeds[roll(&seed, seeds)]);
        run_input();
        buffer_release(&input);
    }
    return EXIT_SUCCESS;
}
