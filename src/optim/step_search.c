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

/* Multiplies the best step by `factor` for as long as that helps. */
static sto_status walk(search *s, double factor, int most, sto_error *error) {
    bool better = true;
    for (int i = 0; better && i < most; i++) STO_TRY(try_step(s, s->best_step * factor, &better, error));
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
    if (attempts == 1) STO_TRY(walk(&s, 4, MOST_TRIALS, error));
    if (s.best_step <= guess) STO_TRY(walk(&s, 0.25, MOST_TRIALS, error));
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
