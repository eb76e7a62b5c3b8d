/* The augmented Lagrangian method, for losses with a kink. The loss is smoothed about a dual point, the anchors. When
 * the smoothed problem is nearly solved its slopes become the anchors, which converges without the smoothing going to
 * zero. */
#ifndef STO_LINEAR_NEWTON_SMOOTHING_H
#define STO_LINEAR_NEWTON_SMOOTHING_H

#include "linear/keeper.h"
#include "linear/problem.h"

/* Starts as zeros, with `room` for a piecewise loss. */
typedef struct sto_smoothing {
    double *room;
    const double *anchors; /* `room`, or null while the loss needs no smoothing */
    double amount, least;
    double scaled_for; /* the objective that the amount was last fitted to */
    double mismatch;   /* the rows' part of the gap */
    double pull;       /* amount·Σ share·(slope - anchor)² */
    double last_mismatch;
    int steps;
} sto_smoothing;

/* Those that return a bool say whether the smoothed loss has changed. */
bool sto_smoothing_begin(sto_smoothing *smoothing, const sto_problem *problem, double mean_loss);
bool sto_smoothing_rescale(sto_smoothing *smoothing, const sto_problem *problem, double objective);
void sto_smoothing_move(sto_smoothing *smoothing, const sto_problem *problem, const double *slopes);
void sto_smoothing_measure(sto_smoothing *smoothing, const sto_problem *problem, const double *slopes,
                           sto_loss_sums loss);

void sto_smoothing_keep(sto_smoothing *smoothing, const sto_problem *problem, sto_keeper *keeper);

#endif
