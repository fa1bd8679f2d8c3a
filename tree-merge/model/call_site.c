#include "tree-merge/model/call_site.h"

#include <ctype.h>

#include "tree-merge/model/script_site.h"

// The functions by which a program ends itself on purpose.
#define ENDINGS \
    "exit _exit _Exit quick_exit abort raise gsignal kill __cxa_throw std::terminate* MPI_Abort " \
    "PMPI_Abort mpi_abort* _gfortran_stop* _gfortran_error_stop* _gfortran_exit* _gfortran_abort " \
    "for_stop* err errx verr verrx error error_at_line"
// An error wrapper has one of these words in its name. xerbla is the one that BLAS prescribes.
#define WORDS_OF_FAILURE \
    "err* abort* fatal* fail failed failure panic die stop exit quit terminate assert* throw " \
    "bail* halt xerbla"
// In numerical code an error is also a quantity.
#define WORDS_OF_NUMERICS "compute calc* estimat* norm residual max relative absolute"

static const struct frame *frame_at(const struct tree *tree, node_id id) {
    return &tree_node(tree, id)->frame;
}

// Beyond these, the stack no longer tells who made the call.
static bool is_outer_boundary(enum frame_kind kind) {
    return kind == KIND_INTERPRETER || kind == KIND_STARTUP;
}

struct call_site call_site_innermost(const struct tree *tree, node_id id) {
    struct script_site script = script_site_of(tree, id);
    struct call_site where = {.script_frame = script.line ? frame_at(tree, script.line) : NULL,
                              .callee = script.callee,
                              .uncaught = script.uncaught};
    for (; id != ROOT && !where.user_frame; id = tree_node(tree, id)->parent) {
        const struct frame *frame = frame_at(tree, id);
        enum frame_kind kind = frame_kind(frame);
        if (script.line ? id == script.user : kind == KIND_USER || kind == KIND_EXTENSION) {
            where.user_frame = frame;
            where.user_node = id;
        } else if (is_outer_boundary(kind) && !script.line) {
            where.call = where.call || kind == KIND_STARTUP ? where.call : frame;
            break;
        } else if (kind == KIND_MPI) {
            if (!where.in_mpi || frame_is_mpi_call(frame) || !frame_is_mpi_call(where.call))
                where.call = frame;
            where.in_mpi = true;
        } else if (kind == KIND_SYSTEM && !where.in_mpi &&
                   (frame->function || !where.call || !where.call->function)) {
            where.call = frame;
        }
    }
    return where;
}

// The next frame outwards that is neither MPI's nor the system's, or ROOT.
static node_id caller_of(const struct tree *tree, node_id id) {
    return call_site_innermost(tree, tree_node(tree, id)->parent).user_node;
}

// "PetscError", "gmx_fatal" and "Error::one" each have two words.
static bool has_word_among(const char *name, const char *words) {
    for (const char *at = name; *at;) {
        struct short_string word;
        size_t length = 0;
        for (; isalpha((unsigned char)*at); at++) {
            if (length && isupper((unsigned char)at[0]) &&
                (islower((unsigned char)at[-1]) || islower((unsigned char)at[1])))
                break;
            word.text[length++] = (char)tolower((unsigned char)*at);
        }
        word.text[length] = '\0';
        if (length && text_among(word.text, words))
            return true;
        at += !length;
    }
    return false;
}

static bool is_named_for_failure(const struct frame *frame) {
    struct short_string name = frame_name(frame);
    name.text[strcspn(name.text, "<")] = '\0';
    return frame->function && has_word_among(name.text, WORDS_OF_FAILURE) &&
           !has_word_among(name.text, WORDS_OF_NUMERICS);
}

// The outermost of the error wrappers that lead to `id`, or ROOT. A stripped library's wrappers may
// have nameless functions between them. The outermost frame of all is never one.
static node_id outermost_wrapper(const struct tree *tree, node_id id) {
    node_id wrapper = ROOT;
    for (node_id caller; (caller = caller_of(tree, id)) != ROOT; id = caller)
        if (frame_at(tree, id)->wrapper_like || is_named_for_failure(frame_at(tree, id)))
            wrapper = id;
        else if (frame_at(tree, id)->function)
            break;
    return wrapper;
}

