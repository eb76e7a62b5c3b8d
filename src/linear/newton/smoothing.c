#include "linear/newton/smoothing.h"

static void set_amount(sto_smoothing *self, double amount) {
    self->anchors = self->room;
    self->amount = amount;
    self->least = 1e-9 * amount;
    self->last_mismatch = INFINITY;
}

/* At first the smoothing spans the typical distance of a score from its kink, so that most rows have curvature. */
bool sto_smoothing_begin(sto_smoothing *smoothing, const sto_problem *problem, double mean_loss) {
    if (!smoothing->room) return false;
    const bool was_smoothed = smoothing->anchors;
    const double amount = problem->loss.classifies ? 2 : 2 / sto_typical_curvature(problem, mean_loss);
    *smoothing = (sto_smoothing){.room = smoothing->room, .scaled_for = 1};
    if (amount > 20 * problem->loss.softness) set_amount(smoothing, amount);
    return was_smoothed || smoothing->anchors;
}

/* On separable data the slopes are as small as the objective. Unless the smoothing grows to match, the rows that
 * matter lie within rounding of their kinks. */
bool sto_smoothing_rescale(sto_smoothing *smoothing, const sto_problem *problem, double objective) {
    const bool penalised = problem->penalties.l2 > 0 || problem->penalties.l1 > 0;
    if (!smoothing->room || !problem->loss.classifies || !penalised) return false;
    if (objective > 1e-3 * smoothing->scaled_for || objective < 1e-100) return false;
    set_amount(smoothing, 0.1 / objective);
    smoothing->scaled_for = objective;
    memset(smoothing->room, 0, (size_t)problem->rows.count * sizeof *smoothing->room);
    return true;
}

/* Less smoothing makes each move of the anchors count for more, but the problem between moves harder. */
void sto_smoothing_move(sto_smoothing *smoothing, const sto_problem *problem, const double *slopes) {
    memcpy(smoothing->room, slopes, (size_t)problem->rows.count * sizeof *slopes);
    if (smoothing->mismatch > 0.01 * smoothing->last_mismatch) {
        const double shrink = smoothing->steps <= 3 ? 0.2 : smoothing->steps <= 8 ? 0.4 : 0.7;
        smoothing->amount = sto_max(shrink * smoothing->amount, smoothing->least);
    }
    smoothing->last_mismatch = smoothing->mismatch;
    smoothing->steps = 0;
}

void sto_smoothing_measure(sto_smoothing *smoothing, const sto_problem *problem, const double *slopes,
                           sto_loss_sums loss) {
    if (!smoothing->anchors) return;
    double distance = 0;
#pragma omp simd reduction(+ : distance)
    for (int64_t i = 0; i < problem->rows.count; i++)
        distance += problem->share[i] * sto_square(slopes[i] - smoothing->anchors[i]);
    smoothing->pull = smoothing->amount * sto_link_total(problem->link, distance);
    smoothing->mismatch = sto_max(loss.exact - loss.smoothed - smoothing->pull / 2, 0);
    smoothing->steps++;
}

void sto_smoothing_keep(sto_smoothing *smoothing, const sto_problem *problem, sto_keeper *keeper) {
    if (!smoothing->room) return;
    smoothing->anchors = sto_keep_count(keeper, smoothing->anchors != nullptr, 1) ? smoothing->room : nullptr;
    smoothing->steps = (int)sto_keep_count(keeper, smoothing->steps, INT32_MAX / 2);
    double *numbers[] = {&smoothing->amount,   &smoothing->least, &smoothing->scaled_for,
                         &smoothing->mismatch, &smoothing->pull,  &smoothing->last_mismatch};
    for (size_t n = 0; n < sizeof numbers / sizeof *numbers; n++) STO_KEEP(keeper, *numbers[n]);
    STO_KEEP_ARRAY(keeper, smoothing->room, problem->rows.count);
}
