#include "gather/loops/hot_loops.h"

#include "gather/loops/function_loops.h"
#include "gather/symbols/symbolize.h"
#include "tree-merge/model/call_site.h"
#include "tree-merge/model/intern.h"

// As shares of all samples.
#define HOT_FUNCTION 0.005
#define HOT_LOOP 0.01
#define WORTH_ADVICE 0.05
#define FLAG "-fsave-optimization-record"

// One that has code of its own, with all that was inlined into it.
struct hot_function {
    const char *module, *name;
    node_id node;     // of any of its frames
    uint64_t samples; // that may be in its loops
    bool is_own;      // the user builds it
    struct built_unit unit;
    const char *source;
    struct found_record record;
    const char *advice;
};

static ARRAY(struct hot_function) functions;

static const struct frame *frame_at(const struct tree *tree, node_id id) {
    return &tree_node(tree, id)->frame;
}

static bool is_compiled_code(const struct frame *frame) {
    return frame->language == LANGUAGE_NATIVE && frame->module && frame->function &&
           (frame_kind(frame) == KIND_USER || frame_kind(frame) == KIND_HEADER) &&
           !module_is_packaged(frame->module);
}

// The frame that has the code of this one.
static node_id physical_node(const struct tree *tree, node_id id) {
    while (id != ROOT && frame_at(tree, id)->inlined)
        id = tree_node(tree, id)->parent;
    return id;
}

enum nesting { IN_NO_LOOP, MAYBE_IN_LOOP, IN_LOOP };

// Of a frame and those that it was inlined into. Without its source a frame may be in any loop.
static enum nesting nesting_of(const struct tree *tree, node_id site) {
    enum nesting nesting = IN_NO_LOOP;
    node_id physical = physical_node(tree, site);
    for (node_id id = site; id != ROOT && id >= physical; id = tree_node(tree, id)->parent) {
        const struct frame *frame = frame_at(tree, id);
        if (!is_compiled_code(frame))
            return IN_NO_LOOP;
        const struct loop_source *source = frame->file ? loop_source_read(frame->file) : NULL;
        if (!source || !source->written || !frame->line)
            return IN_LOOP;
        ARRAY_EACH (loop, source->loops)
            if (source_loop_holds(loop, frame->line))
                nesting = MAX(nesting, loop->is_implicit ? MAYBE_IN_LOOP : IN_LOOP);
    }
    return nesting;
}

// The innermost frame of a stack outside the system's libraries; ROOT if it only waits.
static node_id find_site(const struct tree *tree, node_id end) {
    struct call_site where = call_site_innermost(tree, end);
    if (where.in_mpi || call_site_sleeps(where))
        return ROOT;
    while (end != ROOT && frame_kind(frame_at(tree, end)) == KIND_SYSTEM)
        end = tree_node(tree, end)->parent;
    return is_compiled_code(frame_at(tree, end)) ? end : ROOT;
}

// The frames in whose loops a site's samples may belong; ROOT for none. Time in a function outside
// its loops counts for the loop that has called it.
struct candidates {
    node_id sites[2];
};

static struct candidates candidates_of(const struct tree *tree, node_id site) {
    node_id caller = tree_node(tree, physical_node(tree, site))->parent;
    enum nesting nesting = nesting_of(tree, site);
    return (struct candidates){
        {nesting != IN_NO_LOOP ? site : ROOT,
         nesting != IN_LOOP && nesting_of(tree, caller) != IN_NO_LOOP ? caller : ROOT}};
}

// By node, for those that find_site gives. The caller frees them.
static uint64_t *count_sites(const struct tree *tree) {
    AUTO_FREE uint64_t *own = NEW(uint64_t, tree->nodes.count);
    uint64_t *samples = NEW(uint64_t, tree->nodes.count);
    for (node_id id = 1; id < tree->nodes.count; id++) {
        const struct node *node = tree_node(tree, id);
        own[id] = node->weight.sum;
        own[node->parent] -= MIN(own[node->parent], node->weight.sum);
    }
    for (node_id id = 1; id < tree->nodes.count; id++)
        if (own[id])
            samples[find_site(tree, id)] += own[id];
    samples[ROOT] = 0;
    return samples;
}

