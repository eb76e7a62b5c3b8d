#include "base/error.h"
#include "linear/labels.h"
#include "linear/select/auc.h"
#include "linear/select/scorer.h"

/* One thread's weighted sums. */
typedef struct tally {
    double weight, loss;
    double hits; /* right classes, or labels at or below the prediction */
    double absolute_error;
    double *squared_errors; /* by target */
    double *scores, *slopes;
} tally;

typedef struct evaluation {
    sto_scorer scorer;
    const sto_data *data;
    sto_loss loss;
    sto_classes classes;
    int64_t outputs;
    tally *tallies;
    sto_ranked *ranked; /* for two classes */
} evaluation;

static double weight_of(const sto_data *data, int64_t row) { return data->weights ? data->weights[row] : 1; }

/* A class that had no weight in the fit has an infinite score. */
static double class_loss(const sto_loss *loss, bool member, double z) {
    if (isinf(z)) return member == (z > 0) ? 0 : INFINITY;
    return sto_loss_value(loss, member ? 1 : -1, z);
}

static void add_class(const evaluation *job, tally *sums, int64_t label, double weight, const double *z) {
    sums->hits += weight * (sto_predicted_class(z, job->outputs) == label);
    if (job->loss.family == STO_SOFTMAX) {
        sums->loss += weight * sto_softmax(job->outputs, (double)label, z, sums->slopes);
        return;
    }
    for (int64_t k = 0; k < job->outputs; k++) {
        sums->loss += weight * class_loss(&job->loss, label == (job->outputs == 1 ? 1 : k), z[k]);
    }
}

static void add_amounts(const evaluation *job, tally *sums, const double *y, double weight, const double *z) {
    for (int64_t k = 0; k < job->outputs; k++) {
        const double residual = y[k] - (job->loss.family == STO_POISSON ? exp(z[k]) : z[k]);
        sums->loss += weight * sto_loss_value(&job->loss, y[k], z[k]);
        sums->hits += weight * (residual <= 0);
        sums->absolute_error += weight * fabs(residual);
        sums->squared_errors[k] += weight * residual * residual;
    }
}

static void add_row(const evaluation *job, tally *sums, int64_t position, const double *z) {
    const int64_t row = sto_row_number(&job->scorer.rows, position);
    const double weight = weight_of(job->data, row), *y = job->data->y + row * sto_target_count(job->data);
    if (weight == 0) return;
    sums->weight += weight;
    if (!job->classes.count) {
        add_amounts(job, sums, y, weight, z);
        return;
    }
    const int64_t label = sto_class_index(job->classes, *y);
    add_class(job, sums, label, weight, z);
    if (job->ranked) job->ranked[position] = (sto_ranked){*z, label ? weight : -weight};
}

static void evaluate_part(void *context, int part, int parts) {
    evaluation *job = context;
    tally sums = job->tallies[part]; /* a copy, off the other threads' cache lines */
    const sto_span share = sto_scorer_share(&job->scorer, part, parts);
    for (int64_t first = share.begin; first < share.end; first += STO_SCORE_BLOCK) {
        const sto_span span = {first, sto_imin(first + STO_SCORE_BLOCK, share.end)};
        if (!sto_score(&job->scorer, span, (sto_span){0, job->outputs}, sums.scores)) return;
        for (int64_t i = first; i < span.end; i++) add_row(job, &sums, i, sums.scores + (i - first) * job->outputs);
    }
    job->tallies[part] = sums;
}

static tally total(const evaluation *job) {
    tally sums = job->tallies[0];
    for (const tally *part = job->tallies + 1; part < job->tallies + job->scorer.parts; part++) {
        sums.weight += part->weight;
        sums.loss += part->loss;
        sums.hits += part->hits;
        sums.absolute_error += part->absolute_error;
        for (int64_t k = 0; k < job->outputs; k++) sums.squared_errors[k] += part->squared_errors[k];
    }
    return sums;
}

