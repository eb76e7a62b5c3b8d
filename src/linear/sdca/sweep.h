/* The inner loop of dual coordinate ascent, compiled once per instruction set. */
#ifndef STO_LINEAR_SDCA_SWEEP_H
#define STO_LINEAR_SDCA_SWEEP_H

#include "linear/problem.h"

/* All that a row needs of one feature, side by side. */
typedef struct sto_cell {
    float step, threshold;
    double free[]; /* for each output, the weight before the L1 threshold and the bounds act on it */
} sto_cell;

typedef struct sto_sweep {
    const sto_problem *problem;
    const int64_t *order;
    int64_t count;
    double *slopes;
    void *cells;
    double *scratch; /* two numbers per output */
} sto_sweep;

typedef struct sto_sweep_kernels {
    void (*run)(const sto_sweep *sweep);
} sto_sweep_kernels;

STO_DECLARE_PER_ISA(sto_sweep_kernels, sto_sweep_kernels);

static inline size_t sto_cell_size(int64_t outputs) { return sizeof(sto_cell) + (size_t)outputs * sizeof(double); }

static inline sto_cell *sto_cell_at(void *cells, int64_t outputs, int64_t j) {
    return (sto_cell *)((char *)cells + (size_t)j * sto_cell_size(outputs));
}

#endif
