/* The one loop around every solver. It owns the best point, the certificate, stopping and progress. */
#ifndef STO_LINEAR_DRIVER_H
#define STO_LINEAR_DRIVER_H

#include "linear/problem.h"

typedef struct sto_outcome {
    const double *weights; /* valid until the driver next runs */
    double objective;
    double excess; /* a bound on objective - optimum, or for converged_estimate an estimate */
    double step;
    int64_t epochs;
    sto_stop stop;
    const char *engine;
} sto_outcome;

/* Told where the solve stands after each epoch. */
typedef void (*sto_observer)(void *context, const sto_outcome *so_far);

typedef struct sto_driver sto_driver;

/* `start` may be NULL. The driver copies it and the problem. */
sto_status sto_driver_new(const sto_problem *problem, const double *start, sto_driver **driver, sto_error *error);
void sto_driver_free(sto_driver *driver);

/* Solves for one penalty. A later call goes on from the last one's state, which is what makes a path cheap. */
sto_status sto_driver_solve(sto_driver *driver, sto_penalty penalty, sto_observer observer, void *context,
                            sto_outcome *outcome, sto_error *error);

/* (objective - optimum) / optimum is at most this. */
static inline double sto_relative_gap(double objective, double excess) {
    if (objective == 0) return 0;
    return excess < objective ? excess / (objective - excess) : INFINITY;
}

#endif
