/* The named methods through sto_fit. */
#include "optim/plain.h"

enum { ROWS = 1000, COLUMNS = 5 };

static double x[ROWS][COLUMNS], y[ROWS];
static const sto_data data = {.x = {.rows = ROWS, .columns = COLUMNS, .values = x}, .y = y};

static const char *const solvers[] = {"solver=gd",      "solver=sag",      "solver=saga",
                                      "solver=svrg",    "solver=sgd",      "solver=adam",
                                      "solver=adagrad", "solver=momentum", "solver=momentum nesterov=true"};
enum { SMOOTH_ONLY = 4 };

static double normal(int64_t stream, int64_t i) {
    return sqrt(-2 * log((1 - noise(stream, 2 * i)) / 2)) * cos(M_PI * noise(stream, 2 * i + 1));
}

/* Labels are a noisy score, cut into `levels` whole numbers unless that is 0. */
static void make_data(int levels) {
    for (int i = 0; i < ROWS; i++) {
        for (int j = 0; j < COLUMNS; j++) x[i][j] = normal(j, i);
        const double score = x[i][0] - 0.5 * x[i][1] + 0.2 * x[i][2] + normal(-1, i) + 0.3;
        y[i] = levels ? fmin(fmax(floor(score + levels / 2.), 0), levels - 1) : score;
    }
}

static sto_model *fit(const sto_data *rows, const char *words, const char *more) {
    sto_settings *settings = settings_from(words, more);
    sto_model *model;
    assert_ok(sto_fit(rows, settings, &model, &error));
    sto_settings_free(settings);
    return model;
}

static double objective_of(const sto_data *rows, const char *words, const char *more) {
    sto_model *model = fit(rows, words, more);
    const double objective = sto_model_describe(model)->objective;
    sto_model_free(model);
    return objective;
}

TEST(every_method_nears_the_optimum_of_every_loss_with_no_step_given) {
    const struct {
        const char *words;
        int levels;
        bool smooth;
    } problems[] = {
        {"loss=logistic", 2, true},      {"loss=logistic", 3, true},  {"loss=squared_hinge", 2, true},
        {"loss=squared", 0, true},       {"loss=huber", 0, true},     {"loss=poisson", 5, true},
        {"loss=hinge", 2, false},        {"loss=quantile", 0, false}, {"loss=squared lower=0 upper=0.5", 0, true},
        {"loss=squared l1=0.1", 0, true}};
    char words[128];
    for (int p = 0; p < COUNT(problems); p++) {
        make_data(problems[p].levels);
        const double optimum = objective_of(&data, problems[p].words, "");
        snprintf(words, sizeof words, "%s epochs=40", problems[p].words);
        for (int i = problems[p].smooth ? 0 : SMOOTH_ONLY; i < COUNT(solvers); i++) {
            if (i == 1 && strstr(words, "l1")) continue;
            const double gap = objective_of(&data, words, solvers[i]) / optimum - 1;
            require(gap > -1e-9 && gap < (i < SMOOTH_ONLY ? 1e-4 : 3e-3), "%s %s ends %g away", words, solvers[i], gap);
        }
    }
}

enum { MANY = 300000 };

/* One column, with a few rows a thousand times the rest. Enough rows for a second thread to measure the epochs. */
static sto_data rows_with_outliers() {
    static double column[MANY], labels[MANY];
    for (int i = 0; i < MANY; i++) {
        column[i] = normal(0, i) * (i % 60000 == 9 ? 1000 : 1);
        labels[i] = column[i] + normal(1, i);
    }
    return (sto_data){.x = {.rows = MANY, .columns = 1, .values = column}, .y = labels};
}

TEST(a_chosen_step_survives_unseen_rows_and_threads_change_no_weight) {
    const sto_data rows = rows_with_outliers();
    const char *const runs[] = {"loss=squared epochs=2 tol=0 solver=sgd", "loss=squared epochs=2 tol=0 solver=saga"};
    for (int i = 0; i < COUNT(runs); i++) {
        sto_model *alone = fit(&rows, runs[i], "threads=1"), *shared = fit(&rows, runs[i], "threads=2");
        const sto_model_info *one = sto_model_describe(alone), *two = sto_model_describe(shared);
        assert_true(i > 0 || one->objective < 1);
        assert_near(two->step / one->step, 1, 1e-12);
        assert_near(two->coef[0], one->coef[0], 1e-10);
        assert_near(two->objective, one->objective, 1e-10);
        sto_model_free(alone);
        sto_model_free(shared);
    }
}

