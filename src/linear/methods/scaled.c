/* The engine for sgd, sag, saga and svrg under a plain L2 penalty. Away from the batch's features, a step only shrinks
 * the weights and moves them along the drift, so it holds them, and their running sum, as
 *
 *     w = a·u + b·drift,     sum = p·u + q·drift + r,
 *
 * and does that to all of them by changing four numbers. Where a row changes u or the drift, u and r make up for it. */
#include "linear/methods/cell_kernels.h"
#include "linear/methods/stepping.h"

typedef struct scaled {
    sto_engine engine;
    const sto_cell_kernels *kernels;
    sto_cells cells; /* u for each output, then the drift for each if there is one */
    sto_cells rest;  /* r */
    double a, b, p, q;
    double *dots, *factors, *rest_factors;
} scaled;

static void reset(scaled *self) { self->a = 1, self->b = self->p = self->q = 0; }

static void load(sto_engine *engine, const sto_method *m) {
    scaled *self = (scaled *)engine;
    const int64_t outputs = m->problem->outputs;
    for (int64_t j = 0; j < m->problem->features; j++) {
        for (int64_t k = 0; k < outputs; k++) {
            *sto_cell(&self->cells, j, k) = m->weights[j * outputs + k];
            if (m->table) *sto_cell(&self->cells, j, outputs + k) = m->drift[j * outputs + k];
            if (m->averaging) *sto_cell(&self->rest, j, k) = m->sum[j * outputs + k];
        }
    }
    reset(self);
}

/* Makes u the weights and r their sum, in the cells and in the method's arrays. */
static void flush(sto_engine *engine, sto_method *m) {
    scaled *self = (scaled *)engine;
    const int64_t outputs = m->problem->outputs;
    for (int64_t j = 0; j < m->problem->features; j++) {
        for (int64_t k = 0, at = j * outputs; k < outputs; k++, at++) {
            double *u = sto_cell(&self->cells, j, k), drift = 0;
            if (m->table) m->drift[at] = drift = *sto_cell(&self->cells, j, outputs + k);
            if (m->averaging) m->sum[at] = *sto_cell(&self->rest, j, k) += self->p * *u + self->q * drift;
            m->weights[at] = *u = self->a * *u + self->b * drift;
        }
    }
    reset(self);
}

static void score(sto_engine *engine, const sto_method *m, int64_t position, double *z) {
    scaled *self = (scaled *)engine;
    const int64_t outputs = m->problem->outputs;
    self->kernels->dot(&m->problem->rows, position, &self->cells, self->dots);
    for (int64_t k = 0; k < outputs; k++)
        z[k] += self->a * self->dots[k] + (m->table ? self->b * self->dots[outputs + k] : 0);
}

static void add_row(scaled *self, const sto_method *m, int64_t position, const double *push, const double *learn) {
    const int64_t outputs = m->problem->outputs;
    const double inverse = 1 / self->a;
    bool moves = false;
    for (int64_t k = 0; k < outputs; k++) {
        self->factors[k] = -(m->rule.step * push[k] + self->b * learn[k]) * inverse;
        self->factors[outputs + k] = learn[k];
        self->rest_factors[k] = -(self->p * self->factors[k] + self->q * learn[k]);
        moves |= push[k] != 0;
    }
    if (!moves) return;
    self->kernels->add(&m->problem->rows, position, &self->cells, self->factors);
    if (m->averaging) self->kernels->add(&m->problem->rows, position, &self->rest, self->rest_factors);
}

static void step(sto_engine *engine, sto_method *m, const sto_batch *batch) {
    scaled *self = (scaled *)engine;
    const int64_t outputs = m->problem->outputs;
    const double shrink = 1 - m->rule.step * m->problem->penalties.l2;
    self->a *= shrink;
    self->b = shrink * self->b - m->rule.step * batch->drift_share;
    /* u grows as 1/a. That only needs range, but the sum loses as many digits. */
    if (fabs(self->a) < (m->averaging ? 1e-4 : 1e-100) || fabs(self->a) > 1e4) flush(engine, m);
    for (int64_t row = 0; row < batch->count; row++) {
        add_row(self, m, batch->positions[row], batch->push + row * outputs, batch->learn + row * outputs);
    }
    self->p += self->a;
    self->q += self->b;
}

static sto_cells cells_for(const sto_problem *problem, int64_t width, sto_arena *arena) {
    const int64_t padded = (problem->features + 8) / 8 * 8;
    return (sto_cells){STO_NEW(arena, double, (padded * width)), width,
                       sto_is_dense(problem->rows.format) ? padded : 0};
}

sto_engine *sto_scaled_engine_new(const sto_method *method, sto_arena *arena) {
    const sto_problem *problem = method->problem;
    scaled *self = STO_NEW(arena, scaled, 1);
    if (!self) return nullptr;
    *self = (scaled){.engine = {.load = load, .flush = flush, .score = score, .step = step},
                     .kernels = STO_PICK_ISA(sto_cell_kernels),
                     .cells = cells_for(problem, (method->table ? 2 : 1) * problem->outputs, arena),
                     .rest = cells_for(problem, problem->outputs, arena),
                     .dots = STO_NEW(arena, double, 2 * problem->outputs),
                     .factors = STO_NEW(arena, double, 2 * problem->outputs),
                     .rest_factors = STO_NEW(arena, double, problem->outputs)};
    sto_engine_keeps(&self->engine, problem, self->cells.values, self->cells.width * (int64_t)sizeof(double));
    return arena->failed ? nullptr : &self->engine;
}
