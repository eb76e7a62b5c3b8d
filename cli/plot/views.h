/* What --trace and --plot show of each command. Each does nothing unless one of them was given. */
#ifndef CLI_PLOT_VIEWS_H
#define CLI_PLOT_VIEWS_H

#include "training.h"

/* In convergence.c. */
void show_comparison(const training *job, const sto_comparison *comparison);
void show_fit(const training *job, const sto_model *model);

/* In weights.c. The first frees `points`, which has a row for each of the curve's. */
void show_tuning(const training *job, const sto_curve *curve, const sto_model *best, json_t *points);
void show_weights(const arguments *given, const sto_model *model, int64_t count);

/* In stream.c. `rows` has one for each line of progress. */
void show_stream(const arguments *given, json_t *rows);

#endif
