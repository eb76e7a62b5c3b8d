#include "linear/driver.h"

#include "base/error.h"
#include "linear/choice.h"

/* Two passes over this many entries leave time to honour a cancellation within half a second. */
static constexpr double BRIEF_PASS = 3e7;
enum { CONSULTING_EPOCHS = 200 };

struct sto_driver {
    sto_problem problem;
    sto_arena arena, solver_arena;
    sto_judge judge;
    sto_solver *solver;
    sto_solver_maker maker;
    sto_solver_id choice;
    bool warm;

    /* The solve under way. */
    double aim;              /* the tolerance that the solver works to: 0 while polishing */
    int64_t epoch, handover; /* the epoch after which another solver takes over, or 0 */
    double first, previous;  /* a named method's objectives */
    bool consulted, hearsay; /* hearsay: what `auto` supplied was an estimate, not a bound */
    bool certified, unbounded, floored;
    sto_offer offer;
};

static void drop_solver(sto_driver *self) {
    sto_solver_drop(&self->solver);
    sto_arena_free(&self->solver_arena);
}

void sto_driver_free(sto_driver *driver) {
    if (!driver) return;
    drop_solver(driver);
    sto_arena_free(&driver->arena);
}

sto_status sto_driver_new(const sto_problem *problem, const double *start, sto_driver **driver, sto_error *error) {
    sto_arena arena = {};
    sto_driver *self = *driver = STO_NEW(&arena, sto_driver, 1);
    if (!self) return STO_OUT_OF_MEMORY(error);
    *self = (sto_driver){.problem = *problem, .arena = arena, .warm = start, .choice = problem->settings->solver};
    self->judge = sto_judge_new(&self->problem, &self->arena);
    if (self->arena.failed) return STO_OUT_OF_MEMORY(error);
    sto_first_weights(problem, start, self->judge.best);
    return STO_OK;
}

static sto_status use_solver(sto_driver *self, sto_solver_maker maker, sto_error *error) {
    if (self->solver && self->solver->resumes && maker == self->maker) return STO_OK;
    drop_solver(self);
    self->maker = maker;
    self->offer.weights = self->judge.best;
    const sto_solver_setup setup = {.problem = &self->problem,
                                    .passes = self->judge.passes,
                                    .start = self->judge.best,
                                    .warm = self->warm || self->handover,
                                    .tol = self->aim,
                                    .arena = &self->solver_arena};
    return maker(&setup, &self->solver, error);
}

static sto_status run(sto_driver *self, sto_solve solve, double tol, int64_t limit, sto_outcome *outcome,
                      sto_error *error);

/* The slopes at a named method's iterate make a loose dual point, or none. `auto` finds a tight one from there. */
static sto_status consult_auto(sto_driver *self, sto_error *error) {
    self->consulted = true;
    sto_driver *other;
    sto_outcome found = {};
    sto_status status = sto_driver_new(&self->problem, self->judge.best, &other, error);
    if (status == STO_OK) {
        other->choice = STO_SOLVER_AUTO;
        status = run(other, (sto_solve){}, self->judge.tol / 8, CONSULTING_EPOCHS, &found, error);
    }
    if (status == STO_OK) {
        self->judge.verdict.lower_bound = fmax(self->judge.verdict.lower_bound, found.objective - found.excess);
        self->unbounded = found.stop == STO_STOP_NO_FINITE_OPTIMUM;
        self->hearsay = isfinite(other->judge.verdict.estimate);
    }
    sto_driver_free(other);
    return status;
}

static sto_status certify(sto_driver *self, sto_error *error) {
    self->certified = true;
    return sto_judge_certify(&self->judge, self->solver, &self->offer, error);
}

/* A named method knows nothing of its own progress. A certificate is worth a pass once its objective slows. */
static sto_status weigh_method(sto_driver *self, sto_error *error) {
    sto_offer *offer = &self->offer;
    sto_judge_score(&self->judge, offer);
    if (sto_watch_cancelled(self->problem.watch)) return STO_OK;
    if (!(offer->objective <= STO_RUNAWAY * self->first)) {
        return STO_FAIL(error, STO_ERROR_DIVERGED,
                        "%s diverged with step %g: in epoch %lld the objective rose from %g to %g", self->solver->name,
                        offer->step, (long long)self->epoch, self->previous, offer->objective);
    }
    const bool slowed = fabs(self->previous - offer->objective) <= 10 * self->judge.tol * self->first;
    self->previous = offer->objective;
    if (self->consulted || !slowed) return STO_OK;
    STO_TRY(certify(self, error));
    return self->problem.settings->constraint || sto_judge_satisfied(&self->judge) ? STO_OK : consult_auto(self, error);
}

