#include "gather/waits/scene.h"

#include "common/ancestry.h"
#include "common/files.h"
#include "common/proc.h"
#include "tree-merge/model/intern.h"

enum {
    CAPTURE_LIMIT = 512,
    DESCRIPTOR_LIMIT = 1 << 20,
    CHILD_LIST_LIMIT = 1 << 20,
    COMMAND_WIDTH = 48,
};

bool pid_list_has(const pid_list *list, pid_t pid) {
    ARRAY_EACH (each, *list)
        if (*each == pid)
            return true;
    return false;
}

void scene_release(struct scene *scene) {
    ARRAY_EACH (process, scene->others) {
        rank_capture_release(*process);
        free(*process);
    }
    free(scene->others.items);
    descriptors_release(&scene->descriptors);
}

struct rank_capture *scene_rank(const struct scene *scene, pid_t pid) {
    for (size_t i = 0; i < scene->rank_count; i++)
        if (scene->ranks[i].target.pid == pid)
            return &scene->ranks[i];
    return NULL;
}

struct rank_capture *scene_capture(struct scene *scene, pid_t pid) {
    ARRAY_EACH (process, scene->others)
        if ((*process)->target.pid == pid)
            return (*process)->threads.count ? *process : NULL;
    struct proc_stat stat;
    if (scene->others.count == CAPTURE_LIMIT || clock_now() > scene->deadline ||
        !proc_stat(pid, &stat))
        return NULL;
    struct rank_capture *process = NEW(struct rank_capture, 1);
    process->target = (struct target){.pid = pid, .start = stat.start};
    rank_capture_take(process, 1);
    *ARRAY_ADD(scene->others) = process;
    return process->threads.count ? process : NULL;
}

static bool is_worth_a_look(pid_t pid, struct proc_stat *stat) {
    return proc_stat(pid, stat) && !text_among(stat->name, "atp-agent atp-keeper atp-pmix") &&
           (!strchr("ZX", stat->state) || stat->threads > 1);
}

static int order_descriptors(const void *left, const void *right) {
    const struct descriptor *a = left, *b = right;
    int order = strcmp(a->target, b->target);
    return order ? order : ORDER(a->pid, b->pid);
}

static void list_descriptors(struct scene *scene) {
    AUTO_FREE pid_t *pids = proc_list("/proc");
    struct proc_stat stat;
    for (pid_t *pid = pids; *pid && !scene->lacks_some; pid++) {
        if (is_worth_a_look(*pid, &stat) && stat.size)
            descriptors_list(*pid, &scene->descriptors);
        scene->lacks_some =
            clock_now() > scene->deadline || scene->descriptors.count > DESCRIPTOR_LIMIT;
    }
    ARRAY_SORT(scene->descriptors, order_descriptors);
    scene->has_descriptors = true;
}

const struct descriptor *scene_descriptors(struct scene *scene, const char *target,
                                           const struct descriptor **end) {
    if (!scene->has_descriptors)
        list_descriptors(scene);
    const struct descriptor *all = scene->descriptors.items;
    size_t first = 0, count = scene->lacks_some ? 0 : scene->descriptors.count;
    if (!count)
        return *end = NULL;
    for (size_t high = count; first < high;) {
        size_t middle = (first + high) / 2;
        if (strcmp(all[middle].target, target) < 0)
            first = middle + 1;
        else
            high = middle;
    }
    for (*end = all + first; *end < all + count && strcmp((*end)->target, target) == 0;)
        ++*end;
    return all + first;
}

// A kernel without CONFIG_PROC_CHILDREN lists none, so that every process must be asked.
static pid_t *possible_children(pid_t pid) {
    AUTO_FREE pid_t *threads = proc_list(proc_path(pid, "task").text);
    AUTO(buffer_release) struct buffer text = {0};
    bool is_listed = false;
    for (pid_t *tid = threads; *tid; tid++)
        is_listed |= file_read(short_format("/proc/%d/task/%d/children", pid, *tid).text,
                               CHILD_LIST_LIMIT, &text, NULL);
    if (!is_listed)
        return proc_list("/proc");
    pid_list pids = {0};
    buffer_add(&text, "");
    for (char *cursor = text.data; !pids.count || pids.items[pids.count - 1];)
        *ARRAY_ADD(pids) = (pid_t)strtol(cursor, &cursor, 10);
    return pids.items;
}

pid_list process_children(pid_t pid) {
    AUTO_FREE pid_t *possible = possible_children(pid);
    pid_list children = {0};
    struct proc_stat stat;
    for (pid_t *child = possible; *child; child++)
        if (is_worth_a_look(*child, &stat) && stat.parent == pid)
            *ARRAY_ADD(children) = *child;
    return children;
}

const char *process_command(pid_t pid) {
    AUTO_FREE char **words = proc_strings(pid, "cmdline");
    AUTO(buffer_release) struct buffer text = {0};
    for (char **word = words; word && *word && text.size <= COMMAND_WIDTH; word++)
        buffer_format(&text, "%s%s", text.size ? " " : "",
                      text.size ? *word : text_basename(*word));
    if (!text.size)
        return intern("?");
    return intern_format("%.*s%s", COMMAND_WIDTH, text.data,
                         text.size > COMMAND_WIDTH ? "..." : "");
}

const char *scene_introduce(const struct scene *scene, pid_t pid) {
    struct short_string kin = {""};
    for (size_t i = 0; i < scene->rank_count && !kin.text[0]; i++)
        if (ancestry_includes(pid, scene->ranks[i].target.pid))
            kin = short_format(", started by rank %u", scene->ranks[i].target.rank);
    struct proc_stat stat;
    return intern_format("%s (pid %d on %s%s)", proc_stat(pid, &stat) ? stat.name : "a process",
                         pid, proc_host_name(), kin.text);
}
