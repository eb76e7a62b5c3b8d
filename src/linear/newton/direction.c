#include "linear/newton/direction.h"

#include "base/error.h"
#include "base/random.h"
#include "linear/blas.h"
#include "linear/choice.h"
#include "linear/newton/active_set.h"
#include "linear/newton/gram.h"

enum {
    FEW_UNKNOWNS = 200, /* so few that a working set would save nothing */
    MOST_BLOCK_ENTRIES = 1 << 24,
    ROWS_PER_THREAD = 20000
};

/* Costs are counted in what a pass spends on one entry, in which the BLAS does about this many operations. */
static constexpr double FLOPS_PER_ENTRY = 20;

/* Each thread's totals have cache lines of their own. */
static int64_t totals_pitch(const sto_problem *problem) { return problem->outputs + 8; }

void sto_director_init(sto_director *director, const sto_problem *problem, sto_arena *arena) {
    director->chosen = STO_NEW(arena, int64_t, problem->features + 1);
    director->candidates = STO_NEW(arena, sto_candidate, problem->features + 1);
    director->totals = STO_NEW(arena, double, totals_pitch(problem) * STO_MOST_SUMMED_PARTS);
    director->curvatures = STO_NEW(arena, float, sto_score_count(problem));
    director->present_curvatures = STO_NEW(arena, float, sto_score_count(problem));
    sto_secants_init(&director->secants, sto_weight_count(problem), arena);
    if (!arena->failed) director->movable = sto_movable_features(problem, director->chosen);
}

void sto_director_release(sto_director *director) {
    sto_arena_free(&director->hessian.arena);
    sto_arena_free(&director->woodbury.arena);
    sto_arena_free(&director->copy.arena);
}

typedef struct survey {
    sto_director *director;
    const sto_local *local;
} survey;

/* With the family and the outputs as constants, this is vectorised. */
STO_INLINE double survey_output(const survey *job, sto_loss_family family, int64_t outputs, sto_span rows, int64_t k,
                                double *total) {
    sto_problem problem = *job->local->problem;
    problem.loss.family = family;
    problem.outputs = outputs;
    const double *slopes = job->local->slopes, smoothing = job->local->smoothing;
    const float *remembered = job->director->curvatures;
    float *present = job->director->present_curvatures;
    double change = 0, sum = 0;
#pragma omp simd reduction(+ : change, sum)
    for (int64_t i = rows.begin; i < rows.end; i++) {
        const double curvature = sto_curvature_at(&problem, slopes, smoothing, i, k);
        sum += problem.share[i] * curvature;
        change += problem.share[i] * fabsf((float)curvature - remembered[i * outputs + k]);
        present[i * outputs + k] = (float)curvature;
    }
    *total += sum;
    return change;
}

static double survey_part(void *context, int part, int parts) {
    const survey *job = context;
    const sto_problem *problem = job->local->problem;
    const sto_span span = sto_share(problem->rows.count, part, parts);
    double change = 0, *totals = job->director->totals + part * totals_pitch(problem);
    memset(totals, 0, (size_t)problem->outputs * sizeof *totals);
    switch (problem->loss.family) {
    case STO_PIECEWISE: return survey_output(job, STO_PIECEWISE, 1, span, 0, totals);
    case STO_LOGISTIC: return survey_output(job, STO_LOGISTIC, 1, span, 0, totals);
    case STO_POISSON: return survey_output(job, STO_POISSON, 1, span, 0, totals);
    default: break;
    }
    for (int64_t begin = span.begin; begin < span.end; begin += 128) { /* a block stays in the cache for every output */
        const sto_span block = {begin, sto_imin(begin + 128, span.end)};
        for (int64_t k = 0; k < problem->outputs; k++)
            change += survey_output(job, STO_LOGISTIC, problem->outputs, block, k, totals + k);
    }
    return change;
}

static void remember_curvatures(sto_director *self) {
    float *spare = self->curvatures;
    self->curvatures = self->present_curvatures;
    self->present_curvatures = spare;
}

