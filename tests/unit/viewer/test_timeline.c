// The sums of a timeline's cells, and its cursor, on random traces.
#include "tests/support/random.h"
#include "tests/support/support.h"
#include "viewer/timeline/timeline.h"
#include "viewer/trace/trace_load.h"
#include "viewer/trace/trace_wording.h"

static nanos below(nanos limit) {
    static struct seed seed;
    return roll(&seed, limit);
}

// Mostly short calls, with some that take no time, and now and then a long call or pause.
static nanos random_span(void) {
    return below(50) ? below(4) : below(300);
}

static struct trace *random_trace(size_t lanes, nanos length) {
    struct trace *trace = NEW(struct trace, 1);
    trace->length = length;
    for (enum region_kind kind = 0; kind < REGION_KIND_COUNT; kind++)
        *ARRAY_ADD(trace->regions) = (struct trace_region){"call", .kind = kind};
    for (uint32_t rank = 0; rank < lanes; rank++) {
        struct buffer calls = {0};
        for (nanos start = random_span(), end; (end = start + random_span()) <= length;
             start = end + random_span())
            buffer_append(&calls, &(struct trace_call){start, end, below(REGION_KIND_COUNT)},
                          sizeof(struct trace_call));
        *ARRAY_ADD(trace->storage) = calls;
        struct lane *lane = ARRAY_ADD(trace->lanes);
        *lane = (struct lane){.rank = rank,
                              .calls = (const struct trace_call *)calls.data,
                              .call_count = calls.size / sizeof(struct trace_call)};
        lane_index(trace, lane);
    }
    return trace;
}

static nanos time_in(const struct lane *lane, uint32_t region, nanos from, nanos to) {
    nanos sum = 0;
    for (size_t i = 0; i < lane->call_count; i++)
        if (lane->calls[i].region == region)
            sum += MAX(0, MIN(lane->calls[i].end, to) - MAX(lane->calls[i].start, from));
    return sum;
}

static void check_cursor_row(struct timeline *timeline) {
    struct time_grid grid = timeline->grid;
    size_t per_row = timeline->lanes_per_row, row = timeline->lane / per_row;
    assert_in_range(row, timeline->first_row, timeline->first_row + timeline->rows - 1);
    const struct kind_times *cells = timeline_row_times(timeline, row);
    for (size_t column = 0; column < grid.count; column++)
        for (uint32_t kind = 0; kind < REGION_KIND_COUNT; kind++) {
            nanos from = grid.from + (nanos)column * grid.step, sum = 0;
            for (size_t i = row * per_row; i < MIN((row + 1) * per_row, timeline->lanes.count); i++)
                sum += time_in(timeline->lanes.items[i], kind, from, from + grid.step);
            assert_int_equal((nanos)cells[column].of[kind], sum);
        }
}

static void press_random_key(struct timeline *timeline) {
    AUTO_RANKSET rankset *only = below(2) ? rankset_range(below(4), 5) : NULL;
    const struct trace_call *call = timeline_call(timeline);
    switch (below(9)) {
    case 0:
        timeline_zoom(timeline, below(2) ? timeline->grid.step / 2 : timeline->grid.step * 4);
        assert_true(!call || timeline_call(timeline) == call ||
                    timeline->time == timeline->trace->length - 1);
        break;
    case 1:
        assert_int_equal(timeline_zoom_to_call(timeline), call != NULL);
        assert_ptr_equal(timeline_call(timeline), call);
        break;
    case 2:
        timeline_pan(timeline, below(21) - 10);
        break;
    case 3:
        timeline_move_columns(timeline, below(21) - 10);
        break;
    case 4:
        timeline_move_rows(timeline, below(7) - 3);
        break;
    case 5:
        timeline_step_call(timeline, below(2));
        break;
    case 6:
        timeline_pick_longest(timeline);
        break;
    case 7:
        timeline_filter(timeline, only);
        break;
    default:
        timeline->is_unfolded ^= true;
    }
}

static void cells_are_exact_and_the_cursor_stays_in_view(void **state) {
    for (int round = 0; round < 40; round++) {
        AUTO(timeline_destroy)
        struct timeline *timeline =
            timeline_create(random_trace(1 + below(7), 1 + below(round % 4 ? 4000 : 10)));
        size_t rows = 1 + below(4), columns = 1 + below(12);
        for (int key = 0; key < 60; key++) {
            timeline_fit(timeline, rows, below(10) ? columns : columns + 1);
            assert_in_range(timeline->time, 0, timeline->trace->length - 1);
            assert_in_range(timeline->grid.from, 0, timeline->time);
            assert_in_range(timeline_column(timeline), 0, timeline->grid.count - 1);
            check_cursor_row(timeline);
            press_random_key(timeline);
        }
    }
}

static void stepping_visits_every_call_both_ways(void **state) {
    AUTO(timeline_destroy) struct timeline *timeline = timeline_create(random_trace(1, 2000));
    const struct lane *lane = timeline_lane(timeline);
    timeline_fit(timeline, 1, 10);
    while (timeline_step_call(timeline, true))
        continue;
    for (size_t i = lane->call_count; i--;) {
        assert_ptr_equal(timeline_call(timeline), &lane->calls[i]);
        assert_int_equal(timeline_step_call(timeline, false), i > 0);
    }
    for (size_t i = 0; i < lane->call_count; i++) {
        assert_ptr_equal(timeline_call(timeline), &lane->calls[i]);
        timeline_step_call(timeline, true);
    }
}

static void times_have_the_digits_that_tell_them_apart(void **state) {
    assert_text(span_phrase(0).text, "0 ns");
    assert_text(span_phrase(20540000).text, "20.5 ms");
    assert_text(span_phrase(3600 * SECOND).text, "3600 s");
    assert_text(moment_phrase(500 * MILLISECOND, 2 * SECOND, 500 * MILLISECOND).text, "0.5 s");
    assert_text(moment_phrase(12345678000, 13 * SECOND, 2000).text, "12.345678 s");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cells_are_exact_and_the_cursor_stays_in_view),
        cmocka_unit_test(stepping_visits_every_call_both_ways),
        cmocka_unit_test(times_have_the_digits_that_tell_them_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
