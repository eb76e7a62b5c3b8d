#include "support/reference.h"

#include <float.h>
#include <stdio.h>

double total_weight(const sample *problem) {
    long double total = 0;
    for (int64_t i = 0; i < problem->rows; i++) total += value_or(problem->weights, i, 1);
    return (double)total;
}

double l2_of(const sample *problem) {
    if (!isnan(problem->l2)) return problem->l2;
    return problem->l1 > 0 ? 0 : 1 / total_weight(problem);
}

double target_of(const sample *problem, int64_t row, int64_t output) {
    if (!classifies(problem->loss)) return problem->y[row * problem->outputs + output];
    return problem->y[row] == (problem->outputs == 1 ? 1 : (double)output) ? 1 : -1;
}

static long double score(const sample *problem, const double *coef, const double *intercept, int64_t row, int64_t k) {
    long double sum = (long double)intercept[k] + value_or(problem->offsets, row, 0);
    for (int64_t e = problem->starts[row]; e < problem->starts[row + 1]; e++) {
        sum += (long double)problem->values[e] * coef[k * problem->columns + problem->indices[e]];
    }
    return sum;
}

double plain_score(const sample *problem, const double *coef, const double *intercept, int64_t row, int64_t output) {
    return (double)score(problem, coef, intercept, row, output);
}

static long double scalar_loss(const sample *problem, long double y, long double z) {
    const long double residual = y - z, shortfall = fmaxl(0, 1 - y * z),
                      inner = fminl(fabsl(residual), problem->threshold);
    switch (problem->loss) {
    case LOGISTIC: return fmaxl(0, -y * z) + log1pl(expl(-fabsl(z)));
    case HINGE: return shortfall;
    case SQUARED_HINGE: return shortfall * shortfall;
    case SQUARED: return residual * residual / 2;
    case HUBER: return inner * (fabsl(residual) - inner / 2);
    case QUANTILE: return residual * (problem->quantile - (residual < 0));
    default: return expl(z) - y + (y > 0 ? y * (logl(y) - z) : 0);
    }
}

static long double row_loss(const sample *problem, const double *coef, const double *intercept, int64_t row) {
    const int64_t label = is_softmax(problem) ? (int64_t)problem->y[row] : -1;
    const long double own = label < 0 ? 0 : score(problem, coef, intercept, row, label);
    long double sum = 0;
    for (int64_t k = 0; k < problem->outputs; k++) {
        if (k == label) continue;
        const long double z = score(problem, coef, intercept, row, k);
        sum += label < 0 ? scalar_loss(problem, target_of(problem, row, k), z) : expl(z - own);
    }
    return label < 0 ? sum : log1pl(sum);
}

double plain_loss(const sample *problem, const double *coef, const double *intercept) {
    long double sum = 0;
    for (int64_t i = 0; i < problem->rows; i++) {
        const double weight = value_or(problem->weights, i, 1);
        if (weight > 0) sum += weight * row_loss(problem, coef, intercept, i);
    }
    return (double)(sum / total_weight(problem));
}

double plain_objective(const sample *problem, const double *coef, const double *intercept) {
    const long double l2 = l2_of(problem);
    long double sum = plain_loss(problem, coef, intercept);
    for (int64_t j = 0; j < problem->outputs * problem->columns; j++) {
        const long double size = fabs(coef[j]);
        sum += value_or(problem->factors, j % problem->columns, 1) * size * (l2 * size / 2 + problem->l1);
    }
    return (double)sum;
}

static bool is_feasible(const sto_model_info *info, const sample *problem) {
    for (int64_t j = 0; j < info->outputs * info->features; j++) {
        const double low = value_or(problem->lower, j % info->features, -INFINITY);
        const double high = value_or(problem->upper, j % info->features, INFINITY);
        if (!isfinite(info->coef[j]) || info->coef[j] < low || info->coef[j] > high) return false;
    }
    for (int64_t k = 0; k < info->outputs; k++) {
        if (!problem->intercept && info->intercept[k] != 0) return false;
    }
    return true;
}

/* At a kink, an error in a score's last bit passes whole into the loss, however small that is. */
static double resolution(const sto_model_info *info, const sample *problem) {
    double sum = 0;
    for (int64_t at = 0; is_kinked(problem->loss) && at < problem->rows * info->outputs; at++) {
        const int64_t i = at / info->outputs, k = at % info->outputs;
        double size = fabs(info->intercept[k]) + 1;
        for (int64_t e = problem->starts[i]; e < problem->starts[i + 1]; e++) {
            size += fabs(problem->values[e] * info->coef[k * info->features + problem->indices[e]]);
        }
        sum += value_or(problem->weights, i, 1) * size;
    }
    return 4 * DBL_EPSILON * sum / total_weight(problem);
}

static const char *complaint(const sto_model *model, const sample *problem, double objective, double excess) {
    const double rounding = 1e-12;
    const sto_model_info *info = sto_model_describe(model);
    sto_setting_value tol;
    assert_ok(sto_settings_get(sto_model_settings(model), "tol", &tol, &error));
    if (!(fabs(info->objective - objective) <= 1e-10 * objective + resolution(info, problem)))
        return "the objective is misreported";
    if (info->stop == STO_STOP_NO_FINITE_OPTIMUM) return "there is a finite optimum";
    if (info->stop == STO_STOP_CONVERGED && !(info->gap <= tol.number)) return "converged with a gap above tol";
    if (succeeded(info->stop) && excess > tol.number + rounding + resolution(info, problem) / objective)
        return "not within tol";
    if (info->stop == STO_STOP_CONVERGED && info->gap < 0) return "the gap is negative";
    if (info->stop != STO_STOP_CONVERGED_ESTIMATE && info->gap + rounding < excess)
        return "the gap is below the true one";
    return nullptr;
}

const char *fault_in(const sto_model *model, const sample *problem, double best) {
    const sto_model_info *info = sto_model_describe(model);
    if (info->features != problem->columns || info->outputs != problem->outputs) return "the shape is wrong";
    if (!is_feasible(info, problem)) return "a weight is out of bounds";
    const double objective = plain_objective(problem, info->coef, info->intercept), excess = (objective - best) / best;
    const char *cause = complaint(model, problem, objective, excess);
    if (!cause) return nullptr;
    static char text[256];
    snprintf(text, sizeof text, "%s: %s by %s after %lld epochs; gap %.3g, true %.3g; objective %.15g, true %.15g",
             cause, sto_stop_name(info->stop), info->engine, (long long)info->epochs, info->gap, excess,
             info->objective, objective);
    return text;
}

void assert_optimal(const sto_model *model, const sample *problem, double tol) {
    const sto_model_info *info = sto_model_describe(model);
    const double best = newton_optimum(problem).objective;
    const char *fault = fault_in(model, problem, best);
    require(!fault, "%s", fault);
    require(succeeded(info->stop), "%s stopped at %s with gap %g", info->engine, sto_stop_name(info->stop), info->gap);
    assert_near(info->objective, best, tol * best);
}

void assert_same_bits(const sto_model *model, const sto_model *other) {
    const sto_model_info *a = sto_model_describe(model), *b = sto_model_describe(other);
    assert_int_equal(a->outputs * a->features, b->outputs * b->features);
    assert_memory_equal(a->coef, b->coef, (size_t)(a->outputs * a->features) * sizeof(double));
    assert_memory_equal(a->intercept, b->intercept, (size_t)a->outputs * sizeof(double));
    assert_int_equal(a->epochs, b->epochs);
}
