/* Inputs on which other trainers go wrong: scale, weights, intercepts, precision and stopping. */
#include "support/reference.h"

/* Small problems are polished, so each case also runs at a size that the solvers must handle alone. */
typedef struct size {
    int64_t rows, columns;
} size;
static const size LARGE = {4000, 20};

static const sto_model_info *optimal_fit(const sample *problem, unsigned layout, const char *words) {
    const sto_model *model = fit(problem, layout, words);
    assert_optimal(model, problem, 1e-4);
    return sto_model_describe(model);
}

static sample problem_of(loss_kind loss, size shape) {
    return sample_of((recipe){1, loss, shape.rows, .columns = shape.columns});
}

TEST(one_column_times_ten_thousand) {
    for (int run = 0; run < 4; run++) {
        sample problem = problem_of(LOGISTIC, run < 2 ? (size){1000, 5} : LARGE);
        transform_column(&problem, 2, 1e4, 0);
        optimal_fit(&problem, run % 2 ? DENSE : CSR, "");
    }
}

/* A row that is far on its own side has no loss, so how far it is cannot change the optimum. */
TEST(one_huge_entry_on_the_right_side_changes_nothing) {
    const char *const problems[] = {"", "l2=0", "l1=0.001", "loss=hinge", "loss=squared_hinge"};
    for (int run = 0; run < 10; run++) {
        const sample problem = problem_of(LOGISTIC, run % 2 ? LARGE : (size){1000, 5});
        const sto_data data = data_of(&problem, DENSE);
        double *entry = (double *)data.x.values + 7 * problem.columns;
        const double weight = sto_model_describe(fit_data(&data, nullptr))->coef[0];
        *entry = copysign(1e3, problem.y[7] > 0 ? weight : -weight);
        const double expected =
            sto_model_describe(fit_data(&data, settings_for(&problem, problems[run / 2])))->objective;
        *entry *= 2e16;
        const sto_model_info *info = sto_model_describe(fit_data(&data, settings_for(&problem, problems[run / 2])));
        assert_true(info->stop <= STO_STOP_CONVERGED_ESTIMATE);
        assert_near(info->objective, expected, 1e-4 * expected);
    }
}

TEST(a_softmax_start_may_be_shifted_across_the_classes) {
    const sample problem = sample_of((recipe){1, LOGISTIC, LARGE.rows, LARGE.columns, .outputs = 3});
    sto_settings *settings = settings_for(&problem, "");
    const sto_model_info info = {.features = problem.columns,
                                 .outputs = 3,
                                 .classes = 3,
                                 .class_values = (double[]){0, 1, 2},
                                 .coef = filled(3 * problem.columns, 5)};
    sto_model *start;
    assert_ok(sto_model_new(&info, settings, &start, &error));
    sto_settings_set_start(settings, keep_model(start));
    const sto_data data = data_of(&problem, DENSE);
    assert_optimal(fit_data(&data, settings), &problem, 1e-4);
}

TEST(a_line_through_raw_numbers_in_any_unit) {
    for (int power = -3; power <= 3; power += 3) {
        const double unit = pow(10, power);
        sample problem = problem_of(SQUARED, (size){200, 1});
        for (int i = 0; i < 200; i++) {
            problem.values[i] = draw_uniform(0, 1000);
            problem.y[i] = unit * (3 * problem.values[i] + 5);
        }
        const sto_model_info *info = optimal_fit(&problem, DENSE, "");
        assert_near(info->coef[0] / unit, 3, 1e-6);
        assert_near(info->intercept[0] / unit, 5, 1e-3);
    }
}

TEST(the_labels_unit_does_not_change_the_accuracy) {
    for (int run = 0; run < 4; run++) {
        const sample problem = problem_of(run < 2 ? SQUARED : QUANTILE, LARGE);
        for (int64_t i = 0; i < problem.rows; i++) problem.y[i] *= run % 2 ? 1e-3 : 1e3;
        optimal_fit(&problem, DENSE, "");
    }
}

TEST(heavy_rows_give_the_optimum_of_repeated_rows) {
    for (int run = 0; run < 2; run++) {
        sample problem = problem_of(LOGISTIC, run ? LARGE : (size){200, 5});
        const int64_t count = problem.rows + 5 * 999;
        int64_t *rows = SCRATCH(int64_t, count);
        for (int64_t i = 0; i < count; i++) rows[i] = i < problem.rows ? i : i % 5;
        const sample repeated = sample_rows(&problem, rows, count);
        problem.weights = filled(problem.rows, 1);
        for (int i = 0; i < 5; i++) problem.weights[i] = 1000;
        assert_optimal(fit(&problem, DENSE, ""), &repeated, 1e-4);
    }
}

