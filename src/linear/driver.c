#include "linear/driver.h"

#include "base/error.h"
#include "linear/certificate.h"
#include "linear/choice.h"
#include "linear/newton/repair.h"
#include "optim/projection.h"

/* A named method has diverged once its objective is this many times the first. */
static const double RUNAWAY = 1e6;
/* A pass over this many entries leaves time to honour a cancellation within half a second. */
static const double BRIEF_PASS = 1e8;

enum { MOST_REPAIRS = 3 };

struct sto_driver {
    sto_problem problem;
    sto_arena arena, solver_arena;
    sto_passes *passes;
    sto_solver *solver;
    sto_solver_maker maker;
    bool warm;
    double *best, *scores, *slopes, *gradient, *scratch;

    /* The solve under way. */
    sto_solver_id choice;
    double tol, aim;    /* the aim is 0 while polishing */
    double objective;   /* at `best` */
    double lower_bound; /* on the optimum */
    double estimate;    /* of objective - optimum, where there is no bound */
    double rounding;
    double looseness; /* how many times the last gap exceeded the solver's guess */
    double first, previous;
    bool consulted, unbounded;
};

static void drop_solver(sto_driver *self) {
    if (self->solver && self->solver->release) self->solver->release(self->solver);
    self->solver = NULL;
    sto_arena_free(&self->solver_arena);
}

void sto_driver_free(sto_driver *driver) {
    if (!driver) return;
    drop_solver(driver);
    sto_arena_free(&driver->arena);
}

sto_status sto_driver_new(const sto_problem *problem, const double *start, sto_driver **driver, sto_error *error) {
    sto_arena arena = {0};
    sto_driver *self = *driver = STO_NEW(&arena, sto_driver, 1);
    if (!self) return STO_OUT_OF_MEMORY(error);
    *self = (sto_driver){.problem = *problem, .arena = arena, .warm = start, .choice = problem->settings->solver};
    self->passes = sto_passes_new(&self->problem, &self->arena);
    self->best = STO_NEW(&self->arena, double, sto_weight_count(problem));
    self->gradient = STO_NEW(&self->arena, double, sto_weight_count(problem));
    self->scores = STO_NEW(&self->arena, double, sto_score_count(problem));
    self->slopes = STO_NEW(&self->arena, double, sto_score_count(problem));
    self->scratch = STO_NEW(&self->arena, double, 2 * problem->outputs);
    if (self->arena.failed) return STO_OUT_OF_MEMORY(error);
    sto_first_weights(problem, start, self->best);
    return STO_OK;
}

static sto_status use_solver(sto_driver *self, sto_solver_maker maker, sto_error *error) {
    if (self->solver && self->solver->resumes && maker == self->maker) return STO_OK;
    drop_solver(self);
    self->maker = maker;
    const sto_solver_setup setup = {&self->problem, self->passes, self->best,
                                    self->warm,     self->aim,    &self->solver_arena};
    return maker(&setup, &self->solver, error);
}

static double excess(const sto_driver *self) {
    return sto_min(sto_max(self->objective - self->lower_bound, 0), self->estimate) + self->rounding;
}

static bool within(const sto_driver *self, double tol) {
    return sto_relative_gap(self->objective, excess(self)) <= tol;
}

/* Of two points that rounding cannot tell apart, the later has had more refinement. */
static void keep_if_better(sto_driver *self, const double *weights, double objective) {
    if (!(objective <= self->objective + self->rounding)) return;
    self->objective = objective;
    if (weights != self->best) memcpy(self->best, weights, (size_t)sto_weight_count(&self->problem) * sizeof *weights);
}

/* Leaves the scores and slopes in the driver. */
static void evaluate(sto_driver *self, sto_offer *offer) {
    const sto_pass pass = {.weights = offer->weights, .scores = self->scores, .slopes = self->slopes};
    offer->objective = sto_passes_run(self->passes, pass).exact + sto_penalty_value(&self->problem, offer->weights);
    offer->scores = self->scores;
}

/* Takes the driver's slopes as the dual point, and scores the offer in the same pass if need be. */
static sto_dual_point complete_dual(sto_driver *self, sto_offer *offer) {
    sto_make_dual_feasible(&self->problem, self->slopes, self->scratch);
    sto_pass pass = {.dual = self->slopes, .gradient = self->gradient};
    if (!offer->scores) pass.weights = offer->weights, pass.scores = self->scores;
    const double loss = sto_passes_run(self->passes, pass).exact;
    if (!offer->scores) offer->objective = loss + sto_penalty_value(&self->problem, offer->weights);
    if (!offer->scores) offer->scores = self->scores;
    return (sto_dual_point){.slopes = self->slopes, .gradient = self->gradient};
}

