/* The Newton step under L1 and bounds, from a Hessian that holds every chosen feature. */
#ifndef STO_LINEAR_NEWTON_ACTIVE_SET_H
#define STO_LINEAR_NEWTON_ACTIVE_SET_H

#include "linear/newton/hessian.h"

/* Adds the step to `step`, in centred coordinates. Uses the Hessian's factor as scratch. */
sto_status sto_active_set_step(sto_hessian *hessian, const sto_local *local, double *step, sto_error *error);

#endif
