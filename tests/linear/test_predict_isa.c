/* Prediction and evaluation, against plain loops and figures worked by hand. */
#include <pthread.h>

#include "support/reference.h"

static const double *counting(int64_t count) {
    double *values = filled(count, 0);
    for (int64_t i = 0; i < count; i++) values[i] = (double)i;
    return values;
}

static const sto_model *model_of(sto_model_info info, const char *words) {
    sto_settings *settings = settings_of(words);
    sto_model *model;
    assert_ok(sto_model_new(&info, settings, &model, &error));
    sto_settings_free(settings);
    return keep_model(model);
}

static double *normals(int64_t count) {
    double *values = filled(count, 0);
    for (int64_t i = 0; i < count; i++) values[i] = 0.3 * draw_normal();
    return values;
}

static const sto_model *random_model(const sample *problem, int64_t features) {
    const sto_model_info info = {.features = features,
                                 .outputs = problem->outputs,
                                 .classes = classifies(problem->loss) ? problem->outputs + (problem->outputs == 1) : 0,
                                 .class_values = counting(problem->outputs + 1),
                                 .coef = normals(features * problem->outputs),
                                 .intercept = normals(problem->outputs)};
    sto_model *model;
    assert_ok(sto_model_new(&info, settings_for(problem, ""), &model, &error));
    return keep_model(model);
}

static double *predict(const sto_model *model, const sto_data *data, sto_prediction kind, int64_t threads) {
    double *out = filled(data->x.rows * sto_prediction_width(model, kind), NAN);
    assert_ok(sto_predict(model, &data->x, data->offsets, kind, threads, out, &error));
    return out;
}

static sto_metrics evaluate(const sto_model *model, const sto_data *data, int64_t threads) {
    sto_metrics metrics;
    assert_ok(sto_evaluate(model, data, threads, &metrics, &error));
    return metrics;
}

/* The model's weights, cut or padded with zeros to the problem's width. */
static double *fitted_to(const sample *problem, const sto_model_info *info) {
    double *coef = filled(problem->outputs * problem->columns, 0);
    for (int64_t j = 0; j < problem->outputs * problem->columns; j++) {
        const int64_t output = j / problem->columns, column = j % problem->columns;
        if (column < info->features) coef[j] = info->coef[output * info->features + column];
    }
    return coef;
}

TEST(scores_match_a_plain_loop_in_every_layout_and_width) {
    for (unsigned run = 0; run < 4 * LAYOUTS; run++) {
        const int64_t features = (int64_t[]){19, 7, 30, 0}[run / LAYOUTS];
        sample problem = sample_of((recipe){run, SQUARED, 131, 19, .outputs = run % 3 ? 1 : 7, .per_row = 6});
        round_to_float32(&problem);
        problem.offsets = normals(problem.rows);
        const sto_model *model = random_model(&problem, features);
        const sto_model_info *info = sto_model_describe(model);
        const sto_data data = data_of(&problem, run % LAYOUTS);
        const double *scores = predict(model, &data, STO_PREDICT_SCORES, 1), *coef = fitted_to(&problem, info);
        for (int64_t i = 0; i < problem.rows * problem.outputs; i++) {
            assert_near(scores[i],
                        plain_score(&problem, coef, info->intercept, i / problem.outputs, i % problem.outputs), 1e-13);
        }
    }
}

TEST(implied_ones_score_as_stored_ones) {
    const sample problem = sample_of((recipe){1, LOGISTIC, 100, 40, .per_row = 5, .binary = true});
    const sto_model *model = random_model(&problem, 40);
    sto_data data = data_of(&problem, CSR);
    const double *stored = predict(model, &data, STO_PREDICT_SCORES, 1);
    data.x.values = nullptr;
    assert_memory_equal(predict(model, &data, STO_PREDICT_SCORES, 1), stored, 100 * sizeof(double));
}