static sto_status weigh_engine(sto_driver *self, sto_error *error) {
    sto_offer *offer = &self->offer;
    sto_verdict *verdict = &self->judge.verdict;
    if (offer->scores) sto_judge_score(&self->judge, offer);
    const bool promising = offer->excess * verdict->looseness <= self->aim * offer->objective && !offer->unsettled;
    verdict->looseness = sto_max(1, 0.8 * verdict->looseness); /* or one bad guess could put off the next for ever */
    /* The next solver takes over from the best point, which may still be the start. */
    if (offer->stalled && !offer->scores && isinf(verdict->objective))
        sto_judge_score(&self->judge, &(sto_offer){.weights = self->judge.best});
    if (promising || offer->floored || offer->stalled || offer->unbounded) STO_TRY(certify(self, error));
    if (offer->estimating && isinf(verdict->lower_bound) && sto_has_unpenalised(&self->problem))
        verdict->estimate = offer->excess;
    if (offer->stalled) self->handover = self->epoch;
    self->unbounded = offer->unbounded;
    /* A solver can be wrong about the floor, so the certificate must agree. */
    self->floored = offer->floored && sto_judge_excess(&self->judge) <= 1e4 * verdict->rounding;
    return STO_OK;
}

static sto_stop stop_reason(const sto_driver *self) {
    const sto_problem *problem = &self->problem;
    const sto_verdict *verdict = &self->judge.verdict;
    const bool penalised = problem->penalties.l2 > 0 || problem->penalties.l1 > 0 || problem->settings->constraint;
    if (self->unbounded) return STO_STOP_NO_FINITE_OPTIMUM;
    if (sto_judge_satisfied(&self->judge) && verdict->objective > 0) {
        return penalised && isinf(verdict->estimate) && !self->hearsay ? STO_STOP_CONVERGED
                                                                       : STO_STOP_CONVERGED_ESTIMATE;
    }
    if (self->floored || verdict->objective <= verdict->rounding ||
        sto_judge_excess(&self->judge) <= 4 * verdict->rounding) {
        return STO_STOP_PRECISION_FLOOR;
    }
    return sto_watch_cancelled(problem->watch) ? STO_STOP_CANCELLED : STO_STOP_EPOCH_LIMIT;
}

static void show(sto_driver *self, sto_solve solve) {
    const sto_offer *offer = &self->offer;
    const sto_verdict *verdict = &self->judge.verdict;
    const double excess = fmin(offer->objective - verdict->lower_bound, offer->excess * verdict->looseness);
    const sto_outcome so_far = {offer->weights, offer->objective,  sto_max(excess, 0), offer->step,
                                self->epoch,    stop_reason(self), self->solver->name};
    solve.observe(solve.context, self, &so_far);
}

static sto_status run_epoch(sto_driver *self, sto_solve solve, sto_error *error) {
    if (self->handover)
        STO_TRY(use_solver(self, sto_solver_in_turn(&self->problem, self->choice, self->handover), error));
    self->certified = false;
    STO_TRY(sto_solver_advance(self->solver, self->epoch, self->handover, self->judge.best, &self->offer, error));
    if (sto_watch_cancelled(self->problem.watch)) return STO_OK;
    self->epoch++;
    STO_TRY(self->maker == sto_method_new ? weigh_method(self, error) : weigh_engine(self, error));
    if (solve.observe && !sto_watch_cancelled(self->problem.watch)) show(self, solve);
    return STO_OK;
}

/* After a cancellation, measures the last iterate if that is quick, or takes it on trust if there is no other. */
static sto_status wind_up(sto_driver *self, sto_error *error) {
    sto_watch *watch = self->problem.watch, deaf = {};
    sto_offer last = {.weights = self->offer.weights, .excess = NAN};
    sto_status status = STO_OK;
    if ((double)self->problem.all_entries * (double)self->problem.outputs <= BRIEF_PASS) {
        self->problem.watch = &deaf;
        self->problem.raw_above = INFINITY;
        status = sto_judge_certify(&self->judge, nullptr, &last, error);
        self->problem.watch = watch;
    } else if (isinf(self->judge.verdict.objective)) {
        memmove(self->judge.best, last.weights, (size_t)sto_weight_count(&self->problem) * sizeof(double));
        self->judge.verdict.objective = NAN;
    }
    return status;
}

