/* A solver for each part of the problem, advanced in step, with a clock that stops while they are measured. */
#ifndef STO_LINEAR_COMPARE_RUNNER_H
#define STO_LINEAR_COMPARE_RUNNER_H

#include "linear/compare/contest.h"

typedef struct sto_lane {
    sto_problem problem;
    sto_passes *passes;
    sto_solver *solver;
    sto_offer offer;
    int64_t handover; /* the epoch after which another solver took over, or 0 */
} sto_lane;

typedef struct sto_runner {
    const sto_contest *contest;
    const sto_settings *settings;
    sto_pool *pool;             /* optional */
    sto_step_observer observer; /* optional */

    sto_lane *lanes;
    int64_t epoch;
    double passes, seconds;
    bool finished; /* no solver can do more */
    sto_arena arena;
} sto_runner;

/* The caller sets the first four fields, and closes the runner whether this succeeds or not. */
sto_status sto_runner_open(sto_runner *runner, sto_error *error);
void sto_runner_close(sto_runner *runner);

/* Runs one epoch. */
sto_status sto_runner_advance(sto_runner *runner, sto_error *error);

/* Fails with STO_ERROR_DIVERGED if the objective has run away. */
sto_status sto_runner_measure(sto_runner *runner, sto_trace_point *point, sto_error *error);

#endif
