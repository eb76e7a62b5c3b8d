/* Calling the caller's objective: counted, checked and open to cancellation. */
#ifndef STO_OPTIM_ORACLE_H
#define STO_OPTIM_ORACLE_H

#include "base/arena.h"
#include "base/watch.h"

typedef struct sto_oracle {
    sto_objective objective;
    sto_watch *watch; /* may be null */
    int64_t evaluations;
    int64_t *samples;
    double *gradient;
} sto_oracle;

/* A point with the whole objective's value and gradient there. */
typedef struct sto_point {
    double *x, *gradient;
    double value;
} sto_point;

sto_status sto_check_objective(const sto_objective *objective, const double *x, sto_error *error);

/* Test the arena after these two. */
sto_oracle sto_oracle_of(const sto_objective *objective, sto_watch *watch, sto_arena *arena);
sto_point sto_point_new(int64_t dimension, sto_arena *arena);

/* Both give STO_ERROR_DIVERGED for a value or gradient that is not finite, and STO_ERROR_CANCELLED when asked to. */
sto_status sto_oracle_batch(sto_oracle *oracle, const double *x, const int64_t *samples, int64_t count, double *value,
                            double *gradient, sto_error *error);
sto_status sto_oracle_whole(sto_oracle *oracle, sto_point *point, sto_error *error);

#endif
