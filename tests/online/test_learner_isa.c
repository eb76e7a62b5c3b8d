/* The online learner, against plain loops and the cases that break other trainers. */
#include <stdio.h>

#include "support/sample.h"

static sto_online *learner_for(const sample *problem, const char *words) {
    char all[256];
    snprintf(all, sizeof all, "loss=%s %s", loss_names[problem->loss], words);
    return learner(all);
}

static void learn_rows(sto_online *online, sto_data data, int64_t begin, int64_t end) {
    int64_t *rows = SCRATCH(int64_t, end - begin);
    for (int64_t i = begin; i < end; i++) rows[i - begin] = i;
    data.subset = rows;
    data.subset_size = end - begin;
    assert_ok(sto_online_learn(online, &data, nullptr, nullptr, &error));
}

static const sto_model *model_of(const sto_online *online) {
    sto_model *model;
    assert_ok(sto_online_model(online, &model, &error));
    return keep_model(model);
}

static const sto_model_info *pass(const sample *problem, unsigned layout, const char *words) {
    sto_online *online = learner_for(problem, words);
    learn_rows(online, data_of(problem, layout), 0, problem->rows);
    const sto_model *model = model_of(online);
    sto_online_free(online);
    return sto_model_describe(model);
}

static void assert_same_bits(const sto_model_info *a, const sto_model_info *b) {
    assert_int_equal(a->features * a->outputs, b->features * b->outputs);
    assert_memory_equal(a->coef, b->coef, (size_t)(a->features * a->outputs) * sizeof(double));
    assert_memory_equal(a->intercept, b->intercept, (size_t)a->outputs * sizeof(double));
    assert_memory_equal(&a->objective, &b->objective, sizeof(double));
}

/* ---- Named methods ---- */

enum { COLUMNS = 20, SGD = 0, MOMENTUM, ADAGRAD, ADAM };

typedef struct plain {
    int rule;
    double step, l2, l1, bound;
    bool falls;
    double w[COLUMNS + 1], m[COLUMNS + 1], v[COLUMNS + 1];
} plain;

static void plain_step(plain *p, int j, double g, double t) {
    const double l2 = j < COLUMNS ? p->l2 : 0, l1 = j < COLUMNS ? p->l1 : 0, bound = j < COLUMNS ? p->bound : INFINITY;
    const double before = p->w[j];
    double step = p->falls ? p->step / sqrt(t) : p->step, w = before, direction = g + l2 * w;
    if (p->rule == MOMENTUM) w += 0.9 * p->m[j];
    if (p->rule == ADAGRAD) {
        p->v[j] += g * g;
        step /= sqrt(p->v[j]) + 1e-10;
        direction = g;
    }
    if (p->rule == ADAM) {
        p->m[j] = 0.9 * p->m[j] + 0.1 * direction;
        p->v[j] = 0.999 * p->v[j] + 0.001 * direction * direction;
        step /= sqrt(p->v[j] / (1 - pow(0.999, t))) + 1e-8;
        direction = p->m[j] / (1 - pow(0.9, t));
    }
    w -= step * direction;
    w = copysign(fmax(fabs(w) - step * l1, 0), w) / (p->rule == ADAGRAD ? 1 + step * l2 : 1);
    p->w[j] = fmin(fmax(w, -bound), bound);
    if (p->rule == MOMENTUM) p->m[j] = p->w[j] - before;
}

/* Returns the mean logistic loss. */
static double plain_pass(plain *p, const sample *problem) {
    const double *rows = data_of(problem, DENSE).x.values;
    double loss = 0;
    for (int64_t i = 0; i < problem->rows; i++) {
        const double *x = rows + i * COLUMNS, y = 2 * problem->y[i] - 1;
        double z = p->w[COLUMNS];
        for (int j = 0; j < COLUMNS; j++) z += p->w[j] * x[j];
        loss += log1p(exp(-y * z));
        for (int j = 0; j <= COLUMNS; j++)
            plain_step(p, j, -y / (1 + exp(y * z)) * (j < COLUMNS ? x[j] : 1), (double)i + 1);
    }
    return loss / (double)problem->rows;
}

