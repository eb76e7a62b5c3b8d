#include "linear/assemble.h"

#include "base/error.h"

void sto_write_part(const sto_training *training, int64_t part, const double *weights, sto_model *model) {
    const int64_t features = training->problem.features, outputs = training->problem.outputs;
    const double *intercepts = weights + features * outputs;
    double level = 0; /* softmax is blind to a shift of all its intercepts, so they are made to sum to zero */
    for (int64_t k = 0; outputs > 1 && k < outputs; k++) level += intercepts[k] / (double)outputs;
    for (int64_t o = 0; o < training->outputs; o++) {
        const sto_output_source source = training->sources[o];
        if (source.part != part) continue;
        double *coef = model->coef + o * model->info.features;
        for (int64_t at = 0; at < training->narrowing.count; at++) {
            const sto_origin origin = sto_origin_at(&training->narrowing, at);
            const double weight = origin.factor * weights[origin.column * outputs + source.output];
            coef[origin.feature] = source.factor * weight + 0.0; /* not -0 */
        }
        model->intercept[o] = source.factor * (intercepts[source.output] - level) + 0.0;
    }
}

/* Which output of an earlier model, times what, stands for output `o`. Classes go by value, and may be new. */
static sto_output_source earlier_output(const sto_training *training, const sto_model_info *earlier, int64_t o) {
    if (earlier->outputs == training->outputs) return (sto_output_source){0, o, 1};
    const double value = training->classes.values[training->outputs == 1 ? 1 : o];
    const int64_t k = sto_class_index((sto_classes){earlier->classes, earlier->class_values}, value);
    if (k < 0) return (sto_output_source){0, 0, 0};
    return earlier->outputs == 1 ? (sto_output_source){0, 0, k ? 0.5 : -0.5} : (sto_output_source){0, k, 1};
}

void sto_read_part(const sto_training *training, int64_t part, const sto_model_info *earlier, double *weights) {
    const int64_t features = training->problem.features, outputs = training->problem.outputs;
    const double copies = training->binary && training->outputs > 1 ? 2 : 1;
    for (int64_t o = 0; o < training->outputs; o++) {
        const sto_output_source to = training->sources[o], from = earlier_output(training, earlier, o);
        if (to.part != part) continue;
        const double factor = from.factor / (copies * to.factor);
        const double *coef = earlier->coef + from.output * earlier->features;
        for (int64_t at = 0; at < training->narrowing.count; at++) {
            const sto_origin origin = sto_origin_at(&training->narrowing, at);
            if (origin.feature >= earlier->features) continue;
            weights[origin.column * outputs + to.output] += factor * origin.factor * coef[origin.feature];
        }
        weights[features * outputs + to.output] += factor * earlier->intercept[from.output];
    }
}

sto_status sto_check_start(const sto_training *training, const sto_model *start, sto_error *error) {
    if (!start) return STO_OK;
    const sto_model_info *info = &start->info;
    const bool alike = info->classes ? training->classes.count > 0 : info->outputs == training->outputs;
    if (!alike || info->features > training->data->x.columns) {
        return STO_FAIL(error, STO_ERROR_SETTING,
                        "the starting model has %lld outputs and %lld features, but the data has %lld and %lld",
                        (long long)info->outputs, (long long)info->features, (long long)training->outputs,
                        (long long)training->data->x.columns);
    }
    return STO_OK;
}

sto_status sto_blank_model(const sto_training *training, sto_penalty penalty, sto_model **model, sto_error *error) {
    const sto_model_info info = {.features = training->data->x.columns,
                                 .outputs = training->outputs,
                                 .classes = training->classes.count,
                                 .class_values = training->classes.values,
                                 .penalty = penalty,
                                 .step = NAN,
                                 .rows = training->given_rows};
    STO_TRY(sto_model_new(&info, training->problem.settings, model, error));
    for (int64_t o = 0; o < training->outputs; o++) {
        if (training->sources[o].part >= 0) continue;
        (*model)->intercept[o] = training->sources[o].factor;
        for (int64_t j = 0; j < training->problem.features; j++)
            (*model)->coef[o * info.features + j] =
                sto_term_minimiser(sto_term_of(&training->problem.penalties, j), 1, 0);
    }
    return STO_OK;
}