static struct hot_function *function_of(const struct tree *tree, node_id site) {
    const struct frame *frame = frame_at(tree, physical_node(tree, site));
    ARRAY_EACH (function, functions)
        if (function->name == frame->function && function->module == frame->module)
            return function;
    return NULL;
}

static int order_functions(const void *left, const void *right) {
    const struct hot_function *a = left, *b = right;
    return ORDER(b->samples, a->samples) ?: text_order(a->name, b->name);
}

static void add_to_function(const struct tree *tree, node_id site, uint64_t samples) {
    node_id physical = physical_node(tree, site);
    const struct frame *frame = frame_at(tree, physical);
    if (!is_compiled_code(frame))
        return;
    struct hot_function *function = function_of(tree, site);
    if (!function)
        *(function = ARRAY_ADD(functions)) =
            (struct hot_function){frame->module, frame->function, physical,
                                  .is_own = !call_site_of(tree, physical).library_frame};
    function->samples += samples;
}

static void list_functions(const struct tree *tree, const uint64_t *samples, double least) {
    for (node_id id = 1; id < tree->nodes.count; id++) {
        struct candidates candidates =
            samples[id] ? candidates_of(tree, id) : (struct candidates){0};
        for (size_t i = 0; i < COUNT_OF(candidates.sites); i++)
            add_to_function(tree, candidates.sites[i], samples[id]);
    }
    ARRAY_SORT(functions, order_functions);
    while (functions.count && (double)functions.items[functions.count - 1].samples < least)
        functions.count--;
}

static bool is_wanted(const char *symbol) {
    const char *name = built_function_name(symbol);
    ARRAY_EACH (function, functions)
        if (function->name == name)
            return true;
    return false;
}

// The code of a function in a header is in the object of some caller.
static const char *compiled_source(const struct tree *tree, node_id node) {
    const struct frame *own = frame_at(tree, node);
    for (node_id id = node; id != ROOT; id = tree_node(tree, id)->parent) {
        const struct frame *frame = frame_at(tree, id);
        const char *suffix = frame->file ? strrchr(text_basename(frame->file), '.') : NULL;
        if (frame->module == own->module && suffix &&
            !text_among(suffix, ".h* .H .tcc .tpp .txx .ipp .inl .inc .fh"))
            return frame->file;
    }
    return own->file;
}

static const char *advise(const struct hot_function *function, const char *const *folders) {
    static const char *const troubles[] = {
        [FOUND_STALE] = ("is not of this build; rebuild with " FLAG),
        [FOUND_SEVERAL] = "is one of several that disagree; see atpview --compiler-notes",
        [FOUND_DAMAGED] = "is damaged or cannot be read",
        [FOUND_TOO_LONG] = "takes too long to read; atpview --compiler-notes=DIR waits longer",
        [FOUND_UNSUPPORTED] = "needs an ATP that was built with libyaml"};
    const char *source = text_basename(function->source);
    const struct found_record *record = &function->record;
    if (record->finding == FOUND_RECORD && !loop_source_read(function->source)->written)
        return intern_format("No notes on hot loops: cannot read %s.", function->source);
    if (record->finding == FOUND_RECORD)
        return record->has_hot_loops ? NULL
                                     : intern_format("The compiler has no notes on the hot loops "
                                                     "of %s: was it built with -O2 or -O3?",
                                                     source);
    if (record->finding != FOUND_NOTHING)
        return intern_format("No notes on hot loops: %s %s.", text_basename(record->path),
                             troubles[record->finding]);
    if (folders[0])
        return intern_format("No notes on hot loops: %s has no optimization record of %s.",
                             folders[0], source);
    if (function->unit.record_flag == FLAG_GIVEN)
        return intern_format("No optimization record of %s was found: give its folder to atpview "
                             "--compiler-notes.",
                             source);
    return function->is_own && function->unit.compiler != COMPILER_OTHER
               ? intern_format("For the compiler's notes on hot loops, build %s with " FLAG ".",
                               source)
               : NULL;
}

