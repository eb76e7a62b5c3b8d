/* The order in which samples are visited. A draw depends only on the seed and on how many came before it. */
#ifndef STO_OPTIM_SAMPLER_H
#define STO_OPTIM_SAMPLER_H

#include "base/arena.h"
#include "base/settings.h"

typedef enum sto_sampling_id {
    STO_SAMPLING_AUTO,
    STO_SAMPLING_REPLACEMENT,
    STO_SAMPLING_SHUFFLE,
    STO_SAMPLING_WEIGHTED
} sto_sampling_id;

typedef struct sto_sampler {
    sto_sampling_id id; /* never auto */
    int64_t samples;    /* 0: endless, and a draw is its own number */
    int64_t seed;
    int64_t batch, epoch_steps, epoch_draws; /* the last batch of an epoch may be short */
    int64_t *order, ordered_pass;
    const double *weights;
    double *cumulative;
} sto_sampler;

/* `weights`, one above 0 per sample, are borrowed and only read under weighted sampling. Test the arena afterwards. */
sto_sampler sto_sampler_of(const sto_settings *settings, sto_solver_id solver, int64_t samples, const double *weights,
                           sto_arena *arena);

/* Fills `drawn` with draws number first … first + count - 1. */
void sto_sampler_draw(sto_sampler *sampler, int64_t first, int64_t count, int64_t *drawn);

/* What a sample's gradient is multiplied by to keep its expectation: 1 / (samples × its probability). */
static inline double sto_sampler_correction(const sto_sampler *sampler, int64_t sample) {
    if (sampler->id != STO_SAMPLING_WEIGHTED) return 1;
    return sampler->cumulative[sampler->samples - 1] / ((double)sampler->samples * sampler->weights[sample]);
}

#endif
