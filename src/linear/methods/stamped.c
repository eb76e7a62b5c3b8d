/* The engine for sparse rows at a constant step, when the update is more than a scaling: momentum, adagrad, L1 and
 * bounds. Each weight records the last step that it has taken, and catches up when a row next needs it. */
#include "linear/methods/catch_up.h"
#include "linear/methods/stepping.h"

enum { KNOWN_TRAVELS = 8192 };

typedef struct record {
    double w;
    double memory; /* the rule's state; for sgd's rule, which has none, the drift */
    double gradient;
    int64_t stamp;
} record;

typedef struct stamped {
    sto_engine engine;
    record *records;
    sto_coasts *coasts; /* for momentum */
    bool uniform;       /* every feature has this term: */
    sto_term term;
    sto_travel known[KNOWN_TRAVELS]; /* by count, when every feature decays alike */
    int64_t known_count;
} stamped;

static double *memory_of(const sto_method *m) { return m->rule.states ? m->state[0] : m->drift; }

STO_INLINE sto_term term_of(const stamped *self, const sto_method *m, int64_t j) {
    return self->uniform ? self->term : sto_term_of(&m->problem->penalties, j);
}

STO_INLINE sto_idle_step idle_step_of(const sto_rule *rule, sto_term term, double memory) {
    if (rule->id == STO_RULE_SGD) {
        return (sto_idle_step){rule->step * term.l2, rule->step * memory, rule->step * term.l1, term.lower, term.upper};
    }
    const double step = rule->step / (sto_metric(rule, memory) + rule->step * term.l2);
    return (sto_idle_step){step * term.l2, 0, step * term.l1, term.lower, term.upper};
}

/* Most weights rest at zero or glide the whole way, and which is hard to predict, so both are found without a branch.
 */
STO_INLINE double idle(const stamped *self, const sto_idle_step *step, double w, int64_t count, double *sum) {
    const sto_travel way = count < self->known_count ? self->known[count] : sto_travel_of(step->decay, (double)count);
    const bool rests = (w == 0) & (fabs(step->pull) <= step->threshold);
    const double move = -(step->decay * w + step->pull + copysign(step->threshold, w)) * !rests;
    const double end = w + move * way.distance;
    const bool glides = (w * end > 0) & (end >= step->lower) & (end <= step->upper) & (step->decay < 1);
    if (!(glides | (rests & (step->decay < 1)))) return sto_repeat_idle_step(step, w, count, sum);
    *sum = (double)count * w + move * way.total;
    return end;
}

/* Brings one weight up to the last step taken. */
STO_INLINE void catch_up(const stamped *self, const sto_method *m, int64_t j, int64_t at) {
    record *r = &self->records[at];
    double sum = 0;
    if (self->coasts) {
        sto_coasts_apply(self->coasts, m->steps - r->stamp, &r->w, &r->memory, &sum);
    } else {
        const sto_idle_step step = idle_step_of(&m->rule, term_of(self, m, j), r->memory);
        r->w = idle(self, &step, r->w, m->steps - r->stamp, &sum);
    }
    if (m->averaging) m->sum[at] += sum;
    r->stamp = m->steps;
}

static void load(sto_engine *engine, const sto_method *m) {
    stamped *self = (stamped *)engine;
    const double *memory = memory_of(m);
    for (int64_t at = 0; at < sto_feature_weights(m->problem); at++) {
        self->records[at] = (record){m->weights[at], memory[at], 0, m->steps};
    }
    if (self->coasts) sto_coasts_fill(self->coasts, &m->rule, m->problem->penalties.l2);
    if (self->uniform && m->rule.id == STO_RULE_SGD)
        self->known_count = sto_imin(KNOWN_TRAVELS, m->sampler.epoch_steps);
    for (int64_t i = 0; i < self->known_count; i++)
        self->known[i] = sto_travel_of(m->rule.step * self->term.l2, (double)i);
}

