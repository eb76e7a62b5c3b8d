/* Telling separable data, where the logistic and Poisson losses have no finite optimum. */
#ifndef STO_LINEAR_NEWTON_SEPARATION_H
#define STO_LINEAR_NEWTON_SEPARATION_H

#include "linear/newton/local.h"

typedef enum sto_separation {
    STO_SETTLED,  /* the step barely moves any score */
    STO_DRIFTING, /* it is too soon to say */
    STO_SEPARATED /* the objective falls along the step for ever */
} sto_separation;

/* Near a finite optimum Newton steps shrink. On separable rows they go on adding about 1 to the margins. `moves` is
 * scratch, one number per score. */
sto_separation sto_judge_separation(const sto_local *local, const double *step, double *moves);

#endif
