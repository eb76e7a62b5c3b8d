/* sto_penalty_grid: the range of penalties over which a model goes from nothing to nearly unpenalised. */
#include "base/error.h"
#include "linear/choice.h"
#include "linear/training.h"

/* The least L1 penalty at which no weight leaves zero, given the gradient at the constant model. */
static double l1_threshold(const sto_problem *problem, const double *gradient) {
    double threshold = 0;
    for (int64_t at = 0; at < problem->features * problem->outputs; at++) {
        const double unit = sto_term_of(&problem->penalties, at / problem->outputs).l1;
        if (unit > 0) threshold = sto_max(threshold, fabs(gradient[at]) / unit);
    }
    return threshold;
}

/* An L2 penalty matters to a feature when it is near the loss's curvature along that feature. */
static sto_interval l2_range(const sto_problem *problem, double curvature) {
    double total = 0, logarithms = 0, used = 0;
    for (int64_t j = 0; j < problem->features; j++) {
        const sto_column column = problem->columns[j];
        const double unit = sto_term_of(&problem->penalties, j).l2;
        const double spread = problem->penalties.intercept ? column.variance : sto_mean_square(column);
        if (unit == 0 || spread == 0) continue;
        total += curvature * spread / unit;
        logarithms += log(curvature * spread / unit);
        used++;
    }
    if (used == 0) return (sto_interval){1 / problem->total_weight, 1 / problem->total_weight};
    return (sto_interval){sto_min(exp(logarithms / used) / 100, 0.1 / problem->total_weight), 3 * total};
}

static sto_status widen_by_part(const sto_training *training, int64_t part, double l1_ratio, sto_arena *arena,
                                sto_interval *range, sto_error *error) {
    sto_problem problem;
    STO_TRY(sto_training_part(training, part, arena, &problem, error));
    problem.penalties.l2 = problem.penalties.l1 = 1;
    sto_passes *passes = sto_passes_new(&problem, arena);
    double *weights = STO_NEW(arena, double, sto_weight_count(&problem));
    double *gradient = STO_NEW(arena, double, sto_weight_count(&problem));
    if (arena->failed) return STO_OUT_OF_MEMORY(error);
    sto_guess_intercepts(&problem, weights);
    const double loss = sto_passes_run(passes, (sto_pass){.weights = weights, .gradient = gradient}).exact;
    if (isnan(loss)) return STO_FAIL(error, STO_ERROR_CANCELLED, "cancelled");

    /* The guessed intercept may be a little off, and then centring stands in for the rest of its move. */
    for (int64_t at = 0; problem.penalties.intercept && at < problem.features * problem.outputs; at++) {
        gradient[at] -= problem.columns[at / problem.outputs].mean *
                        gradient[problem.features * problem.outputs + at % problem.outputs];
    }
    sto_interval own = l2_range(&problem, sto_typical_curvature(&problem, loss));
    const double threshold = l1_threshold(&problem, gradient);
    if (l1_ratio > 0 && threshold > 0) {
        const double depth = sto_clamp((double)problem.features / (double)problem.rows.count / 20, 1e-4, 1e-2);
        own = (sto_interval){depth * threshold, threshold / l1_ratio * (1 + 1e-9)};
    }
    *range = (sto_interval){sto_min(range->low, own.low), sto_max(range->high, own.high)};
    return STO_OK;
}

sto_status sto_penalty_grid(const sto_data *data, const sto_settings *settings, double l1_ratio, int64_t count,
                            sto_penalty *penalties, sto_error *error) {
    if (!(l1_ratio >= 0 && l1_ratio <= 1)) {
        return STO_FAIL(error, STO_ERROR_SETTING, "l1_ratio must be from 0 to 1, not %g", l1_ratio);
    }
    sto_training training;
    sto_interval range = {INFINITY, 0};
    sto_status status = sto_training_open(&training, data, sto_settings_or_defaults(settings), error);
    for (int64_t part = 0; status == STO_OK && part < training.parts; part++) {
        sto_arena arena = {0};
        status = widen_by_part(&training, part, l1_ratio, &arena, &range, error);
        sto_arena_free(&arena);
    }
    if (range.high == 0) range = (sto_interval){1, 1};
    for (int64_t p = 0; status == STO_OK && p < count; p++) {
        const double strength = range.high * pow(range.low / range.high, (double)p / (double)sto_imax(count - 1, 1));
        penalties[p] = (sto_penalty){(1 - l1_ratio) * strength, l1_ratio * strength};
    }
    sto_training_close(&training);
    return status;
}