// Away from the binary nothing can be checked, so only the user can say which records are right.
static void find_record(const struct report *profile, const char *const *folders, nanos deadline,
                        struct hot_function *function) {
    const struct built_binary *binary = built_binary_open(profile, function->module);
    function->record.finding = FOUND_NOTHING;
    function->source = compiled_source(&profile->tree, function->node);
    if (!binary->module && !folders[0])
        return;
    if (!frame_at(&profile->tree, function->node)->file) {
        if (function->is_own)
            function->advice =
                intern_format("For the compiler's notes on hot loops, build %s with -g " FLAG ".",
                              text_basename(function->module));
        return;
    }
    function->unit = built_unit_find(binary, function->source);
    function->record = record_search_run(&(struct record_search){
        binary, function->unit, function->source, function->name, folders, {is_wanted, deadline}});
    function->advice = advise(function, folders);
}

// Copying a tree may touch a source just after the binary.
static bool has_changed(const struct report *profile, const struct hot_function *function,
                        const char *file) {
    const struct built_binary *binary = built_binary_open(profile, function->module);
    nanos built = binary->module ? binary->written : profile->time;
    return loop_source_read(file)->written > MIN(function->record.written, built + SECOND);
}

// Returns false if the compiler knows of no loop there.
static bool count_in_loop(const struct report *profile, node_id site, uint64_t samples,
                          struct hot_loops *loops) {
    const struct tree *tree = &profile->tree;
    struct hot_function *function = function_of(tree, site);
    node_id physical = physical_node(tree, site);
    if (!function || function->record.finding != FOUND_RECORD)
        return site != ROOT;
    for (node_id id = site; id != ROOT && id >= physical; id = tree_node(tree, id)->parent) {
        const struct frame *frame = frame_at(tree, id);
        struct hot_loop loop;
        if (!frame->file || !frame->line)
            return true;
        if (has_changed(profile, function, frame->file)) {
            function->advice = intern_format("No notes on hot loops: %s has changed since it was "
                                             "compiled.",
                                             text_basename(frame->file));
            return true;
        }
        if (function_loops_find(&function->record, &function->unit, frame,
                                id == physical ? 0 : frame_at(tree, physical)->line, &loop)) {
            loop.function = measure_name(frame);
            loop.inlined_into = id == physical ? NULL : measure_name(frame_at(tree, physical));
            loop.samples = samples;
            *ARRAY_ADD(loops->list) = loop;
            return true;
        }
    }
    return false;
}

// That for the hottest function, if those that lack notes have enough samples.
static const char *choose_advice(double least) {
    double lacking = 0;
    const char *advice = NULL;
    ARRAY_EACH (function, functions) {
        lacking += function->advice ? (double)function->samples : 0;
        advice = advice ?: function->advice;
    }
    return lacking >= least ? advice : NULL;
}

void hot_loops_find(const struct report *profile, const char *const *folders, nanos deadline,
                    struct hot_loops *loops) {
    const struct tree *tree = &profile->tree;
    double all = (double)tree_node(tree, ROOT)->weight.sum;
    AUTO_FREE uint64_t *samples = count_sites(tree);
    list_functions(tree, samples, HOT_FUNCTION * all);
    ARRAY_EACH (function, functions)
        built_binary_open(profile, function->module);
    ARRAY_EACH (function, functions)
        find_record(profile, folders, deadline, function);
    for (node_id id = 1; id < tree->nodes.count; id++) {
        struct candidates candidates =
            samples[id] ? candidates_of(tree, id) : (struct candidates){0};
        if (!count_in_loop(profile, candidates.sites[0], samples[id], loops))
            count_in_loop(profile, candidates.sites[1], samples[id], loops);
    }
    hot_loops_tidy(loops);
    while (loops->list.count &&
           (double)loops->list.items[loops->list.count - 1].samples < HOT_LOOP * all)
        loops->list.count--;
    ARRAY_EACH (loop, loops->list)
        loop->source = source_line_text(loop->file, loop->line, file_written(loop->file) / SECOND);
    loops->advice = choose_advice(folders[0] ? 0 : WORTH_ADVICE * all);
}
