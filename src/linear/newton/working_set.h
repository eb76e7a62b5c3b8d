/* Choosing the features that a step may move. */
#ifndef STO_LINEAR_NEWTON_WORKING_SET_H
#define STO_LINEAR_NEWTON_WORKING_SET_H

#include "linear/newton/local.h"

typedef struct sto_candidate {
    int64_t feature;
    double merit;
} sto_candidate;

/* Writes the `wanted` features of most merit, rising. Reorders the candidates. */
void sto_pick_best(sto_candidate *candidates, int64_t count, int64_t wanted, int64_t *features);

/* False for a feature that is fixed by its bounds, or whose column is empty or repeats the intercept's. */
bool sto_can_move(const sto_problem *problem, int64_t j);

/* Writes the features that can move, and returns their count. */
int64_t sto_movable_features(const sto_problem *problem, int64_t *features);

/* With L1 or bounds, most weights rest at a kink. This writes the features that do not, and as many again of those
 * that most want to leave one. `left_out` is about what moving the remaining ones would gain. */
int64_t sto_working_set(const sto_local *local, sto_candidate *scratch, int64_t *features, double *left_out);

#endif
