/* The update rules: how one gradient moves the parameters. The equations are in rule_equations.h. */
#ifndef STO_OPTIM_RULE_H
#define STO_OPTIM_RULE_H

#include <math.h>

#include "base/cpu.h"
#include "optim/projection.h"

typedef enum sto_rule_id { STO_RULE_SGD, STO_RULE_MOMENTUM, STO_RULE_ADAGRAD, STO_RULE_ADAM } sto_rule_id;
typedef enum sto_momentum_form { STO_MOMENTUM_HEAVY_BALL, STO_MOMENTUM_BUFFER } sto_momentum_form;

typedef struct sto_rule {
    sto_rule_id id;
    int states;       /* how many arrays it remembers */
    bool tracks_move; /* its state is x - x_prev, which a projection changes */
    bool buffered, nesterov;
    double momentum, dampening, beta1, beta2, epsilon;
    double gradient_scale, clip, coupled_decay, decoupled_decay;

    /* These follow from the step. */
    double step, shrink;
    double intake, along_state, along_gradient; /* momentum */
    double mean_step, root_scale;               /* adam's corrections for its start at zero */
} sto_rule;

/* The rule that a solver moves by, which is sgd's for gd, sag, saga and svrg. */
sto_rule sto_rule_of(const sto_settings *settings, sto_solver_id solver);

/* Readies the rule for step t = 1, 2, … */
void sto_rule_set_step(sto_rule *rule, double step, int64_t t);

static inline bool sto_rule_has_metric(const sto_rule *rule) { return rule->id >= STO_RULE_ADAGRAD; }

/* Parameters with their gradient and state, all of one element type. */
typedef struct sto_slice {
    int64_t size;
    void *x;
    const void *gradient;
    void *state[STO_MAX_STATES];
} sto_slice;

/* Elements begin … begin + size - 1, each of `width` bytes. */
sto_slice sto_slice_part(const sto_slice *whole, int64_t begin, int64_t size, size_t width);

typedef struct sto_rule_loops {
    size_t width; /* of an element */
    void (*update)(const sto_rule *rule, const sto_slice *slice);
    /* Copies x to `point`, and the weights of the rule's norm to `metric` unless that is null. */
    void (*read)(const sto_rule *rule, const sto_slice *slice, double *point, double *metric);
    /* Makes `point` the end of the step just taken. */
    void (*write)(const sto_rule *rule, const sto_slice *slice, const double *point);
    double (*sum_squares)(const void *values, int64_t size);
} sto_rule_loops;

typedef struct sto_rule_kernels {
    sto_rule_loops of[2]; /* by sto_type */
} sto_rule_kernels;

STO_DECLARE_PER_ISA(sto_rule_kernels, sto_rule_kernels);

/* Ends a step by projecting in the rule's norm. `work` holds twice the slice's size. */
sto_status sto_rule_project(const sto_rule_loops *loops, const sto_rule *rule, const sto_slice *slice,
                            const sto_set *set, double *work, sto_error *error);

#define REAL double
#define TYPED(name) name
#include "optim/rule_equations.h"
#undef REAL
#undef TYPED

#endif
