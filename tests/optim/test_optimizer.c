#include <float.h>

#include "optim/plain.h"

static sto_tensor tensor_of(int64_t size, double *values, double *gradient) {
    return (sto_tensor){.type = STO_FLOAT64, .size = size, .values = values, .gradient = gradient};
}

static void step(sto_optimizer *optimizer, sto_tensor *tensors, int64_t count) {
    assert_ok(sto_optimizer_step(optimizer, tensors, count, nullptr, &error));
}

TEST(adam_adds_epsilon_after_correcting_the_root) {
    double x = 0, g = 1e-8;
    sto_tensor tensor = tensor_of(1, &x, &g);
    sto_optimizer *optimizer = optimizer_of("step=1");
    step(optimizer, &tensor, 1);
    assert_near(x, -0.5, 1e-12);
    sto_optimizer_free(optimizer);
}

TEST(a_large_step_count_still_rises_by_one) {
    sto_optimizer *optimizer = optimizer_of("");
    const int64_t counts[] = {1 << 24, INT32_MAX};
    for (int i = 0; i < COUNT(counts); i++) {
        float x = 0, g = 1;
        sto_tensor tensor = {.type = STO_FLOAT32, .size = 1, .values = &x, .gradient = &g, .steps = counts[i]};
        step(optimizer, &tensor, 1);
        assert_int_equal(tensor.steps, counts[i] + 1);
        assert_near(x, -0.001 * 0.1 / sqrt(0.001), 1e-8);
    }
    sto_optimizer_free(optimizer);
}

TEST(a_tensor_with_no_gradient_sits_the_step_out) {
    double x[4] = {1, 2, 1, 2}, g[2];
    sto_tensor both[] = {tensor_of(1, x, g), tensor_of(1, x + 1, nullptr)};
    sto_tensor alone[] = {tensor_of(1, x + 2, g), tensor_of(1, x + 3, g + 1)};
    sto_optimizer *optimizer = optimizer_of("step=0.1 weight_decay=0.1");
    for (int t = 1; t <= 10; t++) {
        g[0] = noise(0, t), g[1] = noise(1, t);
        both[1].gradient = t % 2 ? nullptr : g + 1;
        step(optimizer, both, 2);
        step(optimizer, alone, 1);
        if (t % 2 == 0) step(optimizer, alone + 1, 1);
    }
    assert_true(x[0] == x[2] && x[1] == x[3] && both[1].steps == 5);
    sto_optimizer_free(optimizer);
}

TEST(each_tensor_may_bring_settings_that_change_between_steps) {
    double x[2] = {}, g[2] = {1, 1};
    sto_settings *own = settings_of("solver=adagrad step=2 epsilon=0");
    sto_tensor tensors[] = {tensor_of(1, x, g), tensor_of(1, x + 1, g + 1)};
    tensors[1].settings = own;
    sto_optimizer *optimizer = optimizer_of("solver=sgd step=1");
    step(optimizer, tensors, 2);
    assert_ok(sto_settings_set_number(sto_optimizer_settings(optimizer), "step", 10, &error));
    assert_ok(sto_settings_set_number(own, "step", 0, &error));
    step(optimizer, tensors, 2);
    assert_true(x[0] == -11 && x[1] == -2);
    sto_optimizer_free(optimizer);
    sto_settings_free(own);
}

TEST(saved_state_resumes_to_the_same_bits) {
    double x[2] = {1, 2}, resumed[2], g[2] = {0.3, -2};
    sto_tensor first = tensor_of(2, x, g), second = tensor_of(2, resumed, g);
    sto_optimizer *one = optimizer_of("amsgrad=true schedule=inverse"),
                  *two = optimizer_of("amsgrad=true schedule=inverse");
    for (int t = 0; t < 5; t++) step(one, &first, 1);
    assert_ok(sto_optimizer_prepare(two, &second, 1, &error));
    memcpy(resumed, x, sizeof x);
    for (int k = 0; k < 3; k++) memcpy(second.state[k], first.state[k], sizeof x);
    second.steps = first.steps;
    g[0] = -0.1;
    for (int t = 0; t < 5; t++) step(one, &first, 1), step(two, &second, 1);
    assert_memory_equal(x, resumed, sizeof x);
    sto_optimizer_free(one);
    sto_optimizer_free(two);
}

