#include "optim/sampler.h"

#include "base/numeric.h"
#include "base/random.h"
#include "optim/method.h"

enum { ENDLESS_EPOCH_STEPS = 1000 };

static void size_epoch(sto_sampler *sampler, const sto_settings *settings, sto_solver_id solver) {
    const int64_t n = sampler->samples;
    sampler->batch = n <= 0 ? settings->batch : solver == STO_SOLVER_GD ? n : sto_imin(settings->batch, n);
    if (n && !settings->epoch_steps) {
        sampler->epoch_draws = n;
    } else {
        const int64_t steps = settings->epoch_steps ? settings->epoch_steps : ENDLESS_EPOCH_STEPS;
        sampler->epoch_draws = sto_imin(steps, INT64_MAX / sampler->batch) * sampler->batch;
    }
    sampler->epoch_steps = (sampler->epoch_draws - 1) / sampler->batch + 1;
}

sto_sampler sto_sampler_of(const sto_settings *settings, sto_solver_id solver, int64_t samples, const double *weights,
                           sto_arena *arena) {
    sto_sampler sampler = {
        .id = settings->sampling, .samples = samples, .seed = settings->seed, .ordered_pass = -1, .weights = weights};
    if (sampler.id == STO_SAMPLING_AUTO) {
        sampler.id = sto_reduces_variance(solver) ? STO_SAMPLING_REPLACEMENT : STO_SAMPLING_SHUFFLE;
    }
    size_epoch(&sampler, settings, solver);
    if (sampler.id == STO_SAMPLING_SHUFFLE) sampler.order = STO_NEW(arena, int64_t, samples);
    if (sampler.id == STO_SAMPLING_WEIGHTED) sampler.cumulative = STO_NEW(arena, double, samples);
    double sum = 0;
    for (int64_t i = 0; sampler.cumulative && i < samples; i++) sampler.cumulative[i] = sum += weights[i];
    return sampler;
}

static void draw_shuffled(sto_sampler *sampler, int64_t first, int64_t count, int64_t *drawn) {
    int64_t pass = first / sampler->samples, place = first % sampler->samples;
    for (int64_t i = 0; i < count; i++, place++) {
        if (place == sampler->samples) pass++, place = 0;
        if (pass != sampler->ordered_pass) {
            sto_permutation(sto_random_key(sampler->seed, pass), sampler->order, sampler->samples);
            sampler->ordered_pass = pass;
        }
        drawn[i] = sampler->order[place];
    }
}

static int64_t weighted_sample(const sto_sampler *sampler, double unit) {
    const double target = unit * sampler->cumulative[sampler->samples - 1];
    int64_t low = 0;
    for (int64_t length = sampler->samples; length > 1; length -= length / 2) {
        if (sampler->cumulative[low + length / 2 - 1] <= target) low += length / 2;
    }
    return low;
}

void sto_sampler_draw(sto_sampler *sampler, int64_t first, int64_t count, int64_t *drawn) {
    const uint64_t key = sto_random_key(sampler->seed, 0);
    if (sampler->samples == 0) {
        for (int64_t i = 0; i < count; i++) drawn[i] = first + i;
    } else if (sampler->id == STO_SAMPLING_SHUFFLE) {
        draw_shuffled(sampler, first, count, drawn);
    } else if (sampler->id == STO_SAMPLING_WEIGHTED) {
        for (int64_t i = 0; i < count; i++) drawn[i] = weighted_sample(sampler, sto_random_unit(key, first + i));
    } else {
        for (int64_t i = 0; i < count; i++) drawn[i] = sto_random_below(key, first + i, sampler->samples);
    }
}
