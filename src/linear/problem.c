#include "linear/problem.h"

double sto_mean_label(const sto_problem *problem) {
    double mean = 0;
#pragma omp simd reduction(+ : mean)
    for (int64_t i = 0; i < problem->rows.count; i++) mean += problem->share[i] * problem->y[i];
    return sto_link_total(problem->link, mean);
}

double sto_typical_curvature(const sto_problem *problem, double mean_loss) {
    const sto_loss *loss = &problem->loss;
    if (loss->family == STO_POISSON) return sto_max(sto_mean_label(problem), 1e-30);
    if (loss->family != STO_PIECEWISE) return sto_clamp(mean_loss / 2.5, 1e-6, 0.25) / sqrt((double)problem->outputs);
    if (loss->classifies) return sto_clamp(mean_loss, 1e-6, 1);

    /* A slope climbs through its whole range over about the typical residual, which is the loss over the slope. */
    const double reach = (loss->slopes.high - loss->slopes.low) / 2;
    return 1 / sto_max(loss->softness, sto_max(mean_loss / (reach * reach), 1e-100));
}
