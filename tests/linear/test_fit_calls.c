/* What sto_fit and sto_fit_path promise their caller: layouts, subsets, threads, starts, progress and errors. */
#include <pthread.h>

#include "support/reference.h"

/* One problem for each engine of `auto`, all too large to be polished. */
enum { KINDS = 4 };
static sample large_problem(int kind, int64_t outputs) {
    const bool sparse = kind > 0;
    sample problem = sample_of(
        (recipe){1, kind == 3 ? HINGE : LOGISTIC, 3000, sparse ? 4000 : 24, outputs, .per_row = sparse ? 6 : 0});
    if (kind == 2) problem.l1 = 1e-3;
    round_to_float32(&problem);
    return problem;
}

static double objective_of(const sto_model *model) { return sto_model_describe(model)->objective; }

static void assert_sound(const sto_model *model, const sample *problem, double best) {
    const char *fault = fault_in(model, problem, best);
    require(!fault, "%s", fault);
}

/* Both converged, so each must be within its gap of the other. */
static void assert_agree(const sto_model *model, const sto_model *other, const sample *problem) {
    assert_true(succeeded(sto_model_describe(model)->stop) && succeeded(sto_model_describe(other)->stop));
    assert_sound(model, problem, objective_of(other));
    assert_sound(other, problem, objective_of(model));
}

TEST(every_layout_reaches_the_optimum) {
    for (int run = 0; run < 3; run++) {
        sample problem = sample_of((recipe){2, LOGISTIC, 2500, 23, .outputs = run == 1 ? 3 : 1, .per_row = 6});
        problem.l1 = run == 2 ? 1e-3 : 0;
        round_to_float32(&problem);
        const double best = newton_optimum(&problem).objective;
        for (unsigned layout = 0; layout < LAYOUTS; layout++) {
            if (layout & DENSE && layout & (WIDE_STARTS | WIDE_INDICES)) continue;
            const sto_model *model = fit(&problem, layout, "");
            assert_true(succeeded(sto_model_describe(model)->stop));
            assert_sound(model, &problem, best);
        }
    }
}

TEST(index_types_give_the_same_bits) {
    for (int kind = 0; kind < KINDS; kind++) {
        const sample problem = large_problem(kind, 1);
        const sto_model *narrow = fit(&problem, CSR, "");
        assert_same_bits(narrow, fit(&problem, WIDE_STARTS, ""));
        assert_same_bits(narrow, fit(&problem, WIDE_STARTS | WIDE_INDICES, ""));
    }
}

TEST(implied_ones_give_the_same_optimum) {
    const sample problem = sample_of((recipe){3, LOGISTIC, 3000, 4000, .per_row = 6, .binary = true});
    sto_data data = data_of(&problem, WIDE_INDICES);
    data.x.values = nullptr;
    assert_optimal(fit_data(&data, nullptr), &problem, 1e-4);
}

TEST(any_numbers_can_be_classes) {
    const sample problem = sample_of((recipe){4, LOGISTIC, 200, 4, .outputs = 3});
    const double classes[] = {-7.5, 0, 1e9};
    sample renamed = problem;
    renamed.y = filled(200, 0);
    for (int i = 0; i < 200; i++) renamed.y[i] = classes[(int)problem.y[i]];
    const sto_model *model = fit(&renamed, DENSE, "");
    assert_memory_equal(sto_model_describe(model)->class_values, classes, sizeof classes);
    assert_same_bits(model, fit(&problem, DENSE, ""));
}

TEST(a_subset_is_those_rows_alone) {
    for (int kind = 0; kind < KINDS; kind++) {
        sample problem = large_problem(kind, 1);
        problem.weights = filled(problem.rows, 0), problem.offsets = filled(problem.rows, 0);
        int64_t *rows = SCRATCH(int64_t, 2500);
        for (int i = 0; i < 2500; i++) {
            rows[i] = draw_below(problem.rows); /* in any order, with repeats */
            problem.weights[rows[i]] = draw_uniform(0.5, 2);
            problem.offsets[rows[i]] = draw_uniform(-1, 1);
        }
        const sample part = sample_rows(&problem, rows, 2500);
        sto_data data = data_of(&problem, (unsigned[]){DENSE, CSR, FLOAT32, UNTIDY}[kind]);
        data.subset = rows;
        data.subset_size = 2500;
        const sto_model *model = fit_data(&data, settings_for(&problem, ""));
        assert_agree(model, fit(&part, CSR, ""), &part);
    }
}

