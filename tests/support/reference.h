/* The objective and its minimum, worked out the plain way. Nothing here uses the library's code. */
#ifndef TESTS_SUPPORT_REFERENCE_H
#define TESTS_SUPPORT_REFERENCE_H

#include "support/sample.h"

/* In long double; coef is outputs × columns. */
double plain_score(const sample *problem, const double *coef, const double *intercept, int64_t row, int64_t output);
double plain_loss(const sample *problem, const double *coef, const double *intercept);
double plain_objective(const sample *problem, const double *coef, const double *intercept);

typedef struct optimum {
    double *coef, *intercept;
    double objective; /* of a feasible point, so never below the minimum, and about 1e-11 of it above */
} optimum;

/* Newton's method, with a shrinking logarithmic barrier for kinks and bounds. */
optimum newton_optimum(const sample *problem);

/* What is wrong with a model's account of itself, given the best objective known; null if nothing. */
const char *fault_in(const sto_model *model, const sample *problem, double best);

/* The model is sound, stopped with success, and lies within `tol` of the optimum. */
void assert_optimal(const sto_model *model, const sample *problem, double tol);
void assert_same_bits(const sto_model *model, const sto_model *other);

static inline bool succeeded(sto_stop stop) { return stop <= STO_STOP_PRECISION_FLOOR; }

/* The problem's optional parts, with their defaults. */
static inline double value_or(const double *values, int64_t index, double absent) {
    return values ? values[index] : absent;
}
double total_weight(const sample *problem);
double l2_of(const sample *problem);
/* The target of one output; ±1 for a class against the rest. */
double target_of(const sample *problem, int64_t row, int64_t output);
static inline bool is_softmax(const sample *problem) { return problem->loss == LOGISTIC && problem->outputs > 1; }

#endif
