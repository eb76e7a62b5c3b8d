#include "linear/team/exchange.h"

#include "linear/sdca/state.h"
#include "linear/team/guard.h"

/* With fewer rounds, each instalment of the allowance jolts the weights. */
enum { FEWEST_ROUNDS = 3, MOST_ROUNDS = 8 };

/* About how much of its way a slope goes in one visit. */
static constexpr double GRANTED = 0.6;

struct sto_exchange {
    sto_sdca *sdca;
    sto_problem alone; /* for passes that stay with this worker */
    sto_passes *passes;
    double *own;       /* this worker's part of G, while allowances are in use */
    double *allowance; /* for each round */
    double *message;   /* has only the features that occur */
    bool allowing, surveyed;
    sto_guard guard;
    sto_footing footing;
    double excess, earlier_excess;
};

/* A small worker that counted its changes by its true share would hardly move. */
static void plan(sto_sdca *sdca) {
    const sto_problem *problem = sdca->problem;
    const double root = sqrt(problem->own_share), roots = sto_link_total(problem->link, root);
    sdca->crowd = sto_max(1, sto_link_total(problem->link, root > 0 ? sdca->threads : 0));
    sdca->own_crowd = sdca->least_counted = root > 0 ? sdca->threads * roots / root : 1;
    const double entries_per_turn = (double)problem->all_entries / sdca->crowd;
    sdca->rounds =
        (int)sto_clamp(entries_per_turn / (2e4 + 12 * (double)problem->features), FEWEST_ROUNDS, MOST_ROUNDS);
    sdca->chase = sto_min(2, sqrt(sdca->rounds));
}

sto_exchange *sto_exchange_new(sto_sdca *sdca, sto_arena *arena) {
    const int64_t size = sto_weight_count(sdca->problem);
    sto_exchange *self = STO_NEW(arena, sto_exchange, 1);
    if (!self) return nullptr;
    *self = (sto_exchange){.sdca = sdca,
                           .alone = *sdca->problem,
                           .own = STO_NEW(arena, double, size),
                           .allowance = STO_NEW(arena, double, size),
                           .message = STO_NEW(arena, double, size),
                           .guard = sto_guard_new(sdca->problem, arena)};
    self->alone.link = nullptr;
    self->passes = sto_passes_new(&self->alone, arena);
    plan(sdca);
    return arena->failed ? nullptr : self;
}

static bool occurs(const sto_problem *problem, int64_t j) { return problem->columns[j].mass > 0; }

/* Costs a pass over this worker's rows, and leaves its part of the gradient in `allowance`. */
static void survey(sto_exchange *self) {
    sto_sdca *sdca = self->sdca;
    const sto_pass pass = {.weights = sdca->weights, .gradient = self->allowance};
    self->footing = sto_guard_judge(&self->guard, sto_passes_run(self->passes, pass).exact, sdca->weights);
    /* The certificate will ask for slopes, and the ascent's own are as lost as its weights. */
    if (self->footing == STO_LOST)
        sto_passes_run(self->passes, (sto_pass){.weights = sdca->weights, .slopes = sdca->slopes});
}

/* Far from the optimum the gradient is no guide, and under the Poisson loss it would drive the weights further off. */
static void find_allowance(sto_exchange *self) {
    const sto_sdca *sdca = self->sdca;
    const sto_problem *problem = sdca->problem;
    const int64_t size = sto_weight_count(problem);
    if (self->footing != STO_SOUND) {
        memset(self->allowance, 0, (size_t)size * sizeof *self->allowance);
        return;
    }
    for (int64_t at = 0; at < size; at++) self->message[at] = self->allowance[at] -= self->own[at];
    sto_link_sum(problem->link, self->message, size);
    for (int64_t at = 0; at < size; at++)
        self->allowance[at] = GRANTED / sdca->rounds * (self->allowance[at] - problem->own_share * self->message[at]);
}

