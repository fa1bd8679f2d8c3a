// Compressing recursion.
#include "tests/support/random.h"
#include "tests/support/support.h"

static struct frame frames[4000];

// Fills `frames` with main, `depth` frames that cycle through `period` functions, and a leaf.
static size_t fold_cycle(size_t period, size_t depth) {
    frames[0] = frame_of("main");
    for (size_t i = 0; i < depth; i++)
        frames[1 + i] = frame_of(short_format("f%zu", i % period).text);
    frames[depth + 1] = frame_of("leaf");
    return frames_compress_recursion(frames, depth + 2);
}

static const char *names(size_t count) {
    struct buffer text = {0};
    for (size_t i = 0; i < count; i++)
        buffer_format(&text, "%s%s", i ? " " : "", frame_name(&frames[i]).text);
    return keep(buffer_take(&text));
}

static void one_turn_of_a_cycle_stays(void **state) {
    assert_text(names(fold_cycle(1, 1000)), "main f0 [recursion: 999 more frames] leaf");
    assert_text(names(fold_cycle(3, 1000)), "main f0 f1 f2 [recursion: 997 more frames] leaf");
}

static void shallow_recursion_stays(void **state) {
    assert_int_equal(fold_cycle(1, 16), 18);
    assert_int_equal(fold_cycle(1, 17), 4);
}

static void different_depths_share_a_path(void **state) {
    AUTO(tree_release) struct tree tree;
    tree_init(&tree);
    node_id shallow = tree_path(&tree, frames, fold_cycle(2, 100));
    assert_int_equal(tree_path(&tree, frames, fold_cycle(2, 3001)), shallow);
    assert_int_equal(tree_node(&tree, tree_node(&tree, shallow)->parent)->frame.omitted, 2999);
}

static void every_frame_is_kept_or_counted(void **state) {
    static const uint32_t varieties[] = {1, 3, 30, 100, 5000};
    struct seed seed = {1};
    for (int round = 0; round < 60; round++) {
        uint32_t count = 1 + roll(&seed, 1500), variety = PICK(&seed, varieties), total = 0;
        for (size_t i = 0; i < count; i++)
            frames[i] = (struct frame){.function = intern("f"), .line = roll(&seed, variety)};
        struct frame outermost = frames[0], innermost = frames[count - 1];
        size_t kept = frames_compress_recursion(frames, count);
        assert_in_range(kept, 1, STACK_LIMIT);
        for (size_t i = 0; i < kept; i++)
            total += MAX(frames[i].omitted, 1);
        assert_int_equal(total, count);
        assert_int_equal(frame_order(&frames[0], &outermost), 0);
        assert_int_equal(frame_order(&frames[kept - 1], &innermost), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_turn_of_a_cycle_stays),
        cmocka_unit_test(shallow_recursion_stays),
        cmocka_unit_test(different_depths_share_a_path),
        cmocka_unit_test(every_frame_is_kept_or_counted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
