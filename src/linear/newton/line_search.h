/* The objective along a step. The scores at both ends are known, so no point on it needs the matrix. */
#ifndef STO_LINEAR_NEWTON_LINE_SEARCH_H
#define STO_LINEAR_NEWTON_LINE_SEARCH_H

#include "linear/newton/local.h"

typedef struct sto_line {
    const sto_local *local;
    const double *step;
    const double *scores, *far_scores; /* at lengths 0 and 1 */
    const double *anchors;
    double *slopes; /* scratch, one per score */
} sto_line;

/* The derivative of the penalty at this length: from the right at 0, and otherwise from the left. */
double sto_penalty_slope(const sto_local *local, const double *step, double length);

/* A length up to `longest` at which the objective's derivative is within `flat` times `first`, its value at 0. */
double sto_search_line(const sto_line *line, double first, double at_one, double longest, double flat);

#endif
