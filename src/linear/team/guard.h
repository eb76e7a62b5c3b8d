/* Watches a team's dual ascent by the exact objective, which the ascent itself never sees. */
#ifndef STO_LINEAR_TEAM_GUARD_H
#define STO_LINEAR_TEAM_GUARD_H

#include "linear/problem.h"

typedef struct sto_guard {
    const sto_problem *problem;
    double *best; /* the start, until a point has been judged */
    double least; /* its objective */
} sto_guard;

typedef enum sto_footing { STO_SOUND, STO_STRAYED, STO_LOST } sto_footing;

sto_guard sto_guard_new(const sto_problem *problem, sto_arena *arena);
void sto_guard_begin(sto_guard *guard, const double *weights);

/* `own_loss` is this worker's part of the loss at `weights`. If they are lost, the best so far replace them. */
sto_footing sto_guard_judge(sto_guard *guard, double own_loss, double *weights);

#endif
