#include "linear/newton/hessian.h"

#include "base/error.h"
#include "base/random.h"
#include "linear/newton/cholesky.h"
#include "linear/newton/gram.h"
#include "linear/newton/working_set.h"

/* The features whose curvature most exceeds their penalty are the ones that a diagonal serves worst. */
static sto_status pick_features(sto_hessian *self, const sto_local *local, sto_error *error) {
    const sto_problem *problem = local->problem;
    if (self->plan.count == local->count) {
        memcpy(self->features, local->chosen, (size_t)local->count * sizeof *self->features);
        return STO_OK;
    }
    sto_arena scratch = {};
    sto_candidate *candidates = STO_NEW(&scratch, sto_candidate, local->count);
    if (!candidates) return STO_OUT_OF_MEMORY(error);
    for (int64_t c = 0; c < local->count; c++) {
        const int64_t j = local->chosen[c];
        const double stiffness =
            sto_mean_square(problem->columns[j]) / (sto_term_of(&problem->penalties, j).l2 + 1e-100);
        candidates[c] = (sto_candidate){j, j == problem->features ? INFINITY : stiffness};
    }
    sto_pick_best(candidates, local->count, self->plan.count, self->features);
    sto_arena_free(&scratch);
    return STO_OK;
}

static double *block_of(const sto_hessian *self, int64_t row_output, int64_t column_output) {
    const int64_t count = self->plan.count;
    if (self->plan.coupled) return self->matrix + column_output * count * self->size + row_output * count;
    return self->matrix + row_output * count * count;
}

static void add_block(const sto_hessian *self, int64_t row_output, int64_t column_output, double sign,
                      const double *gram) {
    const int64_t count = self->plan.count;
    double *block = block_of(self, row_output, column_output);
    for (int64_t column = 0; column < count; column++) {
        sto_vector_add(block + column * self->size, sign, gram + column * count, count);
    }
}

static double unit_of(const sto_hessian *self, const sto_local *local, int64_t k) {
    return self->plan.sample ? local->totals[k] / self->plan.sample : 0;
}

/* The softmax Hessian is a sum over pairs of classes of  p_a·p_b·(e_a - e_b)(e_a - e_b)ᵀ.  In that form it stays
 * positive semi-definite when rows are sampled, and when probabilities round to 1. */
static void add_terms(const sto_hessian *self, const sto_local *local, sto_gram *gram) {
    const int64_t outputs = local->problem->outputs;
    const bool pairs = self->plan.coupled && outputs > 1;
    for (int64_t a = 0; a < outputs; a++) {
        for (int64_t b = pairs ? 0 : a; b < (pairs ? a : a + 1); b++) {
            const double unit = sto_min(unit_of(self, local, a), unit_of(self, local, b));
            const uint64_t key = sto_random(self->plan.key, (uint64_t)(a * outputs + b));
            const double *term = sto_gram_compute(gram, (sto_gram_weights){a, b, unit, key});
            add_block(self, a, a, 1, term);
            if (!pairs) continue;
            add_block(self, b, b, 1, term);
            add_block(self, a, b, -1, term);
            add_block(self, b, a, -1, term);
        }
    }
}

/* Sends one triangle of each block, packed where the factor will go. */
static void sum_over_team(const sto_hessian *self, sto_link *link) {
    const int64_t size = self->size;
    double *packed = self->factor;
    for (int64_t column = 0; column < self->blocks * size; packed += size - column++ % size)
        memcpy(packed, self->matrix + column * size + column % size, (size_t)(size - column % size) * sizeof *packed);
    sto_link_sum(link, self->factor, packed - self->factor);
    packed = self->factor;
    for (int64_t column = 0; column < self->blocks * size; packed += size - column++ % size)
        memcpy(self->matrix + column * size + column % size, packed, (size_t)(size - column % size) * sizeof *packed);
    for (int64_t b = 0; b < self->blocks; b++) sto_mirror(self->matrix + b * size * size, size);
}

/* A sample can miss a rare feature, which would then seem to have no curvature. */
static void cover_rare_features(const sto_hessian *self, const sto_local *local) {
    const sto_problem *problem = local->problem;
    for (int64_t k = 0; k < problem->outputs; k++) {
        for (int64_t c = 0; c < self->plan.count; c++) {
            const int64_t j = self->features[c];
            const double spread = sto_spread(problem, j),
                         few_rows = 2 * unit_of(self, local, k) / problem->columns[j].mass;
            double *diagonal = block_of(self, k, k) + c * (self->size + 1);
            *diagonal = sto_max(*diagonal, spread * sto_min(local->totals[k], few_rows));
        }
    }
}

/* A sample can also miss a rare combination of features. Without L2 nothing else would keep the step along it finite.
 */
static double jitter_for(const sto_problem *problem, sto_hessian_plan plan) {
    const bool unheld = plan.sample > 0 && (problem->penalties.l2 == 0 || problem->penalties.factors.count);
    return sto_max(plan.narrow ? 1e-6 : 2e-15, unheld ? 0.1 / plan.sample : 0);
}

