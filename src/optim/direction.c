/* What each method takes in place of the whole gradient. */
#include "base/error.h"
#include "optim/descent.h"
#include "optim/step_search.h"
#include "optim/vector.h"

/* Adds `sign` times an unbiased estimate of the gradient at x to the direction. */
static sto_status add_estimate(sto_descent *d, const double *x, int64_t count, double sign, sto_error *error) {
    /* The callback returns a plain mean, so samples with weights of their own go one at a time. */
    const int64_t together = d->sampler.id == STO_SAMPLING_WEIGHTED ? 1 : count;
    for (int64_t i = 0; i < count; i += together) {
        double value;
        STO_TRY(sto_oracle_batch(&d->oracle, x, d->drawn + i, together, &value, d->gradient, error));
        const double weight = sto_sampler_correction(&d->sampler, d->drawn[i]) * (double)together;
        sto_vector_add(d->direction, sign * weight / (double)count, d->gradient, d->size);
        d->value_sum += weight * value;
    }
    return STO_OK;
}

static sto_status sgd_direction(sto_descent *d, int64_t count, sto_error *error) {
    sto_vector_clear(d->direction, d->size);
    return add_estimate(d, d->x, count, 1, error);
}

static sto_status svrg_direction(sto_descent *d, int64_t count, sto_error *error) {
    STO_TRY(sgd_direction(d, count, error));
    STO_TRY(add_estimate(d, d->anchor.x, count, -1, error));
    sto_vector_add(d->direction, 1, d->anchor.gradient, d->size);
    return STO_OK;
}

/* Stores a sample's gradient in the table, and leaves in `gradient` how much it changed. */
static void remember(sto_descent *d, int64_t sample) {
    double *restrict stored = d->table + sample * d->size, *restrict gradient = d->gradient;
    for (int64_t j = 0; j < d->size; j++) {
        const double change = gradient[j] - stored[j];
        stored[j] = gradient[j];
        gradient[j] = change;
    }
    sto_vector_add(d->table_sum, 1, gradient, d->size);
    d->seen_count += !d->seen[sample];
    d->seen[sample] = true;
}

static void take_table_mean(sto_descent *d, int64_t over) {
    const double share = 1 / (double)over;
    for (int64_t j = 0; j < d->size; j++) d->direction[j] = share * d->table_sum[j];
}

static sto_status saga_direction(sto_descent *d, int64_t count, sto_error *error) {
    take_table_mean(d, d->sampler.samples);
    for (const int64_t *sample = d->drawn; sample < d->drawn + count; sample++) {
        double value;
        STO_TRY(sto_oracle_batch(&d->oracle, d->x, sample, 1, &value, d->gradient, error));
        remember(d, *sample);
        sto_vector_add(d->direction, sto_sampler_correction(&d->sampler, *sample) / (double)count, d->gradient,
                       d->size);
    }
    return STO_OK;
}

static sto_status sag_line_search(sto_descent *d, const int64_t *sample, double value, sto_error *error) {
    const double squares = sto_vector_dot(d->gradient, d->gradient, d->size);
    const double correction = sto_sampler_correction(&d->sampler, *sample);
    const double squared_x = sto_vector_dot(d->x, d->x, d->size);
    if (sto_sag_can_test(value, squared_x, squares, correction * d->schedule.step)) {
        d->schedule.step *= sto_sag_regrowth(d->sampler.samples);
    }
    for (;;) {
        const double step = correction * d->schedule.step;
        if (!sto_sag_can_test(value, squared_x, squares, step)) return STO_OK;
        for (int64_t j = 0; j < d->size; j++) d->trial.x[j] = d->x[j] - step * d->gradient[j];
        double after;
        const sto_status status = sto_oracle_batch(&d->oracle, d->trial.x, sample, 1, &after, d->trial.gradient, error);
        if (status != STO_OK && status != STO_ERROR_DIVERGED) return status;
        if (status == STO_OK && sto_under_parabola(value, after, -step * squares, step * step * squares, step))
            return STO_OK;
        d->schedule.step /= 2;
    }
}

static sto_status sag_direction(sto_descent *d, int64_t count, sto_error *error) {
    for (const int64_t *sample = d->drawn; sample < d->drawn + count; sample++) {
        double value;
        STO_TRY(sto_oracle_batch(&d->oracle, d->x, sample, 1, &value, d->gradient, error));
        if (d->searching) STO_TRY(sag_line_search(d, sample, value, error));
        remember(d, *sample);
    }
    take_table_mean(d, d->settings->count_seen ? d->seen_count : d->sampler.samples);
    return STO_OK;
}

sto_status sto_descent_direction(sto_descent *descent, int64_t count, sto_error *error) {
    switch (descent->solver) {
    case STO_SOLVER_GD: sto_vector_copy(descent->direction, descent->anchor.gradient, descent->size); return STO_OK;
    case STO_SOLVER_SAG: return sag_direction(descent, count, error);
    case STO_SOLVER_SAGA: return saga_direction(descent, count, error);
    case STO_SOLVER_SVRG: return svrg_direction(descent, count, error);
    default: return sgd_direction(descent, count, error);
    }
}
