#include "tree-merge/model/intern.h"

#include <string.h>

#include "common/hash_index.h"
#include "common/memory.h"
#include "common/text.h"

static ARRAY(char *) pool;
static struct hash_index by_text;

static const char *find(const char *text, uint64_t hash) {
    for (size_t cursor = 0, item; hash_index_next(&by_text, hash, &cursor, &item);)
        if (strcmp(pool.items[item], text) == 0)
            return pool.items[item];
    return NULL;
}

const char *intern(const char *text) {
    if (!text || !*text)
        return NULL;
    // Escaping changes nothing the second time, so text that is in the pool needs none.
    const char *known = find(text, text_hash(text, strlen(text)));
    if (known)
        return known;
    AUTO_FREE char *safe = text_escape(text, "");
    size_t length = strlen(safe);
    if (length > INTERN_LIMIT) {
        for (length = INTERN_LIMIT; (safe[length] & 0xc0) == 0x80;)
            length--;
        safe[length] = '\0';
    }
    uint64_t hash = text_hash(safe, length);
    if ((known = find(safe, hash)))
        return known;
    hash_index_add(&by_text, hash, pool.count);
    return *ARRAY_ADD(pool) = memory_copy(safe, length);
}

const char *intern_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = text_vformat(format, arguments);
    va_end(arguments);
    return intern(text);
}

const char *const *intern_list(const char *const *texts, size_t count) {
    static ARRAY(const char **) lists;
    const char **list = NEW(const char *, MIN(count, INTERN_LIST_LIMIT) + 2);
    for (size_t i = 0; i < MIN(count, INTERN_LIST_LIMIT); i++)
        list[i] = intern(texts[i]) ?: "";
    if (count > INTERN_LIST_LIMIT)
        list[INTERN_LIST_LIMIT] = intern("...");
    return *ARRAY_ADD(lists) = list;
}
