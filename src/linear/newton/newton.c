/* Newton's method, with a line search. An epoch is one step. */

#include "base/error.h"
#include "base/random.h"
#include "linear/blas.h"
#include "linear/certificate.h"
#include "linear/choice.h"
#include "linear/newton/direction.h"
#include "linear/newton/line_search.h"
#include "linear/newton/separation.h"
#include "linear/newton/smoothing.h"
#include "linear/rounding.h"

enum { MOST_REPAIRS = 3 };

typedef struct point {
    double *weights, *scores, *slopes, *gradient;
    sto_loss_sums loss;
    double penalty;
} point;

typedef struct pace {
    double record, record_objective;     /* the least excess and objective so far ... */
    double idle;                         /* ... and the steps since either fell much */
    double checkpoint, since_checkpoint; /* the excess of a few steps ago */
    double repairs;                      /* offered since the loss or the penalty last changed */
} pace;

typedef struct newton {
    sto_solver base;
    const sto_problem *problem;
    double tol;
    point now, trial;
    sto_local local;
    sto_director director;
    bool evaluated, has_unpenalised;

    double *step;
    double decrement; /* what a linear model says the step gains: twice the quadratic model's gain */
    double damping;   /* in units of the loss's curvature */
    double rounding;
    bool plain_dual;

    sto_smoothing smoothing;

    pace pace;
} newton;

static double smoothed_objective(const point *p) { return p->loss.smoothed + p->penalty; }

static void evaluate(newton *self, point *p, bool from_weights) {
    const sto_pass pass = {.weights = from_weights ? p->weights : nullptr,
                           .scores = p->scores,
                           .slopes = p->slopes,
                           .anchors = self->smoothing.anchors,
                           .smoothing = self->local.smoothing,
                           .gradient = p->gradient};
    p->loss = sto_passes_run(self->local.passes, pass);
    p->penalty = sto_penalty_value(self->problem, p->weights);
}

/* A whole step that aims at a bound lands on it exactly. */
static void try_length(newton *self, double length) {
    const sto_problem *problem = self->problem;
    for (int64_t j = 0; j <= problem->features; j++) {
        const sto_term term = sto_term_of(&problem->penalties, j);
        for (int64_t at = j * problem->outputs; at < (j + 1) * problem->outputs; at++) {
            const double w = self->now.weights[at], move = length * self->step[at];
            self->trial.weights[at] = move <= term.lower - w   ? term.lower
                                      : move >= term.upper - w ? term.upper
                                                               : w + move;
        }
    }
    evaluate(self, &self->trial, true);
}

/* Tries the whole step first, since its pass also gives the next gradient. */
static double choose_length(newton *self) {
    const int64_t size = sto_weight_count(self->problem);
    try_length(self, 1);
    const double gain = smoothed_objective(&self->now) - smoothed_objective(&self->trial);
    const double first =
        sto_vector_dot(self->now.gradient, self->step, size) + sto_penalty_slope(&self->local, self->step, 0);
    const double last =
        sto_vector_dot(self->trial.gradient, self->step, size) + sto_penalty_slope(&self->local, self->step, 1);
    const double longest = sto_penalties_kink(&self->problem->penalties) || self->director.single_sweep ? 1 : 8;
    if (self->decrement <= self->rounding && gain >= -4 * self->rounding) return 1;
    if (!(first < 0)) return 0;
    if (gain >= (self->smoothing.anchors ? 0.4 : 0.15) * self->decrement && (longest == 1 || last >= 0.5 * first))
        return 1;

    const sto_line line = {&self->local,      self->step, self->now.scores, self->trial.scores, self->smoothing.anchors,
                           self->trial.slopes};
    const double length = sto_search_line(&line, first, last, longest, self->smoothing.anchors ? 0.02 : 0.1);
    try_length(self, length);
    return smoothed_objective(&self->trial) <= smoothed_objective(&self->now) + 4 * self->rounding ? length : 0;
}

