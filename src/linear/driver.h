/* The one loop around every solver. It decides when to certify, when to stop and when to change solver. */
#ifndef STO_LINEAR_DRIVER_H
#define STO_LINEAR_DRIVER_H

#include "linear/judge.h"

/* A named method has diverged once its objective is this many times the first. */
enum { STO_RUNAWAY = 1000000 };

typedef struct sto_outcome {
    const double *weights; /* valid until the driver next runs */
    double objective;
    double excess; /* a bound on objective - optimum, or for converged_estimate an estimate */
    double step;
    int64_t epochs;
    sto_stop stop;
    const char *engine;
} sto_outcome;

typedef struct sto_driver sto_driver;

typedef struct sto_solve {
    sto_penalty penalty;
    /* Told where the solve stands after each epoch. May be null. */
    void (*observe)(void *context, sto_driver *driver, const sto_outcome *so_far);
    void *context;
    sto_keeper *resume; /* what sto_driver_keep saved, or null */
} sto_solve;

/* `start` may be null. The driver copies it and the problem. */
sto_status sto_driver_new(const sto_problem *problem, const double *start, sto_driver **driver, sto_error *error);
void sto_driver_free(sto_driver *driver);

/* After STO_ERROR_DIVERGED the outcome is the best point before it, if there was one. A later call goes on from the
 * last one's state, which is what makes a path cheap. */
sto_status sto_driver_solve(sto_driver *driver, sto_solve solve, sto_outcome *outcome, sto_error *error);

/* Saves all that the next epoch depends on. Only for an observer to call. */
void sto_driver_keep(sto_driver *driver, sto_keeper *keeper);

#endif
