#include "gather/loops/record_search.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>

#include "tree-merge/model/intern.h"

#define GCC_SUFFIX ".opt-record.json.gz"
#define CLANG_SUFFIX ".opt.yaml"
// Between the last record and the binary of a command that both compiles and links.
#define LINKING_TIME (3 * SECOND)
#define CLOSING_TIME (50 * MILLISECOND) // between a record and its object
enum { ENTRY_LIMIT = 20000, NAMED_ENTRY_LIMIT = 2000000, FEW_RECORDS = 8 };

static ARRAY(struct record_file {
    const char *path;
    nanos written;
    bool is_read;
    enum record_outcome outcome;
    verdict_list verdicts;
}) records;

static ARRAY(const char *) searched;

static void add_record(const char *path) {
    ARRAY_EACH (record, records)
        if (record->path == path)
            return;
    nanos written = file_written(path);
    if (written)
        *ARRAY_ADD(records) = (struct record_file){path, written};
}

typedef ARRAY(char *) folder_queue;

// Links to folders are not followed. Returns how many entries it has read.
static size_t list_folder(const char *path, size_t entry_limit, folder_queue *queue) {
    int descriptor = open(path, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = descriptor < 0 ? NULL : fdopendir(descriptor);
    size_t entries = 0;
    for (struct dirent *entry; folder && entries < entry_limit && (entry = readdir(folder));
         entries++) {
        const char *name = entry->d_name;
        if (text_ends(name, GCC_SUFFIX) || text_ends(name, CLANG_SUFFIX))
            add_record(intern_format("%s/%s", path, name));
        else if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) &&
                 (name[0] != '.' || strcmp(name, ".libs") == 0))
            *ARRAY_ADD(*queue) = text_format("%s/%s", path, name);
    }
    if (folder)
        closedir(folder);
    return entries;
}

// Breadth first, since the folder may be a whole home directory.
static void search_folder(const char *top, size_t entry_limit, nanos deadline) {
    AUTO_FREE char *real = top && top[0] ? realpath(top, NULL) : NULL;
    folder_queue queue = {0};
    ARRAY_EACH (known, searched)
        if (*known == intern(real))
            return;
    *ARRAY_ADD(searched) = intern(real);
    if (real)
        *ARRAY_ADD(queue) = TAKE(real);
    for (size_t next = 0; next < queue.count; next++) {
        AUTO_FREE char *path = queue.items[next];
        if (entry_limit && clock_now() < deadline)
            entry_limit -= list_folder(path, entry_limit, &queue);
    }
    free(queue.items);
}

static size_t folder_length(const char *path) {
    return text_basename(path) - path;
}

static bool are_neighbours(const char *a, const char *b) {
    return folder_length(a) == folder_length(b) && strncmp(a, b, folder_length(a)) == 0;
}

// Each gets a part of the time, and leaves the rest for reading.
static void search_folders(const struct record_search *search) {
    nanos share = (search->query.deadline - clock_now()) / 6;
    for (const char *const *folder = search->folders; *folder; folder++)
        search_folder(*folder, NAMED_ENTRY_LIMIT, clock_now() + share);
    AUTO_FREE char *of_binary =
        memory_copy(search->binary->path, folder_length(search->binary->path));
    AUTO_FREE char *of_source = memory_copy(search->source, folder_length(search->source));
    const char *usual[] = {search->unit.directory, of_binary, of_source};
    for (size_t i = 0; !search->folders[0] && i < COUNT_OF(usual); i++)
        search_folder(usual[i], ENTRY_LIMIT, clock_now() + share);
}

static bool is_of_clang(const struct record_file *record) {
    return text_ends(record->path, CLANG_SUFFIX);
}

// For a.c, a record may be called a.c.*, a.*, app-a.c.* or src_a.c.c.*, after the object.
static bool is_named_after(const char *name, const char *source) {
    const char *base = text_basename(source);
    struct short_string stem =
        short_format("%.*s.", (int)((strrchr(base, '.') ?: base + strlen(base)) - base), base);
    for (const char *at = name; (at = strstr(at, stem.text)); at++)
        if (at == name || at[-1] == '-' || at[-1] == '_')
            return true;
    return false;
}

// With -flto, gcc vectorizes as it links, and writes a record for each part of the program.
static bool is_of_link(const struct record_search *search, const struct record_file *record) {
    return text_starts(text_basename(record->path),
                       short_format("%s.ltrans", text_basename(search->binary->path)).text);
}

static bool was_linked_with_records(const struct record_search *search) {
    ARRAY_EACH (record, records)
        if (is_of_link(search, record) &&
            (search->folders[0] || (are_neighbours(record->path, search->binary->path) &&
                                    search->binary->written - record->written < LINKING_TIME)))
            return true;
    return false;
}

