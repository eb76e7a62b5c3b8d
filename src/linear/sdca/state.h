/* Stochastic dual coordinate ascent. Each row holds a slope a, and with G = Σ share·xᵀ·a the weights are
 *
 *     wⱼ = argmin  Gⱼ·w + termⱼ(w) + (holdⱼ/2)·(w - centreⱼ)².
 *
 * Plain SDCA has no hold, so it crawls when the penalty is weak beside a column's curvature, and cannot do without L2.
 * The hold shortens the steps of such features, and moving the centres after the weights undoes its bias.
 *
 * Threads sweep their own rows with their own copies of the weights, and add up their changes after each round. Where
 * several could make the same correction in one round, each counts its own change several times over, and so makes
 * only its share. Nothing races, and a run can be repeated exactly. */
#ifndef STO_LINEAR_SDCA_STATE_H
#define STO_LINEAR_SDCA_STATE_H

#include "linear/sdca/route.h"
#include "linear/sdca/sweep.h"
#include "linear/solver.h"

enum { STO_SDCA_THREADS = 4 };

/* What the features and a sample of the rows say about the objective and the gap. */
typedef struct sto_sdca_tally {
    double penalty, weights_mismatch;
    double overshoot, lasso; /* under L1 alone: the largest share by which a pull exceeds it, and Σ pull·w */
    double margin_cost;      /* what a margin of 1 would add to the gap */
    double loss, rows_mismatch, probed;
} sto_sdca_tally;

typedef struct sto_sdca_worker {
    sto_route route;
    sto_sweep sweep;
    int64_t *order;
    sto_sdca_tally tally;
} sto_sdca_worker;

typedef struct sto_sdca_tuning {
    double curvature;                     /* the loss's, typically */
    double boldness;                      /* curvature times how far a change of a row's slope moves its own score */
    double hold;                          /* per unit of a column's bulk */
    double margin;                        /* the share by which a feature in every row aims inside its L1 penalty */
    double stepped_curvature, stepped_l2; /* when the steps were last set */
    double record, record_epoch;          /* the last time that the gap halved */
} sto_sdca_tuning;

typedef struct sto_sdca {
    sto_solver base;
    const sto_problem *problem;
    sto_passes *passes;
    const sto_sweep_kernels *kernels;
    bool preconditioned, warm;
    int threads, rounds, round;
    double tol, budget;
    double chase; /* how many times in an epoch the centres cover their distance to the weights */
    sto_sdca_worker workers[STO_SDCA_THREADS];

    int64_t epochs;
    sto_sdca_tuning tuning;
    double *slopes;
    double *softness; /* per feature, 1 / (l2 + hold) */
    double *weights, *free, *centres;

    /* Along a path: the solution before the last, and the strengths of the last two penalties. */
    double *earlier_weights, *earlier_slopes, strengths[2];
} sto_sdca;

static inline sto_cell *sto_sdca_cell(const sto_sdca *self, int thread, int64_t j) {
    return sto_cell_at(self->workers[thread].sweep.cells, self->problem->outputs, j);
}

/* Sets the hold for a new penalty. Where `softness` is 0, as it is at first, `free` holds G. */
void sto_sdca_tune(sto_sdca *self);

/* Changes the hold if the last epoch showed it to be wrong. */
void sto_sdca_retune(sto_sdca *self, int64_t epoch, sto_sdca_tally found);

#endif
