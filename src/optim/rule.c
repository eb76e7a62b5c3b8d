#include "optim/rule.h"

#include <float.h>

#include "base/error.h"
#include "base/numeric.h"

static sto_rule_id rule_id(sto_solver_id solver) {
    switch (solver) {
    case STO_SOLVER_MOMENTUM: return STO_RULE_MOMENTUM;
    case STO_SOLVER_ADAGRAD: return STO_RULE_ADAGRAD;
    case STO_SOLVER_ADAM: return STO_RULE_ADAM;
    default: return STO_RULE_SGD;
    }
}

sto_rule sto_rule_of(const sto_settings *settings, sto_solver_id solver) {
    const sto_rule_id id = rule_id(solver);
    const bool buffered = settings->momentum_form == STO_MOMENTUM_BUFFER;
    const double usual_epsilon = id == STO_RULE_ADAM ? 1e-8 : 1e-10;
    return (sto_rule){
        .id = id,
        .states = id == STO_RULE_ADAM ? 2 + settings->amsgrad : id != STO_RULE_SGD,
        .tracks_move = id == STO_RULE_MOMENTUM && !buffered && !settings->nesterov,
        .buffered = buffered,
        .nesterov = settings->nesterov,
        .momentum = settings->momentum,
        .dampening = settings->dampening,
        .beta1 = settings->beta1,
        .beta2 = settings->beta2,
        /* Never quite 0, or a coordinate with no gradient yet would be 0/0. */
        .epsilon = settings->given.epsilon ? sto_max(settings->epsilon, FLT_MIN) : usual_epsilon,
        .gradient_scale = settings->gradient_scale,
        .clip = settings->given.clip_value ? settings->clip_value : INFINITY,
        .coupled_decay = settings->decoupled_decay ? 0 : settings->weight_decay,
        .decoupled_decay = settings->decoupled_decay ? settings->weight_decay : 0,
        .root_scale = 1,
    };
}

/* The heavy ball multiplies a gradient by the step as it enters the state, and the buffer as it leaves. */
static void set_momentum_step(sto_rule *rule, int64_t t) {
    const double undamped = t == 1 ? 1 : 1 - rule->dampening;
    rule->intake = rule->buffered ? undamped : -rule->step;
    rule->along_state = (rule->buffered ? -rule->step : 1) * (rule->nesterov ? rule->momentum : 1);
    rule->along_gradient = rule->nesterov ? -rule->step : 0;
}

void sto_rule_set_step(sto_rule *rule, double step, int64_t t) {
    rule->step = step;
    rule->shrink = 1 - step * rule->decoupled_decay;
    if (rule->id == STO_RULE_MOMENTUM) set_momentum_step(rule, t);
    if (rule->id == STO_RULE_ADAM) {
        rule->mean_step = step / (1 - pow(rule->beta1, (double)t));
        rule->root_scale = 1 / sqrt(1 - pow(rule->beta2, (double)t));
    }
}

static void *moved(const void *array, size_t bytes) { return array ? (char *)array + bytes : nullptr; }

sto_slice sto_slice_part(const sto_slice *whole, int64_t begin, int64_t size, size_t width) {
    const size_t bytes = (size_t)begin * width;
    sto_slice part = {.size = size, .x = moved(whole->x, bytes), .gradient = moved(whole->gradient, bytes)};
    for (int k = 0; k < STO_MAX_STATES; k++) part.state[k] = moved(whole->state[k], bytes);
    return part;
}

sto_status sto_rule_project(const sto_rule_loops *loops, const sto_rule *rule, const sto_slice *slice,
                            const sto_set *set, double *work, sto_error *error) {
    double *metric = sto_rule_has_metric(rule) && set->id != STO_CONSTRAINT_BOX ? work + slice->size : nullptr;
    loops->read(rule, slice, work, metric);
    STO_TRY(sto_project(set, work, metric, slice->size, error));
    loops->write(rule, slice, work);
    return STO_OK;
}
