/* Every method on linear models, lazy or not, against a loop that updates every weight at every step. */
#include "linear/solver.h"
#include "linear/training.h"
#include "optim/plain.h"
#include "optim/sampler.h"

enum { MOST_ROWS = 600, MOST_COLUMNS = 45, MOST_OUTPUTS = 3 };

typedef struct table {
    int rows, columns, classes; /* no classes: a regression */
    double x[MOST_ROWS][MOST_COLUMNS + 1], y[MOST_ROWS], weights[MOST_ROWS], offsets[MOST_ROWS];
    bool weighted; /* and with offsets */
    double values[MOST_ROWS * MOST_COLUMNS];
    int32_t starts[MOST_ROWS + 1], indices[MOST_ROWS * MOST_COLUMNS];
} table;

static table t;

/* A tenth of the entries are filled, but column 0 is empty and column 1 is seen once. The last is the intercept's. */
static void make_table(int rows, int columns, int classes, bool weighted) {
    t = (table){.rows = rows, .columns = columns, .classes = classes, .weighted = weighted};
    for (int i = 0, entries = 0; i < rows; i++) {
        for (int j = 1; j < columns; j++) {
            if (j == 1 ? i != 7 : noise(j, i) < 0.8) continue;
            t.values[entries] = t.x[i][j] = (float)noise(100 + j, i);
            t.indices[entries++] = j;
        }
        t.starts[i + 1] = entries;
        t.x[i][columns] = 1;
        t.y[i] = classes ? floor(classes * (noise(-1, i) + 1) / 2) : noise(-1, i) + t.x[i][2];
        t.weights[i] = weighted ? 1.5 + noise(-2, i) : 1;
        t.offsets[i] = weighted && classes < 3 ? noise(-3, i) : 0;
    }
}

static sto_data data_of(bool sparse) {
    sto_matrix x = {.rows = t.rows, .columns = t.columns, .values = t.x, .stride = MOST_COLUMNS + 1};
    if (sparse) x.values = t.values, x.row_starts = t.starts, x.indices = t.indices, x.entries = t.starts[t.rows];
    return (sto_data){.x = x,
                      .y = t.y,
                      .weights = t.weighted ? t.weights : nullptr,
                      .offsets = t.weighted && t.classes < 3 ? t.offsets : nullptr};
}

typedef double by_weight[MOST_COLUMNS + 1][MOST_OUTPUTS];

typedef struct loop {
    const sto_settings *s;
    int outputs;
    sto_sampler sampler;
    plain w[MOST_COLUMNS + 1][MOST_OUTPUTS];
    by_weight sum, mean_gradient;
    double slopes[MOST_ROWS][MOST_OUTPUTS], total, seen_share;
    bool seen[MOST_ROWS];
    int64_t steps, draws, averaged;
} loop;

static void slopes_of(const loop *l, int64_t i, double *slopes) {
    double z[MOST_OUTPUTS] = {t.offsets[i]}, total = 0;
    for (int k = 0; k < l->outputs; k++) {
        for (int j = 0; j <= t.columns; j++) z[k] += t.x[i][j] * l->w[j][k].x;
        total += exp(z[k]);
    }
    for (int k = 0; k < l->outputs; k++) slopes[k] = exp(z[k]) / total - (t.y[i] == k);
    if (t.classes == 2) slopes[0] = 1 / (1 + exp(-z[0])) - t.y[i];
    if (t.classes == 0) slopes[0] = z[0] - t.y[i];
}

static void add_row(const loop *l, by_weight target, int64_t i, double factor, const double *slopes) {
    for (int j = 0; j <= t.columns; j++) {
        for (int k = 0; k < l->outputs; k++) target[j][k] += factor * (slopes[k] - l->slopes[i][k]) * t.x[i][j];
    }
}

static void remember(loop *l, int64_t i, const double *slopes) {
    add_row(l, l->mean_gradient, i, t.weights[i] / l->total, slopes);
    memcpy(l->slopes[i], slopes, sizeof l->slopes[i]);
    if (!l->seen[i]) l->seen_share += t.weights[i] / l->total;
    l->seen[i] = true;
}

static void move_weight(const loop *l, int j, plain *w, double g) {
    const sto_settings *s = l->s;
    const bool intercept = j == t.columns, proximal = s->solver == STO_SOLVER_ADAGRAD;
    const double step = plain_schedule(s, l->steps), factor = intercept ? 0 : sto_array_at(s->penalty_factors, j, 1);
    if (intercept && !s->intercept) return;
    if (!intercept) w->x *= 1 - step * s->weight_decay;
    plain_step(s, w, proximal ? g : g + factor * s->l2 * w->x, step, l->steps);
    w->x = copysign(fmax(fabs(w->x) - step * factor * s->l1 / w->h, 0), w->x);
    if (proximal) w->x *= w->h / (w->h + step * factor * s->l2);
    if (!intercept) w->x = plain_clamp(s, j, w->x);
}