TEST(a_fit_repeated_gives_the_same_bits) {
    const sample small = sample_of((recipe){5, LOGISTIC, 150, 4, .outputs = 3});
    const sto_model *first = fit(&small, DENSE, "threads=2");
    for (int repeat = 0; repeat < 100; repeat++) assert_same_bits(first, fit(&small, DENSE, "threads=2"));
    for (int kind = 0; kind < KINDS; kind++) {
        const sample problem = large_problem(kind, 3);
        assert_same_bits(fit(&problem, CSR, "threads=3"), fit(&problem, CSR, "threads=3"));
    }
}

/* Enough entries that the work is really shared. */
TEST(threads_reach_the_same_optimum_and_repeat_their_bits) {
    for (int run = 0; run < 2; run++) {
        const sample problem = sample_of((recipe){6, LOGISTIC, 40000, run ? 5000 : 24, .per_row = run ? 20 : 0});
        const sto_data data = data_of(&problem, run ? CSR : DENSE);
        const sto_settings *settings = settings_for(&problem, "threads=3");
        const sto_model *threaded = fit_data(&data, settings);
        assert_same_bits(threaded, fit_data(&data, settings));
        assert_agree(threaded, fit_data(&data, nullptr), &problem);
    }
}

typedef struct job {
    sto_data data;
    const sto_settings *settings;
    sto_model *model;
} job;

static void *run_job(void *argument) {
    job *work = argument;
    sto_fit(&work->data, work->settings, &work->model, nullptr);
    return nullptr;
}

TEST(two_fits_at_once_give_the_bits_of_one) {
    for (int kind = 0; kind < 2; kind++) {
        const sample problem = large_problem(kind, 3);
        job work = {data_of(&problem, kind ? CSR : DENSE), settings_for(&problem, "threads=2"), nullptr};
        pthread_t other;
        assert_int_equal(pthread_create(&other, nullptr, run_job, &work), 0);
        const sto_model *mine = fit_data(&work.data, work.settings);
        pthread_join(other, nullptr);
        assert_non_null(keep_model(work.model));
        assert_same_bits(mine, work.model);
        assert_same_bits(mine, fit_data(&work.data, work.settings));
    }
}

static const sto_model *fit_from(const sto_model *start, const sample *problem, const char *words) {
    sto_settings *settings = settings_for(problem, words);
    sto_settings_set_start(settings, start);
    const sto_data data = data_of(problem, CSR);
    return fit_data(&data, settings);
}

TEST(a_start_at_the_optimum_saves_epochs) {
    for (int kind = 0; kind < KINDS; kind++) {
        const sample problem = large_problem(kind, 1);
        const sto_model *cold = fit(&problem, CSR, "tol=1e-7"), *warm = fit_from(cold, &problem, "");
        assert_agree(warm, cold, &problem);
        assert_true(sto_model_describe(warm)->epochs < sto_model_describe(cold)->epochs);
    }
}

TEST(a_start_may_be_narrower_wrong_or_out_of_bounds) {
    for (int kind = 0; kind < KINDS; kind++) {
        sample problem = large_problem(kind, 1);
        const sample other = sample_of((recipe){7, problem.loss, 30, .columns = 10});
        problem.lower = filled(problem.columns, -0.1);
        assert_agree(fit_from(fit(&other, CSR, ""), &problem, ""), fit(&problem, CSR, ""), &problem);
    }
}

TEST(each_model_of_a_path_is_its_own_penaltys_optimum) {
    enum { COUNT = 5 };
    for (int run = 0; run < 6; run++) {
        sample problem = large_problem(run % 2, run == 4 ? 3 : 1);
        const double l1_ratio = (double[]){0, 1, 0.5}[run / 2];
        const sto_data data = data_of(&problem, run % 2 ? CSR : DENSE);
        sto_penalty grid[COUNT];
        sto_model *models[COUNT];
        assert_ok(sto_penalty_grid(&data, nullptr, l1_ratio, COUNT, grid, &error));
        assert_ok(sto_fit_path(&data, nullptr, grid, COUNT, models, &error));
        for (int p = 0; p < COUNT; p++) keep_model(models[p]);
        for (int p = 0; p < COUNT; p++) {
            problem.l2 = grid[p].l2;
            problem.l1 = grid[p].l1;
            assert_near(grid[p].l1 / (grid[p].l1 + grid[p].l2), l1_ratio, 1e-12);
            assert_true(p == 0 || grid[p].l1 + grid[p].l2 < grid[p - 1].l1 + grid[p - 1].l2);
            assert_memory_equal(&sto_model_describe(models[p])->penalty, &grid[p], sizeof *grid);
            assert_agree(models[p], fit(&problem, CSR, ""), &problem);
        }
        for (int64_t j = 0; l1_ratio > 0 && j < problem.columns; j++)
            assert_near(sto_model_describe(models[0])->coef[j], 0, 1e-9);
    }
}