TEST(classes_and_probabilities_follow_the_scores) {
    for (int64_t outputs = 1; outputs <= 45; outputs += 22) {
        const sample problem = sample_of((recipe){2, LOGISTIC, 300, 9, .outputs = outputs});
        const sto_model *model = random_model(&problem, 9);
        const sto_data data = data_of(&problem, DENSE);
        const int64_t classes = sto_model_describe(model)->classes;
        const double *z = predict(model, &data, STO_PREDICT_SCORES, 1),
                     *labels = predict(model, &data, STO_PREDICT_VALUES, 1);
        const double *p = predict(model, &data, STO_PREDICT_PROBABILITIES, 1);
        for (int64_t i = 0; i < problem.rows; i++, z += outputs, p += classes) {
            double sum = 0;
            for (int64_t k = 0; k < classes; k++) {
                sum += p[k];
                assert_true(p[k] <= p[(int64_t)labels[i]]);
                assert_near(log(p[k] / p[0]), outputs == 1 ? (double)k * z[0] : z[k] - z[0], 1e-13);
            }
            assert_near(sum, 1, 1e-14);
        }
    }
}

static sto_data column_of(const double *x, const double *y, int64_t rows) {
    return (sto_data){.x = {rows, 1, .values = x}, .y = y};
}

/* The score is x itself. */
static const sto_model *identity_model(const char *words, int64_t classes) {
    return model_of(
        (sto_model_info){
            .features = 1, .outputs = 1, .classes = classes, .class_values = (double[]){-3, 8}, .coef = (double[]){1}},
        words);
}

TEST(predictions_speak_in_the_labels_units) {
    const sto_data data = column_of((double[]){-1000, 0, 2}, nullptr, 3);
    const sto_model *model = identity_model("loss=logistic", 2);
    assert_memory_equal(predict(model, &data, STO_PREDICT_VALUES, 1), ((double[]){-3, -3, 8}), 3 * sizeof(double));
    assert_memory_equal(predict(model, &data, STO_PREDICT_CLASS_INDICES, 1), ((double[]){0, 0, 1}), 3 * sizeof(double));
    assert_memory_equal(predict(model, &data, STO_PREDICT_PROBABILITIES, 1), ((double[]){1, 0, .5, .5}),
                        4 * sizeof(double));
    assert_near(predict(identity_model("loss=poisson", 0), &data, STO_PREDICT_VALUES, 1)[2], exp(2), 0);
}

TEST(a_class_that_had_no_weight_is_never_predicted) {
    const sto_model_info info = {.features = 1,
                                 .outputs = 3,
                                 .classes = 3,
                                 .class_values = counting(3),
                                 .intercept = (double[]){-INFINITY, 0, 0}};
    const sto_data data = column_of((double[]){5}, (double[]){1}, 1),
                   unseen = column_of((double[]){5}, (double[]){0}, 1);
    const sto_model *softmax = model_of(info, "loss=logistic"), *hinge = model_of(info, "loss=hinge");
    assert_memory_equal(predict(softmax, &data, STO_PREDICT_PROBABILITIES, 1), ((double[]){0, .5, .5}),
                        3 * sizeof(double));
    assert_near(evaluate(softmax, &data, 1).loss, log(2), 1e-15);
    assert_near(evaluate(hinge, &data, 1).loss, 2, 0);
    assert_near(evaluate(softmax, &unseen, 1).loss, INFINITY, 0);
    assert_near(evaluate(hinge, &unseen, 1).loss, INFINITY, 0);
}

typedef struct shared_work {
    const sto_model *model;
    sto_matrix x;
    double *out;
} shared_work;

static void *predict_row_by_row(void *argument) {
    shared_work *work = argument;
    for (int64_t i = 0; i < work->x.rows; i++) {
        const sto_matrix row = {1, work->x.columns, .values = (const double *)work->x.values + i * work->x.columns};
        sto_predict(work->model, &row, nullptr, STO_PREDICT_SCORES, 0, work->out + i, nullptr);
    }
    return nullptr;
}

