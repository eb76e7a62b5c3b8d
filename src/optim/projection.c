#include "optim/projection.h"

#include <float.h>
#include <math.h>

#include "base/error.h"
#include "base/numeric.h"
#include "optim/vector.h"

enum { MOST_NEWTON_STEPS = 200 };

void sto_settings_set_projection(sto_settings *settings, sto_projection_fn callback, void *user) {
    settings->own_projection = callback;
    settings->projection_user = user;
}

sto_set sto_set_of(const sto_settings *settings) {
    sto_constraint_id id = settings->constraint;
    if (settings->lower.count || settings->upper.count) id = STO_CONSTRAINT_BOX;
    if (settings->own_projection) id = STO_CONSTRAINT_OWN;
    return (sto_set){
        id, settings->radius, settings->lower, settings->upper, settings->own_projection, settings->projection_user};
}

sto_status sto_check_count(const char *name, sto_array bounds, int64_t size, sto_error *error) {
    if (bounds.count <= 1 || bounds.count == size) return STO_OK;
    return STO_FAIL(error, STO_ERROR_SETTING, "%s has %lld values, but needs 1 or %lld", name, (long long)bounds.count,
                    (long long)size);
}

sto_status sto_set_check(const sto_set *set, int64_t size, sto_error *error) {
    STO_TRY(sto_check_count("lower", set->lower, size, error));
    STO_TRY(sto_check_count("upper", set->upper, size, error));
    for (int64_t j = 0; j < sto_imax(set->lower.count, set->upper.count); j++) {
        const double low = sto_array_at(set->lower, j, -INFINITY), high = sto_array_at(set->upper, j, INFINITY);
        if (low <= high && low < INFINITY && high > -INFINITY) continue;
        return STO_FAIL(error, STO_ERROR_SETTING, "no value lies between lower %g and upper %g (at index %lld)", low,
                        high, (long long)j);
    }
    return STO_OK;
}

sto_set sto_box_from(const sto_set *box, int64_t first, int64_t size) {
    sto_set part = *box;
    if (part.lower.count > 1) part.lower = (sto_array){part.lower.values + first, size};
    if (part.upper.count > 1) part.upper = (sto_array){part.upper.values + first, size};
    return part;
}

/* The bound is the first argument of each comparison, so that NaN stays NaN. */
static void project_on_box(sto_array lower, sto_array upper, double *restrict x, int64_t size) {
    for (int64_t j = 0; j < size; j++) x[j] = sto_max(sto_array_at(lower, j, -INFINITY), x[j]);
    for (int64_t j = 0; j < size; j++) x[j] = sto_min(sto_array_at(upper, j, INFINITY), x[j]);
}

static inline double weight(const double *metric, int64_t j) { return metric ? metric[j] : 1; }

/* The nearest point is p = h·x / (h + λ). 1/‖p‖ is concave in λ, so Newton's method rises to the root from 0. */
static double l2_multiplier(const double *x, const double *h, int64_t size, double radius) {
    double lambda = 0;
    for (int i = 0; i < MOST_NEWTON_STEPS; i++) {
        double squares = 0, slope = 0;
#pragma omp simd reduction(+ : squares, slope)
        for (int64_t j = 0; j < size; j++) {
            const double inverse = 1 / (h[j] + lambda), square = sto_square(h[j] * inverse * x[j]);
            squares += square;
            slope += square * inverse;
        }
        const double excess = sqrt(squares) / radius - 1;
        if (!(excess > 16 * DBL_EPSILON)) break;
        lambda += excess * squares / slope;
    }
    return lambda;
}

static void project_on_l2_ball(double *x, const double *metric, int64_t size, double radius) {
    double norm = sqrt(sto_vector_dot(x, x, size));
    if (norm <= radius) return;
    if (metric) {
        const double lambda = l2_multiplier(x, metric, size, radius);
        for (int64_t j = 0; j < size; j++) x[j] *= metric[j] / (metric[j] + lambda);
        norm = sqrt(sto_vector_dot(x, x, size));
    }
    const double scale = radius / norm;
    for (int64_t j = 0; j < size; j++) x[j] *= scale;
}

/* The λ at which Σ max(v - λ/h, 0) = total, where v is x or |x|. Michelot's method: solve as if the coordinates that
 * are positive now stayed so, which raises λ and drops some, until none drops. */
static double threshold(const double *x, const double *metric, int64_t size, double total, bool absolute) {
    double lambda = -INFINITY;
    for (double before = INFINITY;;) {
        double count = 0, sum = 0, slope = 0;
#pragma omp simd reduction(+ : count, sum, slope)
        for (int64_t j = 0; j < size; j++) {
            const double v = absolute ? fabs(x[j]) : x[j], h = weight(metric, j), positive = v * h >= lambda;
            count += positive;
            sum += positive * v;
            slope += positive / h;
        }
        if (count == 0 || count >= before) return lambda;
        before = count;
        lambda = (sum - total) / slope;
    }
}

static void shrink_to_total(double *x, const double *metric, int64_t size, double total, bool absolute) {
    const double lambda = threshold(x, metric, size, total, absolute);
    for (int64_t j = 0; j < size; j++) {
        const double cut = lambda / weight(metric, j);
        x[j] = absolute ? sto_soft_threshold(x[j], sto_max(0, cut)) : sto_max(0, x[j] - cut);
    }
}

static void project_on_l1_ball(double *x, const double *metric, int64_t size, double radius) {
    double norm = 0;
#pragma omp simd reduction(+ : norm)
    for (int64_t j = 0; j < size; j++) norm += fabs(x[j]);
    if (norm > radius) shrink_to_total(x, metric, size, radius, true);
}

sto_status sto_project(const sto_set *set, double *x, const double *metric, int64_t size, sto_error *error) {
    switch (set->id) {
    case STO_CONSTRAINT_NONE: break;
    case STO_CONSTRAINT_BOX: project_on_box(set->lower, set->upper, x, size); break;
    case STO_CONSTRAINT_L2_BALL: project_on_l2_ball(x, metric, size, set->radius); break;
    case STO_CONSTRAINT_L1_BALL: project_on_l1_ball(x, metric, size, set->radius); break;
    case STO_CONSTRAINT_SIMPLEX: shrink_to_total(x, metric, size, set->radius, false); break;
    case STO_CONSTRAINT_OWN: {
        const int code = set->own(x, metric, size, set->user);
        if (code != 0) return STO_FAIL(error, STO_ERROR_CALLBACK, "the projection callback returned %d", code);
    }
    }
    return STO_OK;
}