static void take_step(loop *l, int64_t count) {
    const int solver = l->s->solver;
    by_weight g;
    memcpy(g, l->mean_gradient, sizeof g);
    for (int64_t b = 0; b < count; b++) {
        int64_t i;
        double slopes[MOST_OUTPUTS] = {};
        sto_sampler_draw(&l->sampler, l->draws++, 1, &i);
        slopes_of(l, i, slopes);
        add_row(l, g, i, t.rows * t.weights[i] / l->total * sto_sampler_correction(&l->sampler, i) / (double)count,
                slopes);
        if (solver == STO_SOLVER_SAG || solver == STO_SOLVER_SAGA) remember(l, i, slopes);
    }
    l->averaged += ++l->steps >= l->s->average_from && l->s->average;
    for (int j = 0; j <= t.columns; j++) {
        for (int k = 0; k < l->outputs; k++) {
            if (solver == STO_SOLVER_SAG) g[j][k] = l->mean_gradient[j][k] / (l->s->count_seen ? l->seen_share : 1);
            move_weight(l, j, &l->w[j][k], g[j][k]);
            if (l->averaged) l->sum[j][k] += l->w[j][k].x;
        }
    }
}

static void run_epoch(loop *l) {
    const int solver = l->s->solver;
    for (int i = 0; i < t.rows && (solver == STO_SOLVER_SVRG || solver == STO_SOLVER_GD); i++) {
        double slopes[MOST_OUTPUTS] = {};
        slopes_of(l, i, slopes);
        remember(l, i, slopes);
    }
    if (solver == STO_SOLVER_GD) take_step(l, 0);
    for (int64_t left = t.rows; left > 0 && solver != STO_SOLVER_GD; left -= l->s->batch)
        take_step(l, sto_imin(left, l->s->batch));
}

/* Starts from weights that are not zero, so that the untouched ones have somewhere to go. */
static void start_loop(loop *l, double *start, sto_arena *arena) {
    double *importance = STO_NEW(arena, double, t.rows), mean = 0;
    for (int i = 0; i < t.rows; i++) {
        for (int j = 0; j < t.columns + l->s->intercept; j++) importance[i] += t.weights[i] * t.x[i][j] * t.x[i][j];
        mean += importance[i] / t.rows;
        l->total += t.weights[i];
    }
    for (int i = 0; i < t.rows; i++) importance[i] += mean;
    l->sampler = sto_sampler_of(l->s, l->s->solver, t.rows, importance, arena);
    for (int at = 0; at < t.columns * l->outputs; at++) start[at] = plain_clamp(l->s, at / l->outputs, noise(-4, at));
    for (int at = 0; at < (t.columns + 1) * l->outputs; at++)
        l->w[at / l->outputs][at % l->outputs] = plain_at(start[at]);
}

static void assert_same(const loop *l, const double *weights, const char *method, const char *options) {
    for (int at = 0; at < (t.columns + 1) * l->outputs; at++) {
        const int j = at / l->outputs, k = at % l->outputs;
        const double expected = l->averaged ? l->sum[j][k] / (double)l->averaged : l->w[j][k].x;
        const bool zeros_agree = l->s->l1 == 0 || l->averaged || (expected == 0) == (weights[at] == 0);
        require(fabs(weights[at] - expected) <= 1e-9 * (1 + fabs(expected)) && zeros_agree,
                "%s %s: weight %d is %.15g after step %d, not %.15g", method, options, at, weights[at], (int)l->steps,
                expected);
    }
}

static void compare(const char *method, const char *options, bool sparse, int epochs) {
    sto_settings *s = settings_from(method, options);
    assert_ok(sto_settings_set(s, "loss", t.classes ? "logistic" : "squared", &error));
    const sto_data data = data_of(sparse);
    sto_arena arena = {};
    sto_training training;
    sto_problem problem;
    assert_ok(sto_training_open(&training, &data, s, &error));
    assert_ok(sto_training_part(&training, 0, &arena, &problem, &error));
    problem.penalties.l2 = s->l2, problem.penalties.l1 = s->l1;
    loop l = {.s = s, .outputs = (int)problem.outputs};
    double start[(MOST_COLUMNS + 1) * MOST_OUTPUTS] = {};
    start_loop(&l, start, &arena);
    sto_solver *solver;
    const sto_solver_setup setup = {
        .problem = &problem, .passes = sto_passes_new(&problem, &arena), .start = start, .arena = &arena};
    assert_ok(sto_method_new(&setup, &solver, &error));
    for (int epoch = 1; epoch <= epochs; epoch++) {
        sto_offer offer = {};
        assert_ok(solver->epoch(solver, epoch, &offer, &error));
        run_epoch(&l);
        assert_same(&l, offer.weights, method, options);
    }
    sto_arena_free(&arena);
    sto_training_close(&training);
    sto_settings_free(s);
}

