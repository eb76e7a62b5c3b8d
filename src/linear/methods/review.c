/* Shows the driver where a method stands after each epoch. Steps cannot share threads, so on large data a second
 * thread measures one epoch's result while the first already runs the next. */
#include "base/error.h"
#include "linear/methods/stepping.h"
#include "optim/method.h"
#include "optim/vector.h"

enum { MOST_RETRIES = 20, ENTRIES_TO_OVERLAP = 1 << 18 };

/* Where an epoch began, and how it ended. */
typedef struct attempt {
    double *weights;
    int64_t steps, draws;
    sto_status status;
    sto_error error;
} attempt;

typedef struct review {
    sto_solver solver;
    sto_method *method;
    sto_problem one_thread;
    sto_passes *beside; /* over `one_thread`; null if epochs do not overlap */
    attempt current, next;
    bool ran_ahead;
    double *shown, *scores, objective;
} review;

static double objective_at(const review *self, sto_passes *passes, const double *weights, double *scores) {
    const sto_loss_sums loss = sto_passes_run(passes, (sto_pass){.weights = weights, .scores = scores});
    return loss.exact + sto_penalty_value(self->method->problem, weights);
}

static void run_next(review *self) {
    sto_method *m = self->method;
    attempt *next = &self->next;
    if (sto_method_guesses_step(m)) sto_vector_copy(next->weights, m->weights, sto_weight_count(m->problem));
    next->steps = m->steps, next->draws = m->draws;
    next->status = sto_method_advance(m, m->sampler.epoch_steps, &next->error);
}

static void run_or_measure(void *context, int part, int) {
    review *self = context;
    if (part == 0) run_next(self);
    if (part == 1) self->objective = objective_at(self, self->beside, self->shown, self->scores);
}

static void finish_epoch(review *self, bool last, sto_offer *offer) {
    sto_method *m = self->method;
    if (!self->ran_ahead) run_next(self);
    const attempt spare = self->current;
    self->current = self->next, self->next = spare;
    self->ran_ahead = self->beside && !last && self->current.status == STO_OK;
    if (self->current.status != STO_OK) return;

    sto_vector_copy(self->shown, sto_method_answer(m), sto_weight_count(m->problem));
    offer->weights = self->shown;
    offer->step = m->schedule.step;
    if (self->ran_ahead) {
        sto_pool_run(m->problem->pool, 2, run_or_measure, self);
    } else if (sto_method_guesses_step(m)) {
        self->objective = objective_at(self, m->passes, self->shown, self->scores);
    } else {
        return; /* the driver measures it */
    }
    offer->scores = self->scores;
    offer->objective = self->objective;
}

/* A trial sees few rows, so the step that it chose may make an epoch go up, and end far above the trial's start. */
static bool step_proved_too_large(const review *self) {
    const sto_method *m = self->method;
    if (!sto_method_guesses_step(m) || sto_watch_cancelled(m->problem->watch)) return false;
    if (self->current.status != STO_OK) return self->current.status == STO_ERROR_DIVERGED;
    if (self->objective <= 2 * m->trial_objective) return false;
    return !(self->objective <= objective_at(self, m->passes, self->current.weights, nullptr));
}

static sto_status epoch(sto_solver *solver, int64_t number, sto_offer *offer, sto_error *error) {
    review *self = (review *)solver;
    sto_method *m = self->method;
    for (int retries = 0;; retries++) {
        finish_epoch(self, number == m->problem->settings->epochs, offer);
        if (retries == MOST_RETRIES || !step_proved_too_large(self)) break;
        sto_method_restart(m, self->current.weights);
        m->steps = self->current.steps, m->draws = self->current.draws;
        m->schedule.step /= 4;
        self->ran_ahead = false;
    }
    const sto_status status = self->current.status;
    return status == STO_OK ? STO_OK : STO_FAIL(error, status, "%s", self->current.error.message);
}

/* Between epochs the engines hold nothing, and the sampler's order follows from the count of draws. */
static void keep_method(sto_method *m, sto_keeper *keeper) {
    const int64_t size = sto_weight_count(m->problem);
    m->steps = sto_keep_count(keeper, m->steps, INT64_MAX / 2);
    m->draws = sto_keep_count(keeper, m->draws, INT64_MAX / 2);
    m->averaged = sto_keep_count(keeper, m->averaged, m->steps);
    STO_KEEP(keeper, m->schedule.step);
    STO_KEEP(keeper, m->trial_objective);
    STO_KEEP(keeper, m->seen_share);
    STO_KEEP_ARRAY(keeper, m->weights, size);
    for (int s = 0; s < m->rule.states; s++) STO_KEEP_ARRAY(keeper, m->state[s], size);
    if (m->averaged) STO_KEEP_ARRAY(keeper, m->sum, size);
    if (m->seen) STO_KEEP_ARRAY(keeper, m->seen, m->problem->rows.count);
    if (!sto_keeps_table(m->id)) return;
    STO_KEEP_ARRAY(keeper, m->drift, size);
    STO_KEEP_ARRAY(keeper, m->table, sto_score_count(m->problem));
}

/* An epoch that has been run ahead is kept as run. */
static void keep(sto_solver *solver, sto_keeper *keeper) {
    review *self = (review *)solver;
    attempt *next = &self->next;
    keep_method(self->method, keeper);
    self->ran_ahead = sto_keep_count(keeper, self->ran_ahead, 1);
    if (!self->ran_ahead) return;
    next->steps = sto_keep_count(keeper, next->steps, self->method->steps);
    next->draws = sto_keep_count(keeper, next->draws, self->method->draws);
    next->status = (sto_status)sto_keep_count(keeper, next->status, STO_ERROR_CANCELLED);
    STO_KEEP_ARRAY(keeper, next->error.message, sizeof next->error.message - 1);
    if (sto_method_guesses_step(self->method))
        STO_KEEP_ARRAY(keeper, next->weights, sto_weight_count(self->method->problem));
}

sto_solver *sto_review_new(sto_method *method, sto_arena *arena) {
    const sto_problem *problem = method->problem;
    review *self = STO_NEW(arena, review, 1);
    if (!self) return nullptr;
    *self = (review){.solver = {.name = method->name, .epoch = epoch, .keep = keep},
                     .method = method,
                     .one_thread = *problem,
                     .current.weights = STO_NEW(arena, double, sto_weight_count(problem)),
                     .next.weights = STO_NEW(arena, double, sto_weight_count(problem)),
                     .shown = STO_NEW(arena, double, sto_weight_count(problem)),
                     .scores = STO_NEW(arena, double, sto_score_count(problem))};
    self->one_thread.pool = nullptr;
    const bool uses_pool = method->id == STO_SOLVER_GD || method->id == STO_SOLVER_SVRG;
    if (!uses_pool && sto_pool_size(problem->pool) > 1 && problem->entries >= ENTRIES_TO_OVERLAP) {
        self->beside = sto_passes_new(&self->one_thread, arena);
    }
    return arena->failed ? nullptr : &self->solver;
}