// How likely the record is to be of this binary: first by its name, then by how near it lies.
static int affinity(const struct record_search *search, const struct record_file *record) {
    const char *name = text_basename(record->path), *binary = search->binary->path;
    if (search->unit.compiler == (is_of_clang(record) ? COMPILER_GCC : COMPILER_CLANG))
        return 0;
    if (is_of_link(search, record))
        return was_linked_with_records(search) ? INT_MAX : 0;
    if (!is_named_after(name, search->source))
        return records.count <= FEW_RECORDS;
    int nearness = 1 + are_neighbours(binary, record->path);
    for (size_t i = 0; binary[i] && binary[i] == record->path[i]; i++)
        nearness += binary[i] == '/';
    bool has_own_prefix = text_starts(name, short_format("%s-", text_basename(binary)).text);
    bool has_other_prefix = !has_own_prefix && strcspn(name, "-") < strcspn(name, ".") &&
                            !strchr(text_basename(search->source), '-');
    bool is_just_before = llabs(search->binary->written - record->written) < LINKING_TIME;
    return 4 * nearness + (has_own_prefix && is_just_before) + !has_other_prefix;
}

// Without the flag in the binary, a record may have outlived a later build that wrote none.
static bool is_superseded(const struct record_search *search, const struct record_file *record) {
    size_t length = strlen(record->path) - strlen(is_of_clang(record) ? CLANG_SUFFIX : GCC_SUFFIX);
    AUTO_FREE char *object = text_format("%.*s.o", (int)length, record->path);
    nanos compiled = file_written(object), newest = 0;
    if (compiled)
        return compiled > record->written + CLOSING_TIME;
    ARRAY_EACH (other, records)
        if (are_neighbours(other->path, record->path) && other->written <= search->binary->written)
            newest = MAX(newest, other->written);
    return search->binary->written > newest + LINKING_TIME;
}

static bool is_stale(const struct record_search *search, const struct record_file *record) {
    if (file_written(search->source) > record->written)
        return true;
    return !search->folders[0] &&
           (record->written > search->binary->written ||
            (search->unit.record_flag != FLAG_GIVEN && is_superseded(search, record)));
}

static struct found_record consult(const struct record_search *search, struct record_file *record) {
    static const enum record_finding findings[] = {[RECORD_READ] = FOUND_RECORD,
                                                   [RECORD_DAMAGED] = FOUND_DAMAGED,
                                                   [RECORD_TOO_LONG] = FOUND_TOO_LONG,
                                                   [RECORD_UNSUPPORTED] = FOUND_UNSUPPORTED};
    struct found_record found = {FOUND_STALE, record->path, record->written, is_of_clang(record)};
    if (is_stale(search, record))
        return found;
    if (!record->is_read) {
        AUTO_CLOSE int file = open(record->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        record->outcome = (found.is_of_clang ? clang_record_read : gcc_record_read)(
            file, search->query, &record->verdicts);
        record->is_read = true;
    }
    found.finding = findings[record->outcome];
    found.has_hot_loops = record->verdicts.count;
    ARRAY_EACH (verdict, record->verdicts)
        if (found.finding == FOUND_RECORD &&
            built_function_name(verdict->function) == search->function)
            *ARRAY_ADD(found.verdicts) = *verdict;
    return found;
}

static bool say_the_same(verdict_list a, verdict_list b) {
    for (size_t i = 0; a.count == b.count && i < a.count; i++)
        if (a.items[i].line != b.items[i].line || a.items[i].remark != b.items[i].remark ||
            a.items[i].is_vectorized != b.items[i].is_vectorized)
            return false;
    return a.count == b.count;
}

// A record that cannot be read might be the right one, so it outweighs those that can.
static int weight_of_finding(const struct found_record *found) {
    if (found->finding == FOUND_RECORD)
        return found->verdicts.count ? 4 : 1 + found->has_hot_loops;
    return found->finding == FOUND_NOTHING ? 0 : found->finding == FOUND_STALE ? 3 : 5;
}

struct found_record record_search_run(const struct record_search *search) {
    struct found_record best = {FOUND_NOTHING};
    if (search->unit.record_flag == FLAG_ABSENT && !search->folders[0])
        return best;
    search_folders(search);
    int highest = 1;
    ARRAY_EACH (record, records)
        highest = MAX(highest, affinity(search, record));
    ARRAY_EACH (record, records) {
        if (affinity(search, record) != highest)
            continue;
        struct found_record found = consult(search, record);
        if (found.verdicts.count && best.verdicts.count &&
            !say_the_same(found.verdicts, best.verdicts))
            found.finding = FOUND_SEVERAL;
        bool is_unrelated = highest == 1 && !found.verdicts.count;
        if (!is_unrelated && weight_of_finding(&found) > weight_of_finding(&best)) {
            free(best.verdicts.items);
            best = found;
        } else {
            free(found.verdicts.items);
        }
    }
    return best;
}
