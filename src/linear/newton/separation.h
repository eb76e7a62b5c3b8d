/* Telling separable data, where the logistic and Poisson losses have no finite optimum. */
#ifndef STO_LINEAR_NEWTON_SEPARATION_H
#define STO_LINEAR_NEWTON_SEPARATION_H

#include "linear/newton/local.h"

typedef enum sto_separation {
    STO_SETTLED,  /* the step barely moves any score */
    STO_DRIFTING, /* it is too soon to say */
    STO_SEPARATED /* the objective falls along the step for ever */
} sto_separation;

/* Near a finite optimum Newton steps shrink. On separable rows they go on adding about 1 to the margins. The last two
 * arguments are scratch, per weight and per score. */
sto_separation sto_judge_separation(const sto_local *local, const double *step, double *spare_weights, double *moves);

/* Whether scaling up the unpenalised weights would help some rows and harm none. Steps from a sampled or partial
 * Hessian may never be clean enough to show it. */
bool sto_weights_separate(const sto_local *local, double *spare_weights, double *moves);

#endif
