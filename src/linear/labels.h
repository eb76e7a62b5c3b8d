/* Labels, classes and row weights: checking them, and what a fit makes of them. */
#ifndef STO_LINEAR_LABELS_H
#define STO_LINEAR_LABELS_H

#include "base/link.h"
#include "base/settings.h"
#include "linear/rows.h"

enum { STO_MOST_CLASSES = 30000 };

typedef struct sto_classes {
    int64_t count;
    const double *values; /* rising */
} sto_classes;

static inline int64_t sto_target_count(const sto_data *data) { return data->targets ? data->targets : 1; }

/* Both check the labels, weights and offsets of `rows` against the loss. The second needs some weight above 0. */
sto_status sto_check_each_label(const sto_data *data, const sto_rows *rows, sto_loss_id loss, sto_error *error);
sto_status sto_check_labels(const sto_data *data, const sto_rows *rows, sto_loss_id loss, sto_error *error);

/* The distinct labels of all the data's rows, whatever its subset. Refuses fewer than two. */
sto_status sto_find_classes(const sto_data *data, sto_link *link, sto_arena *arena, sto_classes *classes,
                            sto_error *error);

/* The position of a label among the classes, or -1. */
static inline int64_t sto_class_index(sto_classes classes, double label) {
    int64_t low = 0;
    for (int64_t count = classes.count; count > 1; count -= count / 2) {
        low += classes.values[low + count / 2] <= label ? count / 2 : 0;
    }
    return classes.values[low] == label ? low : -1;
}

/* Writes, for each class, what `class_weights` and `balanced` multiply its rows' weights by. */
sto_status sto_class_multipliers(const sto_data *data, const sto_rows *rows, sto_classes classes,
                                 const sto_settings *settings, sto_link *link, double *multipliers, sto_error *error);

#endif