TEST(a_sparse_gradient_moves_only_its_rows) {
    enum { WIDTH = 30001, ROWS = 5 };
    double *x = calloc((size_t)ROWS * WIDTH, sizeof *x), *g = malloc(sizeof *g * 3 * WIDTH);
    for (int j = 0; j < 3 * WIDTH; j++) g[j] = j + 1;
    sto_tensor tensor = tensor_of(ROWS * WIDTH, x, g);
    tensor.row_size = WIDTH, tensor.row_count = 3, tensor.rows = (int64_t[]){0, 2, 3};
    sto_optimizer *optimizer = optimizer_of("solver=momentum momentum=0.5 step=1 threads=2");
    step(optimizer, &tensor, 1);
    tensor.row_count = 1, tensor.rows = (int64_t[]){3};
    step(optimizer, &tensor, 1);
    for (int j = 0; j < WIDTH; j++) {
        assert_true(x[j] == -g[j] && x[WIDTH + j] == 0 && x[2 * WIDTH + j] == -g[WIDTH + j] && x[4 * WIDTH + j] == 0);
        assert_true(x[3 * WIDTH + j] == -1.5 * g[2 * WIDTH + j] - g[j]);
    }
    tensor.row_count = 2, tensor.rows = (int64_t[]){3, 3};
    assert_refused(sto_optimizer_step(optimizer, &tensor, 1, nullptr, &error), STO_ERROR_DATA, "rows[1] is 3");
    tensor.rows = (int64_t[]){3, 5};
    assert_refused(sto_optimizer_step(optimizer, &tensor, 1, nullptr, &error), STO_ERROR_DATA, "rows[1] is 5");
    sto_optimizer_free(optimizer);
    free(x);
    free(g);
}

static void run_backwards(int64_t count, sto_range_fn body, void *context, void *most) {
    *(int64_t *)most = count;
    for (int64_t i = count; i > 0; i--) body(i - 1, i, context);
}

TEST(a_step_runs_on_the_callers_threads) {
    enum { SIZE = 1000003 };
    double *x = calloc(SIZE, sizeof *x), *g = malloc(SIZE * sizeof *g);
    for (int j = 0; j < SIZE; j++) g[j] = j;
    sto_tensor tensor = tensor_of(SIZE, x, g);
    sto_optimizer *optimizer = optimizer_of("solver=sgd step=1 threads=3");
    int64_t threads = 0;
    sto_optimizer_set_parallel(optimizer, run_backwards, &threads);
    step(optimizer, &tensor, 1);
    assert_int_equal(threads, 3);
    sto_optimizer_set_parallel(optimizer, nullptr, nullptr);
    step(optimizer, &tensor, 1);
    for (int j = 0; j < SIZE; j++) assert_true(x[j] == -2.0 * j);
    sto_optimizer_free(optimizer);
    free(x);
    free(g);
}

TEST(each_parameter_may_have_its_own_bound) {
    enum { SIZE = 5000 };
    static double x[SIZE], g[SIZE], lower[SIZE];
    for (int j = 0; j < SIZE; j++) g[j] = 1, lower[j] = noise(0, j) - 1;
    sto_tensor tensor = tensor_of(SIZE, x, g);
    sto_optimizer *optimizer = optimizer_of("solver=sgd step=1");
    assert_ok(sto_settings_set_array(sto_optimizer_settings(optimizer), "lower", lower, SIZE, &error));
    step(optimizer, &tensor, 1);
    for (int j = 0; j < SIZE; j++) assert_true(x[j] == fmax(lower[j], -1));
    tensor.size--;
    assert_refused(sto_optimizer_step(optimizer, &tensor, 1, nullptr, &error), STO_ERROR_SETTING, "needs 1 or 4999");
    sto_optimizer_free(optimizer);
}

TEST(the_norm_is_clipped_over_all_tensors) {
    double x = 0, g = 6;
    float y = 0, h = 8;
    sto_tensor tensors[] = {tensor_of(1, &x, &g), {.type = STO_FLOAT32, .size = 1, .values = &y, .gradient = &h}};
    sto_optimizer *optimizer = optimizer_of("solver=sgd step=1 clip_norm=1 gradient_scale=0.5");
    sto_step_info info;
    assert_ok(sto_optimizer_step(optimizer, tensors, 2, &info, &error));
    assert_near(info.gradient_norm, 5, 1e-15);
    assert_near(x, -0.6, 1e-15);
    assert_near(y, -0.8, 1e-7);
    g = INFINITY;
    assert_refused(sto_optimizer_step(optimizer, tensors, 2, nullptr, &error), STO_ERROR_DIVERGED, "NaN or infinity");
    assert_near(y, -0.8, 1e-7);
    sto_optimizer_free(optimizer);
}

TEST(a_gradient_that_is_not_finite_can_be_skipped) {
    const double faults[] = {NAN, -INFINITY};
    sto_optimizer *optimizer = optimizer_of("skip_nonfinite=true zero_gradient=true");
    for (int i = 0; i < COUNT(faults); i++) {
        double x[2] = {1, 2}, g[2] = {1, faults[i]};
        sto_tensor tensors[] = {tensor_of(1, x, g), tensor_of(1, x + 1, g + 1)};
        sto_step_info info;
        assert_ok(sto_optimizer_step(optimizer, tensors, 2, &info, &error));
        assert_true(info.skipped && x[0] == 1 && x[1] == 2 && g[1] == 0);
        assert_true(tensors[0].steps == 0 && *(double *)tensors[0].state[0] == 0);
        g[0] = 1;
        assert_ok(sto_optimizer_step(optimizer, tensors, 2, &info, &error));
        assert_true(!info.skipped && x[0] < 1);
    }
    sto_optimizer_free(optimizer);
}

