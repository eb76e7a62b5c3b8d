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

#include "linear/certificate.h"
#include "linear/sdca/path.h"
#include "linear/sdca/route.h"
#include "linear/sdca/screen.h"
#include "linear/sdca/sweep.h"
#include "linear/solver.h"
#include "linear/team/exchange.h"

enum { STO_SDCA_THREADS = 4 };

/* What the features and a sample of the rows say about the objective and the gap. */
typedef struct sto_sdca_tally {
    double penalty, weights_mismatch;
    double overshoot, lasso; /* under L1 alone: the largest share by which a pull exceeds it, and Σ pull·w */
    double loss, rows_mismatch, probed;
} sto_sdca_tally;

static inline void sto_sdca_add_tally(sto_sdca_tally *sums, sto_sdca_tally more) {
    sums->penalty += more.penalty;
    sums->weights_mismatch += more.weights_mismatch;
    sums->overshoot = sto_max(sums->overshoot, more.overshoot);
    sums->lasso += more.lasso;

    sums->loss += more.loss;
    sums->rows_mismatch += more.rows_mismatch;
    sums->probed += more.probed;
}

typedef struct sto_sdca_worker {
    sto_route route;
    sto_sweep sweep;
    int64_t *order;
    sto_sdca_tally tally;
} sto_sdca_worker;

typedef struct sto_sdca_tuning {
    double curvature;            /* the loss's, typically */
    double boldness;             /* curvature times how far a change of a row's slope moves its own score */
    double hold, intercept_hold; /* the first is per unit of a column's bulk */
    double stepped_curvature;    /* when the steps were last set */
    double record, record_epoch; /* the last time that the gap halved */
} sto_sdca_tuning;

typedef struct sto_sdca {
    sto_solver base;
    const sto_problem *problem;
    sto_passes *passes;
    const struct sto_feature_kernels *feature_kernels;
    const sto_sweep_kernels *kernels;
    bool preconditioned, holds, warm;
    int threads, rounds, round;
    double tol, budget;
    double crowd, own_crowd; /* the threads of all the workers, and how many of them one here stands for */
    double least_counted;    /* the fewest times that a thread counts its own change */
    double chase;            /* how many times in an epoch the centres cover their distance to the weights */
    sto_sdca_worker workers[STO_SDCA_THREADS];

    int64_t epochs;
    sto_sdca_tuning tuning;
    double *slopes;
    double *softness; /* per feature, 1 / (l2 + hold) */
    double *weights, *free, *centres;

    sto_dual_point certified; /* the judge's, from a certificate until the next epoch */
    sto_sdca_path path;
    sto_screen screen;
    sto_exchange *exchange; /* null without a team */
} sto_sdca;

typedef struct sto_feature_kernels {
    void (*merge)(const sto_sdca *self, sto_span span);
    sto_sdca_tally (*tally)(const sto_sdca *self, sto_span span);
    /* The first sets the steps and takes `free` to hold G. The second puts G back there. */
    void (*restep)(const sto_sdca *self, sto_span span);
    void (*recover_gradient)(const sto_sdca *self, sto_span span);
} sto_feature_kernels;

STO_DECLARE_PER_ISA(sto_feature_kernels, sto_feature_kernels);

/* A column's part in the hold: its typical squared entry, times the root of how often it occurs. */
static inline double sto_bulk_of(sto_column column) {
    return sto_mean_square(column) / sqrt(column.mass > 0 ? column.mass : 1);
}

static inline sto_cell *sto_sdca_cell(const sto_sdca *self, int thread, int64_t j) {
    return sto_cell_at(self->workers[thread].sweep.cells, self->problem->outputs, j);
}

/* Sets the hold for a new penalty, or only the steps afresh. For both, `free` must hold G. */
void sto_sdca_tune(sto_sdca *self);
void sto_sdca_restep(sto_sdca *self);

/* Changes the hold if the last epoch showed it to be wrong. */
void sto_sdca_retune(sto_sdca *self, int64_t epoch, sto_sdca_tally found);

#endif