/* Only the first PROXIMAL take L1 in the way that the loop does. */
enum { PROXIMAL = 7 };
static const char *const methods[] = {"solver=sgd",
                                      "solver=saga",
                                      "solver=svrg",
                                      "solver=adagrad",
                                      "solver=momentum momentum=0.5",
                                      "solver=adam",
                                      "solver=gd",
                                      "solver=sag",
                                      "solver=sag count_seen=true",
                                      "solver=momentum nesterov=true momentum=0.5",
                                      "solver=momentum momentum_form=buffer dampening=0.5"};

static void compare_methods(int count, const char *options, int epochs) {
    char words[256];
    for (int i = 0; i < 2 * count; i++) {
        const char *method = methods[i / 2];
        if (strcmp(method, "solver=gd") == 0 && strstr(options, "batch")) continue;
        snprintf(words, sizeof words, "%s %s", options, i % 2 ? "average=true" : "");
        compare(method, words, true, epochs);
        if (i % 2) compare(method, words, false, epochs);
    }
}

TEST(lazy_updates_match_the_dense_loop_from_weak_to_strong_l2) {
    const char *const strengths[] = {"step=0.1 l2=0", "step=0.1 l2=1e-4", "step=0.1 l2=0.01", "step=0.1 l2=1",
                                     "step=0.004 l2=100"};
    make_table(50, 20, 2, false);
    for (int i = 0; i < COUNT(strengths); i++) compare_methods(COUNT(methods), strengths[i], 4);
}

TEST(a_step_may_erase_flip_or_halve_the_weights) {
    const char *const products[] = {"step=0.0625 l2=16", "step=0.0625 l2=32", "step=0.0625 l2=8",
                                    "step=0.0625 l2=16 l1=0.01", "step=0.0625 l2=32 l1=0.01"};
    make_table(50, 20, 2, false);
    for (int i = 0; i < COUNT(products); i++) compare_methods(4, products[i], 2);
    for (int i = 0; i < 2; i++) compare("solver=sag", products[i], true, 2);
    make_table(500, 20, 2, false);
    compare_methods(5, "step=0.0625 l2=8", 4);
}

TEST(l1_and_bounds_give_the_step_by_step_result_with_exact_zeros) {
    make_table(200, 20, 0, false);
    compare_methods(PROXIMAL, "step=0.2 l2=0 l1=0.002", 4);
    compare_methods(PROXIMAL, "step=0.2 l2=0.05 l1=0.01 lower=-0.1 upper=0.3", 3);
    compare_methods(COUNT(methods), "step=0.1 l2=1e-6 lower=0.05", 2);
}

/* The one row that holds feature 1 leaves a drift that carries its weight from above zero to below. */
TEST(an_untouched_weight_can_cross_zero) {
    make_table(600, 3, 0, false);
    t.y[7] = noise(-4, 1) * t.x[7][1] > 0 ? -100 : 100;
    compare_methods(3, "step=0.05 l2=0.001 l1=0.001", 3);
}

TEST(softmax_batches_weights_and_schedules_match_too) {
    const char *const options[] = {"step=0.1 l2=0.01 batch=2 average_from=10 average=true",
                                   "step=0.1 l2=0.01 batch=7 sampling=weighted",
                                   "step=0.3 l2=0.1 schedule=inverse_sqrt", "step=0.1 l2=0.1 intercept=false"};
    for (int i = 0; i < 2 * COUNT(options); i++) {
        make_table(50, i % 2 ? 20 : MOST_COLUMNS, i % 2 ? 3 : 2, true);
        compare_methods(COUNT(methods), options[i / 2], 2);
    }
    make_table(50, 5, 3, true);
    compare("solver=adam amsgrad=true", "step=0.1 l2=0 weight_decay=0.2 decoupled_decay=true", true, 2);
    compare_methods(PROXIMAL, "step=0.1 l2=0.1 l1=0.01 batch=3 penalty_factors=1,2,0,0.5,3 upper=1,1,0,1,0.2", 3);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lazy_updates_match_the_dense_loop_from_weak_to_strong_l2),
        cmocka_unit_test(a_step_may_erase_flip_or_halve_the_weights),
        cmocka_unit_test(l1_and_bounds_give_the_step_by_step_result_with_exact_zeros),
        cmocka_unit_test(an_untouched_weight_can_cross_zero),
        cmocka_unit_test(softmax_batches_weights_and_schedules_match_too),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
