#include "linear/methods/cell_kernels.h"

#include "linear/lanes.h"

/* Separate running sums, so that additions need not wait for each other. */
enum { CHAINS = 4 };

STO_INLINE double dense_dot(sto_format format, sto_row row, const double *w) {
    lanes sums[CHAINS] = {};
    int64_t j = 0;
    for (; j + CHAINS * LANES <= row.count; j += CHAINS * LANES) {
        for (int u = 0; u < CHAINS; u++) sums[u] += load_values(format, row, j + u * LANES) * load(w + j + u * LANES);
    }
    for (; j + LANES <= row.count; j += LANES) sums[0] += load_values(format, row, j) * load(w + j);
    double sum = sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
    for (; j < row.count; j++) sum += sto_row_value(format, row, j) * w[j];
    return sum;
}

/* One output has one cell, or two. */
typedef double pair __attribute__((vector_size(2 * sizeof(double))));

STO_INLINE pair pair_at(const double *cells, int64_t j, int width) {
    return width == 2 ? ((const pair *)cells)[j] : (pair){cells[j], 0};
}

STO_INLINE void narrow_dot(sto_format format, sto_row row, const double *cells, int width, double *dots) {
    pair sums[CHAINS] = {};
    int64_t e = 0;
    for (; e + CHAINS <= row.count; e += CHAINS) {
        for (int u = 0; u < CHAINS; u++) {
            sums[u] += sto_row_value(format, row, e + u) * pair_at(cells, sto_row_index(format, row, e + u), width);
        }
    }
    for (; e < row.count; e++) {
        sums[0] += sto_row_value(format, row, e) * pair_at(cells, sto_row_index(format, row, e), width);
    }
    const pair sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    for (int c = 0; c < width; c++) dots[c] = sum[c];
}

STO_INLINE void wide_dot(sto_format format, sto_row row, const double *cells, int64_t width, double *restrict dots) {
    for (int64_t c = 0; c < width; c++) dots[c] = 0;
    for (int64_t e = 0; e < row.count; e++) {
        const double x = sto_row_value(format, row, e), *cell = cells + sto_row_index(format, row, e) * width;
        for (int64_t c = 0; c < width; c++) dots[c] += x * cell[c];
    }
}

STO_INLINE void dot_as(sto_format format, const sto_rows *rows, int64_t position, sto_cells cells, double *dots) {
    const sto_row row = sto_row_at(format, rows, position);
    if (sto_is_dense(format)) {
        for (int64_t c = 0; c < cells.width; c++) dots[c] = dense_dot(format, row, cells.values + c * cells.pitch);
    } else if (cells.width == 1) {
        narrow_dot(format, row, cells.values, 1, dots);
    } else if (cells.width == 2) {
        narrow_dot(format, row, cells.values, 2, dots);
    } else {
        wide_dot(format, row, cells.values, cells.width, dots);
    }
}

STO_INLINE void add_entries(sto_format format, sto_row row, double *restrict cells, int64_t width,
                            const double *restrict factors) {
#pragma GCC unroll 4
    for (int64_t e = 0; e < row.count; e++) {
        const double x = sto_row_value(format, row, e);
        double *cell = cells + sto_row_index(format, row, e) * width;
        for (int64_t c = 0; c < width; c++) cell[c] += factors[c] * x;
    }
}

STO_INLINE void add_as(sto_format format, const sto_rows *rows, int64_t position, sto_cells cells,
                       const double *factors) {
    const sto_row row = sto_row_at(format, rows, position);
    if (sto_is_dense(format)) {
        for (int64_t c = 0; c < cells.width; c++)
            add_entries(format, row, cells.values + c * cells.pitch, 1, factors + c);
    } else if (cells.width == 1) {
        add_entries(format, row, cells.values, 1, factors);
    } else if (cells.width == 2) {
        add_entries(format, row, cells.values, 2, factors);
    } else {
        add_entries(format, row, cells.values, cells.width, factors);
    }
}

STO_INLINE double squared_norm_as(sto_format format, const sto_rows *rows, int64_t position) {
    const sto_row row = sto_row_at(format, rows, position);
    lanes sums = {};
    int64_t e = 0;
    for (; e + LANES <= row.count; e += LANES) sums += load_values(format, row, e) * load_values(format, row, e);
    double sum = sum_lanes(sums);
    for (; e < row.count; e++) sum += sto_row_value(format, row, e) * sto_row_value(format, row, e);
    return sum;
}

static void dot(const sto_rows *rows, int64_t position, const sto_cells *cells, double *dots) {
    STO_BY_FORMAT(rows->format, dot_as, rows, position, *cells, dots);
}

static void add(const sto_rows *rows, int64_t position, const sto_cells *cells, const double *factors) {
    STO_BY_FORMAT(rows->format, add_as, rows, position, *cells, factors);
}

static double squared_norm(const sto_rows *rows, int64_t position) {
    return STO_BY_FORMAT(rows->format, squared_norm_as, rows, position);
}

const sto_cell_kernels STO_PER_ISA(sto_cell_kernels) = {dot, add, squared_norm};