TEST(rows_of_weight_zero_are_absent) {
    for (loss_kind loss = LOGISTIC; loss < LOSS_KINDS; loss++) {
        sample all = problem_of(loss, (size){200, 5}), half = all;
        half.rows = 100;
        all.weights = filled(200, 0);
        for (int i = 0; i < 100; i++) all.weights[i] = 1;
        for (int64_t e = all.starts[100]; e < all.starts[200]; e++) all.values[e] *= 1e30;
        assert_optimal(fit(&all, loss % 2 ? DENSE : CSR, ""), &half, 1e-9);
    }
}

TEST(class_weights_multiply_row_weights_and_balance_counts_weight) {
    for (loss_kind loss = LOGISTIC; loss <= SQUARED_HINGE; loss++) {
        sample problem = sample_of((recipe){2, loss, 300, 4, .outputs = 3}), given = problem, balanced = problem;
        double totals[3] = {};
        problem.weights = filled(300, 0), given.weights = filled(300, 0), balanced.weights = filled(300, 0);
        for (int i = 0; i < 300; i++)
            totals[(int)problem.y[i]] += problem.weights[i] = draw_uniform(0, 1) + problem.y[i];
        for (int i = 0; i < 300; i++) {
            given.weights[i] = problem.weights[i] * (double[]){5, 0.5, 2}[(int)problem.y[i]];
            balanced.weights[i] = problem.weights[i] * total_weight(&problem) / (3 * totals[(int)problem.y[i]]);
        }
        assert_optimal(fit(&problem, DENSE, "class_weights=5,0.5,2"), &given, 1e-9);
        assert_optimal(fit(&problem, CSR, "balanced=true"), &balanced, 1e-9);
    }
}

TEST(a_balanced_class_with_no_weight_gets_probability_zero) {
    for (int64_t outputs = 3; outputs <= 4; outputs++) {
        sample problem = sample_of((recipe){3, LOGISTIC, 200, 4, .outputs = outputs});
        problem.weights = filled(200, 0);
        for (int i = 0; i < 200; i++) problem.weights[i] = problem.y[i] != 1;
        const sto_model *model = fit(&problem, DENSE, "balanced=true");
        assert_true(succeeded(sto_model_describe(model)->stop));
        const sto_data data = data_of(&problem, DENSE);
        double *p = filled(200 * outputs, NAN);
        assert_ok(sto_predict(model, &data.x, nullptr, STO_PREDICT_PROBABILITIES, 1, p, &error));
        for (int64_t i = 0; i < 200 * outputs; i++) assert_true(i % outputs == 1 ? p[i] == 0 : p[i] > 0 && p[i] < 1);
    }
}

TEST(a_large_intercept_costs_sparse_rows_no_more) {
    for (int run = 0; run < 2; run++) {
        const sample problem = problem_of(SQUARED, run ? LARGE : (size){200, 3});
        for (int64_t i = 0; i < problem.rows; i++) {
            problem.y[i] = 100;
            for (int64_t e = problem.starts[i]; e < problem.starts[i + 1]; e++) problem.y[i] += problem.values[e];
        }
        const sto_model_info *dense = optimal_fit(&problem, DENSE, ""), *sparse = optimal_fit(&problem, CSR, "");
        assert_near(dense->intercept[0], 100, 0.01);
        assert_near(sparse->intercept[0], 100, 0.01);
        assert_true(sparse->epochs <= 2 * dense->epochs + 2);
    }
}

TEST(a_penalty_that_removes_the_weights_leaves_the_log_odds) {
    for (int run = 0; run < 4; run++) {
        sample problem = problem_of(LOGISTIC, run < 2 ? (size){1000, 5} : LARGE);
        for (int64_t i = 0; i < problem.rows; i++) problem.y[i] = i % 10 == 0;
        *(run % 2 ? &problem.l1 : &problem.l2) = 1e6;
        const sto_model_info *info = optimal_fit(&problem, DENSE, "");
        assert_near(info->intercept[0], log(1. / 9), 1e-4);
        for (int64_t j = 0; j < problem.columns; j++) assert_near(info->coef[j], 0, run % 2 ? 0 : 1e-7);
    }
}

TEST(softmax_intercepts_sum_to_zero) {
    const sample problem = sample_of((recipe){4, LOGISTIC, LARGE.rows, LARGE.columns, .outputs = 3});
    const double *b = optimal_fit(&problem, DENSE, "")->intercept;
    assert_near(b[0] + b[1] + b[2], 0, 1e-12);
}

TEST(float32_rows_reach_a_tight_tol_or_the_floor) {
    for (int64_t columns = 5; columns <= 15; columns += 10) {
        sample problem = problem_of(SQUARED, (size){20000, columns});
        round_to_float32(&problem);
        const sto_model *model = fit(&problem, DENSE | FLOAT32, "tol=1e-12");
        assert_optimal(model, &problem, 1e-11);
        assert_true(sto_model_describe(model)->epochs < 100);
    }
}