static void keep_own_state(sto_driver *self, sto_keeper *keeper) {
    self->epoch = sto_keep_count(keeper, self->epoch, INT64_MAX / 16);
    self->handover = sto_keep_count(keeper, self->handover, self->epoch);
    self->consulted = sto_keep_count(keeper, self->consulted, 1);
    self->hearsay = sto_keep_count(keeper, self->hearsay, 1);
    self->unbounded = sto_keep_count(keeper, self->unbounded, 1);
    self->floored = sto_keep_count(keeper, self->floored, 1);
    STO_KEEP(keeper, self->first);
    STO_KEEP(keeper, self->previous);
    STO_KEEP(keeper, self->offer.step);
    STO_KEEP(keeper, self->judge.verdict);
    STO_KEEP_ARRAY(keeper, self->judge.best, sto_weight_count(&self->problem));
}

/* A solver that is about to hand over leaves nothing but the best point. */
static void keep_solver(sto_driver *self, sto_keeper *keeper) {
    if (self->handover != self->epoch) self->solver->keep(self->solver, keeper);
}

void sto_driver_keep(sto_driver *driver, sto_keeper *keeper) {
    keep_own_state(driver, keeper);
    keep_solver(driver, keeper);
}

static sto_status begin(sto_driver *self, sto_keeper *resume, double tol, sto_error *error) {
    const sto_solver_maker maker = sto_choose_solver(&self->problem, self->choice);
    self->aim = sto_aim_of(&self->problem, self->choice, tol);
    self->epoch = self->handover = 0;
    self->consulted = self->hearsay = self->unbounded = self->floored = false;
    self->certified = false;
    self->offer = (sto_offer){.weights = self->judge.best, .step = NAN, .excess = NAN};
    if (maker == sto_method_new) {
        const double loss = sto_passes_run(self->judge.passes, (sto_pass){.weights = self->judge.best}).exact;
        self->first = self->previous = loss + sto_penalty_value(&self->problem, self->judge.best);
    }
    sto_judge_begin(&self->judge, tol);
    if (!resume) return use_solver(self, maker, error);

    keep_own_state(self, resume);
    STO_TRY(use_solver(self, sto_solver_in_turn(&self->problem, self->choice, self->handover), error));
    keep_solver(self, resume);
    return resume->failed
               ? STO_FAIL(error, STO_ERROR_FILE, "the checkpoint's state is damaged, or there is no memory for it")
               : STO_OK;
}

static sto_status run_epochs(sto_driver *self, sto_solve solve, int64_t limit, sto_error *error) {
    const bool ran = self->epoch < limit; /* a resumed solve may have no epochs left */
    while (self->epoch < limit && stop_reason(self) == STO_STOP_EPOCH_LIMIT) STO_TRY(run_epoch(self, solve, error));
    if (stop_reason(self) == STO_STOP_EPOCH_LIMIT && !self->certified && !self->consulted) {
        STO_TRY(sto_judge_certify(&self->judge, ran ? self->solver : nullptr, &self->offer, error));
    }
    return stop_reason(self) == STO_STOP_CANCELLED ? wind_up(self, error) : STO_OK;
}

static sto_status run(sto_driver *self, sto_solve solve, double tol, int64_t limit, sto_outcome *outcome,
                      sto_error *error) {
    STO_TRY(begin(self, solve.resume, tol, error));
    const sto_status status = run_epochs(self, solve, limit, error);
    if (status != STO_OK && (status != STO_ERROR_DIVERGED || isinf(self->judge.verdict.objective))) return status;
    self->warm = true;
    *outcome = (sto_outcome){.weights = self->judge.best,
                             .objective = self->judge.verdict.objective,
                             .excess = sto_judge_excess(&self->judge),
                             .step = self->offer.step,
                             .epochs = self->epoch,
                             .stop = stop_reason(self),
                             .engine = self->solver->name};
    return status;
}

sto_status sto_driver_solve(sto_driver *driver, sto_solve solve, sto_outcome *outcome, sto_error *error) {
    const sto_settings *settings = driver->problem.settings;
    driver->problem.penalties.l2 = solve.penalty.l2;
    driver->problem.penalties.l1 = solve.penalty.l1;
    return run(driver, solve, settings->tol, settings->epochs, outcome, error);
}
