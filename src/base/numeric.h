/* Small arithmetic that inlines and vectorises, as fmin and fmax do not. */
#ifndef STO_BASE_NUMERIC_H
#define STO_BASE_NUMERIC_H

#include <stdint.h>

static inline double sto_min(double a, double b) { return a < b ? a : b; }
static inline double sto_max(double a, double b) { return a > b ? a : b; }
static inline double sto_clamp(double x, double low, double high) { return sto_min(sto_max(x, low), high); }
static inline double sto_square(double x) { return x * x; }
static inline int64_t sto_imin(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t sto_imax(int64_t a, int64_t b) { return a > b ? a : b; }

/* The proximal step of threshold·|x|. */
static inline double sto_soft_threshold(double x, double threshold) { return x - sto_clamp(x, -threshold, threshold); }

#endif
