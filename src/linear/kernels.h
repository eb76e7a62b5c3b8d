/* The loops over entries and losses, compiled once per instruction set.
 *
 * Weights for K outputs are interleaved, w[j·K + k], unless a kernel says "by output", w[k·pitch + j]. Scores and
 * slopes are z[i·K + k], with i counted from the start of the span. Indices are trusted. */
#ifndef STO_LINEAR_KERNELS_H
#define STO_LINEAR_KERNELS_H

#include "base/cpu.h"
#include "base/pool.h"
#include "linear/loss.h"
#include "linear/rows.h"

/* Weighted sums of a column's entries, taken about `shift` so that a large offset does not swamp the spread. */
typedef struct sto_moments {
    double shift, mass, sum, squares;
} sto_moments;

typedef struct sto_scan {
    int64_t entries;
    bool irregular; /* met an index that is out of range or does not rise, and stopped */
    bool only_ones;
} sto_scan;

typedef struct sto_row_kernels {
    /* z += x·w, and g += xᵀ·a. The second skips rows whose a is 0. */
    void (*scores)(const sto_rows *rows, sto_span span, const double *w, int64_t outputs, double *z);
    void (*accumulate)(const sto_rows *rows, sto_span span, const double *a, int64_t outputs, double *g);

    /* The same by output, which is faster on dense rows. */
    void (*scores_by_output)(const sto_rows *rows, sto_span span, const double *w, int64_t outputs, int64_t pitch,
                             double *z);
    void (*accumulate_by_output)(const sto_rows *rows, sto_span span, const double *a, int64_t outputs, int64_t pitch,
                                 double *g);

    /* Adds to each column's moments; `share` has a weight for every position. Does not trust indices. */
    sto_scan (*scan)(const sto_rows *rows, sto_span span, const double *share, sto_moments *moments);
} sto_row_kernels;

/* A block of rows whose losses are wanted. With anchors, a piecewise loss is smoothed about them. */
typedef struct sto_loss_block {
    int64_t count;
    const double *y, *share, *z, *anchors;
    double smoothing;
    double *slopes; /* written */
} sto_loss_block;

/* Σ share·loss, as it is and as smoothed. */
typedef struct sto_loss_sums {
    double exact, smoothed;
} sto_loss_sums;

typedef struct sto_loss_kernels {
    sto_loss_sums (*evaluate)(const sto_loss *loss, const sto_loss_block *block);
    /* Σ share·mismatch of the scores and `scale` times these slopes. */
    double (*mismatch)(const sto_loss *loss, const sto_loss_block *block, const double *slopes, double scale);
} sto_loss_kernels;

STO_DECLARE_PER_ISA(sto_row_kernels, sto_row_kernels);
STO_DECLARE_PER_ISA(sto_loss_kernels, sto_loss_kernels);

#endif
