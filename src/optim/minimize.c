/* sto_minimize: the epochs, the best point so far, and when to stop. */
#include <float.h>

#include "base/error.h"
#include "base/numeric.h"
#include "optim/descent.h"
#include "optim/method.h"
#include "optim/probe.h"
#include "optim/vector.h"

static constexpr double RUNAWAY = 1e6;     /* times the objective's size at the start */
static constexpr double PROBE_SHARE = 0.2; /* of the true gap, that a probe is trusted to find */

typedef struct run {
    sto_descent descent;
    const sto_settings *settings;
    sto_probe probe;
    sto_watch watch;
    sto_arena arena;
    sto_result result; /* its objective is at `best` */
    double *best;
    double first_value, first_change;
    bool stopped;
} run;

static sto_solver_id solver_for(const sto_objective *objective, const sto_settings *settings) {
    if (settings->solver != STO_SOLVER_AUTO) return settings->solver;
    if (objective->samples == 0) return STO_SOLVER_ADAM;
    return objective->samples == 1 ? STO_SOLVER_GD : STO_SOLVER_SVRG;
}

static sto_status check_weights(const sto_objective *objective, const sto_settings *settings, sto_error *error) {
    const double *weights = objective->sampling_weights;
    if ((settings->sampling == STO_SAMPLING_WEIGHTED) != (weights && objective->samples > 0)) {
        return STO_FAIL(error, STO_ERROR_SETTING,
                        "weighted sampling and a finite sum's sampling_weights need each other");
    }
    for (int64_t i = 0; weights && i < objective->samples; i++) {
        if (weights[i] > 0 && weights[i] < INFINITY) continue;
        return STO_FAIL(error, STO_ERROR_DATA, "sampling_weights[%lld] must be finite and above 0, not %g",
                        (long long)i, weights[i]);
    }
    return STO_OK;
}

static const char *objection(const sto_objective *objective, sto_solver_id solver) {
    if (solver == STO_SOLVER_SDCA || solver == STO_SOLVER_CD) return "is for linear models only";
    if (objective->samples == 0 && (solver == STO_SOLVER_GD || sto_reduces_variance(solver))) {
        return "needs a finite sum, but samples is 0";
    }
    return nullptr;
}

static sto_status check(const sto_objective *objective, const sto_settings *settings, sto_solver_id solver,
                        const double *x, sto_error *error) {
    STO_TRY(sto_check_objective(objective, x, error));
    const char *reason = objection(objective, solver);
    if (reason)
        return STO_FAIL(error, STO_ERROR_SETTING, "solver %s %s", sto_choice_name("solver", (int)solver), reason);
    STO_TRY(sto_check_method(settings, solver, error));
    STO_TRY(sto_check_solving(settings, solver, error));
    const sto_set set = sto_set_of(settings);
    STO_TRY(sto_set_check(&set, objective->dimension, error));
    return check_weights(objective, settings, error);
}

static bool is_endless(const run *r) { return r->descent.sampler.samples == 0; }

static void keep(run *r, const double *x, double value) {
    sto_vector_copy(r->best, x, r->descent.size);
    r->result.objective = value;
}

static void stop(run *r, sto_stop reason) {
    r->result.stop = reason;
    r->stopped = true;
}

/* Probes only when progress has slowed and no earlier probe already shows that there is further to go. */
static sto_status test_convergence(run *r, double gain, sto_error *error) {
    const double value = r->result.objective, tol = r->settings->tol;
    const double rounding = 8 * DBL_EPSILON * fabs(value) + 1e-26 * (r->first_value - value);
    const double allowed = PROBE_SHARE * tol * fabs(value), enough = sto_max(allowed, rounding);
    if (tol == 0 || gain > enough || value - r->probe.floor > enough) return STO_OK;
    STO_TRY(sto_probe_run(&r->probe, &r->descent.oracle, &r->descent.set, r->best, value, error));
    const double excess = value - r->probe.floor;
    if (excess <= enough) stop(r, excess <= allowed ? STO_STOP_CONVERGED_ESTIMATE : STO_STOP_PRECISION_FLOOR);
    return STO_OK;
}

static bool ran_away(const run *r, double value) {
    const bool last = r->result.epochs == r->settings->epochs && r->first_value != 0;
    return value - r->first_value > RUNAWAY * (fabs(r->first_value) + (last ? 0 : r->first_change));
}

/* A step that the library chose is cut when an epoch ends above the start. */
static sto_status handle_rise(run *r, double value, sto_error *error) {
    sto_descent *d = &r->descent;
    if (!r->settings->given.step && !d->searching) {
        d->schedule.step /= 4;
        sto_descent_restart(d, r->best);
    } else if (ran_away(r, value)) {
        sto_vector_copy(d->good, r->best, d->size);
        return STO_FAIL(error, STO_ERROR_DIVERGED, "the objective has run away from %g to %g", r->first_value, value);
    }
    return STO_OK;
}

