#include "linear/newton/separation.h"

#include "linear/rounding.h"

/* How far a move of the scores takes a row towards a loss of zero, against output k. */
static double margin_gain(const sto_loss *loss, double y, const double *moves, int64_t k) {
    if (loss->family == STO_SOFTMAX) return moves[(int64_t)y] - moves[k];
    if (loss->family == STO_LOGISTIC) return y * *moves;
    return y == 0 ? -*moves : -fabs(*moves);
}

/* Whether the penalty or a bound resists this move of feature j, if it is followed far enough. */
static bool resists(const sto_problem *problem, int64_t j, double move) {
    const sto_term term = sto_term_of(&problem->penalties, j);
    return term.l2 > 0 || term.l1 > 0 || isfinite(move > 0 ? term.upper : term.lower);
}

static bool is_unresisted(const sto_problem *problem, const double *step) {
    for (int64_t at = 0; at < problem->features * problem->outputs; at++) {
        const int64_t j = at / problem->outputs;
        if (resists(problem, j, step[at]) && fabs(step[at]) * sqrt(sto_spread(problem, j)) > 1e-5) return false;
    }
    return true;
}

static sto_interval gains_of(const sto_local *local, const double *step, double *moves) {
    const sto_problem *problem = local->problem;
    sto_passes_run(local->passes, (sto_pass){.weights = step, .scores = moves, .product_only = true});
    sto_interval gains = {0, 0};
    for (int64_t at = 0; at < sto_score_count(problem); at++) {
        const int64_t i = at / problem->outputs;
        const double gain =
            margin_gain(&problem->loss, problem->y[i], moves + i * problem->outputs, at % problem->outputs);
        gains = (sto_interval){sto_min(gains.low, gain), sto_max(gains.high, gain)};
    }
    return (sto_interval){-sto_link_most(problem->link, -gains.low), sto_link_most(problem->link, gains.high)};
}

/* A step along a column with one huge entry also seems to help one row and leave the rest. But it moves the others by
 * as much as it can for their size, while a separating direction, cleared of what has not yet settled, leaves them. */
static bool spares_every_row(const sto_local *local, const double *step, double *cleared, double *moves) {
    const sto_problem *problem = local->problem;
    double largest = 0;
    for (int64_t at = 0; at < sto_weight_count(problem); at++) {
        cleared[at] = fabs(step[at]) * sqrt(sto_mean_square(problem->columns[at / problem->outputs]));
        largest = sto_max(largest, cleared[at]);
    }
    for (int64_t at = 0; at < sto_weight_count(problem); at++)
        cleared[at] = cleared[at] > 1e-6 * largest ? step[at] : 0;
    gains_of(local, cleared, moves);
    bool harms = false;
    for (int64_t at = 0; at < sto_score_count(problem) && !harms; at++) {
        const int64_t i = at / problem->outputs, k = at % problem->outputs;
        const double gain = margin_gain(&problem->loss, problem->y[i], moves + i * problem->outputs, k);
        harms = gain < 0 && -gain > 1e-6 * sto_row_magnitude(problem, i, cleared, k);
    }
    return !sto_link_any(problem->link, harms);
}

sto_separation sto_judge_separation(const sto_local *local, const double *step, double *spare_weights, double *moves) {
    const sto_interval gains = gains_of(local, step, moves);
    if (gains.high <= 0.3) return STO_SETTLED;
    if (gains.low < -1e-5 * gains.high || !is_unresisted(local->problem, step)) return STO_DRIFTING;
    return gains.low == 0 || spares_every_row(local, step, spare_weights, moves) ? STO_SEPARATED : STO_DRIFTING;
}

bool sto_weights_separate(const sto_local *local, double *spare_weights, double *moves) {
    const sto_problem *problem = local->problem;
    for (int64_t at = 0; at < sto_weight_count(problem); at++)
        spare_weights[at] = resists(problem, at / problem->outputs, local->weights[at]) ? 0 : local->weights[at];
    const sto_interval gains = gains_of(local, spare_weights, moves);
    return gains.low == 0 && gains.high > 1;
}
