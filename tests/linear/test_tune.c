/* Holdout splits, constant models and cross-validation. */
#include <pthread.h>

#include "support/reference.h"

static sto_split holdout(const sample *problem, const char *words, double fraction) {
    const sto_data data = data_of(problem, CSR);
    sto_split split;
    assert_ok(
        sto_holdout(&data, settings_for(problem, words), fraction, SCRATCH(int64_t, problem->rows), &split, &error));
    return split;
}

/* Sorted by class: 700, 290, 9 and 1 rows. */
static sample skewed_classes() {
    const sample problem = sample_of((recipe){1, LOGISTIC, 1000, 3, .outputs = 4});
    for (int i = 0; i < 1000; i++) problem.y[i] = (i >= 700) + (i >= 990) + (i >= 999);
    return problem;
}

TEST(a_holdout_takes_its_share_of_each_class) {
    const sample problem = skewed_classes();
    const sto_split split = holdout(&problem, "", 0.2);
    int held[4] = {}, uses[1000] = {};
    for (int64_t i = 0; i < split.held_out.subset_size; i++) {
        assert_true(i == 0 || split.held_out.subset[i] > split.held_out.subset[i - 1]);
        held[(int)problem.y[split.held_out.subset[i]]]++;
        uses[split.held_out.subset[i]]++;
    }
    for (int64_t i = 0; i < split.training.subset_size; i++) uses[split.training.subset[i]]++;
    assert_memory_equal(held, ((int[]){140, 58, 2, 0}), sizeof held);
    for (int i = 0; i < 1000; i++) assert_int_equal(uses[i], 1);

    const size_t bytes = 200 * sizeof(int64_t);
    assert_memory_equal(holdout(&problem, "", 0.2).held_out.subset, split.held_out.subset, bytes);
    assert_memory_not_equal(holdout(&problem, "seed=1", 0.2).held_out.subset, split.held_out.subset, bytes);
}

TEST(an_ordered_holdout_is_the_last_rows) {
    const sample problem = skewed_classes();
    const sto_split split = holdout(&problem, "ordered=true", 0.1);
    assert_int_equal(split.held_out.subset_size, 100);
    for (int i = 0; i < 100; i++) assert_int_equal(split.held_out.subset[i], 900 + i);
}

TEST(a_holdout_needs_rows_on_both_sides) {
    const sample problem = sample_of((recipe){2, SQUARED, 3, .columns = 1});
    const sto_data data = data_of(&problem, DENSE);
    const sto_settings *settings = settings_for(&problem, "");
    int64_t rows[3];
    sto_split split;
    assert_refused(sto_holdout(&data, settings, 0.1, rows, &split, &error), STO_ERROR_DATA, "too few");
    assert_refused(sto_holdout(&data, settings, 1, rows, &split, &error), STO_ERROR_SETTING, "below 1");
    assert_int_equal(holdout(&problem, "", 0.99).training.subset_size, 1);
}

static double constant_for(const double *y, const char *words) {
    const sto_data data = {{4, 1, .values = (double[]){1, 2, 3, 4}}, y, .weights = (double[]){1, 1, 2, 1}};
    sto_settings *settings = settings_of(words);
    sto_model *model;
    assert_ok(sto_fit_constant(&data, settings, &model, &error));
    sto_settings_free(settings);
    assert_int_equal(sto_model_describe(keep_model(model))->features, 0);
    return sto_model_describe(model)->intercept[0];
}

TEST(constant_models_have_closed_forms) {
    const double amounts[] = {1, 2, 4, 9}, classes[] = {0, 1, 1, 1};
    assert_near(constant_for(amounts, "loss=squared intercept=false solver=sgd lower=1 l1=3"), 4, 1e-12);
    assert_near(constant_for(amounts, "loss=poisson"), log(4), 1e-9);
    assert_near(constant_for(amounts, "loss=quantile quantile=0.3"), 2, 1e-9);
    assert_near(constant_for(amounts, "loss=huber huber_threshold=0.5"), 3.75, 1e-9);
    assert_near(constant_for(classes, "loss=logistic"), log(4), 1e-9);
    assert_near(constant_for(classes, "balanced=true"), 0, 1e-9);
    assert_near(constant_for(classes, "loss=hinge"), 1, 1e-9);
}