static double raise_lower_bound(sto_driver *self, const sto_offer *offer, sto_dual_point dual) {
    if (sto_watch_cancelled(self->problem.watch) || !isfinite(offer->objective)) return NAN;
    const double gap = sto_duality_gap(&self->problem, offer->weights, offer->scores, dual);
    self->lower_bound = fmax(self->lower_bound, offer->objective - gap);
    if (offer->objective <= 2 * self->objective) {
        self->rounding = sto_rounding_error(&self->problem, offer->weights, dual.slopes, offer->objective);
    }
    keep_if_better(self, offer->weights, offer->objective);
    return gap;
}

/* Finds the offer's objective and gap, in one pass where the solver has a dual point of its own. */
static sto_status certify(sto_driver *self, sto_offer *offer, sto_error *error) {
    const sto_problem *problem = &self->problem;
    const bool repairable = isfinite(problem->raw_above) && !problem->settings->constraint;
    double gap =
        offer->gradient && !problem->penalties.intercept
            ? raise_lower_bound(self, offer, (sto_dual_point){offer->slopes, offer->gradient, .at_scores = true})
            : NAN;
    if (isnan(gap) || (repairable && !within(self, self->aim))) {
        if (self->solver->dual) {
            self->solver->dual(self->solver, self->slopes);
        } else if (offer->scores != self->scores) {
            evaluate(self, offer);
        }
        gap = raise_lower_bound(self, offer, complete_dual(self, offer));
    }
    for (int repair = 0; repair < MOST_REPAIRS && repairable && !within(self, self->tol) && !isnan(gap); repair++) {
        const sto_dual_point rest = {self->slopes, self->gradient, .skip_raw = true};
        if (gap < 2 * sto_duality_gap(problem, offer->weights, offer->scores, rest)) break;
        STO_TRY(sto_repair_dual(problem, self->passes, offer->weights, self->gradient, self->slopes, error));
        gap = raise_lower_bound(self, offer, complete_dual(self, offer));
    }
    if (offer->excess > 0 && gap > 0) self->looseness = sto_clamp(gap / offer->excess, 1, 10 * self->looseness);
    return STO_OK;
}

static sto_status run(sto_driver *self, sto_observer observer, void *context, sto_outcome *outcome, sto_error *error);

/* The slopes at a named method's iterate make a loose dual point, or none. `auto` finds a tight one from there. */
static sto_status consult_auto(sto_driver *self, sto_error *error) {
    self->consulted = true;
    sto_driver *other;
    sto_outcome found;
    sto_status status = sto_driver_new(&self->problem, self->best, &other, error);
    if (status == STO_OK) {
        other->choice = STO_SOLVER_AUTO;
        other->tol = self->tol / 8;
        status = run(other, NULL, NULL, &found, error);
    }
    if (status == STO_OK) {
        self->lower_bound = fmax(self->lower_bound, found.objective - found.excess);
        self->unbounded = found.stop == STO_STOP_NO_FINITE_OPTIMUM;
    }
    sto_driver_free(other);
    return status;
}

/* Judges a method that knows nothing of its own progress. A certificate is worth a pass once the objective slows. */
static sto_status judge_method(sto_driver *self, sto_offer *offer, int64_t epoch, bool last, sto_error *error) {
    if (!offer->scores) evaluate(self, offer);
    if (sto_watch_cancelled(self->problem.watch)) return STO_OK;
    if (!(offer->objective <= RUNAWAY * self->first)) {
        return STO_FAIL(error, STO_ERROR_DIVERGED,
                        "%s diverged with step %g: in epoch %lld the objective rose from %g to %g", self->solver->name,
                        offer->step, (long long)epoch, self->previous, offer->objective);
    }
    const bool slowed = fabs(self->previous - offer->objective) <= 10 * self->tol * self->first;
    self->previous = offer->objective;
    keep_if_better(self, offer->weights, offer->objective);
    if (self->consulted || !(slowed || last)) return STO_OK;
    STO_TRY(certify(self, offer, error));
    const bool can_consult = self->problem.settings->constraint == STO_CONSTRAINT_NONE;
    return slowed && can_consult && !within(self, self->tol) ? consult_auto(self, error) : STO_OK;
}

static sto_status judge_engine(sto_driver *self, sto_offer *offer, bool last, sto_error *error) {
    if (offer->scores) keep_if_better(self, offer->weights, offer->objective);
    const bool promising = offer->excess * self->looseness <= self->aim * offer->objective && !offer->unsettled;
    if (promising || last || offer->floored || offer->stalled || offer->unbounded) STO_TRY(certify(self, offer, error));
    if (offer->estimating && isinf(self->lower_bound)) self->estimate = offer->excess;
    self->unbounded = offer->unbounded;
    return STO_OK;
}

