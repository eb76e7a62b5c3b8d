/* Dual ascent's loops over the features. Each body is compiled for any problem, and again for a plain one, where it is
 * vectorised: one output, one term for all, and no bounds. */
#include "linear/sdca/state.h"

/* Copies of what the loops read, which their stores cannot alias. */
typedef struct table {
    int64_t outputs;
    int threads;
    void *cells[STO_SDCA_THREADS];
    const sto_column *columns;
    double *softness, *weights, *free, *centres;
} table;

STO_INLINE table table_of(const sto_sdca *self, int64_t outputs, int threads) {
    table t = {outputs, threads, {}, self->problem->columns, self->softness, self->weights, self->free, self->centres};
    for (int thread = 0; thread < threads; thread++) t.cells[thread] = self->workers[thread].sweep.cells;
    return t;
}

STO_INLINE sto_cell *cell_of(const table *t, int thread, int64_t j) {
    return sto_cell_at(t->cells[thread], t->outputs, j);
}

/* The features, at the head of the span, that are plain. */
static sto_span plain_part(const sto_sdca *self, sto_span span) {
    const sto_problem *problem = self->problem;
    const sto_penalties *all = &problem->penalties;
    const bool plain = problem->outputs == 1 && self->threads <= 2 && isinf(problem->raw_above) &&
                       !all->factors.count && !all->scales.count && !all->lower.count && !all->upper.count;
    return (sto_span){span.begin, plain ? sto_imax(span.begin, sto_imin(span.end, problem->features)) : span.begin};
}

STO_INLINE sto_term plain_term(double l2, double l1) { return (sto_term){l2, l1, -INFINITY, INFINITY}; }

/* -G. A move of the centre leaves it as it is. */
STO_INLINE double pull_of(const table *t, int64_t j, int64_t at, double l2) {
    const double softness = t->softness[j];
    return (t->free[at] - (1 - softness * l2) * t->centres[at]) / (softness > 0 ? softness : 1);
}

/* Adds up the threads' changes to one feature, and moves its centres by the share `chase` of their way. */
STO_INLINE void merge_feature(const table *t, int64_t j, sto_term term, double chase) {
    const double step = cell_of(t, 0, j)->step, threshold = cell_of(t, 0, j)->threshold;
    const double held = 1 - t->softness[j] * term.l2, counted = t->softness[j] / (step > 0 ? step : 1);
    for (int64_t k = 0, at = j * t->outputs; k < t->outputs; k++, at++) {
        double change = 0;
        for (int thread = 0; thread < t->threads; thread++) change += cell_of(t, thread, j)->free[k] - t->free[at];
        const double free = t->free[at] + counted * change;
        const double w = t->weights[at] = sto_clamp(sto_soft_threshold(free, threshold), term.lower, term.upper);
        const double move = chase * (w - t->centres[at]), moved = t->free[at] = free + held * move;
        t->centres[at] += move;
        for (int thread = 0; thread < t->threads; thread++) cell_of(t, thread, j)->free[k] = moved;
    }
}

STO_INLINE void merge_plain(const sto_sdca *self, sto_span span, int threads, double chase) {
    const table t = table_of(self, 1, threads);
    const sto_term term = plain_term(self->problem->penalties.l2, 0);
#pragma omp simd
    for (int64_t j = span.begin; j < span.end; j++) merge_feature(&t, j, term, chase);
}

static void merge(const sto_sdca *self, sto_span span) {
    const double chase = self->chase / self->rounds;
    const sto_span plain = plain_part(self, span);
    self->threads == 1 ? merge_plain(self, plain, 1, chase) : merge_plain(self, plain, 2, chase);
    const table t = table_of(self, self->problem->outputs, self->threads);
    for (int64_t j = plain.end; j < span.end; j++) {
        if (cell_of(&t, 0, j)->step > 0) merge_feature(&t, j, sto_term_of(&self->problem->penalties, j), chase);
    }
}

/* Under L1 alone, a pull beyond the penalty towards an open side is paid for by scaling all the slopes. */
STO_INLINE sto_sdca_tally tally_lasso(sto_term term, double w, double pull) {
    return (sto_sdca_tally){.overshoot = 1 - term.l1 / sto_max(fabs(pull), term.l1),
                            .weights_mismatch = term.l1 * fabs(w) - pull * w,
                            .lasso = pull * w};
}

STO_INLINE sto_sdca_tally tally_plain(const sto_sdca *self, sto_span span, bool lasso) {
    const table t = table_of(self, 1, 1);
    const sto_term term = plain_term(self->problem->penalties.l2, self->problem->penalties.l1);
    double penalty = 0, mismatch = 0, overshoot = 0, pulled = 0;
#pragma omp simd reduction(+ : penalty, mismatch, pulled) reduction(max : overshoot)
    for (int64_t j = span.begin; j < span.end; j++) {
        const double w = t.weights[j], pull = pull_of(&t, j, j, term.l2);
        penalty += sto_term_value(term, w);
        if (!lasso) mismatch += sto_term_mismatch(term, w, pull);
        if (!lasso) continue;
        mismatch += tally_lasso(term, w, pull).weights_mismatch;
        overshoot = sto_max(overshoot, tally_lasso(term, w, pull).overshoot);
        pulled += pull * w;
    }
    return (sto_sdca_tally){.penalty = penalty, .weights_mismatch = mismatch, .overshoot = overshoot, .lasso = pulled};
}

