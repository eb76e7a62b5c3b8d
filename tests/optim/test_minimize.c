#include "optim/sampler.h"
#include "optim/squares.h"

static const char *const solvers[] = {"solver=gd",   "solver=sgd",  "solver=momentum", "solver=sag", "solver=saga",
                                      "solver=svrg", "solver=adam", "solver=adagrad",  "solver=auto"};

/* ---- Against a plain loop ---- */

typedef struct loop {
    squares problem;
    const sto_settings *settings;
    sto_sampler sampler;
    plain x[COLUMNS];
    double table[ROWS][COLUMNS];
    bool seen[ROWS];
    int64_t t, draws;
    const double *actual;
} loop;

static void gradient_of(loop *l, int64_t sample, double *g) {
    double x[COLUMNS], value = 0;
    for (int j = 0; j < COLUMNS; j++) x[j] = l->x[j].x, g[j] = 0;
    squares_batch(x, &sample, 1, &value, g, &l->problem);
}

static void add_table_mean(const loop *l, double *direction) {
    int seen = 0;
    for (int i = 0; i < ROWS; i++) seen += l->seen[i] || !l->settings->count_seen;
    for (int i = 0; i < ROWS * COLUMNS; i++) direction[i % COLUMNS] += l->table[i / COLUMNS][i % COLUMNS] / seen;
}

static void plain_direction(loop *l, int64_t count, double *direction) {
    const int solver = l->settings->solver;
    if (solver != STO_SOLVER_SAG) add_table_mean(l, direction);
    for (int64_t b = 0; b < count && solver != STO_SOLVER_GD; b++) {
        int64_t i;
        sto_sampler_draw(&l->sampler, l->draws++, 1, &i);
        double g[COLUMNS];
        gradient_of(l, i, g);
        const double weight = solver == STO_SOLVER_SAG ? 0 : sto_sampler_correction(&l->sampler, i) / (double)count;
        for (int j = 0; j < COLUMNS; j++) direction[j] += weight * (g[j] - l->table[i][j]);
        if (solver == STO_SOLVER_SAG || solver == STO_SOLVER_SAGA) memcpy(l->table[i], g, sizeof g);
        l->seen[i] = true;
    }
    if (solver == STO_SOLVER_SAG) add_table_mean(l, direction);
}

static bool follow_epoch(const sto_progress *progress, void *user) {
    loop *l = user;
    const sto_settings *s = l->settings;
    if (!progress->epoch_ended) return false;
    for (int i = 0; i < ROWS && (s->solver == STO_SOLVER_SVRG || s->solver == STO_SOLVER_GD); i++)
        gradient_of(l, i, l->table[i]);
    const int64_t batch = s->solver == STO_SOLVER_GD ? ROWS : s->batch;
    for (int64_t left = ROWS; left > 0; left -= batch) {
        double direction[COLUMNS] = {};
        plain_direction(l, left < batch ? left : batch, direction);
        l->t++;
        for (int j = 0; j < COLUMNS; j++) {
            plain_step(s, &l->x[j], direction[j], plain_schedule(s, l->t), l->t);
            l->x[j].x = plain_clamp(s, j, l->x[j].x);
        }
    }
    for (int j = 0; j < COLUMNS; j++) assert_near(l->actual[j], l->x[j].x, 1e-12);
    return false;
}

static void compare_with_loop(const char *solver, const char *options) {
    double x[COLUMNS] = {}, weights[ROWS];
    for (int i = 0; i < ROWS; i++) weights[i] = 2 + noise(9, i);
    sto_settings *settings = settings_from(solver, options);
    assert_ok(sto_settings_set(settings, "epochs", "3", &error));
    sto_arena arena = {};
    loop l = {.problem = squares_with(0.5), .settings = settings, .actual = x};
    l.sampler = sto_sampler_of(settings, settings->solver, ROWS, weights, &arena);
    sto_objective objective = squares_objective(&l.problem);
    if (settings->sampling == STO_SAMPLING_WEIGHTED) objective.sampling_weights = weights;
    sto_settings_set_progress(settings, follow_epoch, &l);
    sto_result result;
    assert_ok(sto_minimize(&objective, settings, x, &result, &error));
    assert_true(result.steps == l.t && l.t >= 3);
    sto_arena_free(&arena);
    sto_settings_free(settings);
}