static double least_damping(const newton *self) { return self->problem->loss.family == STO_PIECEWISE ? 1e-18 : 1e-100; }

static void take_step(newton *self) {
    const double length = choose_length(self);
    if (sto_watch_cancelled(self->problem->watch)) return;
    if (length < 0.1) self->damping = sto_clamp(self->damping / sto_max(3 * length, 1e-4), 1e-15, 1);
    if (length > 0.5) self->damping = self->damping > 1e-15 ? self->damping / 30 : least_damping(self);
    if (length == 0) {
        sto_secants_clear(&self->director.secants);
        return;
    }
    if (!self->director.exact && !sto_penalties_kink(&self->problem->penalties) && !self->director.single_sweep) {
        sto_secants_add(&self->director.secants, &self->local, self->trial.weights, self->trial.gradient);
    }
    const point left = self->now;
    self->now = self->trial;
    self->trial = left;
}

static void aim_local(newton *self) {
    const sto_problem *problem = self->problem;
    sto_local *local = &self->local;
    local->weights = self->now.weights;
    local->slopes = self->now.slopes;
    local->gradient = self->now.gradient;
    local->damping =
        self->damping * (problem->loss.family == STO_PIECEWISE ? 1 / (problem->loss.softness + local->smoothing)
                                                               : sto_typical_curvature(problem, 1));
}

static sto_status find_step(newton *self, sto_error *error) {
    const sto_problem *problem = self->problem;
    sto_local *local = &self->local;
    aim_local(self);
    STO_TRY(sto_director_step(&self->director, local, self->step, error));

    double rise = 0;
    for (int64_t c = 0; c < local->count; c++) {
        const int64_t j = local->chosen[c];
        const sto_term term = sto_term_of(&problem->penalties, j);
        for (int64_t at = j * problem->outputs; at < (j + 1) * problem->outputs; at++) {
            const double w = local->weights[at], d = self->step[at];
            const double growth = w * (w + d) > 0 ? copysign(1, w) * d : fabs(w + d) - fabs(w);
            rise += (local->gradient[at] + term.l2 * w) * d + term.l1 * growth;
        }
    }
    self->decrement = isnan(rise) ? INFINITY : fabs(rise);
    return STO_OK;
}

static void write_dual(sto_solver *solver, double *slopes) {
    newton *self = (newton *)solver;
    memcpy(slopes, self->now.slopes, (size_t)sto_score_count(self->problem) * sizeof *slopes);
    if (!self->plain_dual) sto_add_slope_changes(&self->local, self->step, self->trial.scores, slopes);
}

/* Spends more on the Hessian when a run of steps has gained little. */
static void watch_progress(newton *self, double excess, double objective) {
    const bool gained = excess < self->pace.record / 2 || objective < self->pace.record_objective - 16 * self->rounding;
    self->pace.idle = gained ? 0 : self->pace.idle + 1;
    if (gained)
        self->pace.record = sto_min(self->pace.record, excess),
        self->pace.record_objective = sto_min(self->pace.record_objective, objective);
    if (++self->pace.since_checkpoint < (self->smoothing.anchors ? 25 : 12)) return;
    if (excess > self->pace.checkpoint / 10 && self->director.effort < STO_MOST_EFFORT) self->director.effort++;
    self->pace.checkpoint = excess;
    self->pace.since_checkpoint = 0;
}

/* A repair on a sample of the rows costs a fraction of a pass, where the plain dual point might need several more
 * steps. Puts one in the offer, with the gap to expect, if this is the time for it. */