TEST(named_methods_take_the_steps_of_a_plain_loop) {
    static const char *const names[] = {"sgd", "momentum", "adagrad", "adam"};
    static const double terms[][3] = {{0, 0, 1e9},      {0.01, 0, 1e9}, {0, 0.02, 1e9},
                                      {0.1, 0.01, 0.1}, {4, 0, 1e9},    {8, 0.01, 1e9}};
    const sample problem =
        sample_of((recipe){.seed = 1, .loss = LOGISTIC, .rows = 700, .columns = COLUMNS, .per_row = 3});
    for (int trial = 0; trial < 4 * 6 * 2; trial++) {
        const double *term = terms[trial / 4 % 6];
        plain p = {.rule = trial % 4,
                   .step = trial % 4 == ADAM ? 0.01 : 0.125,
                   .l2 = term[0],
                   .l1 = term[1],
                   .bound = term[2],
                   .falls = trial >= 24};
        char words[200];
        const int length = snprintf(words, sizeof words, "solver=%s step=%g l2=%g l1=%g schedule=%s", names[p.rule],
                                    p.step, p.l2, p.l1, p.falls ? "inverse_sqrt" : "constant");
        if (p.bound < 1)
            snprintf(words + length, sizeof words - (size_t)length, " lower=%g upper=%g", -p.bound, p.bound);
        const double loss = plain_pass(&p, &problem);
        const sto_model_info *model = pass(&problem, trial % 3 ? UNTIDY : DENSE, words);
        require(fabs(model->objective - loss) < 1e-8, "%s: the loss is %.12g, not %.12g", words, model->objective,
                loss);
        for (int j = 0; j < COLUMNS; j++) assert_near(model->coef[j], p.w[j], 1e-7);
        assert_near(model->intercept[0], p.w[COLUMNS], 1e-7);
    }
}

/* ---- Every method ---- */

static const char *const methods[] = {"", "solver=sgd", "solver=momentum", "solver=adagrad", "solver=adam step=0.02"};
static const char *const extras[] = {"",
                                     "l2=0.01 l1=0.001",
                                     "lower=0 upper=0.5",
                                     "constraint=l2_ball",
                                     "constraint=l1_ball l2=0.01",
                                     "constraint=simplex"};

static void check_in_set(const sto_model_info *model, int extra) {
    double sum = 0, squares = 0, least = INFINITY, most = -INFINITY;
    for (int64_t j = 0; j < model->features; j++) {
        const double w = model->coef[j];
        sum += fabs(w), squares += w * w, least = fmin(least, w), most = fmax(most, w);
    }
    const bool inside[] = {true,
                           true,
                           least >= 0 && most <= 0.5,
                           squares <= 1 + 1e-9,
                           sum <= 1 + 1e-9,
                           least >= 0 && (model->outputs > 1 || fabs(sum - 1) < 1e-9)};
    require(isfinite(sum + model->objective) && most > least && inside[extra], "%s %s leaves %s", model->solver,
            model->loss, extras[extra]);
}

static sto_online *stored_and_restored(sto_online *online) {
    void *bytes;
    size_t size;
    assert_ok(sto_online_to_bytes(online, &bytes, &size, &error));
    sto_online_free(online);
    assert_ok(sto_online_from_bytes(bytes, size, &online, &error));
    free(bytes);
    return online;
}

TEST(a_checkpoint_at_any_row_changes_no_bit_and_weights_stay_in_their_set) {
    for (int trial = 0; trial < 5 * 6 * LOSS_KINDS; trial++) {
        const loss_kind loss = trial % LOSS_KINDS;
        const int extra = trial / LOSS_KINDS % 6;
        const sample problem = sample_of((recipe){(uint64_t)trial, loss, 100, 12, trial % 3 ? 1 : 3, .per_row = 4});
        char words[100];
        snprintf(words, sizeof words, "%s %s", methods[trial / (6 * LOSS_KINDS)], extras[extra]);
        const sto_model_info *whole = pass(&problem, CSR, words);
        check_in_set(whole, extra);
        sto_online *online = stored_and_restored(learner_for(&problem, words));
        const int64_t cuts[] = {0, 1, 2, 37, 100};
        for (int i = 0; i < 4; i++) {
            learn_rows(online, data_of(&problem, i % 2 ? DENSE : WIDE_INDICES), cuts[i], cuts[i + 1]);
            online = stored_and_restored(online);
        }
        assert_same_bits(whole, sto_model_describe(model_of(online)));
        sto_online_free(online);
    }
}

