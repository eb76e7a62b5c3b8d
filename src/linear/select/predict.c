#include "base/error.h"
#include "linear/select/scorer.h"

/* Classes are compared this many at a time, so that any number of them needs only the stack. */
enum { OUTPUTS_AT_ONCE = 40 };

/* So that a thread that starts late, or shares its core, takes fewer. */
enum { PARTS_PER_THREAD = 16 };

typedef struct prediction {
    sto_scorer scorer;
    sto_prediction kind;
    bool exponential;
    int64_t width;
    double *out;
} prediction;

int64_t sto_prediction_width(const sto_model *model, sto_prediction kind) {
    if (kind == STO_PREDICT_PROBABILITIES) return model->info.classes;
    return kind == STO_PREDICT_SCORES || !model->info.classes ? model->info.outputs : 1;
}

static bool predict_classes(prediction *job, sto_span span, double *out) {
    const sto_model_info *model = job->scorer.model;
    double z[STO_SCORE_BLOCK * OUTPUTS_AT_ONCE], leading[STO_SCORE_BLOCK];
    for (int64_t first = 0; first < model->outputs; first += OUTPUTS_AT_ONCE) {
        const int64_t count = sto_imin(OUTPUTS_AT_ONCE, model->outputs - first);
        if (!sto_score(&job->scorer, span, (sto_span){first, first + count}, z)) return false;
        for (int64_t i = 0; i < span.end - span.begin; i++) {
            const int64_t best = sto_argmax(z + i * count, count);
            if (first > 0 && z[i * count + best] <= leading[i]) continue;
            leading[i] = z[i * count + best];
            const int64_t index = model->outputs == 1 ? sto_predicted_class(z + i, 1) : first + best;
            out[i] = job->kind == STO_PREDICT_VALUES ? model->class_values[index] : (double)index;
        }
    }
    return true;
}

static bool predict_numbers(prediction *job, sto_span span, double *out) {
    const int64_t count = span.end - span.begin, outputs = job->scorer.model->outputs;
    if (!sto_score(&job->scorer, span, (sto_span){0, outputs}, out)) return false;
    for (int64_t i = 0; job->exponential && i < count * outputs; i++) out[i] = exp(out[i]);
    if (job->kind != STO_PREDICT_PROBABILITIES) return true;
    if (outputs == 1) {
        job->scorer.own_kernels->sigmoid(out, count);
    } else {
        job->scorer.own_kernels->softmax(out, count, outputs);
    }
    return true;
}

static void predict_part(void *context, int part, int parts) {
    prediction *job = context;
    const bool classes = job->scorer.model->classes && job->kind <= STO_PREDICT_CLASS_INDICES;
    const sto_span share = sto_scorer_share(&job->scorer, part, parts);
    for (int64_t i = share.begin; i < share.end; i += STO_SCORE_BLOCK) {
        const sto_span span = {i, sto_imin(i + STO_SCORE_BLOCK, share.end)};
        if (!(classes ? predict_classes : predict_numbers)(job, span, job->out + i * job->width)) return;
    }
}

static sto_status check_kind(const sto_model *model, sto_prediction kind, sto_error *error) {
    if ((unsigned)kind > STO_PREDICT_PROBABILITIES) {
        return STO_FAIL(error, STO_ERROR_SETTING, "%d is not a kind of prediction", (int)kind);
    }
    if (kind == STO_PREDICT_PROBABILITIES && model->settings->loss != STO_LOSS_LOGISTIC) {
        return STO_FAIL(error, STO_ERROR_SETTING, "a %s model gives no probabilities; only logistic ones do",
                        model->info.loss);
    }
    if (kind == STO_PREDICT_CLASS_INDICES && !model->info.classes) {
        return STO_FAIL(error, STO_ERROR_SETTING, "a %s model has no classes", model->info.loss);
    }
    return STO_OK;
}

sto_status sto_predict(const sto_model *model, const sto_matrix *x, const double *offsets, sto_prediction kind,
                       int64_t threads, double *out, sto_error *error) {
    STO_TRY(check_kind(model, kind, error));
    prediction job = {.kind = kind,
                      .exponential = kind == STO_PREDICT_VALUES && model->settings->loss == STO_LOSS_POISSON,
                      .width = sto_prediction_width(model, kind),
                      .out = out};
    STO_TRY(sto_scorer_init(&job.scorer, model, &(sto_data){.x = *x, .offsets = offsets}, threads, error));
    if (job.scorer.threads > 1) job.scorer.parts *= PARTS_PER_THREAD;
    return sto_scorer_run(&job.scorer, predict_part, &job, error);
}
