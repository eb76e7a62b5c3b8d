/* L-BFGS: corrects an approximate inverse Hessian by how the gradient changed over the last steps. */
#ifndef STO_LINEAR_NEWTON_SECANTS_H
#define STO_LINEAR_NEWTON_SECANTS_H

#include "linear/newton/local.h"

enum { STO_MOST_SECANTS = 20 };

typedef struct sto_secants {
    int64_t size, capacity, count; /* the count runs on past the capacity */
    double *steps, *changes, *scratch;
    double products[STO_MOST_SECANTS];
} sto_secants;

void sto_secants_init(sto_secants *secants, int64_t size, sto_arena *arena);

static inline void sto_secants_clear(sto_secants *secants) { secants->count = 0; }

/* Records the move from `before` to these weights, where the loss has this gradient. */
void sto_secants_add(sto_secants *secants, const sto_local *before, const double *weights, const double *gradient);

/* Keeps the record true when the L2 penalty rises by this much. */
void sto_secants_shift(sto_secants *secants, const sto_problem *problem, double rise);

typedef void (*sto_inverse)(void *context, const sto_local *local, double *vector);
void sto_secants_apply(const sto_secants *secants, sto_inverse inverse, void *context, const sto_local *local,
                       double *vector);

void sto_secants_keep(sto_secants *secants, sto_keeper *keeper);

#endif
