#include "optim/probe.h"

#include <math.h>

#include "base/error.h"
#include "optim/vector.h"

enum { PROBE_STEPS = 20 };

sto_probe sto_probe_new(int64_t dimension, sto_arena *arena) {
    return (sto_probe){INFINITY, STO_NEW(arena, double, dimension), sto_point_new(dimension, arena),
                       sto_point_new(dimension, arena)};
}

/* The inverse of the curvature along the last move. Where there is none to see, a longer step. */
static double next_step(const sto_probe *probe, int64_t size, double step) {
    double squares = 0, bend = 0;
    for (int64_t j = 0; j < size; j++) {
        const double move = probe->next.x[j] - probe->here.x[j];
        squares += move * move;
        bend += move * (probe->next.gradient[j] - probe->here.gradient[j]);
    }
    return bend > 0 ? squares / bend : 10 * step;
}

static sto_status advance(sto_probe *probe, sto_oracle *oracle, const sto_set *set, double *step, sto_error *error) {
    const int64_t size = oracle->objective.dimension;
    const sto_point here = probe->here;
    for (int64_t j = 0; j < size; j++) probe->next.x[j] = here.x[j] - *step * here.gradient[j];
    if (!sto_vector_is_finite(probe->next.x, size)) return STO_ERROR_DIVERGED;
    STO_TRY(sto_project(set, probe->next.x, nullptr, size, error));
    STO_TRY(sto_oracle_whole(oracle, &probe->next, error));
    *step = next_step(probe, size, *step);
    probe->here = probe->next;
    probe->next = here;
    if (probe->here.value < probe->floor) {
        probe->floor = probe->here.value;
        sto_vector_copy(probe->lowest, probe->here.x, size);
    }
    return STO_OK;
}

sto_status sto_probe_run(sto_probe *probe, sto_oracle *oracle, const sto_set *set, const double *x, double value,
                         sto_error *error) {
    const int64_t size = oracle->objective.dimension;
    if (value < probe->floor) {
        probe->floor = value;
        sto_vector_copy(probe->lowest, x, size);
    }
    sto_vector_copy(probe->here.x, probe->lowest, size);
    STO_TRY(sto_oracle_whole(oracle, &probe->here, error));
    const double squares = sto_vector_dot(probe->here.gradient, probe->here.gradient, size);
    if (squares == 0) return STO_OK;
    double step = 1e-8 * (probe->floor != 0 ? fabs(probe->floor) : 1) / squares;
    for (int i = 0; i < PROBE_STEPS; i++) {
        const sto_status status = advance(probe, oracle, set, &step, error);
        if (status != STO_OK && status != STO_ERROR_DIVERGED) return status;
        if (status == STO_ERROR_DIVERGED) step /= 10;
    }
    return STO_OK;
}
