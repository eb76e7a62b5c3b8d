/* One row against `width` values per feature. Sparse rows keep a feature's values side by side, cells[j·width + c], so
 * that they share a cache line; dense rows keep them a pitch apart, cells[c·pitch + j], so that loops vectorise. */
#ifndef STO_LINEAR_METHODS_CELL_KERNELS_H
#define STO_LINEAR_METHODS_CELL_KERNELS_H

#include "base/cpu.h"
#include "linear/rows.h"

typedef struct sto_cells {
    double *values;
    int64_t width, pitch; /* pitch is 0 for sparse rows */
} sto_cells;

static inline double *sto_cell(const sto_cells *cells, int64_t j, int64_t c) {
    return cells->values + (cells->pitch ? c * cells->pitch + j : j * cells->width + c);
}

typedef struct sto_cell_kernels {
    /* dots[c] = Σ xⱼ·cell(j, c), and cell(j, c) += factors[c]·xⱼ. */
    void (*dot)(const sto_rows *rows, int64_t position, const sto_cells *cells, double *dots);
    void (*add)(const sto_rows *rows, int64_t position, const sto_cells *cells, const double *factors);
    double (*squared_norm)(const sto_rows *rows, int64_t position);
} sto_cell_kernels;

STO_DECLARE_PER_ISA(sto_cell_kernels, sto_cell_kernels);

#endif
