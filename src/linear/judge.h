/* Keeps the best point that a solver has offered and the best lower bound, and says when they are close enough. */
#ifndef STO_LINEAR_JUDGE_H
#define STO_LINEAR_JUDGE_H

#include "linear/solver.h"

typedef struct sto_verdict {
    double objective;   /* at the best point */
    double lower_bound; /* on the optimum */
    double estimate;    /* of objective - optimum, where there is no bound */
    double rounding;
    double looseness; /* how many times the last gap exceeded the solver's guess */
} sto_verdict;

typedef struct sto_judge {
    const sto_problem *problem;
    sto_passes *passes;
    double *best, *scores, *slopes, *gradient, *noise, *scratch;
    sto_verdict verdict;
    double tol;
} sto_judge;

/* Marks the arena as failed if memory is short. */
sto_judge sto_judge_new(const sto_problem *problem, sto_arena *arena);

/* Forgets the verdict. The best point stays, as a start. */
void sto_judge_begin(sto_judge *judge, double tol);

/* Computes the offer's scores and objective, unless it has them, and keeps it if it is the best. */
void sto_judge_score(sto_judge *judge, sto_offer *offer);

/* Scores the offer and finds its gap, in one pass where the solver has a dual point. `solver` may be null. */
sto_status sto_judge_certify(sto_judge *judge, sto_solver *solver, sto_offer *offer, sto_error *error);

/* A bound on the best objective less the optimum, or failing that an estimate. */
double sto_judge_excess(const sto_judge *judge);
bool sto_judge_satisfied(const sto_judge *judge);

/* (objective - optimum) / optimum is at most this. */
static inline double sto_relative_gap(double objective, double excess) {
    if (objective == 0) return 0;
    return excess < objective ? excess / (objective - excess) : INFINITY;
}

#endif
