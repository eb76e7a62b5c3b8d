/* The columns of all the workers' rows, from those of each. */
#ifndef STO_LINEAR_TEAM_POOLING_H
#define STO_LINEAR_TEAM_POOLING_H

#include "linear/problem.h"

/* `share` is this worker's part of the total weight. The worker with the largest becomes the leader. */
sto_status sto_pool_columns(sto_link *link, double share, sto_column *columns, int64_t count, sto_error *error);

#endif