TEST(tol_zero_ends_at_the_floor) {
    for (int run = 0; run < 2; run++) {
        const sample problem = sample_of((recipe){5, LOGISTIC, 3000, run ? 3000 : 20, .per_row = run ? 5 : 0});
        assert_optimal(fit(&problem, CSR, "tol=0"), &problem, 1e-11);
    }
}

TEST(an_exact_fit_is_a_success) {
    sample problem = problem_of(SQUARED, LARGE);
    problem.l2 = 0;
    for (int64_t i = 0; i < problem.rows; i++) problem.y[i] = 2 * problem.values[problem.starts[i]] - 7;
    const sto_model_info *info = sto_model_describe(fit(&problem, DENSE, ""));
    assert_true(succeeded(info->stop));
    assert_near(info->coef[0], 2, 1e-9);
    assert_near(info->intercept[0], -7, 1e-9);
}

TEST(constant_labels_are_a_success) {
    for (loss_kind loss = SQUARED; loss < LOSS_KINDS; loss++) {
        sample problem = problem_of(loss, LARGE);
        problem.y = filled(problem.rows, 3);
        const sto_model_info *info = sto_model_describe(fit(&problem, DENSE, ""));
        assert_true(succeeded(info->stop));
        assert_near(info->intercept[0], loss == POISSON ? log(3) : 3, 1e-7);
    }
}

TEST(small_problems_are_polished_whatever_tol_is) {
    for (int run = 0; run < 2 * LOSS_KINDS; run++) {
        sample problem = problem_of((loss_kind)(run / 2), (size){150, 8});
        problem.l1 = run % 2 ? 0.02 : 0;
        assert_optimal(fit(&problem, DENSE, "tol=0.5"), &problem, 1e-10);
    }
}

TEST(l1_gives_exact_zeros) {
    for (int run = 0; run < 4; run++) {
        const bool sparse = run >= 2;
        sample problem =
            sample_of((recipe){6, run % 2 ? SQUARED : LOGISTIC, 3000, sparse ? 3000 : 40, .per_row = sparse ? 8 : 0});
        problem.l1 = sparse ? 1e-3 : 0.03;
        const sto_model_info *info = optimal_fit(&problem, CSR, "tol=1e-8");
        const optimum best = newton_optimum(&problem);
        int zeros = 0;
        for (int64_t j = 0; j < problem.columns; j++) {
            if (fabs(best.coef[j]) > 1e-11) continue;
            assert_near(info->coef[j], 0, 0);
            zeros++;
        }
        assert_true(zeros >= 3);
    }
}

TEST(bounds_may_exclude_zero_or_pin_a_weight) {
    for (loss_kind loss = LOGISTIC; loss < LOSS_KINDS; loss++) {
        sample problem = problem_of(loss, (size){300, 3});
        problem.l1 = loss % 2 ? 0.01 : 0;
        problem.lower = (double[]){0.5, -INFINITY, 0.25};
        problem.upper = (double[]){INFINITY, -0.5, 0.25};
        const sto_model *model = fit(&problem, DENSE, "");
        assert_near(sto_model_describe(model)->coef[2], 0.25, 0);
        problem.upper[2] += 1e-13; /* the Newton solve needs an interior */
        const sto_model_info *info = sto_model_describe(model);
        assert_true(succeeded(info->stop) && info->coef[0] >= 0.5 && info->coef[1] <= -0.5);
        assert_true(plain_objective(&problem, info->coef, info->intercept) <=
                    newton_optimum(&problem).objective * (1 + 1e-9));
    }
}

static sample separable(size shape, int64_t outputs) {
    const sample problem = sample_of((recipe){7, LOGISTIC, shape.rows, shape.columns, .outputs = outputs});
    for (int64_t i = 0; i < problem.rows; i++) {
        double *x = problem.values + problem.starts[i];
        x[0] = 4 * problem.y[i] - 2 + tanh(x[0]);
    }
    return problem;
}

TEST(a_hinge_start_with_no_loss_goes_on_to_the_optimum) {
    for (int run = 0; run < 4; run++) {
        sample problem = separable(run < 2 ? (size){200, 5} : LARGE, 1);
        problem.loss = HINGE;
        problem.l2 = 0.01;
        const optimum far = newton_optimum(&problem);
        for (int64_t j = 0; j < problem.columns; j++) far.coef[j] *= 100;
        far.intercept[0] *= 100;
        assert_near(plain_loss(&problem, far.coef, far.intercept), 0, 0);

        sto_settings *settings = settings_for(&problem, run % 2 ? "solver=sdca" : "");
        const sto_model_info info = {.features = problem.columns,
                                     .outputs = 1,
                                     .classes = 2,
                                     .class_values = (double[]){0, 1},
                                     .coef = far.coef,
                                     .intercept = far.intercept};
        sto_model *start;
        assert_ok(sto_model_new(&info, settings, &start, &error));
        sto_settings_set_start(settings, keep_model(start));
        const sto_data data = data_of(&problem, DENSE);
        assert_optimal(fit_data(&data, settings), &problem, 1e-4);
    }
}

