/* sgd, momentum, adagrad and adam on a stream: one step of the rule for each row, along the gradient of
 *
 *     row weight · (loss + penalty).
 *
 * sgd and adagrad touch only the row's features where they can, and the others catch up with the penalty later. */
#include "base/error.h"
#include "linear/methods/stepping.h"
#include "linear/online/learner.h"
#include "optim/subnormals.h"

typedef struct cell {
    double w, gradient;
    double state[STO_MAX_STATES]; /* the rule's; the lazy methods keep their stamps in what it leaves free */
} cell;

enum { KEPT_THEN = 1, CUT_THEN = 2, WEIGHT_THEN = 1 };

/* Past this, a square would overflow. */
static constexpr double LARGEST = 1e150;

static size_t cell_size(const sto_online *) { return sizeof(cell); }

static bool is_lazy(const sto_online *online) {
    if (online->ball.id != STO_CONSTRAINT_NONE) return false;
    if (online->rule.id == STO_RULE_SGD) return sto_penalises_evenly(&online->penalties);
    return online->rule.id == STO_RULE_ADAGRAD && (!online->settles || sto_schedule_is_level(&online->schedule));
}

/* `count` proximal steps of size `step`; a row of weight s takes s of them. */
static double shrink(sto_term term, double step, double count, double w) {
    const double lost = term.l2 > 0 ? -expm1(-count * log1p(step * term.l2)) : 0;
    return sto_soft_threshold(w - lost * w, term.l1 * (term.l2 > 0 ? lost / term.l2 : count * step));
}

static double idle_weight(const sto_online *online, const cell *c, sto_term term) {
    const sto_totals *now = &online->totals;
    if (online->rule.id == STO_RULE_SGD) {
        return now->kept * sto_soft_threshold(c->w / c->state[KEPT_THEN], now->cut - c->state[CUT_THEN]);
    }
    const double step = online->schedule.step / sto_metric(&online->rule, c->state[0]);
    return shrink(term, step, now->weight - c->state[WEIGHT_THEN], c->w);
}

static double weight(const sto_online *online, const sto_plane *plane, int64_t slot) {
    const cell *c = sto_cell_at(online, plane, slot);
    if (!online->settles || slot == STO_INTERCEPT_SLOT) return c->w;
    const sto_term term = sto_slot_term(online, slot);
    return sto_clamp(c->w != 0 && is_lazy(online) ? idle_weight(online, c, term) : c->w, term.lower, term.upper);
}

static void stamp(const sto_online *online, cell *c, double weight_seen) {
    if (online->rule.id == STO_RULE_ADAGRAD) c->state[WEIGHT_THEN] = weight_seen;
    if (online->rule.id != STO_RULE_SGD) return;
    c->state[KEPT_THEN] = online->totals.kept;
    c->state[CUT_THEN] = online->totals.cut;
}

static void set_weight(sto_online *online, sto_plane *plane, int64_t slot, double w) {
    cell *c = sto_cell_at(online, plane, slot);
    c->w = w;
    stamp(online, c, online->totals.weight);
}

static void scale(sto_online *online, sto_plane *plane, double factor) {
    for (int64_t slot = 0; slot < online->slots; slot++) {
        cell *c = sto_cell_at(online, plane, slot);
        c->w *= factor;
        if (online->rule.id != STO_RULE_ADAGRAD) c->state[0] *= factor;
    }
}

static void score(sto_online *online, const sto_example *row) {
    for (int64_t k = 0; k < online->outputs; k++) {
        sto_plane *plane = sto_plane_at(online, k);
        double z = row->offset;
        for (int64_t e = 0; e < row->count; e++) {
            __builtin_prefetch(sto_cell_at(online, plane, row->slots[e + STO_LOOK_AHEAD]), 1);
            const double w = weight(online, plane, row->slots[e]);
            if (online->settles) set_weight(online, plane, row->slots[e], w);
            z += w * row->x[e];
        }
        online->scores[k] = z;
    }
}

/* ---- Projecting ---- */

static double metric_of(const sto_rule *rule, const cell *c) {
    return sto_rule_has_metric(rule) ? sto_metric(rule, c->state[rule->states - 1]) : 1;
}

/* With the L2 penalty of a proximal step in the metric, shrinking and then projecting is the exact step of both. */
static sto_status project_planes(sto_online *online, sto_span planes, int64_t live, double step, sto_error *error) {
    const sto_rule *rule = &online->rule;
    const int64_t count = planes.end - planes.begin, size = count * (live - 1);
    if (!sto_room_reserve(&online->by_weight, 2 * size, 0, sizeof(double))) return STO_OUT_OF_MEMORY(error);
    double *point = online->by_weight.items, *metric = point + size;
    for (int64_t slot = 1, at = 0; slot < live; slot++) {
        const double l2 = rule->id == STO_RULE_ADAGRAD && online->settles ? sto_slot_term(online, slot).l2 : 0;
        for (int64_t k = planes.begin; k < planes.end; k++, at++) {
            const cell *c = sto_cell_at(online, sto_plane_at(online, k), slot);
            point[at] = c->w;
            metric[at] = metric_of(rule, c) + step * l2;
        }
    }
    STO_TRY(sto_project(&online->ball, point, step > 0 && sto_rule_has_metric(rule) ? metric : nullptr, size, error));
    for (int64_t slot = 1, at = 0; slot < live; slot++) {
        for (int64_t k = planes.begin; k < planes.end; k++, at++) {
            cell *c = sto_cell_at(online, sto_plane_at(online, k), slot);
            if (rule->tracks_move && step > 0) c->state[0] += point[at] - c->w;
            c->w = point[at];
        }
    }
    return STO_OK;
}

