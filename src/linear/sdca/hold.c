/* Choosing the hold. Near the geometric mean of a column's curvature and its penalty, it makes the primal and the dual
 * converge alike, and so gives a tight gap for nothing. */
#include "linear/sdca/state.h"

/* How far, on average, a change of a row's slope moves its own score. A large problem's features are sampled. */
static double mean_reach(const sto_problem *problem, double hold) {
    const int64_t stride = problem->features / 5000 | 1;
    double sum = 0;
    for (int64_t j = 0; j < problem->features; j += stride) {
        const sto_column column = problem->columns[j];
        const double stiffness = sto_max(sto_term_of(&problem->penalties, j).l2, hold * sto_bulk_of(column));
        if (stiffness > 0 && (hold > 0 || !sto_is_raw(problem, j))) sum += sto_mean_square(column) / stiffness;
    }
    return sum * (double)stride / (double)problem->all_rows;
}

static double choose_hold(const sto_sdca *self) {
    const sto_sdca_tuning *tuning = &self->tuning;
    const double least = 1e-6 * tuning->curvature / (double)self->problem->all_rows;
    double hold = 1e30;
    for (int round = 0; round < 6; round++) {
        hold = sto_max(least, hold * mean_reach(self->problem, hold) * tuning->curvature / tuning->boldness);
    }
    return hold;
}

static void restep_part(void *context, int part, int parts) {
    const sto_sdca *self = context;
    self->feature_kernels->restep(self, sto_share(self->problem->features + 1, part, parts));
}

static void recover_part(void *context, int part, int parts) {
    const sto_sdca *self = context;
    self->feature_kernels->recover_gradient(self, sto_share(self->problem->features + 1, part, parts));
}

void sto_sdca_restep(sto_sdca *self) {
    const sto_problem *problem = self->problem;
    sto_sdca_tuning *tuning = &self->tuning;
    const bool hinge = sto_loss_has_kink(&problem->loss) && problem->loss.classifies;
    tuning->hold = choose_hold(self);
    tuning->intercept_hold = sto_max(tuning->hold, 30 * (hinge ? 1 : tuning->curvature) / (double)problem->all_rows);
    tuning->stepped_curvature = tuning->curvature;
    sto_pool_run(problem->pool, self->threads, restep_part, self);
}

void sto_sdca_tune(sto_sdca *self) {
    const double unheld = self->problem->penalties.l2 > 0 ? self->tuning.curvature * mean_reach(self->problem, 0) : 3;
    /* Workers keep their rows, unlike threads, and even out their parts of a common feature sooner under a firm hold.
     */
    const double crowding = sqrt(sto_max(self->crowd / 2, 1)) * (self->exchange ? 2 : 1);

    self->tuning.boldness = sto_clamp(0.42 * sqrt(unheld), 0.6, 2) / (self->chase * crowding);
    sto_sdca_restep(self);
}

/* Too much hold leaves the weights lagging behind the slopes, and too little makes them noisy, which costs most at a
 * kink. Either shows in where the gap lies. Under L1 alone nearly all of it lies with the weights in any case. */
static bool refit_boldness(sto_sdca *self, int64_t epoch, sto_sdca_tally found) {
    const bool lasso = self->problem->penalties.l2 == 0;
    const double lag = (lasso ? found.overshoot * found.lasso / 300 : found.weights_mismatch / 2) / found.rows_mismatch;
    const double before = self->tuning.boldness;
    if (epoch > 2 && lag > 3 && before < 8) self->tuning.boldness *= sto_min(pow(lag, 0.25), 2);
    if (sto_loss_has_kink(&self->problem->loss) && lag < 0.015 && before > 0.2) self->tuning.boldness /= 1.4;
    if (self->exchange && sto_exchange_lost_ground(self->exchange)) self->tuning.boldness = before / 2;
    return self->tuning.boldness != before;
}

void sto_sdca_retune(sto_sdca *self, int64_t epoch, sto_sdca_tally found) {
    const bool new_boldness = self->holds && refit_boldness(self, epoch, found);
    if (!new_boldness && fabs(log(self->tuning.curvature / self->tuning.stepped_curvature)) <= 1) return;
    sto_pool_run(self->problem->pool, self->threads, recover_part, self);
    sto_sdca_restep(self);
}
