/* Small arithmetic that inlines and vectorises, as fmin and fmax do not. */
#ifndef STO_BASE_NUMERIC_H
#define STO_BASE_NUMERIC_H

#include <stdint.h>

#define STO_INLINE static inline __attribute__((always_inline))

static inline double sto_min(double a, double b) { return a < b ? a : b; }
static inline double sto_max(double a, double b) { return a > b ? a : b; }
static inline double sto_clamp(double x, double low, double high) { return sto_min(sto_max(x, low), high); }
static inline double sto_square(double x) { return x * x; }
static inline int64_t sto_imin(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t sto_imax(int64_t a, int64_t b) { return a > b ? a : b; }

/* The proximal step of threshold·|x|. */
static inline double sto_soft_threshold(double x, double threshold) { return x - sto_clamp(x, -threshold, threshold); }

/* The first of the largest. */
static inline int64_t sto_argmax(const double *z, int64_t count) {
    int64_t best = 0;
    for (int64_t k = 1; k < count; k++) best = z[k] > z[best] ? k : best;
    return best;
}

/* For qsort and bsearch. */
static inline int sto_compare_doubles(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* West's weighted running mean, and sum of squared deviations, which is exactly 0 for a constant. Starts zeroed. */
typedef struct sto_variation {
    double weight, mean, squares;
} sto_variation;

static inline void sto_variation_add(sto_variation *m, double value, double weight) {
    if (weight <= 0) return;
    const double deviation = value - m->mean;
    m->weight += weight;
    m->mean += deviation * (weight / m->weight);
    m->squares += weight * deviation * (value - m->mean);
}

#endif