/* Measures the last iterate if that is quick, or else takes it on trust when there is nothing better. */
static void wind_up(sto_driver *self, sto_offer *offer) {
    sto_watch *watch = self->problem.watch, deaf = {0};
    if (!offer->weights) offer->weights = self->best;
    *offer = (sto_offer){.weights = offer->weights, .objective = NAN, .step = offer->step};
    if ((double)self->problem.entries * (double)self->problem.outputs <= BRIEF_PASS / 3) {
        self->problem.watch = &deaf;
        evaluate(self, offer);
        raise_lower_bound(self, offer, complete_dual(self, offer));
        self->problem.watch = watch;
    } else if (isinf(self->objective)) {
        keep_if_better(self, offer->weights, INFINITY);
        self->objective = NAN;
    }
}

static sto_stop stop_reason(const sto_driver *self, const sto_offer *offer) {
    const sto_problem *problem = &self->problem;
    const bool penalised = problem->penalties.l2 > 0 || problem->penalties.l1 > 0 || problem->settings->constraint;
    if (self->unbounded) return STO_STOP_NO_FINITE_OPTIMUM;
    if (within(self, self->tol) && self->objective > 0) {
        return penalised && isinf(self->estimate) ? STO_STOP_CONVERGED : STO_STOP_CONVERGED_ESTIMATE;
    }
    if (offer->floored || self->objective <= self->rounding || excess(self) <= 4 * self->rounding)
        return STO_STOP_PRECISION_FLOOR;
    return sto_watch_cancelled(problem->watch) ? STO_STOP_CANCELLED : STO_STOP_EPOCH_LIMIT;
}

static void show(const sto_driver *self, const sto_offer *offer, int64_t epoch, sto_observer observer, void *context) {
    sto_outcome so_far = {.weights = offer->weights, .objective = offer->objective, .epochs = epoch};
    so_far.excess = fmin(offer->objective - self->lower_bound, offer->excess * self->looseness);
    observer(context, &so_far);
}

static void begin(sto_driver *self) {
    self->aim = self->choice == STO_SOLVER_AUTO && sto_is_small(&self->problem) ? 0 : self->tol;
    self->objective = self->estimate = INFINITY;
    self->lower_bound = -INFINITY;
    self->rounding = 0;
    self->looseness = 1;
    self->consulted = self->unbounded = false;
    if (sto_choose_solver(&self->problem, self->choice) != sto_method_new) return;
    sto_offer start = {.weights = self->best};
    evaluate(self, &start);
    self->first = self->previous = start.objective;
}

static sto_status run(sto_driver *self, sto_observer observer, void *context, sto_outcome *outcome, sto_error *error) {
    const sto_problem *problem = &self->problem;
    begin(self);
    STO_TRY(use_solver(self, sto_choose_solver(problem, self->choice), error));
    const int64_t limit = self->choice == (sto_solver_id)problem->settings->solver ? problem->settings->epochs : 200;
    sto_offer offer = {0};
    int64_t epoch = 0, solver_epoch = 0;
    while (epoch < limit && !sto_watch_cancelled(problem->watch)) {
        offer = (sto_offer){.step = NAN, .objective = NAN, .excess = NAN};
        STO_TRY(self->solver->epoch(self->solver, ++solver_epoch, &offer, error));
        if (sto_watch_cancelled(problem->watch)) break;
        const bool last = ++epoch == limit;
        if (self->maker == sto_method_new) STO_TRY(judge_method(self, &offer, epoch, last, error));
        if (self->maker != sto_method_new) STO_TRY(judge_engine(self, &offer, last, error));
        if (observer) show(self, &offer, epoch, observer, context);

        const sto_stop reason = stop_reason(self, &offer);
        if (reason != STO_STOP_EPOCH_LIMIT) break;
        if (!offer.stalled) continue;

        self->warm = true;
        solver_epoch = 0;
        offer.weights = NULL;
        STO_TRY(use_solver(self, sto_newton_new, error));
    }
    if (stop_reason(self, &offer) == STO_STOP_CANCELLED) wind_up(self, &offer);
    self->warm = true;
    *outcome = (sto_outcome){self->best, self->objective,           excess(self),      offer.step,
                             epoch,      stop_reason(self, &offer), self->solver->name};
    return STO_OK;
}

sto_status sto_driver_solve(sto_driver *driver, sto_penalty penalty, sto_observer observer, void *context,
                            sto_outcome *outcome, sto_error *error) {
    driver->problem.penalties.l2 = penalty.l2;
    driver->problem.penalties.l1 = penalty.l1;
    driver->tol = driver->problem.settings->tol;
    return run(driver, observer, context, outcome, error);
}