/* Sets the totals, and returns the share of the curvature that has changed since it was last remembered. */
static double survey_curvature(sto_director *self, const sto_local *local) {
    const sto_problem *problem = local->problem;
    survey job = {self, local};
    const int parts = (int)sto_imin(STO_MOST_SUMMED_PARTS,
                                    sto_pool_parts(problem->pool, (double)sto_score_count(problem), ROWS_PER_THREAD));
    const double change = sto_link_total(problem->link, sto_pool_sum(problem->pool, parts, survey_part, &job));
    for (int64_t k = 0; k < problem->outputs; k++) {
        for (int part = 1; part < parts; part++) self->totals[k] += self->totals[part * totals_pitch(problem) + k];
    }
    sto_link_sum(problem->link, self->totals, problem->outputs);
    double total = 1e-300;
    for (int64_t k = 0; k < problem->outputs; k++) total += self->totals[k];
    return change / total;
}

static double pass_cost(const sto_problem *problem) {
    const double per_entry =
        sto_is_dense(problem->rows.format) ? 0.6 + 0.12 * (double)problem->outputs : 1 + 0.5 * (double)problem->outputs;
    return per_entry * (double)problem->all_entries + 10 * (double)(problem->all_rows * problem->outputs) + 1e5;
}

static double factor_cost(double unknowns) { return unknowns * unknowns * (unknowns / 3 / FLOPS_PER_ENTRY + 4); }

/* The cost of adding one row to a Gram matrix of `count` of the chosen features. */
static double row_cost(const sto_local *local, int64_t count) {
    const double entries = (double)local->problem->all_entries / (double)local->problem->all_rows, size = (double)count;
    if (!sto_gram_packs(local->problem, local->chosen, local->count))
        return 30 + entries + sto_square(sto_min(entries, size));
    return 30 + size * (count < STO_LARGE_FOR_BLAS ? 0.7 + size / 60 : 2 + size / FLOPS_PER_ENTRY);
}

double sto_repair_passes(const sto_local *local, int64_t count, double rows) {
    const sto_problem *problem = local->problem;
    const double outputs = (double)problem->outputs, pairs = sto_max(outputs * (outputs - 1) / 2, 1);
    return (pairs * rows * row_cost(local, count) + factor_cost((double)count * outputs)) / pass_cost(problem) +
           3 * rows / (double)problem->all_rows;
}

static sto_step_method choose_method(const sto_director *self, const sto_local *local) {
    const sto_problem *problem = local->problem;
    const double unknowns = (double)(local->count * problem->outputs), scores = (double)sto_score_count(problem);
    if (self->single_sweep) return STO_BY_COORDINATES;
    if (sto_penalties_kink(&problem->penalties)) {
        const int effort = self->effort + (problem->link ? 2 : 0); /* a team's coordinate steps are only estimates */
        const bool affordable = factor_cost(unknowns) <= ldexp(10 * pass_cost(problem) + 5e6, 2 * effort);
        return unknowns <= STO_MOST_UNKNOWNS && affordable ? STO_BY_MATRIX : STO_BY_COORDINATES;
    }
    if (problem->link) return STO_BY_MATRIX; /* Woodbury's needs every pair of rows */
    const bool wide = scores <= STO_MOST_UNKNOWNS && unknowns > sto_max(1.5 * scores, 2 * FEW_UNKNOWNS);
    return wide && (self->effort < 2 || unknowns > STO_MOST_UNKNOWNS) ? STO_BY_WOODBURY : STO_BY_MATRIX;
}

