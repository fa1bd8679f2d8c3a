#include "viewer/model/search.h"

#include <string.h>

const char *search_text(const char *text, const char *pattern) {
    if (!text || !*pattern)
        return NULL;
    return strpbrk(pattern, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") ? strstr(text, pattern)
                                                          : strcasestr(text, pattern);
}

// A large tree has few distinct names, and they are interned, so answers are kept by address.
struct matcher {
    const char *pattern;
    struct {
        const char *text;
        bool matches;
    } recent[256];
};

static bool matches_text(struct matcher *matcher, const char *text) {
    __auto_type known = &matcher->recent[hash_mix(0, (uintptr_t)text) % COUNT_OF(matcher->recent)];
    if (known->text != text) {
        known->text = text;
        known->matches = search_text(text, matcher->pattern);
    }
    return known->matches;
}

static bool matches_frame(struct matcher *matcher, const struct frame *frame) {
    const char *pattern = matcher->pattern;
    if (frame->function ? matches_text(matcher, frame->function)
                        : search_text(frame_name(frame).text, pattern) != NULL)
        return true;
    if (!frame->file)
        return frame->module && matches_text(matcher, text_basename(frame->module));
    const char *colon = strrchr(pattern, ':');
    if (colon && !colon[1 + strspn(colon + 1, "0123456789")])
        return search_text(frame_place(frame).text, text_basename(pattern));
    return matches_text(matcher, strchr(pattern, '/') ? frame->file : text_basename(frame->file));
}

bool search_tree(const struct tree *tree, const char *pattern) {
    struct matcher matcher = {.pattern = pattern};
    for (node_id id = 1; id < tree->nodes.count; id++)
        if (matches_frame(&matcher, &tree_node(tree, id)->frame))
            return true;
    return false;
}

struct search_result search_display(const struct display_tree *display, const char *pattern,
                                    size_t position, bool forward) {
    struct matcher matcher = {.pattern = pattern};
    ARRAY(node_id) matches = {0};
    size_t earlier = 0;
    for (size_t at = 1; at < display->layout.count; at++)
        if (matches_frame(&matcher, &display_node(display, display->layout.order[at])->frame)) {
            *ARRAY_ADD(matches) = display->layout.order[at];
            earlier += at < position;
        }
    if (!matches.count)
        return (struct search_result){ROOT, 0, 0};
    size_t chosen = (earlier + (forward ? 0 : matches.count - 1)) % matches.count;
    struct search_result result = {matches.items[chosen], chosen + 1, matches.count};
    free(matches.items);
    return result;
}
