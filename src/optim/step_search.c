#include "optim/step_search.h"

#include "base/error.h"
#include "base/numeric.h"

enum { MOST_TRIALS = 40, TRIAL_SAMPLES = 1000, TRIAL_DRAWS = 2000, FEWEST_STEPS = 50, GD_STEPS = 20 };

typedef struct search {
    sto_trial_fn trial;
    void *context;
    double best_step, lowest;
} search;

static sto_status try_step(search *s, double step, bool *better, sto_error *error) {
    double objective = INFINITY;
    sto_error cause;
    const sto_status status = s->trial(s->context, step, &objective, &cause);
    if (status != STO_OK && status != STO_ERROR_DIVERGED) return STO_FAIL(error, status, "%s", cause.message);
    *better = status == STO_OK && objective < s->lowest;
    if (*better) s->best_step = step, s->lowest = objective;
    return STO_OK;
}

/* Multiplies the best step by `factor` again and again, until `patience` trials in a row have not helped. */
static sto_status walk(search *s, double factor, int patience, sto_error *error) {
    for (int i = 0, misses = 0; misses < patience && i < MOST_TRIALS; i++) {
        bool better;
        STO_TRY(try_step(s, s->best_step * pow(factor, misses + 1), &better, error));
        misses = better ? 0 : misses + 1;
    }
    return STO_OK;
}

sto_status sto_find_step(sto_trial_fn trial, void *context, double guess, double before, double *step,
                         sto_error *error) {
    search s = {trial, context, .lowest = before};
    bool helps = false;
    int attempts = 0;
    for (; !helps && attempts < MOST_TRIALS; attempts++)
        STO_TRY(try_step(&s, ldexp(guess, -2 * attempts), &helps, error));
    *step = guess;
    if (!helps) return STO_OK; /* the start is already a minimum */
    if (attempts == 1) STO_TRY(walk(&s, 4, 1, error));
    /* A step that bounces can end low by luck, so one miss on the way down proves little. */
    if (s.best_step <= guess) STO_TRY(walk(&s, 0.25, 2, error));
    STO_TRY(walk(&s, 2, 1, error));
    *step = s.best_step / 2;
    return STO_OK;
}

sto_trial_size sto_trial_size_of(const sto_sampler *sampler, sto_solver_id solver) {
    const bool whole = solver == STO_SOLVER_GD;
    const int64_t wanted = whole ? sampler->samples : sto_imax(TRIAL_SAMPLES, 4 * sampler->batch);
    const int64_t samples = sampler->samples ? sto_imin(sampler->samples, wanted) : wanted;
    const int64_t draws = sto_imin(TRIAL_DRAWS, 10 * samples);
    return (sto_trial_size){samples, whole ? GD_STEPS : sto_imax(FEWEST_STEPS, draws / sampler->batch)};
}
