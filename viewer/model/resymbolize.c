#include "viewer/model/resymbolize.h"

#include "gather/symbols/symbolize.h"
#include "tree-merge/analysis/verdict.h"
#include "tree-merge/model/call_site.h"
#include "viewer/model/debuginfod.h"
#include "viewer/model/resymbolize_profile.h"

static ARRAY(struct found_module {
    const char *build_id;
    struct elf_module *binary; // NULL if none was found
}) found_modules;

static bool has_directories;

void resymbolize_add_directory(const char *directory) {
    has_directories = true;
    elf_module_add_debug_dir(directory);
}

static struct elf_module *find_module(const struct report *report, const char *module) {
    // The insides of MPI and libc are hidden anyway, and their debug files are large.
    bool is_application = frame_module_kind(module) == KIND_USER;
    const char *build_id =
        is_application || has_directories ? report_build_id(report, module) : NULL;
    if (!build_id)
        return NULL;
    ARRAY_EACH (found, found_modules)
        if (found->build_id == build_id)
            return found->binary;
    int descriptor = elf_module_find_by_build_id(build_id, NULL);
    if (descriptor < 0 && is_application)
        descriptor = debuginfod_fetch(build_id, module);
    struct elf_module *binary = descriptor < 0 ? NULL : elf_module_open(module, descriptor);
    *ARRAY_ADD(found_modules) = (struct found_module){build_id, binary};
    return binary;
}

static struct elf_module *module_to_consult(const struct report *report,
                                            const struct frame *frame) {
    bool is_wanting = frame->module && frame->offset && !frame->file && !frame->inlined;
    return is_wanting ? find_module(report, frame->module) : NULL;
}

bool resymbolize_finds_files(const struct report *report) {
    bool found = false;
    ARRAY_EACH (node, report->tree.nodes)
        found |= module_to_consult(report, &node->frame) != NULL;
    return found;
}

// The frames to put in place of one; none if nothing more can be said of it.
static frame_list better_frames(const struct report *report, const struct frame *frame) {
    frame_list frames = {0};
    struct elf_module *binary = module_to_consult(report, frame);
    if (!binary)
        return frames;
    symbolize(binary, frame->offset, &frames);
    if (!frames.items[0].function || (frame->function && !frames.items[0].file))
        frames.count = 0;
    return frames;
}

static void quote_failing_lines(struct report *report) {
    ARRAY_EACH (failure, report->failures) {
        const struct frame *site = call_site_of(&report->tree, failure->node).user_frame;
        if (site && !failure->source)
            failure->source = source_line_text(site->file, site->line, report->time / SECOND);
    }
}

// Adds the stacks of `old` to the report's tree. Returns how many frames gained something.
static size_t move_stacks(struct report *report, const struct tree *old, node_id *moved,
                          renaming_list *renamings) {
    size_t resolved = 0;
    for (node_id id = 0; id < old->nodes.count; id++) {
        const struct node *node = tree_node(old, id);
        frame_list frames = better_frames(report, &node->frame);
        moved[id] = moved[node->parent];
        ARRAY_EACH (frame, frames)
            moved[id] = tree_child(&report->tree, moved[id], frame);
        if (!frames.count && id != ROOT)
            moved[id] = tree_child(&report->tree, moved[id], &node->frame);
        for (enum role role = 0; role < ROLE_COUNT; role++)
            rankset_join(&tree_node(&report->tree, moved[id])->ends[role], node->ends[role]);
        if (frames.count && !node->frame.function && node->weight.sum)
            *ARRAY_ADD(*renamings) =
                (struct renaming){measure_name(&node->frame), measure_name(frames.items)};
        resolved += frames.count > 0;
        free(frames.items);
    }
    return resolved;
}

size_t resymbolize_report(struct report *report) {
    AUTO(tree_release) struct tree old = report->tree;
    AUTO_FREE node_id *moved = NEW(node_id, old.nodes.count);
    struct report before = {.tree = old, .flags[RANK_PROFILED] = report->flags[RANK_PROFILED]};
    AUTO(self_samples_release) struct self_samples self_samples;
    renaming_list renamings = {0};
    self_samples_init(&self_samples, &before);
    tree_init(&report->tree);
    size_t resolved = move_stacks(report, &old, moved, &renamings);
    report_move_nodes(report, moved);
    quote_failing_lines(report);
    resymbolize_profile_rename(&report->profile, renamings);
    free(renamings.items);
    if (resolved) {
        report_tidy(report);
        report_judge(report);
    }
    // Last, since judging would give ranks to the minima that are not known.
    if (self_samples.of)
        resymbolize_profile_move(&report->tree, &self_samples, moved);
    return resolved;
}
