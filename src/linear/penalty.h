/* The penalty and bounds, one weight at a time. */
#ifndef STO_LINEAR_PENALTY_H
#define STO_LINEAR_PENALTY_H

#include <math.h>

#include "base/numeric.h"
#include "base/settings.h"

typedef struct sto_penalties {
    double l2, l1;
    sto_array factors, scales, lower, upper;
    int64_t features;
    bool intercept;
} sto_penalties;

/* (l2/2)·w² + l1·|w|, for w from lower to upper. */
typedef struct sto_term {
    double l2, l1, lower, upper;
} sto_term;

/* The intercept is feature number `features`. It has no penalty, and without an intercept its bounds hold it at 0. */
static inline sto_term sto_term_of(const sto_penalties *penalties, int64_t j) {
    if (j == penalties->features) return penalties->intercept ? (sto_term){0, 0, -INFINITY, INFINITY} : (sto_term){};
    const double factor = sto_array_at(penalties->factors, j, 1), scale = sto_array_at(penalties->scales, j, 1);
    return (sto_term){factor * scale * scale * penalties->l2, factor * scale * penalties->l1,
                      sto_array_at(penalties->lower, j, -INFINITY), sto_array_at(penalties->upper, j, INFINITY)};
}

static inline double sto_term_value(sto_term term, double w) { return term.l2 * w * w / 2 + term.l1 * fabs(w); }

/* The w that minimises  term(w) + curvature·w²/2 - pull·w.  It is infinite if nothing holds it back. */
static inline double sto_term_minimiser(sto_term term, double curvature, double pull) {
    const double excess = sto_soft_threshold(pull, term.l1);
    return sto_clamp(excess == 0 ? 0 : excess / (curvature + term.l2), term.lower, term.upper);
}

/* Fenchel and Young's  term(w) + conjugate(pull) - pull·w,  in a form that does not cancel. */
static inline double sto_term_mismatch(sto_term term, double w, double pull) {
    const double best = sto_term_minimiser(term, 0, pull);
    if (isinf(best)) return INFINITY;
    return (w - best) * (term.l2 * (w + best) / 2 - pull) + term.l1 * (fabs(w) - fabs(best));
}

/* Whether there is an L1 penalty or a bound, so that the objective has kinks. */
static inline bool sto_penalties_kink(const sto_penalties *penalties) {
    return penalties->l1 > 0 || penalties->lower.count || penalties->upper.count;
}

#endif