static void plan_repair(newton *self, sto_offer *offer, double plain_gap) {
    const sto_problem *problem = self->problem;
    const sto_local *local = &self->local;
    const double target = self->tol * offer->objective, gain = self->decrement / 2, rest = offer->excess - gain;
    const bool only_intercept = plain_gap <= target;
    if (only_intercept && (!problem->penalties.intercept || problem->outputs > 1)) return;

    double curvature = 0, curved_rows = (double)problem->all_rows;
    for (int64_t k = 0; k < problem->outputs; k++) curvature += local->totals[k];
    if (problem->loss.family == STO_PIECEWISE) curved_rows *= curvature * (problem->loss.softness + local->smoothing);
    const int64_t count = only_intercept ? 1 : local->count;
    const double fewest = sto_min(ldexp(6 * (double)count + 500, 2 * (int)self->pace.repairs), curved_rows);
    const double rows = sto_clamp(3 * curved_rows * gain / (target - rest), fewest, curved_rows);
    const double passes = sto_repair_passes(local, count, rows);
    const bool another_step_is_cheaper = passes > 1 + sto_repair_passes(local, count, fewest);
    const double steps_saved = only_intercept ? 1 : 1 + log10(plain_gap / target) / 2;
    if (!self->pace.idle && (another_step_is_cheaper || passes > steps_saved)) return;

    offer->repair = (sto_repair){.features = local->chosen + local->count - count,
                                 .count = count,
                                 .smoothing = local->smoothing,
                                 .unit = rows < curved_rows ? curvature / rows : 0,
                                 .key = ~sto_random_key(problem->settings->seed, self->director.steps)};
    self->pace.repairs++;
    offer->excess = rest + gain * (rows < curved_rows ? curved_rows / rows : 1);
}

/* The plain gap costs nothing, and is tight enough in the end if every weight has an L2 penalty. A repair or an exact
 * Hessian gets there sooner if it costs less than the steps that it saves. */
static void choose_dual(newton *self, sto_offer *offer, bool near) {
    const sto_problem *problem = self->problem;
    sto_director *director = &self->director;
    const bool smoothed = self->smoothing.anchors, polishing = self->tol == 0;
    const bool can_be_plain = problem->penalties.l2 > 0 && !smoothed &&
                              (!self->has_unpenalised || (!director->could_be_exact && isfinite(problem->raw_above)));
    self->plain_dual = can_be_plain && !director->exact;
    if (!near || (director->exact && polishing)) return;

    const sto_dual_point plain = {.slopes = self->now.slopes,
                                  .gradient = self->now.gradient,
                                  .at_scores = true,
                                  .skip_raw = !director->could_be_exact && !director->exact};
    const double gap = can_be_plain ? sto_duality_gap(problem, offer, plain, nullptr) : INFINITY;
    const double target = self->tol * offer->objective;
    self->plain_dual |= gap <= target && self->pace.repairs < MOST_REPAIRS;
    const bool may_repair = director->could_be_exact && !polishing && !self->has_unpenalised &&
                            offer->excess < target && self->pace.repairs < MOST_REPAIRS &&
                            (!director->exact || smoothed || gap <= target);
    if (may_repair) plan_repair(self, offer, gap);
    if (self->plain_dual && !offer->repair.count) offer->excess = gap;
    if (self->plain_dual || offer->repair.count) {
        offer->slopes = plain.slopes;
        offer->gradient = plain.gradient;
    }
    const double steps_saved = self->pace.idle ? INFINITY : log10(gap / target) / 2 - 2;
    director->want_exact |=
        director->could_be_exact && !may_repair && !smoothed && director->exact_passes < steps_saved;
}

