#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/pool.h"
#include "base/random.h"
#include "support/check.h"

TEST(bad_settings_are_named_and_change_nothing) {
    sto_settings *settings = settings_of("l2=0.5");
    assert_refused(sto_settings_set(settings, "l3", "1", &error), STO_ERROR_SETTING, "no setting called 'l3'");
    assert_refused(sto_settings_set(settings, "l2", "-1", &error), STO_ERROR_SETTING, "l2 must be at least 0, not -1");
    assert_refused(sto_settings_set(settings, "l2", "1x", &error), STO_ERROR_SETTING, "not '1x'");
    assert_refused(sto_settings_set(settings, "l2", "0,5", &error), STO_ERROR_SETTING, "one number");
    assert_refused(sto_settings_set(settings, "l2", "inf", &error), STO_ERROR_SETTING, "finite");
    assert_refused(sto_settings_set(settings, "epochs", "2.5", &error), STO_ERROR_SETTING, "whole number");
    assert_refused(sto_settings_set(settings, "loss", "log", &error), STO_ERROR_SETTING, "one of logistic, hinge");
    assert_refused(sto_settings_set(settings, "intercept", "maybe", &error), STO_ERROR_SETTING, "true or false");
    assert_refused(sto_settings_set(settings, "penalty_factors", "1,-2", &error), STO_ERROR_SETTING, "index 1");
    sto_setting_value value;
    assert_ok(sto_settings_get(settings, "l2", &value, &error));
    assert_true(value.given && value.number == 0.5);
    sto_settings_free(settings);
}

TEST(a_copy_outlives_its_original) {
    sto_settings *original = settings_of("lower=0,-inf,2 loss=huber"), *copy;
    assert_ok(sto_settings_copy(original, &copy, &error));
    sto_settings_free(original);
    sto_setting_value value;
    assert_ok(sto_settings_get(copy, "lower", &value, &error));
    assert_int_equal(value.count, 3);
    assert_memory_equal(value.array, ((double[]){0, -INFINITY, 2}), 3 * sizeof(double));
    assert_ok(sto_settings_get(copy, "loss", &value, &error));
    assert_string_equal(value.text, "huber");
    sto_settings_free(copy);
}

TEST(an_arena_refuses_a_size_that_overflows) {
    sto_arena arena = {};
    const double *large = STO_NEW(&arena, double, 1 << 20);
    assert_true(!arena.failed && (uintptr_t)large % 64 == 0 && large[(1 << 20) - 1] == 0);
    assert_null(STO_NEW(&arena, double, INT64_MAX / 2));
    assert_true(arena.failed);
    sto_arena_free(&arena);
}

TEST(every_permutation_is_equally_likely) {
    int counts[9] = {};
    for (int epoch = 0; epoch < 6000; epoch++) {
        int64_t order[3];
        sto_permutation(sto_random_key(0, epoch), order, 3);
        counts[3 * order[0] + order[1]]++;
    }
    for (int i = 0; i < 9; i++) assert_near(counts[i], i % 4 ? 1000 : 0, 100);
}

static void count_visit(void *visits, int part, int) { ((int *)visits)[part]++; }

TEST(a_pool_runs_each_part_once_and_survives_a_fork) {
    sto_pool *pool;
    assert_ok(sto_pool_new(3, &pool, &error));
    int visits[7] = {};
    for (int parts = 1; parts <= 7; parts++) sto_pool_run(pool, parts, count_visit, visits);
    assert_memory_equal(visits, ((int[]){7, 6, 5, 4, 3, 2, 1}), sizeof visits);

    const pid_t child = fork();
    if (child == 0) {
        sto_pool_run(pool, 7, count_visit, visits);
        sto_pool_free(pool);
        _exit(visits[5]);
    }
    int status;
    waitpid(child, &status, 0);
    assert_int_equal(WEXITSTATUS(status), 3);
    sto_pool_free(pool);
}

TEST(a_worker_that_wakes_late_runs_no_part_twice) {
    enum { JOBS = 20000 };
    sto_pool *pool;
    assert_ok(sto_pool_new(4, &pool, &error));
    for (int job = 0; job < JOBS; job++) {
        int visits[9] = {};
        const int parts = 2 + job % 8;
        if (job % 1000 == 0) usleep(3000);
        sto_pool_run(pool, parts, count_visit, visits);
        for (int part = 0; part < 9; part++) assert_int_equal(visits[part], part < parts);
    }
    sto_pool_free(pool);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_settings_are_named_and_change_nothing),
        cmocka_unit_test(a_copy_outlives_its_original),
        cmocka_unit_test(an_arena_refuses_a_size_that_overflows),
        cmocka_unit_test(every_permutation_is_equally_likely),
        cmocka_unit_test(a_pool_runs_each_part_once_and_survives_a_fork),
        cmocka_unit_test(a_worker_that_wakes_late_runs_no_part_twice),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