typedef struct watcher {
    pthread_t thread;
    int64_t epochs_allowed, epochs;
    bool wrong_thread;
} watcher;

static bool cancel_in_time(const sto_progress *progress, void *user) {
    watcher *self = user;
    self->wrong_thread |= !pthread_equal(self->thread, pthread_self());
    self->epochs += progress->epoch_ended && progress->epoch > 0;
    return self->epochs >= self->epochs_allowed;
}

TEST(a_cancelled_fit_returns_its_best_with_a_true_gap) {
    for (int kind = 0; kind < KINDS; kind++) {
        const sample problem = large_problem(kind, 1);
        const sto_data data = data_of(&problem, CSR);
        watcher seen = {pthread_self(), .epochs_allowed = 1};
        sto_settings *settings = settings_for(&problem, "tol=1e-13 threads=2");
        sto_settings_set_progress(settings, cancel_in_time, &seen);
        const sto_model *model = fit_data(&data, settings);
        assert_string_equal(sto_stop_name(sto_model_describe(model)->stop), "cancelled");
        assert_true(seen.epochs <= 2 && !seen.wrong_thread);
        assert_sound(model, &problem, objective_of(fit(&problem, CSR, "tol=1e-7")));
    }
}

/* Such a fit is too large to be measured again before it returns. Its rows repeat ten stored ones, to save memory. */
TEST(a_large_fit_cancelled_before_any_certificate_claims_nothing) {
    enum { ROWS = 4000, COLUMNS = 40000, ENTRIES = 7800 };
    int32_t *indices = SCRATCH(int32_t, 10 * ENTRIES), starts[11];
    int64_t *subset = SCRATCH(int64_t, ROWS);
    for (int e = 0; e < 10 * ENTRIES; e++) indices[e] = e % ENTRIES * 5 + e / ENTRIES % 5;
    for (int i = 0; i <= 10; i++) starts[i] = i * ENTRIES;
    for (int i = 0; i < ROWS; i++) subset[i] = i % 10;
    const sto_data data = {.x = {10, COLUMNS, .row_starts = starts, .indices = indices, .entries = 10 * ENTRIES},
                           .y = (double[]){0, 1, 1, 0, 1, 0, 0, 1, 1, 1},
                           .subset = subset,
                           .subset_size = ROWS};
    watcher seen = {pthread_self(), .epochs_allowed = 1};
    sto_settings *settings = settings_of("solver=sdca tol=1e-13");
    sto_settings_set_progress(settings, cancel_in_time, &seen);
    sto_model *model;
    assert_ok(sto_fit(&data, settings, &model, &error));
    sto_settings_free(settings);
    assert_string_equal(sto_stop_name(sto_model_describe(keep_model(model))->stop), "cancelled");
    assert_true(isinf(sto_model_describe(model)->gap));
}

TEST(a_cancelled_path_leaves_later_models_null) {
    const sample problem = large_problem(1, 1);
    const sto_data data = data_of(&problem, CSR);
    watcher seen = {pthread_self(), .epochs_allowed = 1};
    sto_settings *settings = settings_for(&problem, "tol=1e-13");
    sto_settings_set_progress(settings, cancel_in_time, &seen);
    sto_model *models[2];
    assert_ok(sto_fit_path(&data, settings, (sto_penalty[]){{1e-3, 0}, {1e-4, 0}}, 2, models, &error));
    assert_int_equal(sto_model_describe(keep_model(models[0]))->stop, STO_STOP_CANCELLED);
    assert_null(models[1]);
}

static void assert_fit_refused(const sto_data *data, const char *words, sto_status status, const char *text) {
    sto_settings *settings = settings_of(words);
    sto_model *model;
    assert_refused(sto_fit(data, settings, &model, &error), status, text);
    assert_null(model);
    sto_settings_free(settings);
}

TEST(a_bad_number_is_named_with_its_row) {
    for (int run = 0; run < 4; run++) {
        sample problem = sample_of((recipe){8, LOGISTIC, run < 2 ? 20 : 20000, .columns = 12});
        problem.weights = filled(problem.rows, 1), problem.offsets = filled(problem.rows, 0);
        double *const places[] = {&problem.values[17 * 12 + 3], &problem.y[17], &problem.weights[17],
                                  &problem.offsets[17]};
        for (int trial = 0; trial < 8; trial++) {
            double *place = places[trial / 2];
            const double before = *place;
            *place = trial % 2 ? NAN : INFINITY;
            const sto_data data = data_of(&problem, run % 2 ? DENSE | FLOAT32 : CSR);
            assert_fit_refused(&data, "threads=2", STO_ERROR_DATA, "row 17");
            *place = before;
        }
    }
}

