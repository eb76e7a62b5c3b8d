/* Which BLAS a fit calls. */
#ifndef STO_LINEAR_BLAS_H
#define STO_LINEAR_BLAS_H

#include "base/settings.h"

/* The caller's table, or else the linked library's. Null if there is neither. */
const sto_blas *sto_blas_of(const sto_settings *settings);

/* A smaller matrix is multiplied out by our own tiles, and is factored on one thread without being asked. */
enum { STO_LARGE_FOR_BLAS = 128 };

/* `side` is that of the largest matrix in the calls to come. */
static inline void sto_hold_blas(const sto_blas *blas, int64_t side, bool hold) {
    if (side >= STO_LARGE_FOR_BLAS && blas->hold_one_thread) blas->hold_one_thread(hold);
}

#endif
