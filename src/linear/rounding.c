#include "linear/rounding.h"

#include <float.h>

STO_INLINE double magnitude_as(sto_format format, const sto_problem *problem, int64_t i, const double *weights) {
    const sto_row row = sto_row_at(format, &problem->rows, i);
    double sum = fabs(weights[problem->features * problem->outputs]);
    for (int64_t e = 0; e < row.count; e++) {
        sum += fabs(sto_row_value(format, row, e) * weights[sto_row_index(format, row, e) * problem->outputs]);
    }
    return sum;
}

double sto_row_magnitude(const sto_problem *problem, int64_t i, const double *weights, int64_t k) {
    return STO_BY_FORMAT(problem->rows.format, magnitude_as, problem, i, weights + k);
}

/* A softmax row's largest slope is its own class's, and is over half of its length. */
static double root_mean_square(const sto_problem *problem, const double *slopes) {
    double sum = 0;
    if (problem->outputs == 1) {
#pragma omp simd reduction(+ : sum)
        for (int64_t i = 0; i < problem->rows.count; i++) sum += problem->share[i] * sto_square(slopes[i]);
    }
    for (int64_t i = 0; problem->outputs > 1 && i < problem->rows.count; i++) {
        sum += problem->share[i] * sto_square(slopes[i * problem->outputs + (int64_t)problem->y[i]]);
    }
    return sqrt(sto_link_total(problem->link, sum));
}

static double rough_loss_noise(const sto_problem *problem, const double *weights, const double *slopes) {
    double size = 0;
    for (int64_t j = 0; j <= problem->features; j++) {
        for (int64_t k = 0; k < problem->outputs; k++)
            size += sto_mean_square(problem->columns[j]) * sto_square(weights[j * problem->outputs + k]);
    }
    const double error = 2 * DBL_EPSILON * sqrt(size);
    if (sto_loss_has_kink(&problem->loss)) return error;
    const double curvature = problem->loss.family == STO_POISSON ? sto_mean_label(problem) : 1;
    return error * (root_mean_square(problem, slopes) + error * curvature);
}

/* Moves each score by its own rounding error, and adds up what that does to the losses. */
static double loss_noise(const sto_problem *problem, const double *weights, const double *scores,
                         const double *slopes) {
    const sto_loss *loss = &problem->loss;
    double noise = 0;
    for (int64_t i = 0; i < problem->rows.count && (i % 1024 || !sto_watch_cancelled(problem->watch)); i++) {
        for (int64_t k = 0, at = i * problem->outputs; k < problem->outputs; k++, at++) {
            const double error = DBL_EPSILON * sto_row_magnitude(problem, i, weights, k), y = problem->y[i];
            const double slope = loss->family == STO_SOFTMAX
                                     ? fabs(slopes[at])
                                     : sto_max(fabs(sto_loss_slope(loss, y, scores[at] - error)),
                                               fabs(sto_loss_slope(loss, y, scores[at] + error)));
            if (slope > 1e-100) noise += 2 * problem->share[i] * slope * error; /* sto_exp never quite reaches 0 */
        }
    }
    return sto_link_total(problem->link, noise);
}

double sto_objective_noise(const sto_problem *problem, const double *weights, const double *scores,
                           const double *slopes, double objective) {
    const double rough = rough_loss_noise(problem, weights, slopes);
    return 16 * DBL_EPSILON * objective +
           (rough <= 1e-11 * objective ? rough : loss_noise(problem, weights, scores, slopes));
}

double sto_rough_gradient_noise(const sto_problem *problem, const double *slopes) {
    return 16 * DBL_EPSILON * root_mean_square(problem, slopes);
}

STO_INLINE void add_noise_as(sto_format format, const sto_problem *problem, int64_t i, double scale, double *noise) {
    const sto_row row = sto_row_at(format, &problem->rows, i);
    for (int64_t e = 0; e < row.count; e++)
        noise[sto_row_index(format, row, e) * problem->outputs] += scale * fabs(sto_row_value(format, row, e));
}

void sto_gradient_noise(const sto_problem *problem, const double *slopes, double *noise) {
    memset(noise, 0, (size_t)sto_weight_count(problem) * sizeof *noise);
    for (int64_t i = 0; i < problem->rows.count && (i % 1024 || !sto_watch_cancelled(problem->watch)); i++) {
        for (int64_t k = 0; k < problem->outputs; k++) {
            const double scale = 16 * DBL_EPSILON * problem->share[i] * fabs(slopes[i * problem->outputs + k]);
            STO_BY_FORMAT(problem->rows.format, add_noise_as, problem, i, scale, noise + k);
        }
    }
    sto_link_sum(problem->link, noise, sto_weight_count(problem));
}
