/* Which settings go with which method. */
#ifndef STO_OPTIM_METHOD_H
#define STO_OPTIM_METHOD_H

#include "base/settings.h"

/* Refuses, with the reason, settings that mean nothing to `solver` or that contradict each other. */
sto_status sto_check_method(const sto_settings *settings, sto_solver_id solver, sto_error *error);

/* The further refusals of a call that seeks the minimum of an objective, and does not just take steps. */
sto_status sto_check_solving(const sto_settings *settings, sto_solver_id solver, sto_error *error);

/* Whether the solver finds its steps by a line search. */
bool sto_uses_line_search(const sto_settings *settings, sto_solver_id solver);

/* The first step whose iterate is averaged, or INT64_MAX for none. */
static inline int64_t sto_average_from(const sto_settings *settings) {
    return settings->average || settings->average_from > 1 ? settings->average_from : INT64_MAX;
}

/* sag and saga remember each sample's last gradient. */
static inline bool sto_keeps_table(sto_solver_id solver) {
    return solver == STO_SOLVER_SAG || solver == STO_SOLVER_SAGA;
}

/* These add a mean gradient to each step, and so converge at a constant step size. */
static inline bool sto_reduces_variance(sto_solver_id solver) {
    return sto_keeps_table(solver) || solver == STO_SOLVER_SVRG;
}

#endif