/* An endless sampler has no whole objective to measure, so the latest point is taken to be the best. */
static sto_status review_stream(run *r, double *value, sto_error *error) {
    const sto_descent *d = &r->descent;
    *value = d->value_sum / (double)d->sampler.epoch_draws;
    if (r->result.epochs == 1) r->first_value = *value;
    if (r->first_value != 0 && ran_away(r, *value)) return handle_rise(r, *value, error);
    keep(r, sto_descent_answer(d), *value);
    return STO_OK;
}

static sto_status review_epoch(run *r, double *value, sto_error *error) {
    sto_descent *d = &r->descent;
    const double *answer = sto_descent_answer(d);
    STO_TRY(sto_descent_measure(d, answer, error));
    *value = d->anchor.value;
    if (r->result.epochs == 1) r->first_change = fabs(*value - r->first_value);
    const double gain = r->result.objective - *value;
    if (gain >= 0) keep(r, answer, *value);
    if (*value > r->first_value) STO_TRY(handle_rise(r, *value, error));
    STO_TRY(test_convergence(r, gain, error));
    if (d->stalled && !r->stopped) stop(r, STO_STOP_PRECISION_FLOOR);
    const double excess = r->result.objective - r->probe.floor;
    r->result.gap = excess > 0 ? excess / fabs(r->probe.floor) : excess == 0 ? 0 : NAN;
    return STO_OK;
}

static sto_status begin(run *r, sto_error *error) {
    sto_descent *d = &r->descent;
    STO_TRY(sto_project(&d->set, d->x, nullptr, d->size, error));
    sto_vector_copy(d->good, d->x, d->size);
    keep(r, d->x, NAN);
    if (!is_endless(r)) STO_TRY(sto_descent_measure(d, d->x, error));
    r->first_value = r->result.objective = d->anchor.value;
    return r->settings->given.step ? STO_OK : sto_descent_choose_step(d, error);
}

static sto_status run_epochs(run *r, sto_error *error) {
    STO_TRY(begin(r, error));
    while (!r->stopped && r->result.epochs < r->settings->epochs) {
        STO_TRY(sto_descent_epoch(&r->descent, r->descent.sampler.epoch_steps, error));
        r->result.epochs++;
        double value;
        STO_TRY(is_endless(r) ? review_stream(r, &value, error) : review_epoch(r, &value, error));
        sto_watch_report(
            &r->watch, (sto_progress){.epoch = r->result.epochs, .objective = value, .gap = r->result.gap, .parts = 1});
        if (!r->stopped && sto_watch_cancelled(&r->watch)) return STO_ERROR_CANCELLED;
    }
    return STO_OK;
}

/* Leaves the answer in x, or after a failure the last good iterate. */
static sto_status solve(run *r, sto_error *error) {
    sto_descent *d = &r->descent;
    sto_error cause;
    const sto_status status = run_epochs(r, &cause);
    if (status == STO_ERROR_CANCELLED) stop(r, STO_STOP_CANCELLED);
    const bool failed = status != STO_OK && status != STO_ERROR_CANCELLED;
    sto_vector_copy(d->x, failed ? d->good : r->best, d->size);
    if (!failed) return STO_OK;
    r->result.objective = r->result.gap = NAN;
    if (d->draws == 0) return STO_FAIL(error, status, "before step 1: %s", cause.message);
    const double step = d->searching || d->steps == 0 ? d->schedule.step : d->rule.step;
    return STO_FAIL(error, status, "at step %lld (step size %g): %s", (long long)(d->steps + d->stepping), step,
                    cause.message);
}

static sto_status set_up(run *r, const sto_objective *objective, double *x, sto_error *error) {
    const sto_solver_id solver = solver_for(objective, r->settings);
    r->result.solver = sto_choice_name("solver", (int)solver);
    STO_TRY(check(objective, r->settings, solver, x, error));
    r->best = STO_NEW(&r->arena, double, objective->dimension);
    r->probe = sto_probe_new(objective->dimension, &r->arena);
    STO_TRY(sto_descent_init(&r->descent, objective, r->settings, solver, x, &r->watch, &r->arena, error));
    return sto_pool_new(r->settings->threads, &r->descent.pool, error);
}

sto_status sto_minimize(const sto_objective *objective, const sto_settings *settings, double *x, sto_result *result,
                        sto_error *error) {
    run r = {.settings = sto_settings_or_defaults(settings),
             .result = {.stop = STO_STOP_EPOCH_LIMIT, .objective = NAN, .gap = NAN}};
    sto_watch_start(&r.watch, r.settings);
    sto_status status = set_up(&r, objective, x, error);
    if (status == STO_OK) status = solve(&r, error);
    r.result.step = r.descent.schedule.step;
    r.result.steps = r.descent.steps;
    r.result.evaluations = r.descent.oracle.evaluations;
    r.result.seconds = sto_watch_seconds(&r.watch);
    if (result) *result = r.result;
    sto_pool_free(r.descent.pool);
    sto_arena_free(&r.arena);
    return status;
}