TEST(rows_of_no_weight_or_no_label_change_no_bit) {
    for (int m = 0; m < 5; m++) {
        sample all = sample_of((recipe){.seed = 2, .loss = LOGISTIC, .rows = 200, .columns = 30, .per_row = 3});
        int64_t rows[100];
        all.weights = filled(200, 1);
        for (int64_t i = 0; i < 100; i++) rows[i] = 2 * i + 1;
        const sample kept = sample_rows(&all, rows, 100);
        for (int64_t i = 0; i < 200; i += 2) all.y[i] = i % 4 ? NAN : 7, all.weights[i] = i % 4 ? 1 : 0;
        char words[100];
        snprintf(words, sizeof words, "l2=0.01 %s", methods[m]);
        assert_same_bits(pass(&kept, CSR, words), pass(&all, CSR, words));
    }
}

TEST(each_prediction_is_that_of_the_model_before_its_row) {
    for (int trial = 0; trial < 10; trial++) {
        const sample problem = sample_of((recipe){3, LOGISTIC, 60, 8, trial % 2 ? 1 : 4, 3, .binary = true});
        sto_online *online = learner_for(&problem, methods[trial / 2]);
        sto_data data = data_of(&problem, DENSE);
        learn_rows(online, data, 0, 40);
        for (int64_t i = 40; i < 60; i++) {
            sto_data row = {.x = data.x, .y = i % 2 ? data.y + i : nullptr};
            row.x.rows = 1, row.x.values = (const double *)data.x.values + i * 8;
            double expected, odds[4], value, probability;
            assert_ok(sto_predict(model_of(online), &row.x, nullptr, STO_PREDICT_VALUES, 1, &expected, &error));
            assert_ok(sto_predict(model_of(online), &row.x, nullptr, STO_PREDICT_PROBABILITIES, 1, odds, &error));
            assert_ok(sto_online_learn(online, &row, &value, &probability, &error));
            assert_near(value, expected, 0);
            assert_near(probability, odds[(int)expected], 1e-5);
        }
        sto_online_free(online);
    }
}

TEST(a_bad_row_is_named_and_those_before_it_are_learned) {
    sample problem = sample_of((recipe){.seed = 4, .loss = SQUARED, .rows = 3000, .columns = 3});
    problem.values[problem.starts[2500]] = INFINITY;
    sto_online *online = learner_for(&problem, "");
    const sto_data data = data_of(&problem, CSR);
    assert_refused(sto_online_learn(online, &data, nullptr, nullptr, &error), STO_ERROR_DATA,
                   "row 2500: column 0 is infinity");
    problem.rows = 2500;
    assert_same_bits(pass(&problem, CSR, ""), sto_model_describe(model_of(online)));
    sto_online_free(online);
}

TEST(a_step_that_would_overflow_is_refused) {
    const sample problem = sample_of((recipe){.seed = 4, .loss = SQUARED, .rows = 500, .columns = 3});
    sto_online *online = learner_for(&problem, "solver=sgd step=100");
    const sto_data data = data_of(&problem, CSR);
    assert_refused(sto_online_learn(online, &data, nullptr, nullptr, &error), STO_ERROR_DIVERGED, "smaller step");
    assert_true(isfinite(sto_model_describe(model_of(online))->coef[0]));
    sto_online_free(online);
}

/* ---- The default ---- */

TEST(the_default_comes_near_the_optimum_of_every_loss) {
    for (int trial = 0; trial < 2 * LOSS_KINDS; trial++) {
        sample problem = sample_of((recipe){5, trial / 2, 8000, 5, .outputs = trial % 2 ? 3 : 1});
        problem.l2 = 0.1;
        const sto_model_info *best = sto_model_describe(fit(&problem, DENSE, "")),
                             *model = pass(&problem, DENSE, "l2=0.1");
        for (int64_t j = 0; j < 5 * best->outputs; j++) assert_near(model->coef[j], best->coef[j], 0.12);
    }
}

TEST(the_default_ignores_the_units_of_columns_and_labels) {
    for (loss_kind loss = LOGISTIC; loss <= SQUARED; loss += SQUARED) {
        sample problem = sample_of((recipe){.seed = 6, .loss = loss, .rows = 1000, .columns = 5});
        const sto_model_info *before = pass(&problem, DENSE, "");
        const double unit = loss == SQUARED ? 1e-3 : 1;
        transform_column(&problem, 0, 1e4, 0);
        transform_column(&problem, 1, 1e-9, 0);
        for (int64_t i = 0; loss == SQUARED && i < 1000; i++) problem.y[i] = unit * (problem.y[i] + 100);
        const sto_model_info *after = pass(&problem, DENSE, "");
        assert_near(after->coef[0] * 1e4 / unit, before->coef[0], 1e-3);
        assert_near(after->coef[1] * 1e-9 / unit, before->coef[1], 1e-3);
        assert_near(after->coef[2] / unit, before->coef[2], 1e-3);
    }
}