TEST(each_solver_is_its_equation) {
    for (int i = 0; i < COUNT(solvers) - 1; i++) {
        compare_with_loop(solvers[i], "tol=0 step=0.02");
        compare_with_loop(solvers[i], "tol=0 step=0.1 schedule=inverse_sqrt lower=-0.1 upper=1,1,1,0.5");
        if (i > 0) compare_with_loop(solvers[i], "tol=0 step=0.02 batch=7 sampling=weighted seed=3");
    }
    compare_with_loop("solver=sag count_seen=true", "tol=0 step=0.02 batch=3");
}

TEST(samples_are_drawn_as_often_as_they_should_be) {
    const char *const kinds[] = {"sampling=shuffle", "sampling=replacement", "sampling=weighted"};
    const double weights[5] = {1, 4, 2, 0.5, 2.5};
    static int64_t drawn[50000];
    for (int kind = 0; kind < COUNT(kinds); kind++) {
        sto_settings *settings = settings_of(kinds[kind]);
        sto_arena arena = {};
        sto_sampler sampler = sto_sampler_of(settings, STO_SOLVER_SGD, 5, weights, &arena);
        sto_sampler_draw(&sampler, 0, COUNT(drawn), drawn);
        double counts[5] = {};
        for (int i = 0; i < COUNT(drawn); i++) counts[drawn[i]]++;
        for (int i = 0; i < 5; i++) {
            assert_near(counts[i], kind == 2 ? 5000 * weights[i] : 10000, kind ? 400 : 0);
            assert_near(sto_sampler_correction(&sampler, i), kind == 2 ? 2 / weights[i] : 1, 1e-15);
        }
        sto_arena_free(&arena);
        sto_settings_free(settings);
    }
}

static int slope_of_one(const double *x, const int64_t *, int64_t, double *value, double *gradient, void *) {
    *value = *x, *gradient = 1;
    return 0;
}

TEST(averaging_gives_the_mean_of_the_iterates) {
    const sto_objective objective = {.dimension = 1, .samples = 4, .batch = slope_of_one};
    double x = 0;
    minimize_with(&objective, "solver=sgd step=1 epochs=3", "average_from=6", &x);
    assert_near(x, -(6 + 12) / 2., 1e-14);
}

/* ---- Finding the minimum ---- */

TEST(every_solver_converges_with_no_step_given_in_any_units) {
    const double scales[] = {1e-9, 1, 1e9};
    for (int i = 0; i < 3 * COUNT(solvers); i++) {
        squares problem = squares_with(0.5);
        problem.scale = scales[i % 3];
        const sto_objective objective = squares_objective(&problem);
        double x[COLUMNS] = {};
        const sto_result result = minimize_with(&objective, solvers[i / 3], "", x);
        require(result.stop == STO_STOP_CONVERGED_ESTIMATE, "%s at scale %g", solvers[i / 3], problem.scale);
        assert_near(result.objective / squares_minimum(&problem), 1, 1e-4);
        assert_true(result.step > 0 && result.gap <= 1e-4 && result.evaluations > result.epochs * ROWS);
    }
}

TEST(a_stall_on_an_unscaled_column_is_not_called_convergence) {
    for (int i = 0; i < COUNT(solvers); i++) {
        squares problem = squares_with(0.5);
        problem.first_scale = 1e4;
        const sto_objective objective = squares_objective(&problem);
        double x[COLUMNS] = {};
        const sto_result result = minimize_with(&objective, solvers[i], "epochs=100", x);
        const bool near = result.objective <= squares_minimum(&problem) * (1 + 1e-4);
        require(near || result.stop == STO_STOP_EPOCH_LIMIT, "%s stopped at %g", solvers[i], result.objective);
    }
}

TEST(an_exact_fit_stops_at_the_precision_floor) {
    const char *const exact[] = {"solver=gd", "solver=sag", "solver=saga", "solver=svrg"};
    for (int i = 0; i < COUNT(exact); i++) {
        squares problem = squares_with(0);
        const sto_objective objective = squares_objective(&problem);
        double x[COLUMNS] = {};
        const sto_result result = minimize_with(&objective, exact[i], "", x);
        assert_true(result.stop != STO_STOP_EPOCH_LIMIT);
        for (int j = 0; j < COLUMNS; j++) assert_near(x[j], TRUTH[j], 1e-11);
    }
}

/* Half the squared distance to TRUTH, in two samples that pull opposite ways. */
static int distance(const double *x, const int64_t *samples, int64_t count, double *value, double *gradient, void *) {
    for (int64_t i = 0; i < count * COLUMNS; i++) {
        const double offset = x[i % COLUMNS] - TRUTH[i % COLUMNS] + (samples[i / COLUMNS] % 2 ? 0.1 : -0.1);
        *value += offset * offset / 2 / (double)count;
        gradient[i % COLUMNS] += offset / (double)count;
    }
    return 0;
}

