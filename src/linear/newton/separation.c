#include "linear/newton/separation.h"

/* How far a move of the scores takes a row towards a loss of zero, against output k. */
static double margin_gain(const sto_loss *loss, double y, const double *moves, int64_t k) {
    if (loss->family == STO_SOFTMAX) return moves[(int64_t)y] - moves[k];
    if (loss->family == STO_LOGISTIC) return y * *moves;
    return y == 0 ? -*moves : -fabs(*moves);
}

/* Whether nothing in the penalty or the bounds resists the step, however far it is followed. */
static bool is_unresisted(const sto_problem *problem, const double *step) {
    for (int64_t at = 0; at < problem->features * problem->outputs; at++) {
        const sto_term term = sto_term_of(&problem->penalties, at / problem->outputs);
        const bool resisted = term.l2 > 0 || term.l1 > 0 || isfinite(step[at] > 0 ? term.upper : term.lower);
        if (resisted && fabs(step[at]) * sqrt(sto_spread(problem, at / problem->outputs)) > 1e-5) return false;
    }
    return true;
}

sto_separation sto_judge_separation(const sto_local *local, const double *step, double *moves) {
    const sto_problem *problem = local->problem;
    sto_passes_run(local->passes, (sto_pass){.weights = step, .scores = moves, .product_only = true});
    double least = 0, most = 0;
    for (int64_t i = 0; i < problem->rows.count; i++) {
        for (int64_t k = 0; k < problem->outputs; k++) {
            const double gain = margin_gain(&problem->loss, problem->y[i], moves + i * problem->outputs, k);
            least = sto_min(least, gain);
            most = sto_max(most, gain);
        }
    }
    if (most <= 0.3) return STO_SETTLED;
    return least >= -1e-5 * most && is_unresisted(problem, step) ? STO_SEPARATED : STO_DRIFTING;
}
