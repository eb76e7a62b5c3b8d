/* The inverse Hessian of a problem with fewer rows than features. With the Hessian as  Λ + Aᵀ·A,
 *
 *     H⁻¹ = Λ⁻¹ - Λ⁻¹·Aᵀ·(I + A·Λ⁻¹·Aᵀ)⁻¹·A·Λ⁻¹,
 *
 * so the matrix to factor is only as large as the rows. */
#ifndef STO_LINEAR_NEWTON_WOODBURY_H
#define STO_LINEAR_NEWTON_WOODBURY_H

#include "linear/newton/local.h"

/* Starts as zeros. */
typedef struct sto_woodbury {
    double *softness; /* Λ⁻¹, per feature */
    double *products; /* X·Λ⁻¹·Xᵀ without the intercept ... */
    double l2;        /* ... for this penalty */
    double *roots;    /* √curvature, or for softmax √probability, per score */
    double *factor, *scores, *gradient;
    sto_arena arena;
} sto_woodbury;

sto_status sto_woodbury_factor(sto_woodbury *woodbury, const sto_local *local, sto_error *error);

/* Replaces a gradient by the inverse Hessian times it. */
void sto_woodbury_solve(const sto_woodbury *woodbury, const sto_local *local, double *vector);

void sto_woodbury_keep(sto_woodbury *woodbury, const sto_problem *problem, sto_keeper *keeper);

#endif
