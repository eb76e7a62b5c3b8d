/* A copy of very wide sparse rows with fewer columns, so that a fit's work follows the entries and not the features.
 *
 * Empty columns are dropped. Under L2 alone, the columns that only one row holds are also folded into one, whose entry
 * is their length: the best weights for them are parallel to that row, so the optimum is the same. */
#ifndef STO_LINEAR_NARROWING_H
#define STO_LINEAR_NARROWING_H

#include "linear/problem.h"

typedef enum sto_narrowing_way { STO_KEEP_COLUMNS, STO_DROP_EMPTY, STO_DROP_AND_FOLD } sto_narrowing_way;

/* A feature's weight is `factor` times that of a column of the problem. */
typedef struct sto_origin {
    int32_t feature, column;
    double factor;
} sto_origin;

/* Features that are not listed have no weight. Without `origins`, each of `count` features is its own column. */
typedef struct sto_narrowing {
    sto_origin *origins;
    int64_t count;
    int64_t entries; /* before it was done */
} sto_narrowing;

/* Replaces the problem's rows and features, if that pays. Rows with a fault are left for the usual checks to name. */
sto_status sto_narrow(sto_problem *problem, sto_narrowing_way way, sto_arena *arena, sto_narrowing *narrowing,
                      sto_error *error);

static inline sto_origin sto_origin_at(const sto_narrowing *narrowing, int64_t at) {
    return narrowing->origins ? narrowing->origins[at] : (sto_origin){(int32_t)at, (int32_t)at, 1};
}

#endif