static void assert_no_finite_optimum(sample problem) {
    problem.l2 = 0;
    const sto_model_info *info = sto_model_describe(fit(&problem, DENSE, ""));
    assert_string_equal(sto_stop_name(info->stop), "no_finite_optimum");
    assert_true(info->epochs < 200);
    for (int64_t j = 0; j < info->outputs * info->features; j++) assert_true(isfinite(info->coef[j]));
}

TEST(separable_data_has_no_finite_optimum_without_a_penalty) {
    for (int run = 0; run < 4; run++)
        assert_no_finite_optimum(separable(run < 2 ? (size){200, 5} : LARGE, run % 2 ? 3 : 1));
}

TEST(nor_has_a_feature_that_only_zero_labels_hold) {
    for (int run = 0; run < 4; run++) {
        const sample problem = problem_of(run % 2 ? POISSON : LOGISTIC, run < 2 ? (size){200, 5} : LARGE);
        for (int64_t i = 0; i < problem.rows; i++) problem.values[problem.starts[i]] = problem.y[i] == 0 && i % 3 == 0;
        assert_no_finite_optimum(problem);
    }
}

TEST(nearly_separable_data_has_one) {
    for (int run = 0; run < 3; run++) {
        sample problem = separable(run ? LARGE : (size){200, 2}, 1);
        problem.l2 = run == 2 ? 1e-9 : 0;
        for (int64_t i = 0; run < 2 && i < 2 * problem.columns; i++) problem.y[i] = 1 - problem.y[i];
        optimal_fit(&problem, DENSE, "");
    }
}

/* The named solvers' gaps are checked on random problems; here they must also get there. */
TEST(sdca_and_cd_converge_on_their_own_ground) {
    for (int run = 0; run < 2 * LOSS_KINDS; run++) {
        sample problem = sample_of((recipe){8, (loss_kind)(run / 2), 600, 60, .per_row = run % 2 ? 6 : 0});
        problem.l2 = 0.05;
        optimal_fit(&problem, run % 2 ? CSR : DENSE, "solver=sdca");
        if (is_kinked(problem.loss)) continue;
        problem.l2 = 0;
        problem.l1 = 0.005;
        optimal_fit(&problem, run % 2 ? CSR : DENSE, "solver=cd");
    }
}

int main(int count, char **arguments) {
    if (count > 1) cmocka_set_test_filter(arguments[1]);
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(one_column_times_ten_thousand),
        SAMPLE_TEST(one_huge_entry_on_the_right_side_changes_nothing),
        SAMPLE_TEST(a_softmax_start_may_be_shifted_across_the_classes),
        SAMPLE_TEST(a_line_through_raw_numbers_in_any_unit),
        SAMPLE_TEST(the_labels_unit_does_not_change_the_accuracy),
        SAMPLE_TEST(heavy_rows_give_the_optimum_of_repeated_rows),
        SAMPLE_TEST(rows_of_weight_zero_are_absent),
        SAMPLE_TEST(class_weights_multiply_row_weights_and_balance_counts_weight),
        SAMPLE_TEST(a_balanced_class_with_no_weight_gets_probability_zero),
        SAMPLE_TEST(a_large_intercept_costs_sparse_rows_no_more),
        SAMPLE_TEST(a_penalty_that_removes_the_weights_leaves_the_log_odds),
        SAMPLE_TEST(softmax_intercepts_sum_to_zero),
        SAMPLE_TEST(float32_rows_reach_a_tight_tol_or_the_floor),
        SAMPLE_TEST(tol_zero_ends_at_the_floor),
        SAMPLE_TEST(an_exact_fit_is_a_success),
        SAMPLE_TEST(constant_labels_are_a_success),
        SAMPLE_TEST(small_problems_are_polished_whatever_tol_is),
        SAMPLE_TEST(l1_gives_exact_zeros),
        SAMPLE_TEST(bounds_may_exclude_zero_or_pin_a_weight),
        SAMPLE_TEST(a_hinge_start_with_no_loss_goes_on_to_the_optimum),
        SAMPLE_TEST(separable_data_has_no_finite_optimum_without_a_penalty),
        SAMPLE_TEST(nor_has_a_feature_that_only_zero_labels_hold),
        SAMPLE_TEST(nearly_separable_data_has_one),
        SAMPLE_TEST(sdca_and_cd_converge_on_their_own_ground),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
