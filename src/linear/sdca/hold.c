/* Choosing the hold. Near the geometric mean of a column's curvature and its penalty, it makes the primal and the dual
 * converge alike, and so gives a tight gap for nothing. */
#include "linear/sdca/state.h"

/* A column's part in the hold: its typical squared entry, times the root of how often it occurs. */
static double bulk_of(sto_column column) { return column.mass > 0 ? sto_mean_square(column) / sqrt(column.mass) : 0; }

/* How far, on average, a change of a row's slope moves its own score. A large problem's features are sampled. */
static double mean_reach(const sto_problem *problem, double hold) {
    const int64_t stride = problem->features / 10000 | 1;
    double sum = 0;
    for (int64_t j = 0; j < problem->features; j += stride) {
        const sto_column column = problem->columns[j];
        const double stiffness = sto_max(sto_term_of(&problem->penalties, j).l2, hold * bulk_of(column));
        if (stiffness > 0 && (hold > 0 || !sto_is_raw(problem, j))) sum += sto_mean_square(column) / stiffness;
    }
    return sum * (double)stride / (double)problem->rows.count;
}

static double choose_hold(const sto_sdca *self) {
    const sto_sdca_tuning *tuning = &self->tuning;
    const double least = 1e-6 * tuning->curvature / (double)self->problem->rows.count;
    double hold = 1e30;
    for (int round = 0; round < 6; round++) {
        hold = sto_max(least, hold * mean_reach(self->problem, hold) * tuning->curvature / tuning->boldness);
    }
    return hold;
}

static double stiffness_of(const sto_sdca *self, int64_t j, sto_term term) {
    const sto_problem *problem = self->problem;
    const bool hinge = sto_loss_has_kink(&problem->loss) && problem->loss.classifies;
    if (j == problem->features)
        return sto_max(self->tuning.hold, 30 * (hinge ? 1 : self->tuning.curvature) / (double)problem->rows.count);
    return sto_max(term.l2,
                   self->preconditioned || term.l2 == 0 ? self->tuning.hold * bulk_of(problem->columns[j]) : 0);
}

/* The threshold is rounded to float32 first and the softness follows from it, so that nothing is inexact. */
static void set_steps(sto_sdca *self, int64_t j, sto_term term) {
    double softness = sto_clamp(1 / stiffness_of(self, j, term), 1e-36, 1e36);
    const double l1 = term.l1 * (1 - self->tuning.margin * sqrt(self->problem->columns[j].mass));
    const float threshold = (float)(l1 * softness);
    if (threshold > 0 && isfinite(threshold)) softness = threshold / l1;
    self->softness[j] = softness;

    const double corrected_in_round =
        self->tuning.curvature * sto_mean_square(self->problem->columns[j]) * softness / (self->threads * self->rounds);
    const double counted = 1 + (self->threads - 1) * sto_min(1, sqrt(corrected_in_round));
    for (int t = 0; t < self->threads; t++) {
        sto_sdca_cell(self, t, j)->step = term.lower < term.upper ? (float)(softness * counted) : 0;
        sto_sdca_cell(self, t, j)->threshold = threshold;
    }
}

/* Keeps G as it is, and puts the centre at the weights. */
static void restep_feature(sto_sdca *self, const sto_penalties *stepped, int64_t j) {
    const sto_problem *problem = self->problem;
    const sto_term term = sto_term_of(&problem->penalties, j);
    const double before = self->softness[j], old_l2 = sto_term_of(stepped, j).l2;
    set_steps(self, j, term);
    for (int64_t k = 0, at = j * problem->outputs; k < problem->outputs; k++, at++) {
        const double gradient =
            before > 0 ? (self->centres[at] - self->free[at]) / before - old_l2 * self->centres[at] : self->free[at];
        const double w = self->centres[at] = self->weights[at];
        self->free[at] = term.lower < term.upper ? w - self->softness[j] * (gradient + term.l2 * w) : w;
        for (int t = 0; t < self->threads; t++) sto_sdca_cell(self, t, j)->free[k] = self->free[at];
    }
}

static void restep_part(void *context, int part, int parts) {
    sto_sdca *self = context;
    const sto_problem *problem = self->problem;
    sto_penalties stepped = problem->penalties;
    stepped.l2 = self->tuning.stepped_l2;
    const sto_span span = sto_share(problem->features + 1, part, parts);
    for (int64_t j = span.begin; j < span.end; j++) {
        if (problem->columns[j].mass > 0) restep_feature(self, &stepped, j);
    }
}

static void restep(sto_sdca *self) {
    self->tuning.hold = choose_hold(self);
    sto_pool_run(self->problem->pool, self->threads, restep_part, self);
    self->tuning.stepped_curvature = self->tuning.curvature;
    self->tuning.stepped_l2 = self->problem->penalties.l2;
}

void sto_sdca_tune(sto_sdca *self) {
    const double unheld = self->problem->penalties.l2 > 0 ? self->tuning.curvature * mean_reach(self->problem, 0) : 3;
    const double crowding = sqrt(sto_max(self->threads / 2.0, 1));
    self->tuning.boldness = sto_clamp(0.42 * sqrt(unheld), 0.6, 2) / (self->chase * crowding);
    restep(self);
}

/* Under L1 alone, one pull that exceeds the penalty loosens the bound in proportion to all the weights. Common features
 * stray furthest, so they aim a little inside it, which costs the gap only in proportion to their own weights. */
static bool refit_margin(sto_sdca *self, sto_sdca_tally found) {
    if (self->problem->penalties.l2 > 0 || !(found.margin_cost > 0)) return false;
    const double margin = sto_min(0.05, 0.7 * self->tol * (found.loss + found.penalty) / found.margin_cost);
    if (fabs(margin - self->tuning.margin) <= 0.25 * margin) return false;
    self->tuning.margin = margin;
    return true;
}

/* Too much hold leaves the weights lagging behind the slopes, and too little makes them noisy, which costs most at a
 * kink. Either shows in where the gap lies. Under L1 alone nearly all of it lies with the weights in any case. */
static bool refit_boldness(sto_sdca *self, int64_t epoch, sto_sdca_tally found) {
    const bool lasso = self->problem->penalties.l2 == 0;
    const double lag = (lasso ? found.overshoot * found.lasso / 300 : found.weights_mismatch / 2) / found.rows_mismatch;
    const double before = self->tuning.boldness;
    if (epoch > 2 && lag > 3 && before < 8) self->tuning.boldness *= sto_min(pow(lag, 0.25), 2);
    if (sto_loss_has_kink(&self->problem->loss) && lag < 0.015 && before > 0.2) self->tuning.boldness /= 1.4;
    return self->tuning.boldness != before;
}

void sto_sdca_retune(sto_sdca *self, int64_t epoch, sto_sdca_tally found) {
    const bool new_margin = refit_margin(self, found),
               new_boldness = self->preconditioned && refit_boldness(self, epoch, found);
    if (new_margin || new_boldness || fabs(log(self->tuning.curvature / self->tuning.stepped_curvature)) > 1)
        restep(self);
}
