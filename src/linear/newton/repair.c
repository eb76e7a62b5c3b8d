#include "linear/newton/repair.h"

#include "base/error.h"
#include "base/random.h"
#include "linear/blas.h"
#include "linear/certificate.h"
#include "linear/newton/active_set.h"
#include "linear/newton/working_set.h"

enum { MOST_RAW = 64, MOST_RAW_WEIGHTS = 512, MOST_ROUNDS = 5 };

double sto_raw_threshold(const sto_problem *problem) {
    const int64_t most = sto_imin(MOST_RAW, MOST_RAW_WEIGHTS / problem->outputs);
    double largest[MOST_RAW + 1] = {}; /* falling */
    for (int64_t j = 0; j < problem->features; j++) {
        const double size = sto_rawness(problem, j);
        if (size <= sto_max(largest[most], 30)) continue;
        int64_t place = most;
        for (; place > 0 && largest[place - 1] < size; place--) largest[place] = largest[place - 1];
        largest[place] = size;
    }
    return largest[0] > largest[most] ? sto_max(largest[most], 30) : INFINITY;
}

/* The rows that take part, as a problem of their own. */
typedef struct sample {
    sto_problem problem;
    int64_t *positions;
    double *slopes, *changes, *moves;
    double *step, *gradient_change;
    sto_local local;
    sto_hessian hessian;
    sto_arena arena;
} sample;

static int64_t pick_rows(const sto_problem *whole, sto_repair plan, const double *slopes, int64_t *positions) {
    int64_t count = 0;
    for (int64_t i = 0; i < whole->rows.count; i++) {
        double curvature = 0;
        for (int64_t k = 0; k < whole->outputs; k++) curvature += sto_curvature_at(whole, slopes, plan.smoothing, i, k);
        positions[count] = i;
        count += whole->share[i] * curvature > plan.unit * sto_random_unit(plan.key, i);
    }
    return count;
}

static bool take_rows(sample *self, const sto_problem *whole, sto_repair plan, const double *slopes) {
    self->positions = STO_NEW(&self->arena, int64_t, whole->rows.count);
    if (!self->positions) return false;
    const int64_t count = pick_rows(whole, plan, slopes, self->positions), outputs = whole->outputs;
    int64_t *subset = STO_NEW(&self->arena, int64_t, count);
    double *y = STO_NEW(&self->arena, double, count), *share = STO_NEW(&self->arena, double, count);
    self->slopes = STO_NEW(&self->arena, double, count *outputs);
    if (self->arena.failed) return false;
    for (int64_t r = 0; r < count; r++) {
        const int64_t i = self->positions[r];
        subset[r] = sto_row_number(&whole->rows, i);
        y[r] = whole->y[i];
        share[r] = whole->share[i];
        for (int64_t k = 0; k < outputs; k++) self->slopes[r * outputs + k] = slopes[i * outputs + k];
    }
    sto_problem *problem = &self->problem;
    *problem = *whole;
    problem->rows.subset = subset;
    problem->rows.count = count;
    problem->entries = count * sto_entries_per_row(whole);
    problem->y = y;
    problem->share = share;
    problem->offsets = nullptr;
    return true;
}

static bool reserve(sample *self) {
    const sto_problem *problem = self->local.problem = &self->problem;
    self->changes = STO_NEW(&self->arena, double, sto_score_count(problem));
    self->moves = STO_NEW(&self->arena, double, sto_score_count(problem));
    self->step = STO_NEW(&self->arena, double, sto_weight_count(problem));
    self->gradient_change = STO_NEW(&self->arena, double, sto_weight_count(problem));
    self->local.passes = sto_passes_new(problem, &self->arena);
    self->local.slopes = self->slopes;
    return !self->arena.failed;
}

/* Moves the slopes by the step, and returns whether the domain held any back. */
static bool move_slopes(sample *self, double *gradient) {
    const sto_problem *problem = &self->problem;
    double *moved = memcpy(self->changes, self->slopes, (size_t)sto_score_count(problem) * sizeof *moved);
    sto_add_slope_changes(&self->local, self->step, self->moves, moved);
    const bool clipped = sto_clip_dual(problem, moved);
    for (int64_t at = 0; at < sto_score_count(problem); at++) {
        const double before = self->slopes[at];
        self->slopes[at] = moved[at];
        self->changes[at] = moved[at] - before;
    }
    sto_passes_run(self->local.passes, (sto_pass){.dual = self->changes, .gradient = self->gradient_change});
    sto_vector_add(gradient, 1, self->gradient_change, sto_weight_count(problem));
    return clipped;
}

/* A slope at the edge of the domain has no curvature, so the next round leaves what it could not do to the others. */
static sto_status run_rounds(sample *self, double *gradient, sto_error *error) {
    const sto_hessian_plan whole = {.count = self->local.count, .coupled = true};
    for (int round = 0; round < MOST_ROUNDS && !sto_watch_cancelled(self->problem.watch); round++) {
        STO_TRY(sto_hessian_build(&self->hessian, &self->local, whole, error));
        memset(self->step, 0, (size_t)sto_weight_count(&self->problem) * sizeof *self->step);
        STO_TRY(sto_active_set_step(&self->hessian, &self->local, self->step, error));
        sto_uncentre(&self->problem, self->step);
        sto_link_adopt(self->problem.link, self->step, sto_weight_count(&self->problem));
        if (!move_slopes(self, gradient)) break;
    }
    return STO_OK;
}

static int64_t raw_features(const sto_problem *problem, int64_t *features) {
    int64_t count = 0;
    for (int64_t j = 0; j <= problem->features; j++) {
        if ((j == problem->features || sto_is_raw(problem, j)) && sto_can_move(problem, j)) features[count++] = j;
    }
    return count;
}

sto_status sto_repair_dual(const sto_problem *problem, sto_repair plan, const double *weights, double *slopes,
                           double *gradient, sto_error *error) {
    const sto_blas *blas = sto_blas_of(problem->settings);
    if (!blas) return STO_OK;
    int64_t raw[MOST_RAW + 1];
    if (!plan.features) plan.features = raw, plan.count = raw_features(problem, raw);
    if (sto_loss_has_kink(&problem->loss) && plan.smoothing == 0)
        plan.smoothing = 1 / sto_typical_curvature(problem, 1);
    sample self = {.local = {.blas = blas,
                             .weights = weights,
                             .gradient = gradient,
                             .smoothing = plan.smoothing,
                             .chosen = plan.features,
                             .count = plan.count}};
    const int64_t outputs = problem->outputs;
    sto_hold_blas(blas, plan.count * outputs, true);
    const bool ready = take_rows(&self, problem, plan, slopes) && reserve(&self);
    const sto_status status = ready ? run_rounds(&self, gradient, error) : STO_OUT_OF_MEMORY(error);
    sto_hold_blas(blas, plan.count * outputs, false);
    for (int64_t r = 0; ready && r < self.problem.rows.count; r++) {
        for (int64_t k = 0; k < outputs; k++) slopes[self.positions[r] * outputs + k] = self.slopes[r * outputs + k];
    }
    sto_arena_free(&self.hessian.arena);
    sto_arena_free(&self.arena);
    return status;
}