/* Σ weight·(y - mean)² of one target. */
static double variation(const evaluation *job, int64_t target) {
    sto_variation labels = {};
    for (int64_t i = 0; i < job->scorer.rows.count; i++) {
        const int64_t row = sto_row_number(&job->scorer.rows, i);
        sto_variation_add(&labels, job->data->y[row * job->outputs + target], weight_of(job->data, row));
    }
    return labels.squares;
}

static sto_metrics summarise(const evaluation *job, sto_loss_id loss) {
    const tally sums = total(job);
    sto_metrics metrics = {sums.loss / sums.weight, NAN, NAN, NAN, NAN, NAN, NAN};
    if (job->ranked) metrics.auc = sto_auc(job->ranked, job->scorer.rows.count);
    if (job->classes.count) {
        metrics.accuracy = sums.hits / sums.weight;
        return metrics;
    }
    const double cells = sums.weight * (double)job->outputs;
    double squared_error = 0, unexplained = 0;
    for (int64_t k = 0; k < job->outputs; k++) {
        const double spread = variation(job, k);
        squared_error += sums.squared_errors[k];
        unexplained += spread > 0 ? sums.squared_errors[k] / spread : NAN;
    }
    metrics.rmse = sqrt(squared_error / cells);
    metrics.mae = sums.absolute_error / cells;
    metrics.r2 = 1 - unexplained / (double)job->outputs;
    if (loss == STO_LOSS_QUANTILE) metrics.coverage = sums.hits / cells;
    return metrics;
}

static sto_status check_labels(const evaluation *job, sto_loss_id loss, sto_error *error) {
    const sto_data *data = job->data;
    STO_TRY(sto_check_labels(data, &job->scorer.rows, loss, error));
    if (!job->classes.count && sto_target_count(data) != job->outputs) {
        return STO_FAIL(error, STO_ERROR_DATA, "the model predicts %lld targets, but the data has %lld",
                        (long long)job->outputs, (long long)sto_target_count(data));
    }
    for (int64_t i = 0; job->classes.count && i < job->scorer.rows.count; i++) {
        const int64_t row = sto_row_number(&job->scorer.rows, i);
        if (weight_of(data, row) == 0 || sto_class_index(job->classes, data->y[row]) >= 0) continue;
        return STO_FAIL_AT(error, row, "the model has never seen the label %.15g", data->y[row]);
    }
    return STO_OK;
}

static sto_status allocate(evaluation *job, sto_arena *arena, sto_error *error) {
    if (job->classes.count == 2) job->ranked = STO_NEW(arena, sto_ranked, 2 * job->scorer.rows.count);
    job->tallies = STO_NEW(arena, tally, job->scorer.parts);
    for (int part = 0; job->tallies && part < job->scorer.parts; part++) {
        job->tallies[part] = (tally){.squared_errors = STO_NEW(arena, double, job->outputs),
                                     .scores = STO_NEW(arena, double, STO_SCORE_BLOCK * job->outputs),
                                     .slopes = STO_NEW(arena, double, job->outputs)};
    }
    return !job->tallies || arena->failed ? STO_OUT_OF_MEMORY(error) : STO_OK;
}

sto_status sto_evaluate(const sto_model *model, const sto_data *data, int64_t threads, sto_metrics *metrics,
                        sto_error *error) {
    evaluation job = {.data = data,
                      .loss = sto_loss_of(model->settings, model->info.outputs),
                      .classes = {model->info.classes, model->info.class_values},
                      .outputs = model->info.outputs};
    STO_TRY(sto_scorer_init(&job.scorer, model, data, threads, error));
    STO_TRY(check_labels(&job, model->settings->loss, error));
    sto_arena arena = {};
    sto_status status = allocate(&job, &arena, error);
    if (status == STO_OK) status = sto_scorer_run(&job.scorer, evaluate_part, &job, error);
    if (status == STO_OK) *metrics = summarise(&job, model->settings->loss);
    sto_arena_free(&arena);
    return status;
}
