/* The step size when the caller gives none: the method is tried on a few of the samples. */
#include "base/error.h"
#include "base/numeric.h"
#include "base/random.h"
#include "optim/descent.h"
#include "optim/step_search.h"
#include "optim/vector.h"

typedef struct trial {
    sto_descent *whole, small;
    sto_trial_size size;
    int64_t *chosen, *mapped;
} trial;

/* Sample i of the small problem is sample chosen[i] of the caller's. */
static int small_batch(const double *x, const int64_t *samples, int64_t count, double *value, double *gradient,
                       void *user) {
    const trial *t = user;
    const sto_objective *objective = &t->whole->oracle.objective;
    for (int64_t i = 0; i < count; i++) t->mapped[i] = t->chosen[samples[i]];
    return objective->batch(x, t->mapped, count, value, gradient, objective->user);
}

/* One sample from each stretch, since the caller's may be sorted. */
static void choose_samples(trial *t, double *weights) {
    const sto_sampler *sampler = &t->whole->sampler;
    const int64_t m = t->size.samples, stretch = sto_imax(sampler->samples / m, 1);
    const double spacing = sto_max((double)sampler->samples / (double)m, 1);
    const uint64_t key = sto_random_key(sampler->seed, -1);
    for (int64_t i = 0; i < m; i++) {
        t->chosen[i] = (int64_t)((double)i * spacing) + sto_random_below(key, i, stretch);
        if (sampler->id == STO_SAMPLING_WEIGHTED) weights[i] = sampler->weights[t->chosen[i]];
    }
}

static sto_status set_up(trial *t, sto_arena *arena, sto_error *error) {
    const sto_descent *whole = t->whole;
    t->size = sto_trial_size_of(&whole->sampler, whole->solver);
    t->chosen = STO_NEW(arena, int64_t, t->size.samples);
    t->mapped = STO_NEW(arena, int64_t, t->size.samples);
    double *weights = STO_NEW(arena, double, t->size.samples), *x = STO_NEW(arena, double, whole->size);
    if (arena->failed) return STO_OUT_OF_MEMORY(error);
    choose_samples(t, weights);
    const sto_objective objective = {whole->size, t->size.samples, small_batch, t, weights};
    return sto_descent_init(&t->small, &objective, whole->settings, whole->solver, x, whole->oracle.watch, arena,
                            error);
}

static sto_status run(void *context, double step, double *objective, sto_error *error) {
    trial *t = context;
    sto_descent *small = &t->small;
    small->schedule = sto_schedule_for_trial(&t->whole->schedule, step);
    small->steps = small->draws = 0;
    sto_descent_restart(small, t->whole->x);
    while (small->steps < t->size.steps) {
        STO_TRY(sto_descent_epoch(small, sto_imin(small->sampler.epoch_steps, t->size.steps - small->steps), error));
    }
    STO_TRY(sto_descent_measure(small, sto_descent_answer(small), error));
    *objective = small->anchor.value;
    return STO_OK;
}

/* A step in the problem's own units: the one whose straight line would lose a tenth of the value, or of the norm of x
 * where there is no value to go by. */
static double guess_step(const sto_point *start, int64_t size, bool normalised) {
    const double norm = sqrt(sto_vector_dot(start->gradient, start->gradient, size));
    double distance = fabs(start->value) / norm;
    if (!isnormal(distance)) distance = sqrt(sto_vector_dot(start->x, start->x, size));
    if (!isnormal(distance)) distance = 1;
    const double step = 0.1 * distance / (normalised ? sqrt((double)size) : norm);
    return isnormal(step) ? step : 1;
}

static sto_status search(trial *t, sto_error *error) {
    sto_descent *whole = t->whole;
    STO_TRY(sto_descent_measure(&t->small, whole->x, error));
    whole->schedule.step = guess_step(&t->small.anchor, whole->size, sto_rule_has_metric(&whole->rule));
    if (whole->searching) return STO_OK;
    return sto_find_step(run, t, whole->schedule.step, t->small.anchor.value, &whole->schedule.step, error);
}

sto_status sto_descent_choose_step(sto_descent *descent, sto_error *error) {
    sto_arena arena = {};
    trial t = {.whole = descent};
    sto_status status = set_up(&t, &arena, error);
    if (status == STO_OK) status = search(&t, error);
    descent->oracle.evaluations += t.small.oracle.evaluations;
    sto_arena_free(&arena);
    return status;
}
