#include "linear/newton/working_set.h"

#include <stdlib.h>

#include "linear/newton/hessian.h"

enum { LEAST_NEWCOMERS = 64 };

static int by_merit(const void *left, const void *right) {
    const sto_candidate *a = left, *b = right;
    return a->merit != b->merit ? (a->merit < b->merit ? 1 : -1) : (a->feature > b->feature ? 1 : -1);
}

static int by_feature(const void *left, const void *right) {
    return *(const int64_t *)left > *(const int64_t *)right ? 1 : -1;
}

void sto_pick_best(sto_candidate *candidates, int64_t count, int64_t wanted, int64_t *features) {
    if (wanted < count) qsort(candidates, (size_t)count, sizeof *candidates, by_merit);
    for (int64_t c = 0; c < wanted; c++) features[c] = candidates[c].feature;
    qsort(features, (size_t)wanted, sizeof *features, by_feature);
}

bool sto_can_move(const sto_problem *problem, int64_t j) {
    const sto_column column = problem->columns[j];
    const sto_term term = sto_term_of(&problem->penalties, j);
    const bool repeats_intercept = problem->penalties.intercept && j < problem->features && column.variance == 0;
    return term.lower < term.upper && sto_spread(problem, j) > 0 && !repeats_intercept;
}

int64_t sto_movable_features(const sto_problem *problem, int64_t *features) {
    int64_t count = 0;
    for (int64_t j = 0; j <= problem->features; j++) {
        if (sto_can_move(problem, j)) features[count++] = j;
    }
    return count;
}

/* Infinite for a feature that is off its kinks, and otherwise about what a step of this feature alone would gain. */
static double merit_of(const sto_local *local, int64_t j) {
    const sto_problem *problem = local->problem;
    const sto_term term = sto_term_of(&problem->penalties, j);
    double merit = 0;
    for (int64_t k = 0; k < problem->outputs; k++) {
        const double w = local->weights[j * problem->outputs + k];
        if (w > term.lower && w < term.upper && (w != 0 || term.l1 == 0)) return INFINITY;
        const double curvature = local->totals[k] * sto_spread(problem, j) + sto_added_curvature(local, j);
        const double pull = curvature * w - sto_centred_gradient(problem, local->gradient, j, k);
        merit += curvature * sto_square(sto_term_minimiser(term, curvature, pull) - w);
    }
    return merit;
}

int64_t sto_working_set(const sto_local *local, sto_candidate *scratch, int64_t *features, double *left_out) {
    int64_t count = 0, free = 0;
    for (int64_t j = 0; j <= local->problem->features; j++) {
        const double merit = sto_can_move(local->problem, j) ? merit_of(local, j) : 0;
        if (merit > 0) scratch[count++] = (sto_candidate){j, merit};
        free += isinf(merit) != 0;
    }
    const int64_t wanted = sto_imin(count, free + sto_imax(free, LEAST_NEWCOMERS));
    sto_pick_best(scratch, count, wanted, features);
    *left_out = 0;
    for (int64_t c = wanted; c < count; c++) *left_out += scratch[c].merit;
    return wanted;
}
