/* The widest vector of doubles in the instruction set being compiled, for kernels that the compiler would not tile. */
#ifndef STO_LINEAR_LANES_H
#define STO_LINEAR_LANES_H

#include <string.h>

#include "linear/rows.h"

#if defined(__AVX512F__)
enum { LANES = 8 };
#elif defined(__AVX2__)
enum { LANES = 4 };
#else
enum { LANES = 2 };
#endif

typedef double lanes __attribute__((vector_size(LANES * sizeof(double))));

STO_INLINE lanes load(const double *source) {
    lanes v;
    memcpy(&v, source, sizeof v);
    return v;
}

STO_INLINE void store(double *target, lanes v) { memcpy(target, &v, sizeof v); }

STO_INLINE lanes load_values(sto_format format, sto_row row, int64_t entry) {
    lanes v = {};
    for (int lane = 0; lane < LANES; lane++) v[lane] = sto_row_value(format, row, entry + lane);
    return v;
}

STO_INLINE double sum_lanes(lanes v) {
    double even = 0, odd = 0;
    for (int lane = 0; lane < LANES; lane += 2) {
        even += v[lane];
        odd += v[lane + 1];
    }
    return even + odd;
}

#endif
