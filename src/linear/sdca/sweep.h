/* The inner loop of dual coordinate ascent, compiled once per instruction set. */
#ifndef STO_LINEAR_SDCA_SWEEP_H
#define STO_LINEAR_SDCA_SWEEP_H

#include "linear/problem.h"

/* Rows are visited in runs of neighbours, which the hardware fetches faster than scattered ones. */
typedef struct sto_sweep {
    const sto_problem *problem;
    const int64_t *runs; /* the first row of each */
    int64_t run_count, run_length;
    double *slopes;
    /* For each feature, side by side: its step, then for each output the weight before L1 and bounds act on it. */
    double *state;
    double *scratch; /* two numbers per output */
} sto_sweep;

typedef struct sto_sweep_kernels {
    void (*run)(const sto_sweep *sweep);
} sto_sweep_kernels;

STO_DECLARE_PER_ISA(sto_sweep_kernels, sto_sweep_kernels);

static inline double sto_swept_weight(sto_term term, double step, double free_weight) {
    return sto_clamp(sto_soft_threshold(free_weight, term.l1 * step), term.lower, term.upper);
}

#endif