static const sto_penalty PENALTIES[] = {{10, 0}, {0, 0.05}, {1e-2, 1e-3}, {1e-6, 0}};
enum { COUNT = sizeof PENALTIES / sizeof *PENALTIES };

typedef struct tuned {
    sto_curve curve;
    const sto_model *model;
} tuned;

static tuned keep_tuned(sto_curve *curve, sto_model *model) {
    tuned result = {*curve, keep_model(model)};
    result.curve.points =
        memcpy(SCRATCH(sto_curve_point, curve->count), curve->points, (size_t)curve->count * sizeof(sto_curve_point));
    sto_curve_free(curve);
    return result;
}

static tuned tune(const sample *problem, const char *words, const sto_penalty *penalties, int64_t count) {
    const sto_data data = data_of(problem, CSR);
    sto_curve *curve;
    sto_model *model;
    assert_ok(sto_tune(&data, settings_for(problem, words), penalties, count, &curve, &model, &error));
    return keep_tuned(curve, model);
}

/* The held-out loss of a Newton solve on all but the given third of 120 rows. */
static double loss_of_third(sample problem, sto_penalty penalty, int third, double *weight) {
    int64_t rows[120];
    for (int i = 0; i < 120; i++) rows[i] = (i + 40 * third) % 120;
    problem.l2 = penalty.l2;
    problem.l1 = penalty.l1;
    const sample held_out = sample_rows(&problem, rows, 40), training = sample_rows(&problem, rows + 40, 80);
    const optimum best = newton_optimum(&training);
    *weight = total_weight(&held_out) / total_weight(&problem);
    return plain_loss(&held_out, best.coef, best.intercept);
}

static void assert_matches_thirds(tuned result, sample problem) {
    for (int p = 0; p < COUNT; p++) {
        double losses[3], shares[3], mean = 0, variance = 0;
        for (int f = 0; f < 3; f++) losses[f] = loss_of_third(problem, PENALTIES[p], f, &shares[f]);
        for (int f = 0; f < 3; f++) mean += shares[f] * losses[f];
        for (int f = 0; f < 3; f++) variance += shares[f] * pow(losses[f] - mean, 2);
        assert_near(result.curve.points[p].held_out.loss, mean, 1e-6 * mean);
        assert_near(result.curve.points[p].loss_error, sqrt(variance / 2), 1e-6 * mean);
        assert_true(result.curve.points[result.curve.best].held_out.loss <= result.curve.points[p].held_out.loss);
    }
    problem.l2 = PENALTIES[result.curve.best].l2;
    problem.l1 = PENALTIES[result.curve.best].l1;
    assert_optimal(result.model, &problem, 1e-9);
}

TEST(the_curve_matches_folds_made_by_hand) {
    sample problem = sample_of((recipe){3, POISSON, 120, .columns = 6});
    problem.weights = filled(120, 0), problem.offsets = filled(120, 0);
    for (int i = 0; i < 120; i++)
        problem.weights[i] = draw_uniform(0.1, 3), problem.offsets[i] = draw_uniform(-0.2, 0.2);
    const tuned result = tune(&problem, "folds=3 ordered=true threads=2", PENALTIES, COUNT);
    assert_matches_thirds(result, problem);
    assert_near(result.curve.points[3].nonzeros, 6, 0);
    double constant = 0, share;
    for (int f = 0; f < 3; f++) {
        const double loss = loss_of_third(problem, (sto_penalty){1e12, 0}, f, &share);
        constant += share * loss;
    }
    assert_near(result.curve.constant.loss, constant, 1e-7);
}

