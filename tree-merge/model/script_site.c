#include "tree-merge/model/script_site.h"

#include "tree-merge/model/intern.h"

static const struct frame *frame_of(const struct tree *tree, node_id id) {
    return &tree_node(tree, id)->frame;
}

static node_id find_line(const struct tree *tree, node_id id) {
    node_id innermost = ROOT;
    for (; id != ROOT; id = tree_node(tree, id)->parent) {
        if (frame_of(tree, id)->language != LANGUAGE_PYTHON)
            continue;
        if (frame_kind(frame_of(tree, id)) == KIND_USER)
            return id;
        innermost = innermost ? innermost : id;
    }
    return innermost;
}

// Python calls these by itself, at the place of some expression that has long been evaluated.
static bool is_implicit(const char *function) {
    return function && text_among(function, "__exit__ __aexit__ __del__ __next__ __anext__");
}

// `entered` is the outermost frame of a package under the line, or NULL.
static const char *name_callee(const struct frame *line, const struct frame *entered) {
    if (entered && entered->file && is_implicit(entered->function))
        return intern_format("%s of %s", entered->function, text_basename(entered->file));
    return line->callee || !entered ? line->callee : entered->function;
}

static bool is_own_native_code(const struct frame *frame, const struct frame *script) {
    return frame_kind(frame) == KIND_USER && frame->line &&
           !module_is_foreign(frame->module, script->file);
}

// Whatever a package calls is the package's, whether or not it has lines.
struct script_site script_site_of(const struct tree *tree, node_id id) {
    struct script_site site = {.line = find_line(tree, id)};
    if (site.line == ROOT)
        return site;
    const struct frame *entered = NULL;
    for (; id != site.line; id = tree_node(tree, id)->parent) {
        const struct frame *frame = frame_of(tree, id);
        enum frame_kind kind = frame_kind(frame);
        if (is_own_native_code(frame, frame_of(tree, site.line)) && !site.user)
            site.user = id;
        else if (kind == KIND_EXTENSION)
            site.user = ROOT;
        else if (kind == KIND_PACKAGE)
            entered = frame;
        else if (kind == KIND_MARKER && text_starts(frame->function, FRAME_UNCAUGHT))
            site.uncaught = frame;
    }
    if (site.uncaught)
        return (struct script_site){site.line, site.line, .uncaught = site.uncaught};
    site.callee = name_callee(frame_of(tree, site.line), entered);
    site.user = site.user ? site.user : site.line;
    return site;
}

struct short_string script_site_place(const struct frame *frame) {
    if (frame->language != LANGUAGE_PYTHON || text_order(frame->function, "<module>") == 0)
        return frame_place(frame);
    return short_format("%s in %s", frame_place(frame).text, frame_name(frame).text);
}

struct short_string script_site_phrase(struct call_site where) {
    const struct frame *line = where.user_frame;
    struct short_string call;
    if (line != where.script_frame)
        return short_format("%s at %s, called from %s",
                            frame_name(where.call ? where.call : line).text, frame_place(line).text,
                            script_site_place(where.script_frame).text);
    if (where.uncaught && where.call) {
        const char *marker = where.uncaught->function;
        call = short_format("%s, after the %.*s", frame_name(where.call).text,
                            (int)strlen(marker) - 2, marker + 1);
    } else if (where.callee && where.call && where.in_mpi)
        call = short_format("%s (%s)", where.callee, frame_name(where.call).text);
    else if (where.callee)
        call = short_format("%s", where.callee);
    else if (where.call)
        call = frame_name(where.call);
    else
        return short_format("%s at %s", frame_name(line).text, frame_place(line).text);
    return short_format("%s at %s", call.text, script_site_place(line).text);
}
