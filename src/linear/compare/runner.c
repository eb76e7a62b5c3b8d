#include "linear/compare/runner.h"

#include <time.h>

#include "base/error.h"
#include "linear/choice.h"
#include "linear/driver.h"

/* A run on one thread is not charged for the time in which other work has its core. */
static double clock_of(const sto_runner *self) {
    struct timespec used;
    if (self->pool || clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) != 0) return sto_now();
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

static bool runs_a_method(const sto_lane *lane) {
    return sto_choose_solver(&lane->problem, lane->problem.settings->solver) == sto_method_new;
}

static sto_status make_solver(sto_runner *self, sto_lane *lane, sto_error *error) {
    const sto_solver_setup setup = {.problem = &lane->problem,
                                    .passes = lane->passes,
                                    .start = lane->offer.weights,
                                    .warm = lane->handover || self->settings->start || self->contest->race.start_count,
                                    .tol = sto_aim_of(&lane->problem, self->settings->solver, self->settings->tol),
                                    .arena = &self->arena,
                                    .observer = self->observer};
    return sto_solver_in_turn(&lane->problem, self->settings->solver, lane->handover)(&setup, &lane->solver, error);
}

sto_status sto_runner_open(sto_runner *runner, sto_error *error) {
    const sto_contest *contest = runner->contest;
    runner->lanes = STO_NEW(&runner->arena, sto_lane, contest->training.parts);
    if (!runner->lanes) return STO_OUT_OF_MEMORY(error);
    const double began = clock_of(runner);
    for (int64_t part = 0; part < contest->training.parts; part++) {
        sto_lane *lane = &runner->lanes[part];
        lane->problem = contest->parts[part];
        lane->problem.settings = runner->settings;
        /* Given a second thread, a named method would measure itself there and run an epoch ahead. */
        lane->problem.pool = runs_a_method(lane) ? nullptr : runner->pool;
        lane->offer.weights = contest->start + part * sto_weight_count(&lane->problem);
        lane->passes = sto_passes_new(&lane->problem, &runner->arena);
        if (!lane->passes) return STO_OUT_OF_MEMORY(error);
        STO_TRY(make_solver(runner, lane, error));
    }
    runner->seconds = clock_of(runner) - began;
    return STO_OK;
}

void sto_runner_close(sto_runner *runner) {
    for (int64_t part = 0; runner->lanes && part < runner->contest->training.parts; part++)
        sto_solver_drop(&runner->lanes[part].solver);
    sto_arena_free(&runner->arena);
}

/* The work of an epoch in which the solver asked for `whole` passes. An engine also sweeps the rows once by itself. */
static double passes_in_epoch(const sto_lane *lane, int64_t whole) {
    const sto_settings *settings = lane->problem.settings;
    if (settings->solver == STO_SOLVER_GD) return (double)whole;
    if (!runs_a_method(lane)) return (double)whole + 1;
    const double rows = (double)lane->problem.rows.count;
    const double drawn = (double)settings->epoch_steps * sto_min((double)settings->batch, rows);
    return (drawn > 0 ? drawn / rows : 1) + (settings->solver == STO_SOLVER_SVRG);
}

static sto_status advance_lane(sto_runner *self, sto_lane *lane, sto_error *error) {
    if (lane->offer.stalled && !lane->handover) {
        double *reached = STO_NEW(&self->arena, double, sto_weight_count(&lane->problem));
        if (!reached) return STO_OUT_OF_MEMORY(error);
        sto_first_weights(&lane->problem, lane->offer.weights, reached);
        lane->offer.weights = reached;
        lane->handover = self->epoch;
        sto_solver_drop(&lane->solver);
        STO_TRY(make_solver(self, lane, error));
    }
    const int64_t before = sto_passes_count(lane->passes);
    STO_TRY(sto_solver_advance(lane->solver, self->epoch, lane->handover, lane->offer.weights, &lane->offer, error));
    self->passes +=
        passes_in_epoch(lane, sto_passes_count(lane->passes) - before) / (double)self->contest->training.parts;
    return STO_OK;
}

static bool is_finished(const sto_lane *lane) { return lane->offer.floored || lane->offer.unbounded; }

sto_status sto_runner_advance(sto_runner *runner, sto_error *error) {
    const double began = clock_of(runner);
    runner->finished = true;
    for (sto_lane *lane = runner->lanes; lane < runner->lanes + runner->contest->training.parts; lane++) {
        if (!is_finished(lane)) STO_TRY(advance_lane(runner, lane, error));
        if (sto_watch_cancelled(lane->problem.watch)) return STO_CANCELLED(error);
        runner->finished &= is_finished(lane);
    }
    runner->epoch++;
    runner->seconds += clock_of(runner) - began;
    return STO_OK;
}

sto_status sto_runner_measure(sto_runner *runner, sto_trace_point *point, sto_error *error) {
    const sto_contest *contest = runner->contest;
    double objective = 0;
    for (const sto_lane *lane = runner->lanes; lane < runner->lanes + contest->training.parts; lane++) {
        const sto_offer *offer = &lane->offer;
        objective += offer->scores ? offer->objective : sto_objective_at(&lane->problem, lane->passes, offer->weights);
    }
    if (sto_watch_cancelled(contest->parts->watch)) return STO_CANCELLED(error);
    /* An engine's iterate may rise a long way before it falls. */
    if (!isfinite(objective) || (runs_a_method(runner->lanes) && objective > STO_RUNAWAY * contest->first_objective))
        return STO_FAIL(error, STO_ERROR_DIVERGED, "the objective rose to %g", objective);
    *point = (sto_trace_point){(double)runner->epoch, runner->passes, runner->seconds, objective,
                               sto_distance_of(contest, objective)};
    return STO_OK;
}
