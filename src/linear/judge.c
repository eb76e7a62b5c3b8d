#include "linear/judge.h"

#include "base/error.h"
#include "linear/certificate.h"
#include "linear/newton/repair.h"
#include "linear/rounding.h"

enum { MOST_REPAIRS = 3 };

sto_judge sto_judge_new(const sto_problem *problem, sto_arena *arena) {
    return (sto_judge){.problem = problem,
                       .passes = sto_passes_new(problem, arena),
                       .best = STO_NEW(arena, double, sto_weight_count(problem)),
                       .gradient = STO_NEW(arena, double, sto_weight_count(problem)),
                       .noise = STO_NEW(arena, double, sto_weight_count(problem)),
                       .scores = STO_NEW(arena, double, sto_score_count(problem)),
                       .slopes = STO_NEW(arena, double, sto_score_count(problem)),
                       .scratch = STO_NEW(arena, double, 2 * problem->outputs)};
}

void sto_judge_begin(sto_judge *judge, double tol) {
    judge->tol = tol;
    judge->verdict =
        (sto_verdict){.objective = INFINITY, .lower_bound = -INFINITY, .estimate = INFINITY, .looseness = 1};
}

double sto_judge_excess(const sto_judge *judge) {
    const sto_verdict *verdict = &judge->verdict;
    if (!isfinite(verdict->objective)) return INFINITY;
    return sto_min(sto_max(verdict->objective - verdict->lower_bound, 0), verdict->estimate) + verdict->rounding;
}

bool sto_judge_satisfied(const sto_judge *judge) {
    return sto_relative_gap(judge->verdict.objective, sto_judge_excess(judge)) <= judge->tol;
}

/* Of two points that rounding cannot tell apart, the later has had more refinement. */
static void keep_if_better(sto_judge *self, const sto_offer *offer) {
    if (!(offer->objective <= self->verdict.objective + self->verdict.rounding)) return;
    self->verdict.objective = offer->objective;
    memmove(self->best, offer->weights, (size_t)sto_weight_count(self->problem) * sizeof *self->best);
}

/* Runs a pass, and has it score the offer too if that is still to do. */
static void run_scoring(sto_judge *self, sto_offer *offer, sto_pass pass) {
    if (offer->scores) {
        sto_passes_run(self->passes, pass);
        return;
    }
    pass.weights = offer->weights;
    offer->scores = pass.scores = self->scores;
    offer->objective = sto_passes_run(self->passes, pass).exact + sto_penalty_value(self->problem, offer->weights);
}

void sto_judge_score(sto_judge *judge, sto_offer *offer) {
    if (!offer->scores) run_scoring(judge, offer, (sto_pass){});
    keep_if_better(judge, offer);
}

/* Returns the offer's own gap. */
static double raise_lower_bound(sto_judge *self, const sto_offer *offer, sto_dual_point dual) {
    sto_verdict *verdict = &self->verdict;
    if (sto_watch_cancelled(self->problem->watch) || !isfinite(offer->objective)) return NAN;

    dual.negligible = offer->repair.count ? self->tol / 20 * offer->objective : 0;
    const double gap = sto_duality_gap(self->problem, offer, dual, self->noise);
    verdict->lower_bound = fmax(verdict->lower_bound, offer->objective - gap);
    if (offer->objective <= 2 * verdict->objective) {
        verdict->rounding =
            sto_objective_noise(self->problem, offer->weights, offer->scores, dual.slopes, offer->objective);
    }
    keep_if_better(self, offer);
    return gap;
}

/* Takes the judge's slopes, which are within their domain, and their gradient if that is `known`. */
static double try_own_slopes(sto_judge *self, sto_offer *offer, bool known) {
    const bool changed = sto_balance_dual(self->problem, self->slopes, self->scratch);
    if (changed || !known) run_scoring(self, offer, (sto_pass){.dual = self->slopes, .gradient = self->gradient});
    return raise_lower_bound(self, offer, (sto_dual_point){.slopes = self->slopes, .gradient = self->gradient});
}

static void fetch_slopes(sto_judge *self, sto_solver *solver, sto_offer *offer) {
    if (solver && solver->dual) {
        solver->dual(solver, self->slopes);
    } else {
        /* A pass without weights only reads the scores. */
        run_scoring(self, offer, (sto_pass){.scores = (double *)offer->scores, .slopes = self->slopes});
    }
    sto_clip_dual(self->problem, self->slopes);
}

static bool raw_columns_dominate(const sto_judge *self, const sto_offer *offer, double gap) {
    const sto_dual_point rest = {.slopes = self->slopes, .gradient = self->gradient, .skip_raw = true};
    return gap >= 2 * sto_duality_gap(self->problem, offer, rest, nullptr);
}

static sto_status try_repair(sto_judge *self, sto_offer *offer, sto_repair plan, double *gap, sto_error *error) {
    STO_TRY(sto_repair_dual(self->problem, plan, offer->weights, self->slopes, self->gradient, error));
    *gap = try_own_slopes(self, offer, true);
    return STO_OK;
}

static sto_status try_planned_repair(sto_judge *self, sto_offer *offer, double *gap, sto_error *error) {
    memcpy(self->slopes, offer->slopes, (size_t)sto_score_count(self->problem) * sizeof *self->slopes);
    memcpy(self->gradient, offer->gradient, (size_t)sto_weight_count(self->problem) * sizeof *self->gradient);
    return try_repair(self, offer, offer->repair, gap, error);
}

static sto_status try_solver_dual(sto_judge *self, sto_solver *solver, sto_offer *offer, double *gap,
                                  sto_error *error) {
    const sto_problem *problem = self->problem;
    const bool repairable = isfinite(problem->raw_above) && !problem->settings->constraint;
    const sto_dual_point at_hand = {.slopes = offer->slopes, .gradient = offer->gradient, .at_scores = true};
    *gap = at_hand.gradient && !problem->penalties.intercept ? raise_lower_bound(self, offer, at_hand) : NAN;
    if (!isnan(*gap) && (!repairable || sto_judge_satisfied(self))) return STO_OK;
    fetch_slopes(self, solver, offer);
    *gap = try_own_slopes(self, offer, false);
    for (int repair = 0; repairable && repair < MOST_REPAIRS; repair++) {
        if (sto_judge_satisfied(self) || isnan(*gap) || !raw_columns_dominate(self, offer, *gap)) break;
        STO_TRY(try_repair(self, offer, (sto_repair){}, gap, error));
    }
    if (solver && solver->adopt && !isnan(*gap) && solver->adopt(solver, self->slopes, self->gradient)) *gap = NAN;
    return STO_OK;
}

sto_status sto_judge_certify(sto_judge *judge, sto_solver *solver, sto_offer *offer, sto_error *error) {
    double gap = NAN;
    STO_TRY(offer->repair.count ? try_planned_repair(judge, offer, &gap, error)
                                : try_solver_dual(judge, solver, offer, &gap, error));
    double *looseness = &judge->verdict.looseness;
    if (offer->excess > 0 && gap > 0) *looseness = sto_clamp(gap / offer->excess, 1, 10 * *looseness);
    return STO_OK;
}
