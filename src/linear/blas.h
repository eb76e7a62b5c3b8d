/* Which BLAS a fit calls. */
#ifndef STO_LINEAR_BLAS_H
#define STO_LINEAR_BLAS_H

#include "base/settings.h"

/* The caller's table, or else the linked library's. NULL if there is neither. */
const sto_blas *sto_blas_of(const sto_settings *settings);

static inline void sto_hold_blas(const sto_blas *blas, bool hold) {
    if (blas->hold_one_thread) blas->hold_one_thread(hold);
}

#endif
