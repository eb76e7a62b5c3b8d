/* Along an L1 path, the last solution shows which weights will stay at zero. Sweeps then read a copy of the rows
 * without those features. The certificate still reads them all, and so finds any that were left out wrongly. */
#ifndef STO_LINEAR_SDCA_SCREEN_H
#define STO_LINEAR_SDCA_SCREEN_H

#include "linear/problem.h"

typedef struct sto_screen {
    bool in_use;
    sto_problem problem; /* with the copy for its rows */
    bool *kept;          /* per feature */
    int64_t *starts;
    int32_t *indices;
    void *values;
    sto_arena arena;
} sto_screen;

/* Makes a new copy if the last will no longer do, one would pay, and there is room. */
void sto_screen_choose(sto_screen *screen, const sto_problem *problem, const double *weights, const double *gradient);

/* Whether a feature that was left out is pulled beyond its penalty. */
bool sto_screen_is_breached(const sto_screen *screen, const double *gradient);

#endif