/* As in a fit, softmax has one set for all its weights, and other losses one for each output. */
static sto_status project(sto_online *online, int64_t live, double step, sto_error *error) {
    if (online->ball.id == STO_CONSTRAINT_NONE || live == 1) return STO_OK;
    for (int64_t k = 0; k < online->outputs; k += online->loss.outputs) {
        STO_TRY(project_planes(online, (sto_span){k, k + online->loss.outputs}, live, step, error));
    }
    return STO_OK;
}

sto_status sto_online_project(sto_online *online, int64_t live, sto_error *error) {
    return project(online, live, 0, error);
}

/* ---- Stepping ---- */

STO_INLINE double follow_rule(const sto_rule *rule, cell *c, double g) {
    double *state = c->state;
    if (rule->id == STO_RULE_SGD) return sto_sgd(rule, c->w, g);
    if (rule->id == STO_RULE_MOMENTUM) return sto_momentum(rule, c->w, g, state);
    if (rule->id == STO_RULE_ADAGRAD) return sto_adagrad(rule, c->w, g, state);
    if (rule->states == 2) return sto_adam(rule, c->w, g, state, state + 1);
    return sto_amsgrad(rule, c->w, g, state, state + 1, state + 2);
}

STO_INLINE void move(const sto_online *online, cell *c, int64_t slot, double row_weight) {
    const sto_rule *rule = &online->rule;
    const double gradient = c->gradient;
    c->gradient = 0;
    if (!online->settles) {
        c->w = follow_rule(rule, c, gradient);
        return;
    }
    sto_term term = sto_slot_term(online, slot);
    const double l2 = sto_l2_in_gradient(rule, term);
    const double moved = follow_rule(rule, c, gradient + row_weight * l2 * c->w);
    term.l2 -= l2;
    c->w = sto_clamp(shrink(term, sto_pace_of(rule) * rule->step / metric_of(rule, c), row_weight, moved), term.lower,
                     term.upper);
    if (rule->tracks_move) c->state[0] += c->w - moved;
    stamp(online, c, online->totals.weight + row_weight);
}

/* Moves sgd's account of idle weights on by this step. If it cannot hold the step, every weight must take it. */
static bool defer_penalty(sto_online *online, const sto_example *row) {
    if (online->rule.id != STO_RULE_SGD || !online->settles) return true;
    sto_totals *totals = &online->totals;
    const double step = row->weight * online->rule.step, kept = totals->kept * (1 - step * online->penalties.l2);
    if (kept > 1e-100) {
        totals->kept = kept;
        totals->cut += step * online->penalties.l1 / kept;
        return true;
    }
    for (int64_t k = 0; k < online->outputs; k++) {
        sto_plane *plane = sto_plane_at(online, k);
        for (int64_t slot = 0; slot < row->live; slot++) set_weight(online, plane, slot, weight(online, plane, slot));
    }
    totals->kept = 1;
    totals->cut = 0;
    return false;
}

static void step_plane(const sto_online *online, const sto_plane *plane, const sto_example *row, double push,
                       bool lazy) {
    for (int64_t e = 0; e < row->count; e++)
        ((cell *)sto_cell_at(online, plane, row->slots[e]))->gradient += push * row->x[e];
    for (int64_t slot = 0; !lazy && slot < row->live; slot++) {
        move(online, sto_cell_at(online, plane, slot), slot, row->weight);
    }
    /* NaN marks the cells that have moved, since a row may name a feature twice. */
    for (int64_t e = 0; lazy && e < row->count; e++) {
        cell *c = sto_cell_at(online, plane, row->slots[e]);
        if (!isnan(c->gradient)) move(online, c, row->slots[e], row->weight);
        c->gradient = NAN;
    }
    for (int64_t e = 0; lazy && e < row->count; e++) ((cell *)sto_cell_at(online, plane, row->slots[e]))->gradient = 0;
}

static sto_status choose_step(sto_online *online, const sto_example *row, sto_error *error) {
    const int64_t t = online->totals.rows + 1;
    double step, norm = 0, size = 0;
    STO_TRY(sto_schedule_at(&online->schedule, t, &step, error));
    for (int64_t e = 0; e < row->count; e++) norm += row->x[e] * row->x[e];
    for (int64_t k = 0; k < online->outputs; k++)
        size += fabs(online->scores[k]) + fabs(online->slopes[k]) * row->weight;
    if (!(size * sqrt(norm) * sto_max(step, 1) < LARGEST)) {
        return STO_FAIL(error, STO_ERROR_DIVERGED,
                        "step %lld would overflow the weights; take a smaller step, or the default solver",
                        (long long)t);
    }
    online->totals.norm = sto_max(online->totals.norm, row->weight * (norm + online->penalties.l2));
    if (!online->settings->given.step && !sto_rule_has_metric(&online->rule) && online->totals.norm > 0) {
        step /= online->totals.norm;
    }
    sto_rule_set_step(&online->rule, step, t);
    return STO_OK;
}

static sto_status update(sto_online *online, const sto_example *row, sto_error *error) {
    STO_TRY(choose_step(online, row, error));
    const sto_float_mode mode = sto_flush_subnormals();
    const bool lazy = is_lazy(online) && defer_penalty(online, row);
    for (int64_t k = 0; k < online->outputs; k++) {
        step_plane(online, sto_plane_at(online, k), row, row->weight * online->slopes[k], lazy);
    }
    sto_set_float_mode(mode);
    return project(online, row->live, row->weight * online->rule.step, error);
}

const sto_online_engine sto_named_engine = {cell_size, weight, set_weight, scale, score, update};
