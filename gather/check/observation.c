#include "gather/check/observation.h"

#include <ctype.h>
#include <stdio.h>
#include <unistd.h>

#include "common/files.h"
#include "common/proc.h"

#define RANK_MARK OBSERVATION_MARK "rank "

// Launchers pass short lines on whole.
enum { BYTES_PER_LINE = 200, HEXADECIMAL = 16 };

#define NUMBERS(X) \
    X(is_final) \
    X(has_atp) \
    X(has_pmix) \
    X(has_mpi) \
    X(state.is_shared) \
    X(state.error) \
    X(output.is_shared) \
    X(output.error) \
    X(has_recorder) \
    X(world_size) \
    X(init_time) \
    X(entered) \
    X(left)

static void tell_line(struct buffer *line) {
    buffer_add(line, ";\n");
    file_write_all(STDOUT_FILENO, line->data, line->size);
    buffer_release(line);
}

void observation_tell(const struct observation *observation) {
    struct buffer line = {0};
    buffer_format(&line, RANK_MARK "%s %s", observation->host, observation->launcher);
#define WRITE(field) buffer_format(&line, " %lld", (long long)observation->field);
    NUMBERS(WRITE)
    tell_line(&line);
}

static long long read_number(const char **text) {
    char *end;
    long long number = strtoll(*text, &end, 10);
    *text = end;
    return MAX(number, 0);
}

static bool read_observation(const char *text, struct observation *observation) {
    AUTO_FREE char *line = memory_copy(text, strcspn(text, "\n"));
    int length = 0;
    if (sscanf(line, "%64s %31s%n", observation->host, observation->launcher, &length) != 2)
        return false;
    const char *rest = line + length;
#define READ(field) observation->field = (__typeof__(observation->field))read_number(&rest);
    NUMBERS(READ)
    return *rest == ';';
}

// What follows the next `mark`, or NULL. A launcher may put a label before it.
static const char *after(const char *text, const char *mark) {
    const char *found = strstr(text, mark);
    return found ? found + strlen(mark) : NULL;
}

observation_list observations_read(const char *output, bool are_final) {
    observation_list list = {0};
    while ((output = after(output, RANK_MARK))) {
        struct observation observation = {0};
        if (read_observation(output, &observation) && observation.is_final == are_final)
            *ARRAY_ADD(list) = observation;
    }
    return list;
}

static struct short_string topic_mark(const char *topic) {
    return short_format(OBSERVATION_MARK "%s ", topic);
}

// Each line starts with a number that stands for its process, since those of several may mingle.
void observation_tell_text(const char *topic, const char *text) {
    struct short_string process = short_format("%s:%d", proc_host_name(), getpid());
    long long teller = (long long)(text_hash(process.text, strlen(process.text)) / 2);
    while (*text) {
        struct buffer line = {0};
        buffer_format(&line, "%s%lld:", topic_mark(topic).text, teller);
        for (int count = 0; *text && count < BYTES_PER_LINE; count++)
            buffer_format(&line, "%02x", (unsigned char)*text++);
        tell_line(&line);
    }
}

struct piece {
    long long teller;
    const char *digits;
};

static int compare_pieces(const void *a, const void *b) {
    const struct piece *one = a, *other = b;
    return ORDER(one->teller, other->teller) ?: ORDER(one->digits, other->digits);
}

static void decode(const char *digits, struct buffer *text) {
    for (; isxdigit((unsigned char)digits[0]) && isxdigit((unsigned char)digits[1]); digits += 2) {
        char byte = (char)strtol((char[]){digits[0], digits[1], '\0'}, NULL, HEXADECIMAL);
        buffer_append(text, &byte, 1);
    }
}

char *observation_read_text(const char *output, const char *topic) {
    ARRAY(struct piece) pieces = {0};
    while ((output = after(output, topic_mark(topic).text))) {
        long long teller = read_number(&output);
        if (*output == ':')
            *ARRAY_ADD(pieces) = (struct piece){teller, output + 1};
    }
    ARRAY_SORT(pieces, compare_pieces);
    struct buffer text = {0};
    ARRAY_EACH (piece, pieces)
        decode(piece->digits, &text);
    free(pieces.items);
    return buffer_take(&text);
}