TEST(every_solver_finds_the_nearest_point_of_every_set) {
    const double shrink = 0.5 / sqrt(1.1);
    const struct {
        const char *words;
        double nearest[COLUMNS];
    } sets[] = {{"lower=0 upper=0.5", {0.4, 0, 0.2, 0.5}},
                {"constraint=l2_ball radius=0.5", {0.4 * shrink, -0.3 * shrink, 0.2 * shrink, 0.9 * shrink}},
                {"constraint=l1_ball radius=0.85", {0.15, -0.05, 0, 0.65}},
                {"constraint=simplex", {0.7 / 3, 0, 0.1 / 3, 2.2 / 3}}};
    const sto_objective objective = {.dimension = COLUMNS, .samples = 50, .batch = distance};
    for (int i = 0; i < COUNT(sets) * COUNT(solvers); i++) {
        double x[COLUMNS] = {};
        minimize_with(&objective, solvers[i / 4], sets[i % 4].words, x);
        for (int j = 0; j < COLUMNS; j++) assert_near(x[j], sets[i % 4].nearest[j], 0.01);
    }
}

static int rosenbrock(const double *x, const int64_t *, int64_t, double *value, double *gradient, void *) {
    const double across = x[1] - x[0] * x[0], along = 1 - x[0];
    *value = 1 + along * along + 100 * across * across;
    gradient[0] = -2 * along - 400 * x[0] * across;
    gradient[1] = 200 * across;
    return 0;
}

TEST(backtracking_follows_a_curved_valley_to_its_end) {
    const sto_objective objective = {.dimension = 2, .samples = 1, .batch = rosenbrock};
    double x[2] = {-1.2, 1};
    const sto_result result = minimize_with(&objective, "epochs=100000", "tol=1e-8", x);
    assert_string_equal(result.solver, "gd");
    assert_int_equal(result.stop, STO_STOP_CONVERGED_ESTIMATE);
    assert_near(result.objective, 1, 1e-8);
}

TEST(an_endless_sampler_approaches_the_truth) {
    const char *const streaming[] = {"solver=auto", "solver=sgd average=true", "solver=momentum batch=4",
                                     "solver=adagrad"};
    for (int i = 0; i < COUNT(streaming); i++) {
        squares problem = squares_with(0.5);
        sto_objective objective = squares_objective(&problem);
        objective.samples = 0;
        double x[COLUMNS] = {};
        const sto_result result = minimize_with(&objective, streaming[i], "epochs=10", x);
        assert_true(result.stop == STO_STOP_EPOCH_LIMIT && result.steps == 10000);
        assert_near(result.objective, squares_minimum(&problem), 0.01);
        for (int j = 0; j < COLUMNS; j++) assert_near(x[j], TRUTH[j], 0.03);
    }
}

/* ---- Stopping short ---- */

static bool cancel_at_two(const sto_progress *progress, void *user) {
    if (progress->epoch_ended) ((double *)user)[progress->epoch - 1] = progress->objective;
    return progress->epoch == 2;
}

TEST(cancelling_returns_the_best_point_in_the_trace) {
    squares problem = squares_with(0.5);
    const sto_objective objective = squares_objective(&problem);
    double x[COLUMNS] = {}, trace[2];
    sto_settings *settings = settings_of("solver=sgd step=0.01");
    sto_settings_set_progress(settings, cancel_at_two, trace);
    sto_result result;
    assert_ok(sto_minimize(&objective, settings, x, &result, &error));
    assert_true(result.stop == STO_STOP_CANCELLED && result.epochs == 2);
    assert_true(trace[1] < trace[0] && result.objective == trace[1]);
    sto_settings_free(settings);
}

TEST(a_failure_names_the_step_and_leaves_the_last_good_iterate) {
    const double faults[] = {NAN, INFINITY, 0};
    sto_settings *settings = settings_of("solver=sgd step=0.01");
    for (int i = 0; i < COUNT(faults); i++) {
        squares problem = squares_with(0.5);
        problem.failing_call = 1 + 38, problem.fault = faults[i]; /* the first call measures the start */
        const sto_objective objective = squares_objective(&problem);
        double x[COLUMNS] = {};
        assert_refused(sto_minimize(&objective, settings, x, nullptr, &error),
                       i < 2 ? STO_ERROR_DIVERGED : STO_ERROR_CALLBACK,
                       i < 2 ? "at step 38 (step size 0.01): the gradient holds NaN" : "callback returned 5");
        assert_memory_equal(x, problem.last_good, sizeof x);
    }
    sto_settings_free(settings);
}