TEST(the_callers_own_folds_count_class_weights) {
    const sample problem = sample_of((recipe){4, LOGISTIC, 120, 3, .outputs = 3});
    const sto_data data = data_of(&problem, DENSE);
    const sto_settings *settings = settings_for(&problem, "class_weights=1,4,2");
    int64_t twice[240];
    for (int i = 0; i < 240; i++) twice[i] = i % 120;
    sto_split splits[3];
    for (int f = 0; f < 3; f++) {
        splits[f] = (sto_split){{.subset = twice + 40 * f + 40, .subset_size = 80},
                                {.subset = twice + 40 * f, .subset_size = 40}};
    }
    sto_curve *curve;
    sto_model *model;
    assert_ok(sto_tune_splits(&data, settings, splits, 3, PENALTIES, COUNT, &curve, &model, &error));
    sample weighted = problem;
    weighted.weights = filled(120, 0);
    for (int i = 0; i < 120; i++) weighted.weights[i] = (double[]){1, 4, 2}[(int)problem.y[i]];
    assert_matches_thirds(keep_tuned(curve, model), weighted);

    for (int i = 0; i < 120; i++) problem.y[i] = i == 50 ? 2 : i % 2;
    assert_refused(sto_tune_splits(&data, settings, splits, 3, PENALTIES, COUNT, &curve, &model, &error),
                   STO_ERROR_DATA, "class 2");
    twice[0] = 120;
    assert_refused(sto_tune_splits(&data, settings, splits, 3, PENALTIES, COUNT, &curve, &model, &error),
                   STO_ERROR_DATA, "subset[0]");
}

static void assert_same_curve(tuned result, tuned other) {
    for (int p = 0; p < COUNT; p++)
        assert_near(result.curve.points[p].held_out.loss, other.curve.points[p].held_out.loss, 1e-9);
}

TEST(threads_and_weightless_rows_leave_the_curve_alone) {
    sample problem = sample_of((recipe){5, LOGISTIC, 400, .columns = 4});
    int64_t even[200];
    for (int i = 0; i < 200; i++) even[i] = 2 * i;
    const sample half = sample_rows(&problem, even, 200);
    problem.weights = filled(400, 0);
    for (int i = 0; i < 200; i++) problem.weights[even[i]] = 1;
    const tuned plain = tune(&half, "", PENALTIES, COUNT);
    assert_same_curve(plain, tune(&half, "threads=2", PENALTIES, COUNT));
    assert_same_curve(plain, tune(&half, "threads=12", PENALTIES, COUNT));
    assert_same_curve(plain, tune(&problem, "", PENALTIES, COUNT));
    assert_true(plain.curve.points[3].held_out.loss !=
                tune(&half, "seed=1", PENALTIES, COUNT).curve.points[3].held_out.loss);
}

/* So many columns that the path is fitted in pieces. */
TEST(empty_columns_leave_the_curve_alone) {
    sample problem = sample_of((recipe){6, SQUARED, 60, .columns = 3});
    const tuned narrow = tune(&problem, "folds=2", PENALTIES, COUNT);
    problem.columns = 1500000;
    const tuned wide = tune(&problem, "folds=2 tol=1e-12", PENALTIES, COUNT);
    for (int p = 0; p < COUNT; p++)
        assert_near(wide.curve.points[p].held_out.loss, narrow.curve.points[p].held_out.loss, 1e-5);
}

TEST(the_default_grid_brackets_the_best_penalty) {
    for (int run = 0; run < 4; run++) {
        const sample problem = sample_of((recipe){7, run % 2 ? SQUARED : LOGISTIC, 200, .columns = 40});
        const sto_curve curve = tune(&problem, run < 2 ? "folds=3" : "folds=3 l1_ratio=1", nullptr, 0).curve;
        assert_int_equal(curve.count, 20);
        assert_between(curve.best, 1, 18);
        assert_true(curve.points[curve.best].held_out.loss < 0.95 * curve.constant.loss);
        assert_true(run < 2 || (curve.points[0].nonzeros < 3 && curve.points[19].nonzeros > 30));
        for (int p = 0; p < 20; p++) assert_int_equal(curve.points[p].short_of_tol, 0);
    }
}

TEST(one_large_column_does_not_cut_the_grid_short) {
    sample problem = sample_of((recipe){7, SQUARED, 400, .columns = 8});
    for (int run = 0; run < 2; run++) {
        const char *words = run ? "folds=3 l1_ratio=1" : "folds=3 l1_ratio=0.5";
        const sto_curve plain = tune(&problem, words, nullptr, 0).curve;
        transform_column(&problem, 0, 1e6, 0);
        const sto_curve raw = tune(&problem, words, nullptr, 0).curve;
        transform_column(&problem, 0, 1e-6, 0);
        assert_true(raw.points[raw.best].held_out.loss < 1.05 * plain.points[plain.best].held_out.loss);
    }
}

