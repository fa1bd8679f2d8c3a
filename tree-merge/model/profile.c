#include "tree-merge/model/profile.h"

#include "common/duration.h"
#include "common/text.h"
#include "tree-merge/model/call_site.h"
#include "tree-merge/model/intern.h"
#include "tree-merge/model/report_trim.h"
#include "tree-merge/model/section.h"

const char *measure_kind_name(enum measure_kind kind) {
    static const char *const names[MEASURE_KIND_COUNT] = {
        "area",    "function", "line", "call", "instance", "resident",
        "virtual", "thread",   "work", "loss", "crowding"};
    return names[kind];
}

const char *area_name(enum area area) {
    static const char *const names[AREA_COUNT] = {"user", "mpi", "other"};
    return names[area];
}

const char *loss_name(enum loss loss) {
    static const char *const names[LOSS_COUNT] = {
        "late_sender", "late_receiver", "last_rank", "cpu",
        "serial",      "idle_threads",  "start",     "mpi"};
    return names[loss];
}

bool measure_starts_mpi(const struct measure *measure) {
    return measure->name && text_among(measure->name, "MPI_Init MPI_Init_* MPI_INIT MPI_INIT_*");
}

bool measure_ends_mpi(const struct measure *measure) {
    return measure->name && text_among(measure->name, "MPI_Finalize MPI_Finalize_* MPI_FINALIZE");
}

const char *measure_name(const struct frame *frame) {
    struct frame function = frame ? frame_function(*frame) : (struct frame){0};
    return intern(frame_name(&function).text);
}

struct measure measure_of_stack(const struct tree *tree, node_id end) {
    struct call_site where = call_site_innermost(tree, end);
    struct measure line = {.kind = MEASURE_LINE,
                           .name = measure_name(where.call ? where.call : where.user_frame)};
    line.area = where.in_mpi ? AREA_MPI : where.call || !where.user_frame ? AREA_OTHER : AREA_USER;
    if (where.user_frame)
        line.place = where.user_frame->line ? intern(frame_place(where.user_frame).text)
                                            : measure_name(where.user_frame);
    return line;
}

static int order_measures(const void *left, const void *right) {
    const struct measure *a = left, *b = right;
    int order = ORDER(a->kind, b->kind);
    order = order ? order : ORDER(a->area, b->area);
    order = order ? order : ORDER(a->loss, b->loss);
    order = order ? order : ORDER(a->comm, b->comm);
    order = order ? order : ORDER(a->number, b->number);
    order = order ? order : text_order(a->name, b->name);
    return order || a->kind == MEASURE_INSTANCE ? order : text_order(a->place, b->place);
}

static void join_measures(struct measure *kept, const struct measure *dropped, bool one_rank) {
    if (one_rank)
        kept->weight = weight_of(kept->weight.sum + dropped->weight.sum, kept->weight.max_rank);
    else
        weight_merge(&kept->weight, &dropped->weight);
    if (text_order(dropped->place, kept->place) > 0) // ranks may enter one collective from several
        kept->place = dropped->place;
    kept->count = kept->kind == MEASURE_INSTANCE ? MAX(kept->count, dropped->count)
                                                 : kept->count + dropped->count;
    kept->bytes += dropped->bytes;
    for (int i = 0; i < SIZE_CLASSES; i++)
        kept->sizes[i] += dropped->sizes[i];
}

void profile_tidy(struct profile *profile, bool one_rank) {
    struct measure *items = profile->measures.items;
    size_t kept = 0;
    ARRAY_SORT(profile->measures, order_measures);
    ARRAY_EACH (measure, profile->measures)
        if (kept && order_measures(&items[kept - 1], measure) == 0)
            join_measures(&items[kept - 1], measure, one_rank);
        else
            items[kept++] = *measure;
    profile->measures.count = kept;
}

void profile_append(struct profile *profile, const struct profile *other) {
    profile->duration = MAX(profile->duration, other->duration);
    if (other->looks && (!profile->looks || other->looks < profile->looks))
        profile->looks = other->looks;
    profile->interval = MAX(profile->interval, other->interval);
    ARRAY_EACH (measure, other->measures)
        *ARRAY_ADD(profile->measures) = *measure;
}

static int order_by_weight(const void *left, const void *right) {
    const struct measure *a = *(const struct measure *const *)left,
                         *b = *(const struct measure *const *)right;
    return a->weight.sum != b->weight.sum ? ORDER(b->weight.sum, a->weight.sum) : ORDER(a, b);
}

measure_list profile_ranking(const struct profile *profile, enum measure_kind kind) {
    measure_list ranking = {0};
    ARRAY_EACH (measure, profile->measures)
        if (measure->kind == kind)
            *ARRAY_ADD(ranking) = measure;
    ARRAY_SORT(ranking, order_by_weight);
    return ranking;
}

uint64_t profile_samples(const struct profile *profile) {
    uint64_t samples = 0;
    ARRAY_EACH (measure, profile->measures)
        samples += measure->kind == MEASURE_AREA ? measure->weight.sum : 0;
    return samples;
}

struct short_string profile_time_phrase(const struct profile *profile, double samples) {
    return duration_format((nanos)MIN(samples * (double)profile->interval, 1e18));
}

static void append_profile(struct report *report, const struct report *other) {
    profile_append(&report->profile, &other->profile);
}

static void tidy_profile(struct report *report) {
    profile_tidy(&report->profile, false);
}

static void release_profile(struct report *report) {
    free(report->profile.measures.items);
}

const struct section profile_section = {
    .append = append_profile, .tidy = tidy_profile, .release = release_profile};

static void append_so_far(struct report *report, const struct report *other) {
    if (!other->profile_so_far)
        return;
    if (!report->profile_so_far)
        report->profile_so_far = report_create();
    report_merge(report->profile_so_far, other->profile_so_far);
}

// It is tidy already, as all reports are.
static void tidy_so_far(struct report *report) {
}

static void trim_so_far(struct report *report) {
    if (report->profile_so_far)
        report_trim(report->profile_so_far);
}

static void release_so_far(struct report *report) {
    report_destroy(&report->profile_so_far);
}

const struct section profile_so_far_section = {
    .append = append_so_far, .tidy = tidy_so_far, .trim = trim_so_far, .release = release_so_far};
