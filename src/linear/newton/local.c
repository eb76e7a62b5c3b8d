#include "linear/newton/local.h"

void sto_add_slope_changes(const sto_local *local, const double *step, double *moves, double *slopes) {
    const sto_problem *problem = local->problem;
    const int64_t outputs = problem->outputs;
    sto_passes_run(local->passes, (sto_pass){.weights = step, .scores = moves, .product_only = true});
    for (int64_t i = 0; outputs == 1 && i < problem->rows.count; i++) {
        slopes[i] += sto_curvature_at(problem, local->slopes, local->smoothing, i, 0) * moves[i];
    }
    for (int64_t i = 0; outputs > 1 && i < problem->rows.count; i++) {
        double mean = 0;
        for (int64_t k = 0; k < outputs; k++) mean += sto_probability_at(local, i, k) * moves[i * outputs + k];
        for (int64_t k = 0; k < outputs; k++)
            slopes[i * outputs + k] += sto_probability_at(local, i, k) * (moves[i * outputs + k] - mean);
    }
}

void sto_remove_class_means(const sto_problem *problem, double *vector) {
    for (int64_t j = 0; j <= problem->features; j++, vector += problem->outputs) {
        double mean = 0;
        for (int64_t k = 0; k < problem->outputs; k++) mean += vector[k] / (double)problem->outputs;
        for (int64_t k = 0; k < problem->outputs; k++) vector[k] -= mean;
    }
}