/* Takes every row when that costs no more than a few passes, and otherwise a sample of about that cost. */
static sto_hessian_plan plan_hessian(sto_director *self, const sto_local *local, double *passes) {
    const sto_problem *problem = local->problem;
    const double outputs = (double)problem->outputs, rows = (double)problem->all_rows,
                 unknowns = (double)local->count * outputs;
    const int effort = unknowns <= STO_MOST_UNKNOWNS ? self->effort : (int)sto_imin(self->effort, 2);
    const double budget = ldexp(pass_cost(problem), effort), pairs = sto_max(outputs * (outputs - 1) / 2, 1);
    const double exact_cost = pairs * rows * row_cost(local, local->count) + factor_cost(unknowns);
    self->could_be_exact = unknowns <= STO_MOST_UNKNOWNS;
    self->exact_passes = exact_cost / pass_cost(problem);

    sto_hessian_plan plan = {.count = local->count, .key = sto_random_key(problem->settings->seed, self->steps)};
    plan.coupled =
        self->could_be_exact && (self->want_exact || sto_penalties_kink(&problem->penalties) || outputs == 1 ||
                                 factor_cost(unknowns) + 4 * pairs * rows <= 10 * budget + 5e6);
    *passes = self->exact_passes;
    if (plan.coupled && (self->want_exact || exact_cost <= 1.5 * budget + 1e6)) return plan;

    const double most = sto_min(STO_MOST_UNKNOWNS, sqrt(MOST_BLOCK_ENTRIES / outputs));
    if (!plan.coupled && !sto_gram_packs(problem, local->chosen, local->count)) {
        plan.count = (int64_t)sto_min((double)local->count, sto_min(most, cbrt(200 * budget / outputs)));
    } else if (!plan.coupled) {
        plan.count = (int64_t)sto_min((double)local->count, most);
    }
    const double size = (double)plan.count, per_row = outputs * row_cost(local, plan.count);
    const double sample =
        sto_clamp(budget / 2 / per_row, ldexp((self->steps == 1 ? 4 : 8) * size, effort), ldexp(1000 * size, effort));
    plan.sample = sample < rows * (plan.coupled ? outputs : 1) ? sample : 0;
    plan.narrow = plan.sample && plan.count > FEW_UNKNOWNS && self->effort < 2;
    *passes = (sto_min(sample, rows) * per_row + (plan.coupled ? factor_cost(unknowns) : outputs * factor_cost(size))) /
              pass_cost(problem);
    return plan;
}

static bool same_plan(const sto_director *self, const sto_local *local, sto_hessian_plan plan) {
    const sto_hessian *hessian = &self->hessian;
    return self->built && plan.count == hessian->plan.count && plan.coupled == hessian->plan.coupled &&
           (hessian->plan.sample == 0 ||
            (plan.sample > 0 && plan.sample < 3 * hessian->plan.sample && self->effort == self->built_effort)) &&
           (plan.count < local->count ||
            memcmp(hessian->features, local->chosen, (size_t)local->count * sizeof(int64_t)) == 0);
}

/* The dearer a Hessian is, the further the curvature may drift before it is renewed. */
static sto_status refresh_hessian(sto_director *self, const sto_local *local, double drift, bool *renewed,
                                  sto_error *error) {
    double passes;
    const sto_hessian_plan plan = plan_hessian(self, local, &passes);
    const bool whole = plan.coupled && !plan.sample;
    const bool piecewise = local->problem->loss.family == STO_PIECEWISE,
               cheap = passes * pass_cost(local->problem) < 3e6;
    const double allowed =
        whole && (self->want_exact || piecewise || cheap) ? 0 : ldexp(sto_min(0.1 * passes, 0.5), -self->effort);
    const bool paid_for = self->could_be_exact || drift > 1 || 2 * (double)(self->steps - self->built_at) >= passes;
    *renewed = !same_plan(self, local, plan) || (drift > allowed && paid_for);
    if (*renewed) {
        STO_TRY(sto_hessian_build(&self->hessian, local, plan, error));
        remember_curvatures(self);
        self->built_at = self->steps;
        self->built_effort = self->effort;
    }
    self->built = true;
    self->exact = self->hessian.plan.coupled && !self->hessian.plan.sample && (*renewed || drift == 0);
    return STO_OK;
}

static void apply_inverse(void *director, const sto_local *local, double *vector) {
    const sto_director *self = director;
    if (self->method == STO_BY_WOODBURY) {
        sto_woodbury_solve(&self->woodbury, local, vector);
    } else {
        sto_hessian_solve(&self->hessian, local, vector);
    }
}

