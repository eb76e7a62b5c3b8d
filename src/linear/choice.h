/* What a solve decides from the data before it starts. */
#ifndef STO_LINEAR_CHOICE_H
#define STO_LINEAR_CHOICE_H

#include "linear/solver.h"

/* The most unknowns in a matrix that Newton's method factors, which takes about a quarter of a second. */
enum { STO_MOST_UNKNOWNS = 3000 };

/* With many more features than rows, the rows are nearly orthogonal, and plain dual ascent is quick. */
bool sto_is_dense_and_wide(const sto_problem *problem);

/* Whether some weight can grow without a penalty to stop it. */
bool sto_has_unpenalised(const sto_problem *problem);

/* The epochs of dual ascent that cost half as much as Newton's method would. */
double sto_epochs_worth_trying(const sto_problem *problem);

sto_solver_maker sto_choose_solver(const sto_problem *problem, sto_solver_id asked_for);

/* A solver that stalls hands over to another. `handover` is the epoch in which it stalled, or 0 if none has. */
sto_solver_maker sto_solver_in_turn(const sto_problem *problem, sto_solver_id asked_for, int64_t handover);

/* The tolerance that a solver works to, which is 0 where `auto` polishes. */
double sto_aim_of(const sto_problem *problem, sto_solver_id asked_for, double tol);

/* Moves `weights`, which are zeros, to `start` if there is one, and inside the bounds. */
void sto_first_weights(const sto_problem *problem, const double *start, double *weights);

/* Sets the intercepts to about the best for a model with no other weights. */
void sto_guess_intercepts(const sto_problem *problem, double *weights);

#endif
