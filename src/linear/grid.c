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

/* The total and the geometric mean, over the penalised features, of a column's size beside its penalty. */
typedef struct sizes {
    double total, typical;
} sizes;

static sizes relative_sizes(const sto_problem *problem, bool for_l1) {
    double total = 0, logarithms = 0, used = 0;
    for (int64_t j = 0; j < problem->features; j++) {
        const sto_term unit = sto_term_of(&problem->penalties, j);
        const double spread =
            problem->penalties.intercept ? problem->columns[j].variance : sto_mean_square(problem->columns[j]);
        if (unit.l2 == 0 || spread == 0) continue;
        const double size = for_l1 ? sqrt(spread) / unit.l1 : spread / unit.l2;
        total += size;
        logarithms += log(size);
        used++;
    }
    return used > 0 ? (sizes){total, exp(logarithms / used)} : (sizes){1, 1};
}

/* An L2 penalty matters to a feature when it is near the loss's curvature along that feature. */
static sto_interval l2_range(const sto_problem *problem, double curvature) {
    const sizes columns = relative_sizes(problem, false);
    return (sto_interval){sto_min(curvature * columns.typical / 100, 0.1 / problem->total_weight),
                          3 * curvature * columns.total};
}

/* The largest column sets the threshold, so the range also goes down to what chance alone would pull a typical one by.
 * It stops sooner where there are few rows per feature, since weak penalties there are slow and overfit. */
static sto_interval l1_range(const sto_problem *problem, double threshold, double slope, double l1_ratio) {
    const double rows = (double)problem->rows.count, crowding = sto_square((double)problem->features / rows);
    const double chance = relative_sizes(problem, true).typical * slope / sqrt(rows);
    double low =
        sto_min(threshold * sto_clamp(crowding / 20, 1e-4, 1e-2), chance * sto_clamp(5 * crowding, 0.03, 1)) / l1_ratio;
    if (l1_ratio < 1) low = sto_min(low, 1 / problem->total_weight / (1 - l1_ratio));
    return (sto_interval){low, threshold / l1_ratio * (1 + 1e-9)};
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
    if (isnan(loss)) return STO_CANCELLED(error);

    /* The guessed intercept may be a little off, and then centring stands in for the rest of its move. */
    for (int64_t at = 0; problem.penalties.intercept && at < problem.features * problem.outputs; at++) {
        gradient[at] -= problem.columns[at / problem.outputs].mean *
                        gradient[problem.features * problem.outputs + at % problem.outputs];
    }
    const double curvature = sto_typical_curvature(&problem, loss), threshold = l1_threshold(&problem, gradient);
    const sto_interval own = l1_ratio > 0 && threshold > 0
                                 ? l1_range(&problem, threshold, sqrt(2 * loss * curvature), l1_ratio)
                                 : l2_range(&problem, curvature);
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
        sto_arena arena = {};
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
