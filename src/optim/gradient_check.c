/* sto_check_gradient: the caller's gradient against central differences. */
#include <math.h>

#include "base/error.h"
#include "base/numeric.h"
#include "optim/oracle.h"
#include "optim/vector.h"

/* The cube root of the rounding unit, which balances rounding against the third derivative. */
static constexpr double RELATIVE_WIDTH = 6e-6;

typedef struct checker {
    sto_oracle oracle;
    const int64_t *samples;
    int64_t count;
    sto_point point;
} checker;

static sto_status value_with(checker *c, int64_t j, double coordinate, double *value, sto_error *error) {
    const double original = c->point.x[j];
    c->point.x[j] = coordinate;
    const sto_status status =
        sto_oracle_batch(&c->oracle, c->point.x, c->samples, c->count, value, c->oracle.gradient, error);
    c->point.x[j] = original;
    return status;
}

static sto_status difference(checker *c, int64_t j, double *slope, sto_error *error) {
    const double x = c->point.x[j], width = RELATIVE_WIDTH * sto_max(fabs(x), 1), left = x - width, right = x + width;
    double below, above;
    STO_TRY(value_with(c, j, left, &below, error));
    STO_TRY(value_with(c, j, right, &above, error));
    *slope = (above - below) / (right - left);
    return STO_OK;
}

static sto_status compare(checker *c, const double *x, sto_gradient_check *check, sto_error *error) {
    const int64_t size = c->oracle.objective.dimension;
    sto_vector_copy(c->point.x, x, size);
    STO_TRY(sto_oracle_batch(&c->oracle, x, c->samples, c->count, &c->point.value, c->point.gradient, error));
    double largest = 0;
    for (int64_t j = 0; j < size; j++) {
        double estimated;
        STO_TRY(difference(c, j, &estimated, error));
        const double given = c->point.gradient[j], distance = fabs(given - estimated);
        if (j == 0 || distance > check->error) *check = (sto_gradient_check){j, given, estimated, distance};
        largest = sto_max(largest, sto_max(fabs(given), fabs(estimated)));
    }
    if (largest > 0) check->error /= largest;
    return STO_OK;
}

sto_status sto_check_gradient(const sto_objective *objective, const double *x, const int64_t *samples, int64_t count,
                              sto_gradient_check *check, sto_error *error) {
    STO_TRY(sto_check_objective(objective, x, error));
    if (count < 1) return STO_FAIL(error, STO_ERROR_DATA, "count must be at least 1, not %lld", (long long)count);
    for (int64_t i = 0; i < count; i++) {
        if (samples[i] >= 0 && (samples[i] < objective->samples || objective->samples == 0)) continue;
        return STO_FAIL(error, STO_ERROR_DATA, "there is no sample %lld", (long long)samples[i]);
    }
    sto_arena arena = {};
    checker c = {sto_oracle_of(objective, nullptr, &arena), samples, count,
                 sto_point_new(objective->dimension, &arena)};
    const sto_status status = arena.failed ? STO_OUT_OF_MEMORY(error) : compare(&c, x, check, error);
    sto_arena_free(&arena);
    return status;
}