static void assert_fails(sto_objective objective, const char *words, sto_status status, const char *text) {
    sto_settings *settings = settings_of(words);
    double *x = calloc((size_t)objective.dimension + 1, sizeof *x);
    assert_refused(sto_minimize(&objective, settings, x, nullptr, &error), status, text);
    assert_true(isfinite(x[0]));
    free(x);
    sto_settings_free(settings);
}

TEST(divergence_is_reported_with_its_step) {
    squares problem = squares_with(0.5);
    assert_fails(squares_objective(&problem), "solver=sgd step=500", STO_ERROR_DIVERGED, "(step size 500)");
    assert_fails(squares_objective(&problem), "solver=gd step=7", STO_ERROR_DIVERGED,
                 "(step size 7): the objective has run");
    assert_fails(squares_objective(&problem), "solver=sgd step=3 epochs=1", STO_ERROR_DIVERGED, "has run away");
}

TEST(what_cannot_be_done_is_refused) {
    squares problem = squares_with(0.5);
    sto_objective objective = squares_objective(&problem);
    assert_fails(objective, "solver=sag sampling=shuffle", STO_ERROR_SETTING, "unstable");
    assert_fails(objective, "solver=gd line_search=true schedule=inverse", STO_ERROR_SETTING,
                 "cannot follow a schedule");
    assert_fails(objective, "solver=sdca", STO_ERROR_SETTING, "linear models only");
    assert_fails(objective, "step=0", STO_ERROR_SETTING, "step must be above 0");
    assert_fails(objective, "weight_decay=0.1", STO_ERROR_SETTING, "belongs in the objective");
    assert_fails(objective, "lower=2 upper=1", STO_ERROR_SETTING, "between lower 2 and upper 1");
    assert_fails(objective, "sampling=weighted", STO_ERROR_SETTING, "sampling_weights");
    objective.sampling_weights = (double[ROWS]){1};
    assert_fails(objective, "sampling=weighted", STO_ERROR_DATA, "sampling_weights[1]");
    assert_fails((sto_objective){4, 0, squares_batch, &problem, nullptr}, "solver=svrg", STO_ERROR_SETTING,
                 "finite sum");
    assert_fails((sto_objective){0, 9, squares_batch, &problem, nullptr}, "", STO_ERROR_DATA, "dimension");
    assert_fails((sto_objective){1000, 1LL << 40, squares_batch, &problem, nullptr}, "solver=saga", STO_ERROR_LIMIT,
                 "svrg stores none");
}

TEST(the_checker_passes_a_right_gradient_and_finds_a_wrong_entry) {
    squares problem = squares_with(0.5);
    const sto_objective objective = squares_objective(&problem);
    const double x[COLUMNS] = {1, -20, 0, 3};
    const int64_t samples[] = {0, 7, 199, 200};
    sto_gradient_check check;
    assert_ok(sto_check_gradient(&objective, x, samples, 3, &check, &error));
    assert_true(check.error < 1e-8);
    problem.failing_call = 1, problem.fault = 100;
    assert_ok(sto_check_gradient(&objective, x, samples, 3, &check, &error));
    assert_true(check.index == 1 && check.given == 100 && check.error > 0.5);
    assert_refused(sto_check_gradient(&objective, x, samples, 4, &check, &error), STO_ERROR_DATA, "no sample 200");
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_solver_is_its_equation),
        cmocka_unit_test(samples_are_drawn_as_often_as_they_should_be),
        cmocka_unit_test(averaging_gives_the_mean_of_the_iterates),
        cmocka_unit_test(every_solver_converges_with_no_step_given_in_any_units),
        cmocka_unit_test(a_stall_on_an_unscaled_column_is_not_called_convergence),
        cmocka_unit_test(an_exact_fit_stops_at_the_precision_floor),
        cmocka_unit_test(every_solver_finds_the_nearest_point_of_every_set),
        cmocka_unit_test(backtracking_follows_a_curved_valley_to_its_end),
        cmocka_unit_test(an_endless_sampler_approaches_the_truth),
        cmocka_unit_test(cancelling_returns_the_best_point_in_the_trace),
        cmocka_unit_test(a_failure_names_the_step_and_leaves_the_last_good_iterate),
        cmocka_unit_test(divergence_is_reported_with_its_step),
        cmocka_unit_test(what_cannot_be_done_is_refused),
        cmocka_unit_test(the_checker_passes_a_right_gradient_and_finds_a_wrong_entry),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
