/* The loss's Hessian as a matrix over the stiffest of the chosen features, and as a diagonal over any others. */
#ifndef STO_LINEAR_NEWTON_HESSIAN_H
#define STO_LINEAR_NEWTON_HESSIAN_H

#include "linear/newton/local.h"

typedef struct sto_hessian_plan {
    int64_t count; /* features in the matrix */
    bool coupled;  /* one block for all outputs, as opposed to one each */
    double sample; /* rows to draw for each output, or 0 for all */
    bool narrow;   /* float32 will do */
    uint64_t key;
} sto_hessian_plan;

/* Unknowns are numbered by output, then by feature. */
typedef struct sto_hessian {
    sto_hessian_plan plan;
    int64_t *features;
    int64_t blocks, size;    /* each block is size × size */
    double *matrix, *factor; /* the factor includes the L2 penalty and the damping */
    double *scratch;         /* one number per unknown */
    double jitter;
    sto_arena arena;
} sto_hessian;

sto_status sto_hessian_build(sto_hessian *hessian, const sto_local *local, sto_hessian_plan plan, sto_error *error);
void sto_hessian_factor(sto_hessian *hessian, const sto_local *local);

/* Replaces a gradient by the inverse Hessian times it. */
void sto_hessian_solve(const sto_hessian *hessian, const sto_local *local, double *vector);

void sto_hessian_keep(sto_hessian *hessian, const sto_problem *problem, int64_t most_unknowns, sto_keeper *keeper);

/* What the penalty and the damping add to the diagonal. */
static inline double sto_added_curvature(const sto_local *local, int64_t j) {
    return sto_term_of(&local->problem->penalties, j).l2 + local->damping * sto_spread(local->problem, j);
}

#endif