TEST(threads_change_nothing) {
    const sample problem = sample_of((recipe){3, LOGISTIC, 30011, .columns = 21});
    const sto_model *model = random_model(&problem, 21);
    const sto_data data = data_of(&problem, DENSE);
    const double *alone = predict(model, &data, STO_PREDICT_SCORES, 1);
    assert_memory_equal(predict(model, &data, STO_PREDICT_SCORES, 3), alone, (size_t)problem.rows * sizeof(double));
    const sto_metrics one = evaluate(model, &data, 1), three = evaluate(model, &data, 3);
    assert_near(three.loss, one.loss, 1e-12);
    assert_near(three.accuracy, one.accuracy, 0);
    assert_near(three.auc, one.auc, 0);

    shared_work mine = {model, data.x, filled(problem.rows, NAN)}, theirs = {model, data.x, filled(problem.rows, NAN)};
    pthread_t other;
    assert_int_equal(pthread_create(&other, nullptr, predict_row_by_row, &theirs), 0);
    predict_row_by_row(&mine);
    pthread_join(other, nullptr);
    assert_memory_equal(mine.out, theirs.out, (size_t)problem.rows * sizeof(double));
    for (int64_t i = 0; i < problem.rows; i++) assert_near(mine.out[i], alone[i], 1e-13);
}

TEST(a_sparse_row_has_the_same_bits_alone_and_in_a_batch) {
    for (unsigned run = 0; run < 12; run++) {
        const int64_t outputs = (int64_t[]){1, 3, 9, 25, 45, 123}[run / 2], features = run % 2 && run > 1 ? 30 : 40;
        const sample problem = sample_of((recipe){run, SQUARED, 200, 40, .outputs = outputs, .per_row = 9});
        const sto_model *model = random_model(&problem, features);
        const sto_model_info *info = sto_model_describe(model);
        const sto_data data = data_of(&problem, CSR);
        const double *all = predict(model, &data, STO_PREDICT_SCORES, 1), *coef = fitted_to(&problem, info);
        sto_data one = data;
        one.x.rows = 1;
        for (int64_t i = 0; i < problem.rows; i += 17, all += 17 * outputs) {
            one.x.row_starts = (const char *)data.x.row_starts + i * (data.x.start_type == STO_INT32 ? 4 : 8);
            assert_memory_equal(predict(model, &one, STO_PREDICT_SCORES, 1), all, (size_t)outputs * sizeof *all);
            for (int64_t k = 0; k < outputs; k++)
                assert_near(all[k], plain_score(&problem, coef, info->intercept, i, k), 1e-13);
        }
    }
}

TEST(tiny_probabilities_keep_their_digits) {
    const double scores[] = {-20, -299, -301, -700};
    const sto_data data = column_of(scores, nullptr, 4);
    const double *p = predict(identity_model("loss=logistic", 2), &data, STO_PREDICT_PROBABILITIES, 1);
    for (int i = 0; i < 4; i++) assert_near(p[2 * i + 1] * (1 + exp(-scores[i])), 1, 1e-15);
}

TEST(one_row_allocates_nothing) {
    const sample problem = sample_of((recipe){4, LOGISTIC, 1, 50000, .outputs = 25});
    const sto_model *model = random_model(&problem, 50000);
    const sto_data data = data_of(&problem, CSR);
    double out[25];
    count_allocations();
    for (sto_prediction kind = STO_PREDICT_VALUES; kind <= STO_PREDICT_PROBABILITIES; kind++) {
        assert_ok(sto_predict(model, &data.x, nullptr, kind, 0, out, &error));
    }
    assert_int_equal(allocations_made, 0);
    filled(1, 0);
    assert_true(allocations_made > 0);
}

static void assert_not_predicted(sto_matrix x, const double *offsets, const char *text) {
    double out[2];
    assert_refused(sto_predict(identity_model("loss=squared", 0), &x, offsets, STO_PREDICT_VALUES, 1, out, &error),
                   STO_ERROR_DATA, text);
}

