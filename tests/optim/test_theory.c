/* The behaviour that the methods are known for. */
#include "optim/squares.h"

enum { EPOCHS = 256, SEEDS = 8 };

typedef struct trace {
    double minimum, excess[EPOCHS];
} trace;

static bool record(const sto_progress *progress, void *user) {
    trace *t = user;
    if (progress->epoch_ended) t->excess[progress->epoch - 1] += (progress->objective - t->minimum) / SEEDS;
    return false;
}

/* The excess over the minimum after each epoch, averaged over seeds. */
static trace trace_of(const char *words) {
    squares problem = squares_with(0.5);
    const sto_objective objective = squares_objective(&problem);
    trace t = {.minimum = squares_minimum(&problem)};
    sto_settings *settings = settings_from("tol=0 epochs=256 sampling=replacement", words);
    sto_settings_set_progress(settings, record, &t);
    for (int seed = 0; seed < SEEDS; seed++) {
        double x[COLUMNS] = {};
        assert_ok(sto_settings_set_number(settings, "seed", seed, &error));
        assert_ok(sto_minimize(&objective, settings, x, nullptr, &error));
    }
    sto_settings_free(settings);
    return t;
}

static double mean_excess(const trace *t, int from, int to) {
    double sum = 0;
    for (int epoch = from; epoch < to; epoch++) sum += t->excess[epoch];
    return sum / (to - from);
}

/* For a small step the level is step × the gradient's variance / 4, and that variance is 0.5² × 4 columns × 1/3. */
TEST(a_constant_step_levels_off_at_an_error_that_follows_the_step) {
    const trace large = trace_of("solver=sgd step=0.1"), small = trace_of("solver=sgd step=0.01");
    assert_near(mean_excess(&large, 128, 256) / mean_excess(&large, 16, 128), 1, 0.3);
    assert_near(mean_excess(&large, 16, 256) / (0.1 / 12), 1, 0.25);
    assert_near(mean_excess(&small, 16, 256) / (0.01 / 12), 1, 0.25);
}

TEST(a_step_of_c_over_t_keeps_falling) {
    const trace t = trace_of("solver=sgd step=6 schedule=inverse");
    assert_true(mean_excess(&t, 16, 32) < mean_excess(&t, 1, 4) / 3);
    assert_true(mean_excess(&t, 128, 256) < mean_excess(&t, 16, 32) / 3);
}

/* An error that fell as 1/t would lose less than half in the second of these stretches. */
TEST(sag_gains_a_steady_factor_per_epoch) {
    const trace t = trace_of("solver=sag");
    for (int from = 0; from <= 20; from += 20) {
        assert_true(mean_excess(&t, from + 20, from + 40) < mean_excess(&t, from, from + 20) / 100);
    }
}

/* A valley with curvature 1 across and 0.001 along. */
static int steps_along_valley(const char *words) {
    double x[2] = {1, 1}, g[2];
    sto_tensor tensor = {.type = STO_FLOAT64, .size = 2, .values = x, .gradient = g};
    sto_optimizer *optimizer = optimizer_of(words);
    while (hypot(x[0], x[1]) > 0.01) {
        g[0] = x[0], g[1] = 0.001 * x[1];
        assert_ok(sto_optimizer_step(optimizer, &tensor, 1, nullptr, &error));
    }
    sto_optimizer_free(optimizer);
    return (int)tensor.steps;
}

TEST(momentum_crosses_a_flat_valley_sooner) {
    /* sgd is unstable above a step of 2. */
    assert_true(5 * steps_along_valley("solver=momentum step=1.9") < steps_along_valley("solver=sgd step=1.99"));
}

/* How far one gradient of 100 throws x from the bottom of x²/2. */
static double jump_after_outlier(const char *words) {
    double x = 0, g = 100, furthest = 0;
    sto_tensor tensor = {.type = STO_FLOAT64, .size = 1, .values = &x, .gradient = &g};
    sto_optimizer *optimizer = optimizer_of(words);
    for (int t = 0; t < 200; t++) {
        assert_ok(sto_optimizer_step(optimizer, &tensor, 1, nullptr, &error));
        furthest = fmax(furthest, fabs(x));
        g = x;
    }
    sto_optimizer_free(optimizer);
    return furthest;
}

TEST(momentum_jumps_less_on_an_outlier_at_the_same_effective_step) {
    assert_true(jump_after_outlier("solver=momentum step=0.05") < jump_after_outlier("solver=sgd step=0.5") / 2);
}

enum { COMMON = 10, RARE = 100 };

/* Every row has ten loud features that mean nothing, and one of a hundred rare ones, which sets its label. */
static int rare_signal(const double *x, const int64_t *samples, int64_t count, double *value, double *gradient,
                       void *) {
    for (int64_t i = 0; i < count; i++) {
        const int64_t rare = COMMON + samples[i] % RARE;
        double residual = x[rare] - noise(0, rare);
        for (int j = 0; j < COMMON; j++) residual += 3 * noise(j + 1, samples[i]) * x[j];
        *value += residual * residual / 2 / (double)count;
        gradient[rare] += residual / (double)count;
        for (int j = 0; j < COMMON; j++) gradient[j] += residual * 3 * noise(j + 1, samples[i]) / (double)count;
    }
    return 0;
}

static double best_over_steps(const char *solver) {
    const sto_objective objective = {.dimension = COMMON + RARE, .samples = 1000, .batch = rare_signal};
    sto_settings *settings = settings_from(solver, "epochs=3 tol=0");
    double best = INFINITY;
    for (int power = -9; power <= 1; power++) {
        double x[COMMON + RARE] = {};
        sto_result result;
        assert_ok(sto_settings_set_number(settings, "step", ldexp(1, power), &error));
        if (sto_minimize(&objective, settings, x, &result, nullptr) == STO_OK) best = fmin(best, result.objective);
    }
    sto_settings_free(settings);
    return best;
}

TEST(adagrad_beats_sgd_when_rare_features_carry_the_signal) {
    const double sgd = best_over_steps("solver=sgd");
    assert_true(isfinite(sgd) && best_over_steps("solver=adagrad") < sgd / 10);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_constant_step_levels_off_at_an_error_that_follows_the_step),
        cmocka_unit_test(a_step_of_c_over_t_keeps_falling),
        cmocka_unit_test(sag_gains_a_steady_factor_per_epoch),
        cmocka_unit_test(momentum_crosses_a_flat_valley_sooner),
        cmocka_unit_test(momentum_jumps_less_on_an_outlier_at_the_same_effective_step),
        cmocka_unit_test(adagrad_beats_sgd_when_rare_features_carry_the_signal),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