static void begin_epoch(sto_exchange *self, int64_t epoch) {
    if (epoch == 1) {
        self->allowing = self->surveyed = false;
        self->footing = STO_SOUND;
        sto_guard_begin(&self->guard, self->sdca->weights);
    }
    if (self->surveyed && !self->allowing) {
        self->allowing = true;
        sto_passes_run(self->passes, (sto_pass){.dual = self->sdca->slopes, .gradient = self->own});
    }
    if (self->allowing) find_allowance(self);
}

void sto_exchange_begin_round(sto_exchange *exchange, int64_t epoch) {
    const sto_sdca *sdca = exchange->sdca;
    const sto_problem *problem = sdca->problem;
    if (sdca->round == 0) begin_epoch(exchange, epoch);
    for (int t = 0; t < sdca->threads && exchange->allowing; t++) {
        for (int64_t j = 0; j <= problem->features; j++) {
            sto_cell *cell = sto_sdca_cell(sdca, t, j);
            for (int64_t k = 0; k < problem->outputs; k++)
                cell->free[k] += cell->step * exchange->allowance[j * problem->outputs + k] / sdca->threads;
        }
    }
}

/* Returns how many numbers it wrote. */
static int64_t write_changes(sto_exchange *self) {
    const sto_sdca *sdca = self->sdca;
    const sto_problem *problem = sdca->problem;
    double *next = self->message;
    for (int64_t j = 0; j <= problem->features; j++) {
        const double step = sto_sdca_cell(sdca, 0, j)->step;
        for (int64_t k = 0, at = j * problem->outputs; k < problem->outputs && occurs(problem, j); k++, at++, next++) {
            double moved = 0;
            for (int t = 0; t < sdca->threads; t++) moved += sto_sdca_cell(sdca, t, j)->free[k] - sdca->free[at];
            *next = step > 0 ? (self->allowing ? self->allowance[at] : 0) - moved / step : 0;
            if (self->allowing) self->own[at] += *next;
        }
    }
    return next - self->message;
}

void sto_exchange_end_round(sto_exchange *exchange) {
    const sto_sdca *sdca = exchange->sdca;
    const sto_problem *problem = sdca->problem;
    sto_link_sum(problem->link, exchange->message, write_changes(exchange));
    const double *next = exchange->message;
    for (int64_t j = 0; j <= problem->features; j++) {
        for (int64_t k = 0, at = j * problem->outputs; k < problem->outputs && occurs(problem, j); k++, at++) {
            sdca->free[at] -= sdca->softness[j] * *next++;
            for (int t = 0; t < sdca->threads; t++) sto_sdca_cell(sdca, t, j)->free[k] = sdca->free[at];
        }
    }
}

/* All have tallied the same features, so the leader speaks for those. Each sample stands for its worker's rows. */
void sto_exchange_tally(sto_exchange *exchange, sto_sdca_tally *tally) {
    const sto_problem *problem = exchange->sdca->problem;
    const double scale = tally->probed > 0 ? problem->own_share / tally->probed : 0;
    sto_sdca_tally own = sto_link_rank(problem->link) == problem->link->leader ? *tally : (sto_sdca_tally){};
    own.loss = scale * tally->loss;
    own.rows_mismatch = scale * tally->rows_mismatch;
    own.probed = problem->own_share;
    sto_link_sum(problem->link, (double *)&own, sizeof own / sizeof(double));
    *tally = own;
    exchange->earlier_excess = exchange->excess;
    exchange->excess = own.rows_mismatch + own.weights_mismatch + own.overshoot * own.lasso;

    /* Allowances start once an epoch gains less than it would on one worker. */
    exchange->surveyed |= exchange->sdca->epochs > 0 && !(exchange->excess < exchange->earlier_excess / 6);
    if (exchange->surveyed && !sto_watch_cancelled(problem->watch)) survey(exchange);
    if (exchange->footing == STO_LOST) tally->rows_mismatch = INFINITY; /* a stall, so Newton's method takes over */
}

bool sto_exchange_lost_ground(const sto_exchange *exchange) {
    return exchange->allowing && exchange->excess > 1.1 * exchange->earlier_excess;
}