static sto_matrix two_rows(const int32_t *starts, const int32_t *indices) {
    return (sto_matrix){2, 4, .row_starts = starts, .indices = indices, .entries = 2};
}

TEST(malformed_rows_are_named) {
    assert_not_predicted(two_rows((int32_t[]){0, 1, 2}, (int32_t[]){0, -1}), nullptr, "row 1: index -1");
    assert_not_predicted(two_rows((int32_t[]){0, 1, 2}, (int32_t[]){4, 0}), nullptr, "row 0: index 4");
    assert_not_predicted(two_rows((int32_t[]){0, 2, 1}, (int32_t[]){0, 0}), nullptr, "row_starts[2]");
    assert_not_predicted(two_rows((int32_t[]){0, 1, 3}, (int32_t[]){0, 0}), nullptr, "row_starts[2]");
    assert_not_predicted(two_rows((int32_t[]){0, 1, 2}, nullptr), nullptr, "NULL");
    sto_matrix wide = two_rows((int32_t[]){0, 1, 2}, nullptr);
    wide.indices = (int64_t[]){0, (int64_t)1 << 32};
    wide.index_type = STO_INT64;
    assert_not_predicted(wide, nullptr, "row 1: index 4294967296");

    assert_not_predicted((sto_matrix){2, 1, .values = (double[]){1, NAN}}, nullptr, "row 1: column 0 is NaN");
    assert_not_predicted((sto_matrix){2, 1, .values = (double[]){-INFINITY, 1}}, nullptr,
                         "row 0: column 0 is infinity");
    assert_not_predicted((sto_matrix){2, 1, .values = (double[]){1, 1}}, (double[]){0, NAN}, "row 1: the offset");
    assert_not_predicted((sto_matrix){1, 1, .values = (double[]){1e308}}, (double[]){1e308}, "overflows");
}

TEST(a_kind_that_the_model_lacks_is_refused) {
    const sto_matrix x = {1, 1, .values = (double[]){1}};
    double out[2];
    assert_refused(sto_predict(identity_model("loss=hinge", 2), &x, nullptr, STO_PREDICT_PROBABILITIES, 1, out, &error),
                   STO_ERROR_SETTING, "hinge");
    assert_refused(sto_predict(identity_model("loss=huber", 0), &x, nullptr, STO_PREDICT_CLASS_INDICES, 1, out, &error),
                   STO_ERROR_SETTING, "no classes");
}

TEST(the_loss_matches_a_plain_loop_on_a_weighted_subset) {
    for (unsigned run = 0; run < 2 * LOSS_KINDS; run++) {
        sample problem = sample_of((recipe){run, (loss_kind)(run / 2), 200, 6, .outputs = run % 2 ? 4 : 1});
        problem.quantile = 0.8;
        problem.threshold = 0.4;
        problem.offsets = normals(200);
        problem.weights = filled(200, 0);
        int64_t rows[150];
        for (int i = 0; i < 150; i++) problem.weights[rows[i] = draw_below(200)] = (double)draw_below(4);
        const sto_model *model = random_model(&problem, 6);
        const sto_model_info *info = sto_model_describe(model);
        sto_data data = data_of(&problem, run % 3 ? CSR : DENSE);
        data.subset = rows;
        data.subset_size = 150;
        const sample part = sample_rows(&problem, rows, 150);
        assert_near(evaluate(model, &data, 1).loss, plain_loss(&part, info->coef, info->intercept), 1e-12);
    }
}

