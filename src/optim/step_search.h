/* Choosing a step size: by short trial runs, and by line search. */
#ifndef STO_OPTIM_STEP_SEARCH_H
#define STO_OPTIM_STEP_SEARCH_H

#include <float.h>
#include <math.h>

#include "optim/sampler.h"

/* Gives the objective after a short run at `step`. STO_ERROR_DIVERGED only rules that step out. */
typedef sto_status (*sto_trial_fn)(void *context, double step, double *objective, sto_error *error);

/* Searches up or down from `guess` for the step that ends lowest, and gives half of it, since a long run meets samples
 * that a short one does not. `before` is the objective at the start of each run. */
sto_status sto_find_step(sto_trial_fn trial, void *context, double guess, double before, double *step,
                         sto_error *error);

typedef struct sto_trial_size {
    int64_t samples, steps;
} sto_trial_size;

/* How many of the samples a trial uses, and for how long. */
sto_trial_size sto_trial_size_of(const sto_sampler *sampler, sto_solver_id solver);

/* Backtracking accepts a move whose value stays under the parabola of curvature 1 / step. `slope` is gradient · move.
 */
static inline bool sto_under_parabola(double before, double after, double slope, double squared_move, double step) {
    return after <= before + slope + squared_move / (2 * step) + 4 * DBL_EPSILON * fabs(before);
}

/* sag's line search, after Schmidt, Le Roux and Bach, halves the step until one sample's own move passes that test,
 * and lets it double again over a pass. */
static inline double sto_sag_regrowth(int64_t samples) { return exp2(1 / (double)samples); }

/* It leaves out a sample whose move from x, or whose gain in value, would be lost in rounding. */
static inline bool sto_sag_can_test(double value, double squared_x, double squared_gradient, double step) {
    return step * squared_gradient > 1e-10 * fabs(value) && step * step * squared_gradient > 1e-20 * squared_x;
}

#endif
