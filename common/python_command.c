#include "common/python_command.h"

#include <string.h>

#include "common/text.h"

// The letters of the options that take an argument.
#define LETTERS_WITH_ARGUMENT "cmWX"

static const char *next_word(const char *word, const char *end) {
    word += strlen(word) + 1;
    return word < end ? word : NULL;
}

const char *python_command_target(const char *line, size_t length) {
    const char *end = line + length, *word = line;
    if (!length || end[-1] || !text_among(text_basename(line), "python python2* python3*"))
        return NULL;
    while ((word = next_word(word, end)) && word[0] == '-') {
        if (strcmp(word, "--") == 0)
            return next_word(word, end);
        const char *letter = word[1] == '-' ? NULL : strpbrk(word, LETTERS_WITH_ARGUMENT);
        if (!word[1] || (letter && *letter == 'c'))
            return NULL;
        if (!letter && strcmp(word, "--check-hash-based-pycs") != 0)
            continue;
        bool is_attached = letter && letter[1];
        if (letter && *letter == 'm')
            return is_attached ? letter + 1 : next_word(word, end);
        if (!is_attached && !(word = next_word(word, end)))
            return NULL;
    }
    return word;
}
