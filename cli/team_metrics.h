/* Scoring a model on rows that several workers hold. */
#ifndef CLI_TEAM_METRICS_H
#define CLI_TEAM_METRICS_H

#include "command.h"

/* The metrics of every worker's `rows`, which must be a subset. */
sto_metrics evaluate_together(const sto_model *model, const sto_data *rows, int64_t threads);

#endif