TEST(every_method_meets_the_conditions_for_a_minimum_on_a_ball) {
    make_data(0);
    for (int i = 0; i < 2 * COUNT(solvers); i++) {
        const bool round = i % 2;
        sto_model *model = fit(&data, solvers[i / 2],
                               round ? "loss=squared l2=0 epochs=40 radius=0.6 constraint=l2_ball"
                                     : "loss=squared l2=0 epochs=40 radius=0.6 constraint=l1_ball");
        const sto_model_info *info = sto_model_describe(model);
        double g[COLUMNS] = {}, norm = 0, dual_norm = 0, along = 0;
        for (int row = 0; row < ROWS; row++) {
            double residual = info->intercept[0] - y[row];
            for (int j = 0; j < COLUMNS; j++) residual += x[row][j] * info->coef[j];
            for (int j = 0; j < COLUMNS; j++) g[j] += residual * x[row][j] / ROWS;
        }
        for (int j = 0; j < COLUMNS; j++) {
            norm = round ? hypot(norm, info->coef[j]) : norm + fabs(info->coef[j]);
            dual_norm = round ? hypot(dual_norm, g[j]) : fmax(dual_norm, fabs(g[j]));
            along += g[j] * info->coef[j];
        }
        /* Frank and Wolfe's gap bounds the distance from the minimum. */
        const double gap = along + 0.6 * dual_norm;
        require(norm <= 0.6 + 1e-12 && gap < (i / 2 < SMOOTH_ONLY ? 1e-3 : 2e-2), "%s: norm %g, gap %g", solvers[i / 2],
                norm, gap);
        sto_model_free(model);
    }
}

TEST(averaged_sgd_with_l1_finds_the_shrunken_weight) {
    make_data(0);
    for (int i = 0; i < ROWS; i++) y[i] = x[i][0];
    sto_model *model = fit(&data, "solver=sgd average=true", "loss=squared l1=0.1 epochs=20");
    assert_near(sto_model_describe(model)->coef[0], 0.9, 0.02);
    sto_model_free(model);
}

static double inverse_sqrt(int64_t t, void *) { return 1 / sqrt((double)t); }

TEST(the_callers_schedule_is_followed) {
    make_data(2);
    sto_settings *settings = settings_of("solver=sgd step=0.5 epochs=2");
    sto_settings_set_schedule(settings, inverse_sqrt, nullptr);
    sto_model *model;
    assert_ok(sto_fit(&data, settings, &model, &error));
    assert_true(sto_model_describe(model)->objective ==
                objective_of(&data, "solver=sgd step=0.5 epochs=2", "schedule=inverse_sqrt"));
    sto_model_free(model);
    sto_settings_free(settings);
}

TEST(faults_are_named) {
    const struct {
        const char *words, *text;
        sto_status status;
    } cases[] = {{"solver=sgd step=100 loss=squared", "of size 100", STO_ERROR_DIVERGED},
                 {"solver=momentum step=100 loss=squared", "momentum diverged after step", STO_ERROR_DIVERGED},
                 {"solver=saga loss=quantile", "needs a smooth loss", STO_ERROR_SETTING},
                 {"solver=sag l1=1 loss=squared", "use saga", STO_ERROR_SETTING},
                 {"solver=sgd line_search=true loss=squared", "it is for gd and sag", STO_ERROR_SETTING},

                 {"step=0.1 loss=squared", "no meaning with solver auto", STO_ERROR_SETTING}};
    make_data(0);
    for (int i = 0; i < COUNT(cases); i++) {
        sto_settings *settings = settings_of(cases[i].words);
        sto_model *model;
        assert_refused(sto_fit(&data, settings, &model, &error), cases[i].status, cases[i].text);
        sto_model_free(model);
        sto_settings_free(settings);
    }
}

