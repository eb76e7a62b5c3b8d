/* Whole-vector arithmetic, for the steps around a rule. */
#ifndef STO_OPTIM_VECTOR_H
#define STO_OPTIM_VECTOR_H

#include <stdint.h>
#include <string.h>

static inline void sto_vector_clear(double *x, int64_t size) { memset(x, 0, (size_t)size * sizeof *x); }

static inline void sto_vector_copy(double *to, const double *from, int64_t size) {
    memcpy(to, from, (size_t)size * sizeof *to);
}

/* y ← y + a·x */
static inline void sto_vector_add(double *restrict y, double a, const double *restrict x, int64_t size) {
    for (int64_t j = 0; j < size; j++) y[j] += a * x[j];
}

/* Makes the mean of count - 1 vectors the mean of those and x. */
static inline void sto_vector_average(double *restrict mean, const double *restrict x, int64_t count, int64_t size) {
    const double share = 1 / (double)count;
    for (int64_t j = 0; j < size; j++) mean[j] += share * (x[j] - mean[j]);
}

static inline double sto_vector_dot(const double *x, const double *y, int64_t size) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t j = 0; j < size; j++) sum += x[j] * y[j];
    return sum;
}

static inline bool sto_vector_is_finite(const double *x, int64_t size) {
    double zero = 0;
#pragma omp simd reduction(+ : zero)
    for (int64_t j = 0; j < size; j++) zero += 0 * x[j];
    return zero == 0;
}

#endif