static void make_offer(newton *self, sto_offer *offer) {
    const sto_problem *problem = self->problem;
    const sto_director *director = &self->director;
    const double objective = self->now.loss.exact + self->now.penalty;
    const double excess = self->decrement / 2 + director->left_out + self->smoothing.mismatch;
    *offer = (sto_offer){.weights = self->now.weights,
                         .scores = self->now.scores,
                         .objective = objective,
                         .excess = excess,
                         .step = NAN};
    self->rounding = sto_objective_noise(problem, self->now.weights, self->now.scores, self->now.slopes, objective);
    watch_progress(self, excess, objective);

    const bool near = excess <= sto_max(self->tol, 1e-10) * objective + self->rounding;
    const bool trusted = director->exact || !director->could_be_exact || self->smoothing.anchors;
    choose_dual(self, offer, near);
    offer->unsettled = !self->plain_dual && !trusted && !offer->repair.count;
    if (self->has_unpenalised && problem->loss.family != STO_PIECEWISE && (near || objective < 1e-6)) {
        const sto_separation separation =
            objective < 1e-6 && sto_weights_separate(&self->local, self->trial.weights, self->trial.scores)
                ? STO_SEPARATED
                : sto_judge_separation(&self->local, self->step, self->trial.weights, self->trial.scores);
        offer->unsettled |= separation != STO_SETTLED;
        offer->unbounded = separation == STO_SEPARATED;
    }

    const bool at_floor = excess <= 4 * self->rounding && self->damping < 1e-12 && trusted && !offer->unsettled;
    offer->floored = at_floor && (self->pace.idle >= (director->exact ? 1 : 8) || excess <= 1e-22 * objective);
    offer->estimating = trusted && !offer->unsettled && (offer->floored || excess <= 1e-4 * self->tol * objective);
    offer->floored |= self->pace.idle >= 30 && !offer->unsettled && excess <= 1e4 * self->rounding;
}

static void resmooth(newton *self) {
    self->local.smoothing = self->smoothing.amount;
    self->pace.repairs = 0;
    sto_secants_clear(&self->director.secants);
    evaluate(self, &self->now, false);
}

static sto_status begin(newton *self, sto_error *error) {
    const sto_problem *problem = self->problem;
    self->has_unpenalised = sto_has_unpenalised(problem);
    self->pace = (pace){.record = INFINITY, .record_objective = INFINITY, .checkpoint = INFINITY};
    self->director.want_exact |= self->tol == 0;
    const bool shifted = problem->outputs > 1 && !sto_penalties_kink(&problem->penalties);
    if (shifted) sto_remove_class_means(problem, self->now.weights);
    if (shifted || !self->evaluated) evaluate(self, &self->now, true);
    self->evaluated = true;
    self->now.penalty = sto_penalty_value(problem, self->now.weights);
    if (sto_smoothing_begin(&self->smoothing, problem, self->now.loss.exact)) resmooth(self);
    self->rounding = sto_objective_noise(problem, self->now.weights, self->now.scores, self->now.slopes,
                                         smoothed_objective(&self->now));
    return find_step(self, error);
}

static sto_status run_epoch(sto_solver *solver, int64_t epoch, sto_offer *offer, sto_error *error) {
    newton *self = (newton *)solver;
    const sto_problem *problem = self->problem;
    sto_smoothing *smoothing = &self->smoothing;
    offer->weights = self->now.weights;
    if (epoch == 1) STO_TRY(begin(self, error));
    const bool anchors_done = smoothing->anchors && epoch > 1 &&
                              self->decrement + self->director.left_out <= 0.1 * smoothing->pull + self->rounding / 100;
    take_step(self);
    offer->weights = self->now.weights;
    if (sto_watch_cancelled(problem->watch)) return STO_OK;

    if (anchors_done) sto_smoothing_move(smoothing, problem, self->now.slopes);
    if (sto_smoothing_rescale(smoothing, problem, self->now.loss.exact + self->now.penalty) || anchors_done)
        resmooth(self);
    sto_smoothing_measure(smoothing, problem, self->now.slopes, self->now.loss);
    STO_TRY(find_step(self, error));
    make_offer(self, offer);
    solver->name = self->director.method == STO_BY_COORDINATES ? "cd" : "newton";
    return STO_OK;
}

static void keep(sto_solver *solver, sto_keeper *keeper) {
    newton *self = (newton *)solver;
    const sto_problem *problem = self->problem;
    STO_KEEP_ARRAY(keeper, self->now.weights, sto_weight_count(problem));
    STO_KEEP_ARRAY(keeper, self->step, sto_weight_count(problem));
    STO_KEEP(keeper, self->decrement);
    STO_KEEP(keeper, self->damping);
    STO_KEEP(keeper, self->rounding);
    STO_KEEP(keeper, self->pace);
    sto_smoothing_keep(&self->smoothing, problem, keeper);
    sto_director_keep(&self->director, &self->local, keeper);
    if (!keeper->loading) return;
    self->local.smoothing = self->smoothing.amount;
    self->has_unpenalised = sto_has_unpenalised(problem);
    evaluate(self, &self->now, true);
    self->evaluated = true;
    aim_local(self);
}