static void flush(sto_engine *engine, sto_method *m) {
    const stamped *self = (stamped *)engine;
    double *memory = memory_of(m);
    for (int64_t j = 0, at = 0; j < m->problem->features; j++) {
        for (int64_t k = 0; k < m->problem->outputs; k++, at++) {
            catch_up(self, m, j, at);
            m->weights[at] = self->records[at].w;
            memory[at] = self->records[at].memory;
        }
    }
}

STO_INLINE void take_step(const stamped *self, const sto_method *m, int64_t j, int64_t at) {
    const sto_rule *rule = &m->rule;
    const sto_term term = term_of(self, m, j);
    record *r = &self->records[at];
    const double g = r->gradient + sto_l2_in_gradient(rule, term) * r->w;
    if (rule->id == STO_RULE_MOMENTUM) {
        r->w = sto_momentum(rule, r->w, g, &r->memory);
    } else if (rule->id == STO_RULE_ADAGRAD) {
        const double moved = sto_adagrad(rule, r->w, g, &r->memory);
        r->w = sto_settle(m, term, moved, sto_metric(rule, r->memory));
    } else {
        r->w = sto_settle(m, term, sto_sgd(rule, r->w, g + r->memory), 1);
    }
    if (m->averaging) m->sum[at] += r->w;
    r->gradient = 0;
    r->stamp = m->steps;
}

/* What a walk over a row's weights does, with one number per output. */
typedef enum visit { SCORE, PUSH, MOVE } visit;

STO_INLINE void walk(visit purpose, const stamped *self, const sto_method *m, int64_t position, double *numbers) {
    const sto_format format = m->problem->rows.format;
    const sto_row row = sto_row_at(format, &m->problem->rows, position);
    const int64_t outputs = m->problem->outputs;
    for (int64_t k = 0; k < outputs; k++) {
        double number = numbers[k];
        for (int64_t e = 0; e < row.count; e++) {
            const int64_t j = sto_row_index(format, row, e), at = j * outputs + k;
            const double x = sto_row_value(format, row, e);
            record *r = &self->records[at];
            if (purpose == SCORE) catch_up(self, m, j, at), number += x * r->w;
            if (purpose == PUSH) r->gradient += number * x;
            if (purpose == MOVE && r->stamp != m->steps) take_step(self, m, j, at);
            if (purpose == MOVE && m->table) r->memory += number * x;
        }
        numbers[k] = number;
    }
}

static void score(sto_engine *engine, const sto_method *m, int64_t position, double *z) {
    walk(SCORE, (stamped *)engine, m, position, z);
}

static void step(sto_engine *engine, sto_method *m, const sto_batch *batch) {
    const stamped *self = (stamped *)engine;
    const int64_t outputs = m->problem->outputs;
    for (int64_t row = 0; row < batch->count; row++) {
        walk(PUSH, self, m, batch->positions[row], batch->push + row * outputs);
    }
    for (int64_t row = 0; row < batch->count; row++) {
        walk(MOVE, self, m, batch->positions[row], batch->learn + row * outputs);
    }
}

sto_engine *sto_stamped_engine_new(const sto_method *method, sto_arena *arena) {
    const sto_penalties *penalties = &method->problem->penalties;
    const bool coasts = method->rule.id == STO_RULE_MOMENTUM;
    stamped *self = STO_NEW(arena, stamped, 1);
    if (!self) return nullptr;
    *self = (stamped){.engine = {.load = load, .flush = flush, .score = score, .step = step},
                      .records = STO_NEW(arena, record, sto_feature_weights(method->problem)),
                      .coasts = coasts ? sto_coasts_new(method->sampler.epoch_steps, arena) : nullptr,
                      .uniform =
                          sto_penalises_evenly(penalties) && penalties->lower.count <= 1 && penalties->upper.count <= 1,
                      .term = sto_term_of(penalties, 0)};
    sto_engine_keeps(&self->engine, method->problem, self->records, method->problem->outputs * (int64_t)sizeof(record));
    return arena->failed ? nullptr : &self->engine;
}
