#include "linear/team/guard.h"

#include "linear/pass.h"

/* Multiples of the least objective. An ascent in good health also raises the objective now and then. */
static constexpr double STRAYED = 2;
static constexpr double LOST = 1000;

static size_t bytes_of(const sto_guard *guard) { return (size_t)sto_weight_count(guard->problem) * sizeof(double); }

sto_guard sto_guard_new(const sto_problem *problem, sto_arena *arena) {
    return (sto_guard){problem, STO_NEW(arena, double, sto_weight_count(problem)), INFINITY};
}

void sto_guard_begin(sto_guard *guard, const double *weights) {
    memcpy(guard->best, weights, bytes_of(guard));
    guard->least = INFINITY;
}

sto_footing sto_guard_judge(sto_guard *guard, double own_loss, double *weights) {
    const sto_problem *problem = guard->problem;
    const double objective = sto_link_total(problem->link, own_loss) + sto_penalty_value(problem, weights);
    if (!(objective < LOST * guard->least)) {
        memcpy(weights, guard->best, bytes_of(guard));
        return STO_LOST;
    }
    if (objective < guard->least) {
        memcpy(guard->best, weights, bytes_of(guard));
        guard->least = objective;
    }
    return objective > STRAYED * guard->least ? STO_STRAYED : STO_SOUND;
}