TEST(accuracy_and_auc_match_a_count_of_pairs) {
    enum { ROWS = 400 };
    double x[ROWS], y[ROWS], weights[ROWS], right = 0, total = 0, ordered = 0, pairs = 0;
    seed_draws(5);
    for (int i = 0; i < ROWS; i++) {
        x[i] = i % 2 ? draw_normal() : round(2 * draw_normal()); /* ties, and both zeros */
        y[i] = x[i] + 2 * draw_normal() > 0 ? 8 : -3;
        total += weights[i] = (double)draw_below(5);
        right += weights[i] * ((x[i] > 0) == (y[i] > 0));
    }
    for (int pair = 0; pair < ROWS * ROWS; pair++) {
        const int i = pair / ROWS, j = pair % ROWS;
        const double weight = y[i] > y[j] ? weights[i] * weights[j] : 0;
        pairs += weight;
        ordered += weight * (x[i] == x[j] ? 0.5 : x[i] > x[j]);
    }
    sto_data data = column_of(x, y, ROWS);
    data.weights = weights;
    const sto_metrics metrics = evaluate(identity_model("loss=hinge", 2), &data, 1);
    assert_near(metrics.accuracy, right / total, 1e-15);
    assert_near(metrics.auc, ordered / pairs, 1e-15);
    assert_true(isnan(metrics.rmse) && isnan(metrics.r2));
    data = column_of(x, (double[]){8, 8}, 2);
    assert_true(isnan(evaluate(identity_model("loss=hinge", 2), &data, 1).auc));
}

TEST(regression_figures_match_a_worked_example) {
    sto_data data = column_of((double[]){1, 2, 7}, (double[]){1, 4, 6}, 3);
    data.weights = (double[]){1, 2, 1};
    const sto_metrics metrics = evaluate(identity_model("loss=quantile", 0), &data, 1);
    assert_near(metrics.rmse, 1.5, 1e-15);
    assert_near(metrics.mae, 1.25, 1e-15);
    assert_near(metrics.r2, 1 - 9 / 12.75, 1e-15);
    assert_near(metrics.coverage, 0.5, 0);
    assert_true(isnan(metrics.accuracy) && isnan(metrics.auc));

    data = column_of((double[]){0, log(3)}, (double[]){0.1, 0.1}, 2);
    assert_near(evaluate(identity_model("loss=poisson", 0), &data, 1).mae, 1.9, 1e-15);
    assert_true(isnan(evaluate(identity_model("loss=poisson", 0), &data, 1).r2));
}

static void assert_not_evaluated(const sto_model *model, sto_data data, const char *text) {
    sto_metrics metrics;
    assert_refused(sto_evaluate(model, &data, 1, &metrics, &error), STO_ERROR_DATA, text);
}

TEST(labels_that_the_model_cannot_score_are_named) {
    const double x[] = {1, 2};
    assert_not_evaluated(identity_model("loss=logistic", 2), column_of(x, (double[]){8, 5}, 2),
                         "row 1: the model has never seen the label 5");
    assert_not_evaluated(identity_model("loss=poisson", 0), column_of(x, (double[]){-1, 5}, 2), "row 0");
    assert_not_evaluated(identity_model("loss=squared", 0), column_of(x, x, 0), "no rows");
    assert_not_evaluated(identity_model("loss=squared", 0), (sto_data){{1, 1, .values = x}, x, .targets = 2},
                         "targets");
}

int main() {
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(scores_match_a_plain_loop_in_every_layout_and_width),
        SAMPLE_TEST(implied_ones_score_as_stored_ones),
        SAMPLE_TEST(classes_and_probabilities_follow_the_scores),
        SAMPLE_TEST(predictions_speak_in_the_labels_units),
        SAMPLE_TEST(a_class_that_had_no_weight_is_never_predicted),
        SAMPLE_TEST(threads_change_nothing),
        SAMPLE_TEST(a_sparse_row_has_the_same_bits_alone_and_in_a_batch),
        SAMPLE_TEST(tiny_probabilities_keep_their_digits),
        SAMPLE_TEST(one_row_allocates_nothing),
        SAMPLE_TEST(malformed_rows_are_named),
        SAMPLE_TEST(a_kind_that_the_model_lacks_is_refused),
        SAMPLE_TEST(the_loss_matches_a_plain_loop_on_a_weighted_subset),
        SAMPLE_TEST(accuracy_and_auc_match_a_count_of_pairs),
        SAMPLE_TEST(regression_figures_match_a_worked_example),
        SAMPLE_TEST(labels_that_the_model_cannot_score_are_named),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
