// The "os_waits" and "held_locks" of report.json.
#include <limits.h>

#include "tree-merge/json/json_section.h"

static void put_lock(struct buffer *out, const struct file_lock *lock) {
    if (!lock->file)
        return;
    put_address(out, "lock", lock->file);
    put_flag(out, "exclusive", lock->exclusive);
    if (lock->first)
        put_number(out, "first_byte", (int64_t)lock->first);
    if (lock->last != LOCK_TO_END)
        put_number(out, "last_byte", (int64_t)lock->last);
}

static struct file_lock get_lock(struct json_reader *reader, const struct fields *entry) {
    struct file_lock lock = {.file = get_address(reader, entry, "lock")};
    if (!lock.file)
        return lock;
    lock.exclusive = get_flag(entry, "exclusive");
    lock.first = get_number(reader, entry, "first_byte", INT64_MAX);
    lock.last = has_field(entry, "last_byte") ? get_number(reader, entry, "last_byte", INT64_MAX)
                                              : LOCK_TO_END;
    return lock;
}

static void write_step(const struct json_writer *writer, const struct os_step *step) {
    struct buffer *out = writer->out;
    put_text(out, "kind", os_wait_kind_names[step->kind]);
    put_number(out, "node", writer_node_id(writer, step->node));
    put_number(out, "tid", step->tid);
    put_text(out, "process", step->process);
    put_flag(out, "main", step->is_main);
    put_flag(out, "timed", step->timed);
    put_text(out, "name", step->name);
    put_text(out, "medium", os_medium_names[step->medium]);
    put_text(out, "stream", step->stream);
    put_text(out, "file_system", step->file_system);
    put_flag(out, "more", step->has_more);
    put_lock(out, &step->lock);
    put_text(out, "owner", os_owner_names[step->owner]);
    put_text(out, "link", os_link_names[step->link]);
    if (step->owner == OWNER_STEP || step->owner == OWNER_RANK)
        put_number(out, "owner_number", step->owner_number);
    put_text(out, "outsider", step->outsider);
}

static void write_waits(const struct json_writer *writer) {
    struct buffer *out = writer->out;
    if (!writer->report->os_waits.count)
        return;
    open_list(out, "os_waits");
    ARRAY_EACH (wait, writer->report->os_waits) {
        open_entry(out);
        put_ranks(out, "ranks", wait->ranks);
        put_text(out, "origin", os_origin_names[wait->origin]);
        if (wait->ordinal)
            put_number(out, "ordinal", wait->ordinal);
        put_flag(out, "closed", wait->closed);
        put_flag(out, "names_differ", wait->names_differ);
        put_key(out, "steps");
        ARRAY_EACH (step, wait->steps) {
            buffer_add(out, step == wait->steps.items ? "[{" : "}, {");
            write_step(writer, step);
        }
        buffer_add(out, "}]");
    }
    close_list(out);
}

// The index of the field's text among the names. A text of a later version gives `unknown`.
#define GET_CHOICE(reader, entry, key, names, unknown) \
    find_choice(get_text(reader, entry, key), names, COUNT_OF(names), unknown)

static unsigned find_choice(const char *text, const char *const *names, unsigned count,
                            unsigned unknown) {
    for (unsigned i = 0; i < count; i++)
        if (text_order(text, names[i]) == 0)
            return i;
    return unknown;
}

static struct os_wait *newest_wait(const struct json_reader *reader) {
    return &reader->report->os_waits.items[reader->report->os_waits.count - 1];
}