static void release(sto_solver *solver) {
    newton *self = (newton *)solver;
    sto_director_release(&self->director);
    sto_hold_blas(self->local.blas, sto_weight_count(self->problem), false);
}

static point new_point(const sto_problem *problem, sto_arena *arena) {
    return (point){.weights = STO_NEW(arena, double, sto_weight_count(problem)),
                   .gradient = STO_NEW(arena, double, sto_weight_count(problem)),
                   .scores = STO_NEW(arena, double, sto_score_count(problem)),
                   .slopes = STO_NEW(arena, double, sto_score_count(problem))};
}

/* A weight that cannot change the loss goes straight to where its penalty is least. */
static void place_start(newton *self, const sto_solver_setup *setup) {
    const sto_problem *problem = self->problem;
    double *weights = memcpy(self->now.weights, setup->start, (size_t)sto_weight_count(problem) * sizeof(double));
    if (!setup->warm) sto_guess_intercepts(problem, weights);
    for (int64_t j = 0; j < problem->features; j++) {
        for (int64_t k = 0; k < problem->outputs && !sto_can_move(problem, j); k++) {
            const double rest = sto_term_minimiser(sto_term_of(&problem->penalties, j), 1, 0);
            weights[problem->features * problem->outputs + k] +=
                sto_centre(problem, j) * (weights[j * problem->outputs + k] - rest);
            weights[j * problem->outputs + k] = rest;
        }
    }
}

sto_status sto_newton_new(const sto_solver_setup *setup, sto_solver **solver, sto_error *error) {
    const sto_problem *problem = setup->problem;
    const sto_blas *blas = sto_blas_of(problem->settings);
    if (!blas)
        return STO_FAIL(error, STO_ERROR_SETTING, "this build has no BLAS of its own: call sto_settings_set_blas");
    newton *self = STO_NEW(setup->arena, newton, 1);
    if (!self) return STO_OUT_OF_MEMORY(error);
    *self = (newton){.base = {.name = "newton",
                              .epoch = run_epoch,
                              .release = release,
                              .dual = write_dual,
                              .keep = keep,
                              .resumes = true},
                     .problem = problem,
                     .tol = setup->tol,
                     .now = new_point(problem, setup->arena),
                     .trial = new_point(problem, setup->arena),
                     .local = {.problem = problem, .passes = setup->passes, .blas = blas},
                     .step = STO_NEW(setup->arena, double, sto_weight_count(problem))};
    if (problem->loss.family == STO_PIECEWISE && (isfinite(problem->loss.slopes.high))) {
        self->smoothing.room = STO_NEW(setup->arena, double, problem->rows.count);
    }
    self->damping = self->smoothing.room ? 1e-9 : least_damping(self);
    sto_director_init(&self->director, problem, setup->arena);
    if (setup->arena->failed) return STO_OUT_OF_MEMORY(error);
    place_start(self, setup);
    sto_hold_blas(blas, sto_weight_count(problem), true);
    *solver = &self->base;
    return STO_OK;
}

sto_status sto_cd_new(const sto_solver_setup *setup, sto_solver **solver, sto_error *error) {
    const sto_loss *loss = &setup->problem->loss;
    if (sto_loss_has_kink(loss)) {
        return STO_FAIL(error, STO_ERROR_SETTING, "cd sticks at the kinks of the %s loss: use auto or sdca",
                        sto_choice_name("loss", setup->problem->settings->loss));
    }
    STO_TRY(sto_newton_new(setup, solver, error));
    ((newton *)*solver)->director.single_sweep = true;
    return STO_OK;
}
