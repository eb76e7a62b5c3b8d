/* The engine that does just what the equations say, to every weight at every step. It takes any rule and penalty. */
#include "linear/methods/cell_kernels.h"
#include "linear/methods/stepping.h"
#include "optim/vector.h"

typedef struct dense {
    sto_engine engine;
    const sto_cell_kernels *kernels;
    sto_term *terms; /* by weight; null if nothing follows the rule */
    double *l2, *gradient, *point, *metric;
} dense;

static void score(sto_engine *engine, const sto_method *m, int64_t position, double *z) {
    const dense *self = (dense *)engine;
    const sto_problem *problem = m->problem;
    if (problem->outputs == 1) {
        double product;
        self->kernels->dot(&problem->rows, position, &(sto_cells){m->weights, 1, 0}, &product);
        *z += product;
        return;
    }
    problem->row_kernels->scores(&problem->rows, (sto_span){position, position + 1}, m->weights, problem->outputs, z);
}

static void add_rows(const sto_problem *problem, const sto_batch *batch, const double *factors, double *target) {
    for (int64_t row = 0; row < batch->count; row++) {
        const sto_span span = {batch->positions[row], batch->positions[row] + 1};
        problem->row_kernels->accumulate(&problem->rows, span, factors + row * problem->outputs, problem->outputs,
                                         target);
    }
}

/* Shrinking and then projecting, with the proximal L2 added to the metric, is the exact proximal step of the whole. */
static void settle(dense *self, const sto_method *m, const sto_slice *slice) {
    double *metric = sto_rule_has_metric(&m->rule) ? self->metric : nullptr;
    m->loops->read(&m->rule, slice, self->point, metric);
    for (int64_t at = 0; at < slice->size; at++) {
        self->point[at] = sto_settle(m, self->terms[at], self->point[at], metric ? metric[at] : 1);
    }
    if (metric && m->ball.id != STO_CONSTRAINT_NONE) {
        for (int64_t at = 0; at < slice->size; at++) metric[at] += m->rule.step * (self->terms[at].l2 - self->l2[at]);
    }
    sto_project(&m->ball, self->point, metric, slice->size, nullptr);
    m->loops->write(&m->rule, slice, self->point);
}

void sto_dense_move(sto_engine *engine, sto_method *m, double *gradient) {
    dense *self = (dense *)engine;
    const sto_slice slice = {
        sto_feature_weights(m->problem), m->weights, gradient, {m->state[0], m->state[1], m->state[2]}};
#pragma omp simd
    for (int64_t at = 0; at < slice.size; at++) gradient[at] += self->l2[at] * m->weights[at];
    m->loops->update(&m->rule, &slice);
    if (self->terms) settle(self, m, &slice);
    if (m->averaging) sto_vector_add(m->sum, 1, m->weights, slice.size);
}

static void step(sto_engine *engine, sto_method *m, const sto_batch *batch) {
    dense *self = (dense *)engine;
    const int64_t size = sto_feature_weights(m->problem);
    sto_vector_clear(self->gradient, size);
    if (m->table) sto_vector_add(self->gradient, batch->drift_share, m->drift, size);
    add_rows(m->problem, batch, batch->push, self->gradient);
    sto_dense_move(engine, m, self->gradient);
    if (m->table) add_rows(m->problem, batch, batch->learn, m->drift);
}

sto_engine *sto_dense_engine_new(const sto_method *method, sto_arena *arena) {
    const sto_problem *problem = method->problem;
    const int64_t size = sto_feature_weights(problem);
    const bool settles = sto_penalties_kink(&problem->penalties) || method->ball.id != STO_CONSTRAINT_NONE ||
                         method->rule.id == STO_RULE_ADAGRAD;
    dense *self = STO_NEW(arena, dense, 1);
    if (!self) return nullptr;
    *self = (dense){.engine = {.score = score, .step = step},
                    .kernels = STO_PICK_ISA(sto_cell_kernels),
                    .terms = settles ? STO_NEW(arena, sto_term, size) : nullptr,
                    .l2 = STO_NEW(arena, double, size),
                    .gradient = STO_NEW(arena, double, size),
                    .point = STO_NEW(arena, double, size),
                    .metric = STO_NEW(arena, double, size)};
    if (arena->failed) return nullptr;
    for (int64_t at = 0; at < size; at++) {
        const sto_term term = sto_term_of(&problem->penalties, at / problem->outputs);
        self->l2[at] = sto_l2_in_gradient(&method->rule, term);
        if (self->terms) self->terms[at] = term;
    }
    return &self->engine;
}
