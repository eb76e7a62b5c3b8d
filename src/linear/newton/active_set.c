/* Coordinate sweeps find which weights leave their kinks, and a linear solve settles those that have. Sweeps alone
 * crawl when columns are correlated. */
#include "linear/newton/active_set.h"

#include "base/error.h"
#include "linear/newton/cholesky.h"

enum { MOST_ROUNDS = 50, MOST_SWEEPS = 8 };

typedef struct unknown {
    sto_term term;
    double start, move, damping;
} unknown;

typedef struct programme {
    sto_hessian *hessian;
    const sto_local *local;
    int64_t size;
    unknown *unknowns;
    double *gradient; /* of the loss's model, at the moves so far */
    int64_t *free;
    double *newton;
} programme;

static double value_of(const unknown *u) { return u->start + u->move; }

static void move_by(programme *self, int64_t v, double change) {
    self->unknowns[v].move += change;
    sto_vector_add(self->gradient, change, self->hessian->matrix + v * self->size, self->size);
}

/* Lands exactly on `value`, which rounding in a sum of changes would miss. */
static void move_to(programme *self, int64_t v, double value) {
    unknown *u = &self->unknowns[v];
    move_by(self, v, value - value_of(u));
    u->move = value - u->start;
}

static bool is_free(const unknown *u) {
    const double x = value_of(u);
    return u->move > u->term.lower - u->start && u->move < u->term.upper - u->start && (x != 0 || u->term.l1 == 0);
}

/* Returns about twice what the sweep gained, and counts the weights that left or reached a kink. */
static double sweep(programme *self, int64_t *changed) {
    double gain = 0;
    for (int64_t v = 0; v < self->size; v++) {
        const unknown *u = &self->unknowns[v];
        const double curvature = self->hessian->matrix[v * (self->size + 1)] * (1 + self->hessian->jitter) + u->damping;
        const double x = value_of(u), slope = self->gradient[v] + u->damping * u->move;
        const double best = sto_term_minimiser(u->term, curvature, curvature * x - slope);
        if (best == x || !isfinite(best)) continue;
        const bool was_free = is_free(u);
        move_to(self, v, best);
        *changed += was_free != is_free(u);
        gain += (curvature + u->term.l2) * sto_square(best - x);
    }
    return gain;
}

static int64_t factor_free(programme *self) {
    int64_t count = 0;
    for (int64_t v = 0; v < self->size; v++) {
        if (is_free(&self->unknowns[v])) self->free[count++] = v;
    }
    double *factor = self->hessian->factor;
    for (int64_t column = 0; column < count; column++) {
        const double *source = self->hessian->matrix + self->free[column] * self->size;
        for (int64_t row = 0; row < count; row++) factor[column * count + row] = source[self->free[row]];
        const unknown *u = &self->unknowns[self->free[column]];
        factor[column * (count + 1)] += u->term.l2 + u->damping;
    }
    sto_cholesky(self->local->blas, factor, count, self->hessian->jitter, self->hessian->scratch);
    return count;
}

/* The first kink that a weight meets when it moves with this sign. */
static double next_kink(const unknown *u, double direction) {
    const double bound = direction > 0 ? u->term.upper : u->term.lower, x = value_of(u);
    return u->term.l1 > 0 && x * direction < 0 && bound * direction > 0 ? 0 : bound;
}

/* Follows the Newton direction of the free weights as far as the first kink, and returns which weight met it, or -1. */
static int64_t advance_to_kink(programme *self, int64_t count) {
    for (int64_t f = 0; f < count; f++) {
        const int64_t v = self->free[f];
        const unknown *u = &self->unknowns[v < 0 ? 0 : v];
        const double x = value_of(u);
        self->newton[f] =
            v < 0 ? 0 : -(self->gradient[v] + u->damping * u->move + u->term.l2 * x + copysign(u->term.l1, x));
    }
    sto_cholesky_solve(self->local->blas, self->hessian->factor, count, self->newton);

    double length = 1, kink = 0;
    int64_t blocker = -1;
    for (int64_t f = 0; f < count; f++) {
        if (self->free[f] < 0 || self->newton[f] == 0) continue;
        const unknown *u = &self->unknowns[self->free[f]];
        const double at = next_kink(u, self->newton[f]), reach = (at - value_of(u)) / self->newton[f];
        if (reach < length) length = sto_max(reach, 0), kink = at, blocker = f;
    }
    for (int64_t f = 0; f < count; f++) {
        if (self->free[f] >= 0) move_by(self, self->free[f], length * self->newton[f]);
    }
    if (blocker >= 0) move_to(self, self->free[blocker], kink);
    return blocker;
}

static void settle_free(programme *self) {
    const int64_t count = factor_free(self);
    for (int64_t blocker;
         !sto_watch_cancelled(self->local->problem->watch) && (blocker = advance_to_kink(self, count)) >= 0;) {
        self->free[blocker] = -1;
        sto_cholesky_remove(self->hessian->factor, count, blocker, self->hessian->scratch);
    }
}

static void minimise(programme *self) {
    double total = 0;
    for (int round = 0; round < MOST_ROUNDS && !sto_watch_cancelled(self->local->problem->watch); round++) {
        int64_t changed = 0;
        const double gain = sweep(self, &changed);
        if (round > 0 && (changed == 0 || gain <= 1e-24 * total)) return;
        total += gain;
        for (int extra = 1; extra < MOST_SWEEPS && changed; extra++) {
            changed = 0;
            total += sweep(self, &changed);
        }
        settle_free(self);
    }
}

sto_status sto_active_set_step(sto_hessian *hessian, const sto_local *local, double *step, sto_error *error) {
    const sto_problem *problem = local->problem;
    const int64_t size = hessian->size, count = hessian->plan.count;
    sto_arena arena = {};
    programme self = {hessian,
                      local,
                      size,
                      STO_NEW(&arena, unknown, size),
                      STO_NEW(&arena, double, size),
                      STO_NEW(&arena, int64_t, size),
                      STO_NEW(&arena, double, size)};
    const bool failed = arena.failed;
    for (int64_t v = 0; v < size && !failed; v++) {
        const int64_t j = hessian->features[v % count], k = v / count;
        self.unknowns[v] = (unknown){.term = sto_term_of(&problem->penalties, j),
                                     .start = local->weights[j * problem->outputs + k],
                                     .damping = local->damping * sto_spread(problem, j)};
        self.gradient[v] = sto_centred_gradient(problem, local->gradient, j, k);
    }
    if (!failed) minimise(&self);
    for (int64_t v = 0; v < size && !failed; v++) {
        step[hessian->features[v % count] * problem->outputs + v / count] = self.unknowns[v].move;
    }
    sto_arena_free(&arena);
    return failed ? STO_OUT_OF_MEMORY(error) : STO_OK;
}