static void read_step(struct json_reader *reader, const struct fields *entry) {
    struct os_step step = {
        .kind = GET_CHOICE(reader, entry, "kind", os_wait_kind_names, OS_WAIT_NONE),
        .node = get_node(reader, entry, "node"),
        .tid = (pid_t)get_number(reader, entry, "tid", INT_MAX),
        .process = get_text(reader, entry, "process"),
        .is_main = get_flag(entry, "main"),
        .timed = get_flag(entry, "timed"),
        .name = get_text(reader, entry, "name"),
        .medium = GET_CHOICE(reader, entry, "medium", os_medium_names, MEDIUM_OTHER),
        .stream = get_text(reader, entry, "stream"),
        .file_system = get_text(reader, entry, "file_system"),
        .has_more = get_flag(entry, "more"),
        .lock = get_lock(reader, entry),
        .owner = GET_CHOICE(reader, entry, "owner", os_owner_names, OWNER_UNKNOWN),
        .link = GET_CHOICE(reader, entry, "link", os_link_names, LINK_BESIDE),
        .outsider = get_text(reader, entry, "outsider"),
    };
    if (step.owner == OWNER_STEP || step.owner == OWNER_RANK)
        step.owner_number =
            get_number(reader, entry, "owner_number",
                       step.owner == OWNER_RANK ? reader->report->size - 1 : OS_STEP_LIMIT - 1);
    if (step.owner == OWNER_OUTSIDER && !step.outsider)
        reader_fail(reader, "outsider", "missing");
    *ARRAY_ADD(newest_wait(reader)->steps) = step;
}

// Each step leads to the next, and only the last may lead back.
static bool is_chain(const struct os_wait *wait) {
    if (!wait->steps.count || wait->steps.count > OS_STEP_LIMIT)
        return false;
    for (size_t i = 0; i + 1 < wait->steps.count; i++)
        if (wait->steps.items[i].owner != OWNER_STEP || wait->steps.items[i].owner_number != i + 1)
            return false;
    const struct os_step *last = os_wait_last(wait);
    return last->owner != OWNER_STEP || last->owner_number < wait->steps.count;
}

static void read_wait(struct json_reader *reader, const struct fields *entry) {
    const char *list = reader->list;
    size_t position = reader->entry;
    *ARRAY_ADD(reader->report->os_waits) = (struct os_wait){
        .ranks = get_ranks(reader, entry, "ranks"),
        .origin = GET_CHOICE(reader, entry, "origin", os_origin_names, ORIGIN_THREAD),
        .ordinal = get_number(reader, entry, "ordinal", UINT32_MAX),
        .closed = get_flag(entry, "closed"),
        .names_differ = get_flag(entry, "names_differ"),
    };
    read_list(reader, entry, "steps", read_step);
    reader->list = list;
    reader->entry = position;
    if (!newest_wait(reader)->ranks)
        reader_fail(reader, "ranks", "missing");
    if (!is_chain(newest_wait(reader)))
        reader_fail(reader, "steps", "expected steps of which each leads to the next");
}

static void read_waits(struct json_reader *reader, const struct fields *document) {
    read_list(reader, document, "os_waits", read_wait);
}

const struct json_section os_waits_json = {read_waits, write_waits};

static void write_held_locks(const struct json_writer *writer) {
    struct buffer *out = writer->out;
    if (!writer->report->held_locks.count)
        return;
    open_list(out, "held_locks");
    ARRAY_EACH (held, writer->report->held_locks) {
        open_entry(out);
        put_ranks(out, "ranks", held->ranks);
        put_text(out, "path", held->path);
        put_lock(out, &held->lock);
        put_flag(out, "releasable", held->releasable);
        put_flag(out, "may_be_local", held->may_be_local);
    }
    close_list(out);
}

static void read_held_lock(struct json_reader *reader, const struct fields *entry) {
    *ARRAY_ADD(reader->report->held_locks) = (struct held_lock){
        .ranks = get_ranks(reader, entry, "ranks"),
        .lock = get_lock(reader, entry),
        .path = get_text(reader, entry, "path"),
        .releasable = get_flag(entry, "releasable"),
        .may_be_local = get_flag(entry, "may_be_local"),
    };
}

static void read_held_locks(struct json_reader *reader, const struct fields *document) {
    read_list(reader, document, "held_locks", read_held_lock);
}

const struct json_section held_locks_json = {read_held_locks, write_held_locks};
