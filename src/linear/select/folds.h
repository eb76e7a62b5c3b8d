/* Dealing rows into folds, class by class. */
#ifndef STO_LINEAR_SELECT_FOLDS_H
#define STO_LINEAR_SELECT_FOLDS_H

#include "linear/labels.h"

typedef struct sto_folds {
    const sto_data *data;
    sto_link *link;
    sto_rows rows;
    sto_classes classes;   /* none for a regression */
    const double *weights; /* by matrix row: the row's weight times its class's */
    int64_t *fold;         /* by position; -1 for a row that is never held out */
} sto_folds;

/* Checks the labels and weighs the rows, none of which is in a fold yet. */
sto_status sto_folds_init(sto_folds *folds, const sto_data *data, const sto_settings *settings, sto_link *link,
                          sto_arena *arena, sto_error *error);

/* Makes settings->folds folds of the rows that have weight. */
sto_status sto_folds_deal(sto_folds *folds, const sto_settings *settings, sto_arena *arena, sto_error *error);

/* Holds out one fold. The subsets are written to `numbers`, which has room for every position. */
sto_split sto_folds_split(const sto_folds *folds, int64_t fold, int64_t *numbers);

#endif