static sto_sdca_tally tally_weight(const sto_problem *problem, int64_t j, sto_term term, double w, double pull) {
    sto_sdca_tally found = {};
    if (!sto_is_raw(problem, j) && (term.l2 > 0 || term.l1 > 0)) {
        const bool open = term.l2 == 0 && isinf(pull > 0 ? term.upper : term.lower);
        if (open) found = tally_lasso(term, w, pull);
        if (!open) found.weights_mismatch = sto_term_mismatch(term, w, pull);
    }
    found.penalty = sto_term_value(term, w);
    return found;
}

static sto_sdca_tally tally(const sto_sdca *self, sto_span span) {
    const sto_problem *problem = self->problem;
    const sto_span plain = plain_part(self, span);
    sto_sdca_tally sums = problem->penalties.l2 > 0 ? tally_plain(self, plain, false) : tally_plain(self, plain, true);
    const table t = table_of(self, problem->outputs, 1);
    for (int64_t j = plain.end; j < span.end; j++) {
        const sto_term term = sto_term_of(&problem->penalties, j);
        for (int64_t at = j * t.outputs; at < (j + 1) * t.outputs && cell_of(&t, 0, j)->step > 0; at++)
            sto_sdca_add_tally(&sums, tally_weight(problem, j, term, t.weights[at], pull_of(&t, j, at, term.l2)));
    }
    return sums;
}

/* How many times over a thread counts its own change: from `least`, for a feature that a round hardly corrects, to
 * `most`. Even rare features add up along a direction that all rows share, which diverges if it is corrected twice
 * over. */
typedef struct stepping {
    double curvature_per_turn, least, most;
} stepping;

/* The threshold is rounded to float32 first and the softness follows from it, so that nothing is inexact. */
STO_INLINE void set_steps(const table *t, stepping rule, int64_t j, sto_term term, double stiffness) {
    const double wanted = t->columns[j].mass > 0 ? sto_clamp(1 / stiffness, 1e-36, 1e36) : 0;
    const float threshold = (float)(term.l1 * wanted);
    const double softness = t->softness[j] = threshold > 0 && threshold < INFINITY ? threshold / term.l1 : wanted;

    const double size = t->columns[j].variance + sto_square(t->columns[j].mean);
    const double counted =
        rule.least + (rule.most - rule.least) * sto_min(1, sqrt(rule.curvature_per_turn * size * softness));
    for (int thread = 0; thread < t->threads; thread++) {
        cell_of(t, thread, j)->step = term.lower < term.upper ? (float)(softness * counted) : 0;
        cell_of(t, thread, j)->threshold = threshold;
    }
}

/* Puts the centre at the weights. `free` holds G on the way in. */
STO_INLINE void place_free(const table *t, int64_t j, sto_term term) {
    for (int64_t k = 0, at = j * t->outputs; k < t->outputs; k++, at++) {
        const double w = t->centres[at] = t->weights[at];
        const double free = t->free[at] =
            term.lower < term.upper ? w - t->softness[j] * (t->free[at] + term.l2 * w) : w;
        for (int thread = 0; thread < t->threads; thread++) cell_of(t, thread, j)->free[k] = free;
    }
}

STO_INLINE void restep_plain(const sto_sdca *self, sto_span span, int threads, stepping rule, double hold) {
    const table t = table_of(self, 1, threads);
    const sto_term term = plain_term(self->problem->penalties.l2, self->problem->penalties.l1);
#pragma omp simd
    for (int64_t j = span.begin; j < span.end; j++) {
        set_steps(&t, rule, j, term, sto_max(term.l2, hold * sto_bulk_of(t.columns[j])));
        place_free(&t, j, term);
    }
}

static void restep(const sto_sdca *self, sto_span span) {
    const sto_problem *problem = self->problem;
    const sto_sdca_tuning *tuning = &self->tuning;
    const stepping rule = {tuning->curvature / (self->crowd * self->rounds), self->least_counted, self->own_crowd};
    const sto_span plain = plain_part(self, span);
    const double hold = self->holds || problem->penalties.l2 == 0 ? tuning->hold : 0;
    self->threads == 1 ? restep_plain(self, plain, 1, rule, hold) : restep_plain(self, plain, 2, rule, hold);
    const table t = table_of(self, problem->outputs, self->threads);
    for (int64_t j = plain.end; j < span.end; j++) {
        if (t.columns[j].mass == 0) continue;
        const sto_term term = sto_term_of(&problem->penalties, j);
        const double stiffness = sto_max(term.l2, (term.l2 == 0 ? tuning->hold : hold) * sto_bulk_of(t.columns[j]));
        set_steps(&t, rule, j, term, j == problem->features ? tuning->intercept_hold : stiffness);
        place_free(&t, j, term);
    }
}

static void recover_gradient(const sto_sdca *self, sto_span span) {
    const sto_span plain = plain_part(self, span);
    const sto_penalties *penalties = &self->problem->penalties;
    table t = table_of(self, 1, 1);
    const double l2 = penalties->l2;
#pragma omp simd
    for (int64_t j = plain.begin; j < plain.end; j++) t.free[j] = -pull_of(&t, j, j, l2);
    t.outputs = self->problem->outputs;
    for (int64_t j = plain.end; j < span.end; j++) {
        for (int64_t at = j * t.outputs; at < (j + 1) * t.outputs; at++)
            t.free[at] = -pull_of(&t, j, at, sto_term_of(penalties, j).l2);
    }
}

const sto_feature_kernels STO_PER_ISA(sto_feature_kernels) = {merge, tally, restep, recover_gradient};
