#include "optim/oracle.h"

#include <math.h>

#include "base/error.h"
#include "base/numeric.h"
#include "optim/vector.h"

enum { SAMPLES_PER_CALL = 1024 };

sto_status sto_check_objective(const sto_objective *objective, const double *x, sto_error *error) {
    if (!objective->batch) return STO_FAIL(error, STO_ERROR_DATA, "the objective has no batch callback");
    if (objective->dimension < 1) {
        return STO_FAIL(error, STO_ERROR_DATA, "dimension must be at least 1, not %lld",
                        (long long)objective->dimension);
    }
    if (objective->samples < 0) {
        return STO_FAIL(error, STO_ERROR_DATA, "samples must be at least 0, not %lld", (long long)objective->samples);
    }
    for (int64_t j = 0; j < objective->dimension; j++) {
        if (!isfinite(x[j])) return STO_FAIL(error, STO_ERROR_DATA, "x[%lld] is %g", (long long)j, x[j]);
    }
    return STO_OK;
}

sto_oracle sto_oracle_of(const sto_objective *objective, sto_watch *watch, sto_arena *arena) {
    return (sto_oracle){.objective = *objective,
                        .watch = watch,
                        .samples = STO_NEW(arena, int64_t, SAMPLES_PER_CALL),
                        .gradient = STO_NEW(arena, double, objective->dimension)};
}

sto_point sto_point_new(int64_t dimension, sto_arena *arena) {
    return (sto_point){STO_NEW(arena, double, dimension), STO_NEW(arena, double, dimension), NAN};
}

sto_status sto_oracle_batch(sto_oracle *oracle, const double *x, const int64_t *samples, int64_t count, double *value,
                            double *gradient, sto_error *error) {
    const sto_objective *objective = &oracle->objective;
    if (oracle->watch && sto_watch_cancelled(oracle->watch)) return STO_CANCELLED(error);
    *value = 0;
    sto_vector_clear(gradient, objective->dimension);
    oracle->evaluations += count;
    const int code = objective->batch(x, samples, count, value, gradient, objective->user);
    if (code != 0) return STO_FAIL(error, STO_ERROR_CALLBACK, "the objective's callback returned %d", code);
    if (!isfinite(*value)) return STO_FAIL(error, STO_ERROR_DIVERGED, "the objective is NaN or infinite");
    if (sto_vector_is_finite(gradient, objective->dimension)) return STO_OK;
    return STO_FAIL(error, STO_ERROR_DIVERGED, "the gradient holds NaN or infinity");
}

sto_status sto_oracle_whole(sto_oracle *oracle, sto_point *point, sto_error *error) {
    const int64_t n = oracle->objective.samples, size = oracle->objective.dimension;
    double sum = 0;
    sto_vector_clear(point->gradient, size);
    for (int64_t first = 0; first < n; first += SAMPLES_PER_CALL) {
        const int64_t count = sto_imin(SAMPLES_PER_CALL, n - first);
        for (int64_t i = 0; i < count; i++) oracle->samples[i] = first + i;
        double value;
        STO_TRY(sto_oracle_batch(oracle, point->x, oracle->samples, count, &value, oracle->gradient, error));
        const double share = (double)count / (double)n;
        sum += share * value;
        sto_vector_add(point->gradient, share, oracle->gradient, size);
    }
    point->value = sum;
    return STO_OK;
}
