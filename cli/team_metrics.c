#include "team_metrics.h"

#include <math.h>

#include "message.h"
#include "team.h"

/* Gathers the `width` values of each of the rows in a subset. Null values are ones. */
static double *gather_rows(const double *values, int64_t width, const sto_data *rows, int64_t *count) {
    double *own = allocate(rows->subset_size * width, sizeof *own);
    for (int64_t at = 0; at < rows->subset_size * width; at++)
        own[at] = values ? values[rows->subset[at / width] * width + at % width] : 1;
    const int64_t row_size = width * (int64_t)sizeof *own;
    int64_t size = rows->subset_size * row_size;
    double *all = gather_bytes(own, &size);
    *count = size / row_size;
    free(own);
    return all;
}

/* A class with no weight has an infinite intercept, which a model may hold but a feature may not. */
static void keep_finite(double *scores, int64_t rows, const sto_model_info *info) {
    for (int64_t at = 0; at < rows * info->outputs; at++) {
        if (isinf(info->intercept[at % info->outputs])) scores[at] = 0;
    }
}

/* A model like `model` whose features are its finite scores. */
static sto_model *identity_like(const sto_model *model) {
    sto_model_info info = *sto_model_describe(model);
    double *coef = allocate(info.outputs * info.outputs, sizeof *coef);
    double *intercept = allocate(info.outputs, sizeof *intercept);
    for (int64_t k = 0; k < info.outputs; k++) {
        coef[k * info.outputs + k] = 1;
        if (isinf(info.intercept[k])) intercept[k] = info.intercept[k];
    }
    info.features = info.outputs;
    info.coef = coef;
    info.intercept = intercept;
    sto_model *identity;
    MUST(sto_model_new(&info, sto_model_settings(model), &identity, &error));
    free(intercept);
    free(coef);
    return identity;
}

/* The AUC ranks every row against every other, so it is the scores that are gathered. */
sto_metrics evaluate_together(const sto_model *model, const sto_data *rows, int64_t threads) {
    const int64_t outputs = sto_model_describe(model)->outputs, targets = rows->targets ? rows->targets : 1;
    double *own = allocate(rows->x.rows * outputs, sizeof *own);
    MUST(sto_predict(model, &rows->x, rows->offsets, STO_PREDICT_SCORES, threads, own, &error));
    keep_finite(own, rows->x.rows, sto_model_describe(model));
    int64_t count;
    double *scores = gather_rows(own, outputs, rows, &count), *y = gather_rows(rows->y, targets, rows, &count),
           *weights = gather_rows(rows->weights, 1, rows, &count);
    const sto_data all = {
        .x = {.rows = count, .columns = outputs, .values = scores}, .y = y, .targets = targets, .weights = weights};
    sto_model *identity = identity_like(model);
    sto_metrics metrics;
    MUST(sto_evaluate(identity, &all, threads, &metrics, &error));
    sto_model_free(identity);
    free(weights);
    free(y);
    free(scores);
    free(own);
    return metrics;
}
