#include "viewer/search.h"

#include <string.h>

const char *search_text(const char *text, const char *pattern) {
    if (!text || !*pattern)
        return NULL;
    return strpbrk(pattern, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") ? strstr(text, pattern)
                                                          : strcasestr(text, pattern);
}

bool search_frame(const struct frame *frame, const char *pattern) {
    if (search_text(frame->function ? frame->function : frame_name(frame).text, pattern))
        return true;
    if (!frame->file)
        return frame->module && search_text(text_basename(frame->module), pattern);
    if (strchr(pattern, ':'))
        return search_text(frame_place(frame).text, pattern);
    return search_text(strchr(pattern, '/') ? frame->file : text_basename(frame->file), pattern);
}

struct search_result search_scene(const struct scene *scene, const char *pattern, size_t position,
                                  bool forward) {
    ARRAY(node_id) matches = {0};
    size_t earlier = 0;
    for (size_t at = 1; at < scene->layout.count; at++)
        if (search_frame(&scene_node(scene, scene->layout.order[at])->frame, pattern)) {
            *ARRAY_ADD(matches) = scene->layout.order[at];
            earlier += at < position;
        }
    if (!matches.count)
        return (struct search_result){ROOT, 0, 0};
    size_t chosen = (earlier + (forward ? 0 : matches.count - 1)) % matches.count;
    struct search_result result = {matches.items[chosen], chosen + 1, matches.count};
    free(matches.items);
    return result;
}