static sto_status reserve(sto_hessian *self, const sto_problem *problem, sto_hessian_plan plan, sto_error *error) {
    const int64_t outputs = problem->outputs;
    const bool same_shape = self->matrix && plan.count == self->plan.count && plan.coupled == self->plan.coupled;
    self->plan = plan;
    self->jitter = jitter_for(problem, plan);
    self->blocks = plan.coupled ? 1 : outputs;
    self->size = plan.coupled ? plan.count * outputs : plan.count;
    const int64_t entries = self->blocks * self->size * self->size;
    if (same_shape) {
        memset(self->matrix, 0, (size_t)entries * sizeof *self->matrix);
        return STO_OK;
    }
    sto_arena_free(&self->arena);
    self->features = STO_NEW(&self->arena, int64_t, plan.count);
    self->matrix = STO_NEW(&self->arena, double, entries);
    self->factor = STO_NEW(&self->arena, double, entries);
    self->scratch = STO_NEW(&self->arena, double, plan.count *outputs);
    return self->arena.failed ? STO_OUT_OF_MEMORY(error) : STO_OK;
}

sto_status sto_hessian_build(sto_hessian *hessian, const sto_local *local, sto_hessian_plan plan, sto_error *error) {
    STO_TRY(reserve(hessian, local->problem, plan, error));
    STO_TRY(pick_features(hessian, local, error));

    sto_arena scratch = {};
    const double rows_used = plan.sample ? plan.sample : (double)local->problem->rows.count;
    sto_gram *gram = sto_gram_new(local, hessian->features, plan.count, rows_used, plan.narrow, &scratch);
    if (gram && plan.count) add_terms(hessian, local, gram);
    if (gram && local->problem->link) sum_over_team(hessian, local->problem->link);
    if (gram && plan.sample) cover_rare_features(hessian, local);
    sto_arena_free(&scratch);
    return gram ? STO_OK : STO_OUT_OF_MEMORY(error);
}

typedef struct factoring {
    sto_hessian *hessian;
    const sto_local *local;
} factoring;

static void factor_blocks(void *context, int part, int parts) {
    const sto_hessian *self = ((factoring *)context)->hessian;
    const sto_local *local = ((factoring *)context)->local;
    const int64_t size = self->size;
    for (int64_t b = part; b < self->blocks; b += parts) {
        double *factor = memcpy(self->factor + b * size * size, self->matrix + b * size * size,
                                (size_t)(size * size) * sizeof(double));
        for (int64_t v = 0; v < size; v++)
            factor[v * (size + 1)] += sto_added_curvature(local, self->features[v % self->plan.count]);
        if (!sto_watch_cancelled(local->problem->watch))
            sto_cholesky(local->blas, factor, size, self->jitter, self->scratch + b * size);
    }
}

void sto_hessian_factor(sto_hessian *hessian, const sto_local *local) {
    factoring job = {hessian, local};
    sto_pool_run(local->problem->pool, sto_pool_parts(local->problem->pool, (double)hessian->blocks, 1), factor_blocks,
                 &job);
}

void sto_hessian_solve(const sto_hessian *hessian, const sto_local *local, double *vector) {
    const sto_problem *problem = local->problem;
    const int64_t outputs = problem->outputs, count = hessian->plan.count;
    if (outputs > 1) sto_remove_class_means(problem, vector);
    for (int64_t v = 0; v < count * outputs; v++) {
        hessian->scratch[v] = sto_centred_gradient(problem, vector, hessian->features[v % count], v / count);
    }
    for (int64_t b = 0; b < hessian->blocks; b++) {
        sto_cholesky_solve(local->blas, hessian->factor + b * hessian->size * hessian->size, hessian->size,
                           hessian->scratch + b * hessian->size);
    }
    for (int64_t j = 0, chosen = 0, held = 0; j <= problem->features; j++) {
        const bool is_chosen = chosen < local->count && local->chosen[chosen] == j;
        const bool is_held = held < count && hessian->features[held] == j;
        for (int64_t k = 0; k < outputs; k++) {
            const double diagonal =
                is_chosen ? local->totals[k] * sto_spread(problem, j) + sto_added_curvature(local, j) : INFINITY;
            vector[j * outputs + k] =
                is_held ? hessian->scratch[k * count + held] : sto_centred_gradient(problem, vector, j, k) / diagonal;
        }
        chosen += is_chosen;
        held += is_held;
    }
    sto_uncentre(problem, vector);
    if (outputs > 1) sto_remove_class_means(problem, vector);
}

void sto_hessian_keep(sto_hessian *hessian, const sto_problem *problem, int64_t most_unknowns, sto_keeper *keeper) {
    sto_hessian_plan plan = hessian->plan;
    plan.coupled = sto_keep_count(keeper, plan.coupled, 1);
    plan.narrow = sto_keep_count(keeper, plan.narrow, 1);
    plan.count = sto_keep_count(keeper, plan.count,
                                sto_imin(problem->features + 1, most_unknowns / (plan.coupled ? problem->outputs : 1)));
    STO_KEEP(keeper, plan.sample);
    if (keeper->loading && reserve(hessian, problem, plan, nullptr) != STO_OK) keeper->failed = true;
    sto_keep_rising(keeper, hessian->features, plan.count, problem->features);
    STO_KEEP_ARRAY(keeper, hessian->matrix, hessian->blocks * hessian->size * hessian->size);
    STO_KEEP_ARRAY(keeper, hessian->factor, hessian->blocks * hessian->size * hessian->size);
}