TEST(folds_that_stop_short_are_counted) {
    const sample problem = sample_of((recipe){8, LOGISTIC, 3000, 4000, .per_row = 6});
    assert_int_equal(tune(&problem, "epochs=1 tol=1e-12 folds=3", PENALTIES + 3, 1).curve.points[0].short_of_tol, 3);
}

static void assert_not_tuned(const sample *problem, const sto_settings *settings, sto_status status, const char *text) {
    const sto_data data = data_of(problem, CSR);
    sto_curve *curve;
    sto_model *model;
    assert_refused(sto_tune(&data, settings, PENALTIES, COUNT, &curve, &model, &error), status, text);
    assert_true(!curve && !model);
}

TEST(bad_input_is_named) {
    const sample skewed = skewed_classes(), problem = sample_of((recipe){9, SQUARED, 20, .columns = 2});
    assert_not_tuned(&skewed, nullptr, STO_ERROR_DATA, "class 3 has only 1 row, too few for 5 folds");
    assert_not_tuned(&problem, settings_for(&problem, "folds=21"), STO_ERROR_DATA, "there are 20");
    assert_not_tuned(&problem, settings_for(&problem, "l2=1"), STO_ERROR_SETTING, "l2");
    problem.values[15] = NAN;
    assert_not_tuned(&problem, settings_for(&problem, "threads=3"), STO_ERROR_DATA, "row 7");
}

TEST(every_fold_holds_each_class) {
    const sample problem = skewed_classes();
    problem.y[999] = 2;
    assert_true(isfinite(tune(&problem, "folds=10", PENALTIES, 1).curve.points[0].held_out.loss));
    assert_true(isfinite(tune(&problem, "folds=10 ordered=true", PENALTIES, 1).curve.points[0].held_out.loss));
}

typedef struct watcher {
    pthread_t thread;
    int64_t cancel_at, part;
    bool misled;
} watcher;

static bool watch(const sto_progress *progress, void *user) {
    watcher *self = user;
    self->misled |= !pthread_equal(self->thread, pthread_self()) || progress->parts != 5 * COUNT + 1;
    self->misled |= progress->part < self->part || (progress->model && progress->part != 5 * COUNT);
    self->part = progress->part;
    return progress->part >= self->cancel_at;
}

TEST(progress_rises_on_the_callers_thread_and_can_cancel) {
    const sample problem = sample_of((recipe){10, LOGISTIC, 3000, 4000, .per_row = 6});
    const sto_data data = data_of(&problem, CSR);
    sto_settings *settings = settings_for(&problem, "threads=2 epochs=20");
    watcher seen = {pthread_self(), .cancel_at = 1};
    sto_settings_set_progress(settings, watch, &seen);
    assert_not_tuned(&problem, settings, STO_ERROR_CANCELLED, "cancelled");
    assert_false(seen.misled);

    seen = (watcher){pthread_self(), .cancel_at = 5 * COUNT};
    sto_curve *curve;
    sto_model *model;
    assert_ok(sto_tune(&data, settings, PENALTIES, COUNT, &curve, &model, &error));
    assert_int_equal(sto_model_describe(keep_tuned(curve, model).model)->stop, STO_STOP_CANCELLED);
    assert_false(seen.misled);
}

int main() {
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_holdout_takes_its_share_of_each_class),
        SAMPLE_TEST(an_ordered_holdout_is_the_last_rows),
        SAMPLE_TEST(a_holdout_needs_rows_on_both_sides),
        SAMPLE_TEST(constant_models_have_closed_forms),
        SAMPLE_TEST(the_curve_matches_folds_made_by_hand),
        SAMPLE_TEST(the_callers_own_folds_count_class_weights),
        SAMPLE_TEST(threads_and_weightless_rows_leave_the_curve_alone),
        SAMPLE_TEST(empty_columns_leave_the_curve_alone),
        SAMPLE_TEST(the_default_grid_brackets_the_best_penalty),
        SAMPLE_TEST(one_large_column_does_not_cut_the_grid_short),
        SAMPLE_TEST(folds_that_stop_short_are_counted),
        SAMPLE_TEST(bad_input_is_named),
        SAMPLE_TEST(every_fold_holds_each_class),
        SAMPLE_TEST(progress_rises_on_the_callers_thread_and_can_cancel),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
