/* Finding the next step: which form of the Hessian to use, and when to renew it. */
#ifndef STO_LINEAR_NEWTON_DIRECTION_H
#define STO_LINEAR_NEWTON_DIRECTION_H

#include "linear/newton/coordinate.h"
#include "linear/newton/hessian.h"
#include "linear/newton/secants.h"
#include "linear/newton/woodbury.h"
#include "linear/newton/working_set.h"

typedef enum sto_step_method { STO_BY_MATRIX, STO_BY_WOODBURY, STO_BY_COORDINATES } sto_step_method;

enum { STO_MOST_EFFORT = 12 };

typedef struct sto_director {
    /* Set by the solver. */
    bool single_sweep; /* one sweep of coordinate descent over every feature */
    int effort;        /* each unit doubles what may be spent on the Hessian */
    bool want_exact;

    /* About the last step found. */
    sto_step_method method;
    bool exact;          /* it minimised the true quadratic model */
    bool could_be_exact; /* want_exact would make it so ... */
    double exact_passes; /* ... for about the cost of this many passes */
    double left_out;     /* what the features outside the working set might gain */

    sto_hessian hessian;
    sto_woodbury woodbury;
    sto_column_copy copy;
    sto_secants secants;
    int64_t *chosen, movable, steps, built_at;
    sto_candidate *candidates;
    double *totals;
    float *curvatures, *present_curvatures; /* the first are those that the Hessian was built from */
    double factored_damping, factored_l2;
    int built_effort;
    bool built;
} sto_director;

/* Marks the arena as failed if memory is short. */
void sto_director_init(sto_director *director, const sto_problem *problem, sto_arena *arena);
void sto_director_release(sto_director *director);

/* Completes `local`, and writes the step. */
sto_status sto_director_step(sto_director *director, sto_local *local, double *step, sto_error *error);

/* About the cost of a repair of `count` of the chosen features on this many rows. */
double sto_repair_passes(const sto_local *local, int64_t count, double rows);

void sto_director_keep(sto_director *director, sto_local *local, sto_keeper *keeper);

#endif
