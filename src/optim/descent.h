/* One method at work on the caller's objective, a step at a time. */
#ifndef STO_OPTIM_DESCENT_H
#define STO_OPTIM_DESCENT_H

#include "base/pool.h"
#include "optim/oracle.h"
#include "optim/rule.h"
#include "optim/sampler.h"
#include "optim/schedule.h"

typedef struct sto_descent {
    const sto_settings *settings;
    sto_solver_id solver;
    sto_oracle oracle;
    sto_pool *pool;
    const sto_rule_loops *loops;
    sto_rule rule;
    sto_set set;
    sto_schedule schedule; /* under a line search, its step is the last one found */
    sto_sampler sampler;
    bool searching;
    int64_t size, average_from;

    sto_slice slice; /* x, the direction and the rule's state */
    double *x, *direction;
    double *good;     /* the last x whose gradient was finite */
    double *mean;     /* of the iterates */
    sto_point anchor; /* the last point measured on every sample: svrg's snapshot, gd's iterate */
    sto_point trial;  /* of a line search */
    double *gradient, *work;
    int64_t *drawn;

    double *table, *table_sum; /* sag and saga: each sample's last gradient, and their sum */
    bool *seen;
    int64_t seen_count;

    int64_t steps, draws, averaged;
    double value_sum; /* of this epoch's samples */
    bool stepping;    /* a step has begun and not ended */
    bool stalled;     /* gd's line search found no move */
} sto_descent;

/* Works on `x` in place. */
sto_status sto_descent_init(sto_descent *descent, const sto_objective *objective, const sto_settings *settings,
                            sto_solver_id solver, double *x, sto_watch *watch, sto_arena *arena, sto_error *error);

/* Moves to `from` and forgets the method's state, but not its place in the schedule and the draws. */
void sto_descent_restart(sto_descent *descent, const double *from);

/* Takes the first `steps` steps of an epoch. */
sto_status sto_descent_epoch(sto_descent *descent, int64_t steps, sto_error *error);

/* The mean of the iterates once averaging has begun, and otherwise x. */
const double *sto_descent_answer(const sto_descent *descent);

/* Puts x and the whole objective there in `anchor`. */
sto_status sto_descent_measure(sto_descent *descent, const double *x, sto_error *error);

/* The direction of one step from the `count` samples in `drawn`. In direction.c. */
sto_status sto_descent_direction(sto_descent *descent, int64_t count, sto_error *error);

/* Sets the schedule's step when the settings give none. In first_step.c. */
sto_status sto_descent_choose_step(sto_descent *descent, sto_error *error);

#endif
