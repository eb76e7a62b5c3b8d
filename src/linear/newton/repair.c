#include "linear/newton/repair.h"

#include "base/error.h"
#include "linear/blas.h"
#include "linear/newton/active_set.h"
#include "linear/newton/working_set.h"

enum { MOST_RAW = 64, MOST_RAW_WEIGHTS = 512 };

double sto_raw_threshold(const sto_problem *problem) {
    const int64_t most = sto_imin(MOST_RAW, MOST_RAW_WEIGHTS / problem->outputs);
    double largest[MOST_RAW + 1] = {0}; /* falling */
    for (int64_t j = 0; j < problem->features; j++) {
        const double size = sto_rawness(problem, j);
        if (size <= sto_max(largest[most], 30)) continue;
        int64_t place = most;
        for (; place > 0 && largest[place - 1] < size; place--) largest[place] = largest[place - 1];
        largest[place] = size;
    }
    return largest[0] > largest[most] ? sto_max(largest[most], 30) : INFINITY;
}

static sto_status repair(sto_local *local, sto_hessian *hessian, sto_arena *arena, double *slopes, sto_error *error) {
    const sto_problem *problem = local->problem;
    int64_t *chosen = STO_NEW(arena, int64_t, MOST_RAW + 1);
    double *step = STO_NEW(arena, double, sto_weight_count(problem)),
           *moves = STO_NEW(arena, double, sto_score_count(problem));
    if (arena->failed) return STO_OUT_OF_MEMORY(error);
    for (int64_t j = 0; j <= problem->features; j++) {
        if ((j == problem->features || sto_is_raw(problem, j)) && sto_can_move(problem, j)) chosen[local->count++] = j;
    }
    local->chosen = chosen;
    STO_TRY(sto_hessian_build(hessian, local, (sto_hessian_plan){.count = local->count, .coupled = true}, error));
    STO_TRY(sto_active_set_step(hessian, local, step, error));
    sto_uncentre(problem, step);
    sto_add_slope_changes(local, step, moves, slopes);
    return STO_OK;
}

sto_status sto_repair_dual(const sto_problem *problem, sto_passes *passes, const double *weights,
                           const double *gradient, double *slopes, sto_error *error) {
    const bool kinked = sto_loss_has_kink(&problem->loss);
    sto_local local = {.problem = problem,
                       .passes = passes,
                       .blas = sto_blas_of(problem->settings),
                       .weights = weights,
                       .slopes = slopes,
                       .gradient = gradient,
                       .smoothing = kinked ? 1 / sto_typical_curvature(problem, 1) : 0};
    if (!local.blas) return STO_OK;
    sto_hessian hessian = {0};
    sto_arena arena = {0};
    sto_hold_blas(local.blas, true);
    const sto_status status = repair(&local, &hessian, &arena, slopes, error);
    sto_hold_blas(local.blas, false);
    sto_arena_free(&hessian.arena);
    sto_arena_free(&arena);
    return status;
}