/* With the identity for a matrix, least squares projects the labels: here by taking 0.15, or adding 0.2. */
TEST(a_simplex_gives_the_projection_of_the_labels) {
    const double labels[2][3] = {{0.9, 0.4, -1}, {0.5, 0.1, -1}}, expected[2][3] = {{0.75, 0.25, 0}, {0.7, 0.3, 0}};
    sto_settings *settings = settings_of("loss=squared l2=0 intercept=false constraint=simplex tol=1e-10");
    for (int run = 0; run < 2; run++) {
        const sto_data identity = {.x = {3, 3, .values = (double[]){1, 0, 0, 0, 1, 0, 0, 0, 1}}, .y = labels[run]};
        sto_model *model;
        assert_ok(sto_fit(&identity, settings, &model, &error));
        assert_string_equal(sto_stop_name(sto_model_describe(model)->stop), "converged");
        for (int j = 0; j < 3; j++) assert_near(sto_model_describe(model)->coef[j], expected[run][j], 1e-4);
        sto_model_free(model);
    }
    sto_settings_free(settings);
}

static double explodes_late(int64_t t, void *) { return t <= 20 ? 0.01 : 1e30; }

TEST(a_late_divergence_leaves_the_last_good_model) {
    make_data(0);
    sto_settings *settings = settings_of("solver=sgd loss=squared epoch_steps=10 tol=0 epochs=2");
    sto_settings_set_schedule(settings, explodes_late, nullptr);
    sto_model *good, *rescued;
    assert_ok(sto_fit(&data, settings, &good, &error));
    assert_ok(sto_settings_set(settings, "epochs", "5", &error));
    assert_refused(sto_fit(&data, settings, &rescued, &error), STO_ERROR_DIVERGED, "diverged");
    require(rescued, "there is no model");
    assert_memory_equal(sto_model_describe(rescued)->coef, sto_model_describe(good)->coef,
                        (size_t)data.x.columns * sizeof(double));
    sto_model_free(good);
    sto_model_free(rescued);
    sto_settings_free(settings);
}

TEST(after_30_passes_on_a9a_sag_is_ten_times_nearer_than_the_best_sgd) {
    const double optimum = 0.323349173261;
    FILE *file = fopen(test_data("libsvm/a9a"), "rb");
    require(file, "a9a is missing");
    sto_dataset *a9a;
    assert_ok(sto_dataset_read(&(sto_source){"a9a", sto_read_stdio, file}, 1, nullptr, nullptr, &a9a, &error));
    fclose(file);
    const sto_data *rows = &sto_dataset_describe(a9a)->data;
    /* The best of each kind, from a search in factors of three, with neighbours for the overall best. */
    const char *const rivals[] = {"step=0.003",
                                  "step=0.03 schedule=power",
                                  "step=0.03 average_from=300000",
                                  "step=0.03 schedule=cosine",
                                  "step=0.1 schedule=cosine",
                                  "step=0.3 schedule=cosine"};
    double best = INFINITY;
    for (int i = 0; i < COUNT(rivals); i++)
        best = fmin(best, objective_of(rows, "solver=sgd epochs=30 tol=0", rivals[i]));
    const double sag = objective_of(rows, "solver=sag epochs=30 tol=0", "");
    require(sag >= optimum - 1e-11 && sag - optimum < (best - optimum) / 10, "sag is %g away, sgd %g", sag - optimum,
            best - optimum);
    sto_dataset_free(a9a);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_method_nears_the_optimum_of_every_loss_with_no_step_given),
        cmocka_unit_test(a_chosen_step_survives_unseen_rows_and_threads_change_no_weight),
        cmocka_unit_test(every_method_meets_the_conditions_for_a_minimum_on_a_ball),
        cmocka_unit_test(averaged_sgd_with_l1_finds_the_shrunken_weight),
        cmocka_unit_test(the_callers_schedule_is_followed),
        cmocka_unit_test(faults_are_named),
        cmocka_unit_test(a_simplex_gives_the_projection_of_the_labels),
        cmocka_unit_test(a_late_divergence_leaves_the_last_good_model),
        cmocka_unit_test(after_30_passes_on_a9a_sag_is_ten_times_nearer_than_the_best_sgd),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
