/* The duality gap: a proven bound on how far an objective is above the optimum.
 *
 * For any slopes a with Σ share·a = 0 (if there is an intercept), and G = Σ share·xᵀ·a,
 *
 *     objective - dual = Σ shareᵢ·mismatch(zᵢ, aᵢ) + Σ mismatch(wⱼ, -Gⱼ),
 *
 * where each mismatch is a Fenchel-Young gap. No term is negative, so nothing cancels. */
#ifndef STO_LINEAR_CERTIFICATE_H
#define STO_LINEAR_CERTIFICATE_H

#include "linear/solver.h"

/* Moves slopes into the loss's domain, and returns whether any were outside. */
bool sto_clip_dual(const sto_problem *problem, double *slopes);

/* If there is an intercept, makes such slopes sum to zero. Returns whether they changed. `scratch` holds two numbers
 * per output. */
bool sto_balance_dual(const sto_problem *problem, double *slopes, double *scratch);

typedef struct sto_dual_point {
    const double *slopes, *gradient; /* a and G */
    bool at_scores;                  /* the slopes are those of the scores, so that the rows' mismatch is 0 */
    double negligible;               /* a part of the gap that is not worth any work to remove */
    bool skip_raw; /* leave the raw columns out, which gives a forecast of the gap after a repair and not a bound */
} sto_dual_point;

/* The gap of an offer that has scores. Infinite if an unpenalised feature's G is not zero. Given `room`, one number per
 * weight, a G that is within its own rounding error of a feasible one counts as that. */
double sto_duality_gap(const sto_problem *problem, const sto_offer *offer, sto_dual_point dual, double *room);

#endif
