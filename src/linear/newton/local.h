/* The quadratic model of the objective at the current point, which a Newton step minimises. */
#ifndef STO_LINEAR_NEWTON_LOCAL_H
#define STO_LINEAR_NEWTON_LOCAL_H

#include "linear/keeper.h"
#include "linear/pass.h"
#include "optim/vector.h"

typedef struct sto_local {
    const sto_problem *problem;
    sto_passes *passes;
    const sto_blas *blas;
    const double *weights, *slopes, *gradient; /* the gradient is the loss's alone */
    double smoothing;
    double damping;       /* curvature added along each feature, in units of its spread */
    const double *totals; /* Σ share·curvature, per output */

    /* The features that this step may move, rising. The intercept, if there is one, is the last. */
    const int64_t *chosen;
    int64_t count;
} sto_local;

/* Steps are found in centred coordinates, where the intercept takes up a column's offset. Only a column with an entry
 * in every row is centred, so sparse data stays sparse; no other can have an offset that dwarfs its spread. A mean that
 * comes of one huge entry would swamp the other entries, but is always within the spread. */
static inline double sto_centre(const sto_problem *problem, int64_t j) {
    const sto_column column = problem->columns[j];
    const bool full = column.mass == 1 || sto_is_dense(problem->rows.format),
               offset = column.mean * column.mean > column.variance;
    return problem->penalties.intercept && j < problem->features && full && offset ? column.mean : 0;
}

/* The mean square of a column, less what an offset or one huge entry adds to it. */
static inline double sto_spread(const sto_problem *problem, int64_t j) {
    const sto_column column = problem->columns[j];
    const double spread = column.variance > 0 ? column.variance : column.mean * column.mean;
    return problem->usual_squares && problem->usual_squares[j] > 0 ? sto_min(spread, 1e4 * problem->usual_squares[j])
                                                                   : spread;
}

static inline double sto_centred_gradient(const sto_problem *problem, const double *gradient, int64_t j, int64_t k) {
    const int64_t outputs = problem->outputs;
    return gradient[j * outputs + k] - sto_centre(problem, j) * gradient[problem->features * outputs + k];
}

/* Turns a step in centred coordinates into a step of the real weights. */
static inline void sto_uncentre(const sto_problem *problem, double *step) {
    const int64_t outputs = problem->outputs;
    for (int64_t j = 0; problem->penalties.intercept && j < problem->features; j++) {
        const double centre = sto_centre(problem, j);
        for (int64_t k = 0; k < outputs; k++) step[problem->features * outputs + k] -= centre * step[j * outputs + k];
    }
}

/* The second derivative of row i's loss in its score k. */
static inline double sto_curvature_at(const sto_problem *problem, const double *slopes, double smoothing, int64_t i,
                                      int64_t k) {
    const double a = slopes[i * problem->outputs + k];
    return problem->outputs > 1 ? fabs(a) * (1 - fabs(a))
                                : sto_loss_curvature(&problem->loss, problem->y[i], a, smoothing);
}

static inline double sto_probability_at(const sto_local *local, int64_t i, int64_t k) {
    return sto_softmax_probability(local->problem->y[i], local->slopes + i * local->problem->outputs, k);
}

/* Adds what the step would do to the slopes if the quadratic model were true. At that model's minimum they then balance
 * the penalty exactly, however the columns are scaled. `slopes` may be the local ones; `moves` is scratch like them. */
void sto_add_slope_changes(const sto_local *local, const double *step, double *moves, double *slopes);

/* Softmax is blind to a move that all classes share, so without L1 or bounds the best weights and steps have none. */
void sto_remove_class_means(const sto_problem *problem, double *vector);

#endif
