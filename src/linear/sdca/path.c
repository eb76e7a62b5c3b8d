#include "linear/sdca/path.h"

#include "linear/certificate.h"

sto_sdca_path sto_sdca_path_new(const sto_problem *problem, sto_arena *arena) {
    return (sto_sdca_path){.earlier = {STO_NEW(arena, double, sto_weight_count(problem)),
                                       STO_NEW(arena, double, sto_score_count(problem)),
                                       STO_NEW(arena, double, sto_weight_count(problem))},
                           .corrections = STO_NEW(arena, double, sto_score_count(problem))};
}

/* How far to go on, in units of the last move. Solutions move in step with something between the penalty and its log.
 */
static double reach_towards(double strength, const double *before) {
    if (before[0] == before[1] || before[0] == 0 || before[1] == 0) return 0;
    const double plain = (strength - before[0]) / (before[0] - before[1]);
    return plain > 0 ? sto_min(sqrt(plain * log(strength / before[0]) / log(before[0] / before[1])), 1) : 0;
}

static void extend(double *now, double *earlier, int64_t count, double reach) {
    for (int64_t at = 0; at < count; at++) {
        const double last = now[at];
        now[at] += reach * (last - earlier[at]);
        earlier[at] = last;
    }
}

/* A weight stops at a kink that it would pass. */
static void confine_weights(const sto_problem *problem, double *weights, const double *before) {
    for (int64_t j = 0; j < problem->features; j++) {
        const sto_term term = sto_term_of(&problem->penalties, j);
        for (int64_t at = j * problem->outputs; at < (j + 1) * problem->outputs; at++) {
            const bool crossed = term.l1 > 0 && weights[at] * before[at] <= 0;
            weights[at] = sto_clamp(crossed ? 0 : weights[at], term.lower, term.upper);
        }
    }
}

/* The next solution is sought ahead of the last two. G is linear in the slopes, so
 * only the rows whose slopes would leave the domain need be read. */
void sto_sdca_path_step(sto_sdca_path *path, const sto_problem *problem, sto_passes *passes, sto_sdca_point now,
                        double *spare_gradient) {
    const int64_t weights = sto_weight_count(problem), scores = sto_score_count(problem);
    const double reach = reach_towards(problem->penalties.l1 + problem->penalties.l2, path->strengths);
    extend(now.weights, path->earlier.weights, weights, reach);
    extend(now.slopes, path->earlier.slopes, scores, reach);
    extend(now.gradient, path->earlier.gradient, weights, reach);
    if (sto_penalties_kink(&problem->penalties)) confine_weights(problem, now.weights, path->earlier.weights);

    memcpy(path->corrections, now.slopes, (size_t)scores * sizeof *now.slopes);
    if (!sto_clip_dual(problem, now.slopes)) return;
    for (int64_t at = 0; at < scores; at++) path->corrections[at] = now.slopes[at] - path->corrections[at];
    sto_passes_run(passes, (sto_pass){.dual = path->corrections, .gradient = spare_gradient});
    for (int64_t at = 0; at < weights; at++) now.gradient[at] += spare_gradient[at];
}
