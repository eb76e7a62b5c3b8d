/* Taking rows in: checking them, and turning their features into slots. */
#ifndef STO_LINEAR_ONLINE_INTAKE_H
#define STO_LINEAR_ONLINE_INTAKE_H

#include "linear/online/learner.h"

/* Gives the chunk the rows from `first` on that have about `entries` entries, and makes room for all they may bring. */
sto_status sto_plan_chunk(sto_online *online, const sto_rows *rows, int64_t first, int64_t entries, sto_chunk *chunk,
                          sto_error *error);

/* Stops at a bad row. Of the learner it changes only the tables of slots, so it may run beside the learning. */
void sto_take_chunk(sto_online *online, const sto_data *data, const sto_rows *rows, sto_chunk *chunk);

#endif
