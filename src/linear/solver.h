/* What the driver asks of a solver: to advance one epoch and show where it stands. */
#ifndef STO_LINEAR_SOLVER_H
#define STO_LINEAR_SOLVER_H

#include "linear/keeper.h"
#include "linear/newton/repair.h"

/* Only `weights` is required. The driver sets the numbers to NaN, and the rest to zero, before each epoch. */
typedef struct sto_offer {
    const double *weights; /* the iterate, within its bounds; valid until the next epoch */
    double step;           /* the step size to report */

    const double *scores;            /* the iterate's scores, if the solver has computed them afresh ... */
    double objective;                /* ... and its objective. Without scores, a guess at it */
    const double *slopes, *gradient; /* those at the scores, if they are the solver's dual point ... */
    sto_repair repair;               /* ... or will be after this, which then has a count */

    double excess;   /* a guess at the gap; the driver spends no pass on a certificate while it is large */
    bool unsettled;  /* do not stop yet, whatever the gap */
    bool floored;    /* rounding allows no more progress */
    bool stalled;    /* this solver is making too little progress */
    bool unbounded;  /* the objective falls for ever along some direction */
    bool estimating; /* `excess` may serve if no dual point is feasible */
} sto_offer;

typedef struct sto_solver sto_solver;

/* A solver's state begins with this. */
struct sto_solver {
    const char *name;
    /* Epochs count from 1. Returns early, with any iterate, once sto_watch_cancelled. */
    sto_status (*epoch)(sto_solver *self, int64_t epoch, sto_offer *offer, sto_error *error);
    /* Saves, or restores into a new solver, all that the next epoch depends on. */
    void (*keep)(sto_solver *self, sto_keeper *keeper);
    /* Frees what is not in the arena. May be null. */
    void (*release)(sto_solver *self);
    /* Writes slopes that make a better dual point than those at the iterate. May be null. */
    void (*dual)(sto_solver *self, double *slopes);
    /* Is given the certificate's slopes and their Σ share·xᵀ·a. Returns whether they showed its guess at the gap to be
     * wrong for a reason that it has now removed. May be null. */
    bool (*adopt)(sto_solver *self, const double *slopes, const double *gradient);
    /* Whether it can go on with another penalty, which it learns of by being asked for epoch 1 again. */
    bool resumes;
};

/* Runs the epoch that follows `done`, from a blank offer. A solver that took over counts from the hand-over. */
static inline sto_status sto_solver_advance(sto_solver *solver, int64_t done, int64_t handover, const double *weights,
                                            sto_offer *offer, sto_error *error) {
    *offer = (sto_offer){.weights = weights, .step = NAN, .objective = NAN, .excess = NAN};
    return solver->epoch(solver, done + 1 - handover, offer, error);
}

static inline void sto_solver_drop(sto_solver **solver) {
    if (*solver && (*solver)->release) (*solver)->release(*solver);
    *solver = nullptr;
}

/* Shown a named method's iterate after each of its steps, for as long as it returns true. */
typedef struct sto_step_observer {
    bool (*see)(void *context, const double *weights);
    void *context;
} sto_step_observer;

/* What a solver is made from. Its arrays go in `arena`, which the driver frees. */
typedef struct sto_solver_setup {
    const sto_problem *problem;
    sto_passes *passes;
    const double *start; /* the first weights, within their bounds */
    bool warm;           /* whether they came from an earlier solve */
    double tol;
    sto_arena *arena;
    sto_step_observer observer; /* optional */
} sto_solver_setup;

typedef sto_status (*sto_solver_maker)(const sto_solver_setup *setup, sto_solver **solver, sto_error *error);

sto_status sto_newton_new(const sto_solver_setup *setup, sto_solver **solver, sto_error *error);
sto_status sto_preconditioned_sdca_new(const sto_solver_setup *setup, sto_solver **solver, sto_error *error);
sto_status sto_cd_new(const sto_solver_setup *setup, sto_solver **solver, sto_error *error);
sto_status sto_sdca_new(const sto_solver_setup *setup, sto_solver **solver, sto_error *error);

/* gd, sgd, momentum, sag, saga, svrg, adagrad or adam, as problem->settings names it. */
sto_status sto_method_new(const sto_solver_setup *setup, sto_solver **solver, sto_error *error);

#endif
