#include "gather/loops/function_loops.h"

#include "common/files.h"
#include "tree-merge/model/intern.h"

enum { SOURCE_LIMIT = 16 << 20 };

const struct loop_source *loop_source_read(const char *path) {
    static ARRAY(struct loop_source *) sources;
    ARRAY_EACH (known, sources)
        if ((*known)->path == path)
            return *known;
    struct loop_source *source = *ARRAY_ADD(sources) = NEW(struct loop_source, 1);
    AUTO(buffer_release) struct buffer text = {0};
    *source = (struct loop_source){path, file_written(path)};
    if (source->written && file_read(path, SOURCE_LIMIT, &text, NULL) && text.data)
        source->loops = source_loops_find(path, text.data);
    else
        source->written = 0;
    return source;
}

// The verdicts on the copies of a loop that are equally sure to be about it.
struct tally {
    int sureness;
    size_t copies, vectorized;
    const char *how, *why_not;
};

static void tally_add(struct tally *tally, const struct loop_verdict *verdict, bool is_header) {
    int sureness = 1 + is_header + 2 * !verdict->may_be_outer;
    if (sureness > tally->sureness)
        *tally = (struct tally){sureness};
    if (sureness < tally->sureness)
        return;
    tally->copies++;
    tally->vectorized += verdict->is_vectorized;
    // The first success is the main loop, before that for its remainder. The last failure is the
    // innermost, where gcc names several loops by one line.
    if (verdict->is_vectorized)
        tally->how = tally->how ?: verdict->remark;
    else
        tally->why_not = verdict->remark ?: tally->why_not;
}

// clang always names a loop by its header.
static struct tally tally_loop(const struct found_record *record, const struct built_unit *unit,
                               const struct loop_source *source, const struct source_loop *loop,
                               uint32_t call_line) {
    struct tally tally = {0};
    bool is_header;
    ARRAY_EACH (verdict, record->verdicts)
        if (source_loop_holds(loop, verdict->line) &&
            (!verdict->call_line || !call_line || verdict->call_line == call_line) &&
            source_loop_named(source->loops, verdict->line, &is_header) == loop &&
            (is_header || !record->is_of_clang) &&
            built_unit_names(unit, verdict->file, source->path))
            tally_add(&tally, verdict, is_header);
    return tally;
}

bool function_loops_find(const struct found_record *record, const struct built_unit *unit,
                         const struct frame *frame, uint32_t call_line, struct hot_loop *loop) {
    const struct loop_source *source = loop_source_read(frame->file);
    for (size_t i = source->loops.count; i-- > 0;) {
        const struct source_loop *around = &source->loops.items[i];
        if (!source_loop_holds(around, frame->line))
            continue;
        if (around->shares_line)
            return false;
        struct tally tally = tally_loop(record, unit, source, around, call_line);
        if (!tally.copies)
            continue;
        *loop = (struct hot_loop){.file = frame->file,
                                  .line = around->first,
                                  .last_line = around->last,
                                  .compiler = intern(record->is_of_clang ? "clang" : "gcc"),
                                  .verdict = tally.vectorized == tally.copies ? LOOP_VECTORIZED
                                             : tally.vectorized               ? LOOP_PARTLY
                                                                              : LOOP_SCALAR};
        loop->remark = loop->verdict == LOOP_VECTORIZED ? tally.how : tally.why_not;
        return true;
    }
    return false;
}