static sto_status smooth_step(sto_director *self, const sto_local *local, double drift, double *step,
                              sto_error *error) {
    const sto_problem *problem = local->problem;
    const bool refactor = local->damping != self->factored_damping || problem->penalties.l2 != self->factored_l2;
    bool renewed = drift > 0 || refactor || !self->woodbury.products;
    if (self->method == STO_BY_MATRIX) {
        STO_TRY(refresh_hessian(self, local, drift, &renewed, error));
        if (renewed || refactor) sto_hessian_factor(&self->hessian, local);
    } else if (renewed) {
        STO_TRY(sto_woodbury_factor(&self->woodbury, local, error));
        remember_curvatures(self);
        self->built = false;
    }
    sto_secants_shift(&self->secants, problem, problem->penalties.l2 - self->factored_l2);
    self->factored_damping = local->damping;
    self->factored_l2 = problem->penalties.l2;
    if (self->method == STO_BY_WOODBURY) self->exact = true;
    if (self->exact || (renewed && drift > 0.2)) sto_secants_clear(&self->secants);

    for (int64_t j = 0; j <= problem->features; j++) {
        const double l2 = sto_term_of(&problem->penalties, j).l2;
        for (int64_t at = j * problem->outputs; at < (j + 1) * problem->outputs; at++)
            step[at] = -(local->gradient[at] + l2 * local->weights[at]);
    }
    sto_secants_apply(&self->secants, apply_inverse, self, local, step);
    return STO_OK;
}

static sto_status kinked_step(sto_director *self, const sto_local *local, double drift, double *step,
                              sto_error *error) {
    const sto_problem *problem = local->problem;
    memset(step, 0, (size_t)sto_weight_count(problem) * sizeof *step);
    if (self->method == STO_BY_MATRIX) {
        bool renewed;
        STO_TRY(refresh_hessian(self, local, drift, &renewed, error));
        STO_TRY(sto_active_set_step(&self->hessian, local, step, error));
        self->factored_damping = NAN; /* the factor was its scratch */
    } else {
        const int most_sweeps = self->single_sweep ? 1 : 30 << sto_imin(self->effort, 4);
        const uint64_t key = sto_random_key(problem->settings->seed, self->steps);
        STO_TRY(sto_coordinate_step(&self->copy, local, key, most_sweeps, ldexp(1e-3, -2 * self->effort), step, error));
    }
    sto_uncentre(problem, step);
    return STO_OK;
}

sto_status sto_director_step(sto_director *director, sto_local *local, double *step, sto_error *error) {
    const sto_problem *problem = local->problem;
    const bool kinked = sto_penalties_kink(&problem->penalties);
    const double drift = survey_curvature(director, local);
    local->totals = director->totals;
    local->chosen = director->chosen;
    director->left_out = 0;
    if (kinked && !director->single_sweep && director->movable * problem->outputs > FEW_UNKNOWNS) {
        local->count = sto_working_set(local, director->candidates, director->chosen, &director->left_out);
    } else if (local->count != director->movable) {
        local->count = sto_movable_features(problem, director->chosen);
    }
    director->steps++;
    director->exact = director->could_be_exact = false;
    director->method = choose_method(director, local);
    STO_TRY((kinked || director->single_sweep ? kinked_step : smooth_step)(director, local, drift, step, error));
    sto_link_adopt(problem->link, step, sto_weight_count(problem)); /* the BLAS rounds differently on each CPU */
    return STO_OK;
}

void sto_director_keep(sto_director *director, sto_local *local, sto_keeper *keeper) {
    const sto_problem *problem = local->problem;
    director->effort = (int)sto_keep_count(keeper, director->effort, STO_MOST_EFFORT);
    director->built_effort = (int)sto_keep_count(keeper, director->built_effort, STO_MOST_EFFORT);
    director->want_exact = sto_keep_count(keeper, director->want_exact, 1);
    director->exact = sto_keep_count(keeper, director->exact, 1);
    director->steps = sto_keep_count(keeper, director->steps, INT64_MAX / 2);
    director->built_at = sto_keep_count(keeper, director->built_at, director->steps);
    STO_KEEP(keeper, director->left_out);
    STO_KEEP(keeper, director->factored_damping);
    STO_KEEP(keeper, director->factored_l2);
    STO_KEEP_ARRAY(keeper, director->curvatures, sto_score_count(problem));
    local->chosen = director->chosen;
    local->count = sto_keep_count(keeper, local->count, problem->features + 1);
    sto_keep_rising(keeper, director->chosen, local->count, problem->features);
    sto_secants_keep(&director->secants, keeper);
    director->built = sto_keep_count(keeper, director->built, 1);
    if (director->built) sto_hessian_keep(&director->hessian, problem, STO_MOST_UNKNOWNS, keeper);
    if (sto_keep_count(keeper, director->woodbury.products != nullptr, sto_score_count(problem) <= STO_MOST_UNKNOWNS)) {
        sto_woodbury_keep(&director->woodbury, problem, keeper);
    }
}