TEST(a_heavy_row_does_not_overshoot) {
    sample problem =
        sample_of((recipe){.seed = 7, .loss = SQUARED, .rows = 200, .columns = 5, .per_row = 3, .binary = true});
    problem.weights = filled(200, 1);
    problem.weights[199] = 1e9;
    problem.y[199] = 20;
    sto_online *online = learner_for(&problem, "");
    const sto_data data = data_of(&problem, DENSE);
    double before[200], after[200];
    assert_ok(sto_online_learn(online, &data, before, nullptr, &error));
    assert_ok(sto_predict(model_of(online), &data.x, nullptr, STO_PREDICT_VALUES, 1, after, &error));
    require(after[199] > before[199] + 1 && after[199] <= 20.0001, "it went from %g to %g", before[199], after[199]);
    sto_online_free(online);
}

TEST(one_huge_value_leaves_the_other_columns_to_be_learned) {
    for (int trial = 0; trial < 4 * LOSS_KINDS; trial++) {
        sample problem = sample_of((recipe){.seed = 8, .loss = trial / 4, .rows = 1000, .columns = 5});
        const sto_model_info *clean = pass(&problem, DENSE, "");
        problem.values[problem.starts[trial % 2 ? 50 : 0]] = trial % 4 < 2 ? 2e19 : -1e308;
        const sto_model_info *model = pass(&problem, DENSE, "");
        double agreement = 0, own = 0, other = 0;
        for (int j = trial % 2 ? 0 : 1; j < 5; j++) {
            agreement += model->coef[j] * clean->coef[j], own += pow(model->coef[j], 2),
                other += pow(clean->coef[j], 2);
        }
        assert_true(isfinite(model->coef[0] + model->objective));
        require(agreement > 0.9 * sqrt(own * other), "trial %d: the cosine is %g", trial,
                agreement / sqrt(own * other));
    }
}

TEST(two_threads_give_the_bits_of_one) {
    const sample problem = sample_of((recipe){.seed = 9, .loss = LOGISTIC, .rows = 12000, .columns = 100});
    assert_same_bits(pass(&problem, CSR, "threads=1"), pass(&problem, CSR, "threads=2"));
}

TEST(a_fitted_model_is_a_start_that_is_not_thrown_away) {
    const sample problem = sample_of((recipe){10, LOGISTIC, 300, 10, .outputs = 3});
    const sto_model *start = fit(&problem, DENSE, "");
    sto_settings *settings = settings_of("");
    sto_settings_set_start(settings, start);
    sto_online *online;
    assert_ok(sto_online_new(settings, &online, &error));
    assert_memory_equal(sto_model_describe(model_of(online))->coef, sto_model_describe(start)->coef,
                        30 * sizeof(double));
    learn_rows(online, data_of(&problem, CSR), 0, 300);
    assert_true(sto_online_describe(online)->progressive_loss < 1.05 * sto_model_describe(start)->objective);
    sto_online_free(online);
    sto_settings_free(settings);
}

int main() {
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(named_methods_take_the_steps_of_a_plain_loop),
        SAMPLE_TEST(a_checkpoint_at_any_row_changes_no_bit_and_weights_stay_in_their_set),
        SAMPLE_TEST(rows_of_no_weight_or_no_label_change_no_bit),
        SAMPLE_TEST(each_prediction_is_that_of_the_model_before_its_row),
        SAMPLE_TEST(a_bad_row_is_named_and_those_before_it_are_learned),
        SAMPLE_TEST(a_step_that_would_overflow_is_refused),
        SAMPLE_TEST(the_default_comes_near_the_optimum_of_every_loss),
        SAMPLE_TEST(the_default_ignores_the_units_of_columns_and_labels),
        SAMPLE_TEST(a_heavy_row_does_not_overshoot),
        SAMPLE_TEST(one_huge_value_leaves_the_other_columns_to_be_learned),
        SAMPLE_TEST(two_threads_give_the_bits_of_one),
        SAMPLE_TEST(a_fitted_model_is_a_start_that_is_not_thrown_away),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
