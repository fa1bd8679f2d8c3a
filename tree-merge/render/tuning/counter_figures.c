#include "tree-merge/render/tuning/counter_figures.h"

#include <inttypes.h>

enum { FEWEST_SAMPLES = 20 }; // on each side of a function's ratio

static const struct ratio {
    const char *title, *event, *base;
    double factor;
} ratios[] = {
    {"instructions per cycle", "instructions", "cycles", 1},
    {"% cache misses", "cache-misses", "cache-references", 100},
    {"% L1 misses", "L1-dcache-load-misses", "L1-dcache-loads", 100},
    {"% LLC misses", "LLC-load-misses", "LLC-loads", 100},
    {"% dTLB misses", "dTLB-load-misses", "dTLB-loads", 100},
    {"% branch misses", "branch-misses", "branches", 100},
    {"cache misses per 1000 instructions", "cache-misses", "instructions", 1000},
    {"% front-end stalls", "stalled-cycles-frontend", "cycles", 100},
    {"% back-end stalls", "stalled-cycles-backend", "cycles", 100},
    {"GHz", "cycles", "task-clock", 1},
    {"faults per CPU second", "page-faults", "task-clock", 1e9},
    {"switches per CPU second", "context-switches", "task-clock", 1e9},
};

static bool is_clock(const struct counted_event *event) {
    return event->generic && text_ends(event->generic, "-clock");
}

// Both must be of the same ranks and modes. A clock runs in all modes, whatever it is told, so the
// cycles of one mode say nothing of the speed.
static bool can_divide(const struct counted_event *event, const struct counted_event *base,
                       const struct ratio *ratio) {
    bool has_same_modes =
        event->lacks_kernel == base->lacks_kernel && event->lacks_user == base->lacks_user;
    bool is_partial_speed =
        text_order(ratio->event, "cycles") == 0 && (event->lacks_kernel || event->lacks_user);
    return !is_partial_speed && text_order(event->generic, ratio->event) == 0 &&
           text_order(base->generic, ratio->base) == 0 && event->weight.ranks &&
           event->weight.ranks == base->weight.ranks && (has_same_modes || is_clock(base));
}

static void add_ratio(const struct counters *counters, const struct ratio *ratio,
                      counter_columns *columns) {
    ARRAY_EACH (event, counters->events)
        ARRAY_EACH (base, counters->events)
            if (can_divide(event, base, ratio)) {
                *ARRAY_ADD(*columns) =
                    (struct counter_column){ratio->title, event, base, ratio->factor};
                return;
            }
}

counter_columns counter_columns_find(const struct counters *counters) {
    counter_columns columns = {0};
    ARRAY_EACH (event, counters->events)
        if (event->weight.ranks)
            *ARRAY_ADD(columns) = (struct counter_column){event->name, event};
    for (size_t i = 0; i < COUNT_OF(ratios); i++)
        add_ratio(counters, &ratios[i], &columns);
    return columns;
}

#define UNKNOWN (-1.0)

static double unsampled(const struct counters *counters, const struct counted_event *event) {
    double rest = (double)event->weight.sum;
    ARRAY_EACH (count, counters->functions)
        rest -= count->event == event->name ? (double)count->weight.sum : 0;
    return rest > 0 ? rest / event->weight.ranks : UNKNOWN;
}

static double amount_of(const struct counters *counters, const struct counted_event *event,
                        struct counter_scope scope, bool is_for_ratio) {
    const struct weight *weight = &event->weight;
    const struct rank_count *of_rank = counters_of_rank(counters, event->name, scope.rank);
    const struct function_count *of_function =
        counters_of_function(counters, event->name, scope.function);
    switch (scope.kind) {
    case SCOPE_MEAN:
        return (double)weight->sum / weight->ranks;
    case SCOPE_LEAST:
        return is_for_ratio ? UNKNOWN : (double)weight->min;
    case SCOPE_MOST:
        return is_for_ratio ? UNKNOWN : (double)weight->max;
    case SCOPE_RANK:
        if (scope.rank == weight->min_rank || scope.rank == weight->max_rank)
            return (double)(scope.rank == weight->min_rank ? weight->min : weight->max);
        return of_rank ? (double)of_rank->amount : UNKNOWN;
    default:
        if (!scope.function)
            return is_for_ratio ? UNKNOWN : unsampled(counters, event);
        if (!of_function || (is_for_ratio && of_function->samples < FEWEST_SAMPLES))
            return UNKNOWN;
        return (double)of_function->weight.sum / weight->ranks;
    }
}

// Three digits and a prefix, except for whole numbers that are as short.
static struct short_string number_phrase(double number) {
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
    if (number < 10000 && (number >= 100 || number == (double)(uint64_t)number))
        return short_format("%.0f", number);
    if (number < 0.1)
        return short_format("%.2g", number);
    size_t step = 0;
    for (; number >= 999.5 && step + 1 < COUNT_OF(prefixes); step++)
        number /= 1000;
    return short_format("%.*f%s", number < 9.995 ? 2 : number < 99.95, number, prefixes[step]);
}

struct short_string counter_figure(const struct counters *counters,
                                   const struct counter_column *column,
                                   struct counter_scope scope) {
    double amount = amount_of(counters, column->event, scope, column->base);
    double base = column->base ? amount_of(counters, column->base, scope, true) : 1;
    if (amount < 0 || base <= 0)
        return (struct short_string){""};
    if (column->base)
        return number_phrase(column->factor * amount / base);
    if (!is_clock(column->event))
        return number_phrase(amount);
    return amount < 1e9 ? short_format("%s ms", number_phrase(amount / 1e6).text)
                        : short_format("%s s", number_phrase(amount / 1e9).text);
}

void counter_figures_write(const struct counters *counters, struct counter_scope scope,
                           struct buffer *out) {
    counter_columns columns = counter_columns_find(counters);
    size_t before = out->size;
    ARRAY_EACH (column, columns) {
        struct short_string figure = counter_figure(counters, column, scope);
        if (*figure.text)
            buffer_format(out, "%s%s%s%s", out->size > before ? ", " : "", figure.text,
                          column->title[0] == '%' ? "" : " ", column->title);
    }
    free(columns.items);
}

static int order_by_share(const void *left, const void *right) {
    const struct ranked_function *a = left, *b = right;
    return ORDER(b->share, a->share) ?: ORDER(a->count, b->count);
}

function_ranking counter_functions_rank(const struct counters *counters, double least_share) {
    function_ranking ranking = {0};
    ARRAY_EACH (count, counters->functions) {
        const struct counted_event *event = counters_event(counters, count->event);
        if (!event || !event->weight.sum)
            continue;
        struct ranked_function entry = {
            count, MIN((double)count->weight.sum / (double)event->weight.sum, 1)};
        struct ranked_function *last = ranking.count ? &ranking.items[ranking.count - 1] : NULL;
        if (last && last->count->function == count->function)
            *last = entry.share > last->share ? entry : *last;
        else if (entry.share >= least_share)
            *ARRAY_ADD(ranking) = entry;
    }
    ARRAY_SORT(ranking, order_by_share);
    return ranking;
}