TEST(state_never_turns_subnormal_and_the_callers_arithmetic_still_can) {
    float x = 0, g = 1;
    sto_tensor tensor = {.type = STO_FLOAT32, .size = 1, .values = &x, .gradient = &g};
    sto_optimizer *optimizer = optimizer_of("zero_gradient=true");
    for (int t = 0; t < 1500; t++) {
        step(optimizer, &tensor, 1);
        assert_int_not_equal(fpclassify(*(float *)tensor.state[0]), FP_SUBNORMAL);
    }
    volatile float tiny = FLT_MIN;
    tiny /= 4;
    assert_true(tiny * 4 == FLT_MIN);
    sto_optimizer_free(optimizer);
}

static double step_number(const char *words, int64_t t, sto_schedule_fn own) {
    double x = 0, g = -1;
    sto_tensor tensor = tensor_of(1, &x, &g);
    tensor.steps = t - 1;
    sto_settings *settings = settings_from("solver=sgd step=2", words);
    sto_settings_set_schedule(settings, own, nullptr);
    sto_optimizer *optimizer;
    assert_ok(sto_optimizer_new(settings, &optimizer, &error));
    const sto_status status = sto_optimizer_step(optimizer, &tensor, 1, nullptr, nullptr);
    sto_optimizer_free(optimizer);
    sto_settings_free(settings);
    return status == STO_OK ? x : -(double)status;
}

static double countdown(int64_t t, void *) { return 10 - (double)t; }

TEST(schedules_follow_their_formulas) {
    assert_near(step_number("", 16, nullptr), 2, 0);
    assert_near(step_number("schedule=inverse", 16, nullptr), 0.125, 0);
    assert_near(step_number("schedule=inverse_sqrt", 16, nullptr), 0.5, 0);
    assert_near(step_number("schedule=power decay_steps=2 decay_power=0.5", 16, nullptr), 2. / 3, 1e-15);
    const double cosine[][2] = {{1, 0.2}, {10, 2}, {20, 1.5}, {25, 1}, {40, 0}, {50, 0}};
    for (int i = 0; i < COUNT(cosine); i++) {
        const double size =
            step_number("schedule=cosine warmup_steps=10 decay_steps=40", (int64_t)cosine[i][0], nullptr);
        assert_near(size, cosine[i][1], 1e-15);
    }
    assert_near(step_number("", 3, countdown), 14, 0);
    assert_near(step_number("", 11, countdown), -STO_ERROR_CALLBACK, 0);
}

TEST(settings_without_meaning_are_refused_with_the_reason) {
    const char *const cases[][2] = {
        {"solver=sag", "needs more than a gradient"},
        {"solver=sgd line_search=true", "line_search has no meaning with solver sgd"},
        {"solver=adagrad beta1=0.5", "it is for adam"},
        {"solver=momentum dampening=0.5", "needs momentum_form buffer"},
        {"schedule=cosine", "needs decay_steps"},
        {"decay_steps=5", "for the power and cosine"},
        {"lower=0 constraint=simplex", "only one of"},
        {"radius=2", "needs a constraint"},
    };
    for (int i = 0; i < COUNT(cases); i++) {
        sto_settings *settings = settings_of(cases[i][0]);
        sto_optimizer *optimizer;
        assert_refused(sto_optimizer_new(settings, &optimizer, &error), STO_ERROR_SETTING, cases[i][1]);
        assert_null(optimizer);
        sto_settings_free(settings);
    }
}

TEST(one_bad_tensor_stops_the_step_before_any_moves) {
    double x = 1, g = 1;
    sto_tensor tensors[] = {tensor_of(1, &x, &g), tensor_of(1, nullptr, &g)};
    sto_optimizer *optimizer = optimizer_of("");
    assert_refused(sto_optimizer_step(optimizer, tensors, 2, nullptr, &error), STO_ERROR_DATA,
                   "tensor 1: values is NULL");
    assert_true(x == 1 && tensors[0].steps == 0);
    sto_optimizer_free(optimizer);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(adam_adds_epsilon_after_correcting_the_root),
        cmocka_unit_test(a_large_step_count_still_rises_by_one),
        cmocka_unit_test(a_tensor_with_no_gradient_sits_the_step_out),
        cmocka_unit_test(each_tensor_may_bring_settings_that_change_between_steps),
        cmocka_unit_test(saved_state_resumes_to_the_same_bits),
        cmocka_unit_test(a_sparse_gradient_moves_only_its_rows),
        cmocka_unit_test(a_step_runs_on_the_callers_threads),
        cmocka_unit_test(each_parameter_may_have_its_own_bound),
        cmocka_unit_test(the_norm_is_clipped_over_all_tensors),
        cmocka_unit_test(a_gradient_that_is_not_finite_can_be_skipped),
        cmocka_unit_test(state_never_turns_subnormal_and_the_callers_arithmetic_still_can),
        cmocka_unit_test(schedules_follow_their_formulas),
        cmocka_unit_test(settings_without_meaning_are_refused_with_the_reason),
        cmocka_unit_test(one_bad_tensor_stops_the_step_before_any_moves),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