TEST(labels_and_weights_that_the_loss_cannot_take) {
    const sto_data good = {{3, 1, .values = (double[]){1, 2, 3}}, .y = (double[]){1, -1, 1}};
    assert_fit_refused(&good, "loss=poisson", STO_ERROR_DATA, "row 1");
    sto_data data = good;
    data.weights = (double[]){1, 1, -2};
    assert_fit_refused(&data, "", STO_ERROR_DATA, "row 2");
    data.weights = (double[]){0, 0, 0};
    assert_fit_refused(&data, "", STO_ERROR_DATA, "weight is zero");
    data = good;
    data.y = (double[]){1, 1, 1};
    assert_fit_refused(&data, "", STO_ERROR_DATA, "one class");
    data.x.rows = 0;
    assert_fit_refused(&data, "", STO_ERROR_DATA, "no rows");
    assert_fit_refused(&good, "class_weights=0,0", STO_ERROR_DATA, "zero");
}

TEST(settings_that_do_not_fit_the_data) {
    const sto_data data = {{2, 3, .values = (double[]){1, 2, 3, 4, 5, 6}}, .y = (double[]){0, 1}};
    assert_fit_refused(&data, "lower=0,2,0 upper=1", STO_ERROR_SETTING, "feature 1");
    assert_fit_refused(&data, "lower=0,0", STO_ERROR_SETTING, "lower");
    assert_fit_refused(&data, "lower=inf", STO_ERROR_SETTING, "feature 0");
    assert_fit_refused(&data, "penalty_factors=1,1", STO_ERROR_SETTING, "penalty_factors");
    assert_fit_refused(&data, "class_weights=1,2,3", STO_ERROR_SETTING, "class_weights");

    const sample wider = sample_of((recipe){9, LOGISTIC, 30, .columns = 4});
    sto_settings *settings = settings_for(&wider, "");
    sto_settings_set_start(settings, fit(&wider, DENSE, ""));
    sto_model *model;
    assert_refused(sto_fit(&data, settings, &model, &error), STO_ERROR_SETTING, "4 features");
}

TEST(malformed_csr_is_refused) {
    sto_data data = {{2, 4, .row_starts = (int32_t[]){0, 1, 2}, .indices = (int32_t[]){0, 4}, .entries = 2},
                     .y = (double[]){0, 1}};
    assert_fit_refused(&data, "", STO_ERROR_DATA, "row 1: index 4");
    data.x.indices = (int32_t[]){-1, 0};
    assert_fit_refused(&data, "", STO_ERROR_DATA, "row 0: index -1");
    data.x.indices = (int64_t[]){0, 3000000000};
    data.x.index_type = STO_INT64;
    assert_fit_refused(&data, "", STO_ERROR_DATA, "index 3000000000");
    data.x.indices = (int64_t[]){0, 1};
    data.subset = (int64_t[]){0, 2};
    data.subset_size = 2;
    assert_fit_refused(&data, "", STO_ERROR_DATA, "subset[1]");
    data.x.row_starts = (int32_t[]){0, 2, 1};
    assert_fit_refused(&data, "", STO_ERROR_DATA, "row_starts[2]");
}

int main(int count, char **arguments) {
    if (count > 1) cmocka_set_test_filter(arguments[1]);
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(every_layout_reaches_the_optimum),
        SAMPLE_TEST(index_types_give_the_same_bits),
        SAMPLE_TEST(implied_ones_give_the_same_optimum),
        SAMPLE_TEST(any_numbers_can_be_classes),
        SAMPLE_TEST(a_subset_is_those_rows_alone),
        SAMPLE_TEST(a_fit_repeated_gives_the_same_bits),
        SAMPLE_TEST(threads_reach_the_same_optimum_and_repeat_their_bits),
        SAMPLE_TEST(two_fits_at_once_give_the_bits_of_one),
        SAMPLE_TEST(a_start_at_the_optimum_saves_epochs),
        SAMPLE_TEST(a_start_may_be_narrower_wrong_or_out_of_bounds),
        SAMPLE_TEST(each_model_of_a_path_is_its_own_penaltys_optimum),
        SAMPLE_TEST(a_cancelled_fit_returns_its_best_with_a_true_gap),
        SAMPLE_TEST(a_large_fit_cancelled_before_any_certificate_claims_nothing),
        SAMPLE_TEST(a_cancelled_path_leaves_later_models_null),
        SAMPLE_TEST(a_bad_number_is_named_with_its_row),
        SAMPLE_TEST(labels_and_weights_that_the_loss_cannot_take),
        SAMPLE_TEST(settings_that_do_not_fit_the_data),
        SAMPLE_TEST(malformed_csr_is_refused),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