// A stripped binary has no names for the private copies of wrappers that templates make.
static node_id named_caller_of(const struct tree *tree, node_id wrapper) {
    node_id caller = caller_of(tree, wrapper), next = caller_of(tree, caller);
    bool may_be_copy = !frame_at(tree, caller)->function && frame_at(tree, next)->function &&
                       frame_at(tree, next)->module == frame_at(tree, caller)->module;
    return may_be_copy ? next : caller;
}

// Code without lines, in a program whose main has them, was linked in from a static library.
static bool is_linked_in(const struct frame *frame, const struct frame *outermost) {
    return !frame->file && frame->module && outermost->file && outermost->module == frame->module;
}

// The program is the binary of the outermost frame, so a frame of the user's own is always found.
static void leave_libraries(const struct tree *tree, struct call_site *where) {
    const struct frame *outermost = frame_at(tree, where->user_node);
    for (node_id id = where->user_node; id != ROOT; id = caller_of(tree, id))
        outermost = frame_at(tree, id);
    for (;; where->user_node = caller_of(tree, where->user_node)) {
        const struct frame *frame = where->user_frame = frame_at(tree, where->user_node);
        if (!module_is_foreign(frame->module, outermost->module) && !is_linked_in(frame, outermost))
            return;
        where->library_frame = where->library_frame ? where->library_frame : frame;
        where->library_entry = frame;
    }
}

struct call_site call_site_of(const struct tree *tree, node_id id) {
    struct call_site where = call_site_innermost(tree, id);
    if (!where.user_frame || where.script_frame)
        return where;
    node_id wrapper =
        call_site_ends_program(where) ? outermost_wrapper(tree, where.user_node) : ROOT;
    if (wrapper != ROOT) {
        where.error_wrapper = frame_at(tree, wrapper);
        where.user_node = named_caller_of(tree, wrapper);
    }
    leave_libraries(tree, &where);
    return where;
}

// "store_cell at solver.c:12", or only the name.
static struct short_string name_and_place(const struct frame *frame) {
    return frame->line ? short_format("%s at %s", frame_name(frame).text, frame_place(frame).text)
                       : frame_name(frame);
}

static struct short_string phrase_with_library(struct call_site where) {
    const struct frame *inner = where.call ? where.call : where.library_frame;
    struct short_string entry = {""};
    if (inner != where.library_entry)
        entry = short_format(", within %s", frame_name(where.library_entry).text);
    return short_format("%s%s, called from %s",
                        (where.call ? frame_name(inner) : name_and_place(inner)).text, entry.text,
                        name_and_place(where.user_frame).text);
}

static struct short_string phrase_without_wrapper(struct call_site where) {
    const struct frame *inner = where.call ? where.call : where.user_frame;
    if (!inner)
        return short_format("unknown code");
    if (where.script_frame)
        return script_site_phrase(where);
    if (where.library_frame)
        return phrase_with_library(where);
    if (where.user_frame && where.user_frame->line)
        return short_format("%s at %s", frame_name(inner).text, frame_place(where.user_frame).text);
    if (where.user_frame && where.call)
        return short_format("%s, called from %s", frame_name(inner).text,
                            frame_name(where.user_frame).text);
    return frame_name(inner);
}

struct short_string call_site_phrase(struct call_site where) {
    if (!where.error_wrapper)
        return phrase_without_wrapper(where);
    where.call = NULL; // the wrapper has made that call, and not the user's line
    return short_format("%s, through %s", phrase_without_wrapper(where).text,
                        name_and_place(where.error_wrapper).text);
}

bool call_site_ends_program(struct call_site where) {
    return where.call && where.call->function && text_among(where.call->function, ENDINGS);
}

bool call_site_sleeps(struct call_site where) {
    return where.call && where.call->function &&
           text_among(where.call->function, "sleep usleep nanosleep clock_nanosleep pause");
}
