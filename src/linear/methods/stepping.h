/* The named gradient methods on a linear model. Every one of their steps moves, by one of optim's rules, along
 *
 *     g = drift_share·drift + Σ pushᵢ·xᵢ + l2·w,     and then sets     drift ← drift + Σ learnᵢ·xᵢ,
 *
 * with sums over the batch. The drift is the mean gradient that sag, saga and svrg remember. epoch.c turns each row's
 * score into its push and learn. An engine holds the weights in whatever form makes such steps cheap. */
#ifndef STO_LINEAR_METHODS_STEPPING_H
#define STO_LINEAR_METHODS_STEPPING_H

#include "linear/solver.h"
#include "optim/rule.h"
#include "optim/sampler.h"
#include "optim/schedule.h"

typedef struct sto_method sto_method;

/* The rows of one step, with a push and a learn for each row and output. */
typedef struct sto_batch {
    const int64_t *positions;
    int64_t count;
    double *push, *learn;
    double drift_share;
} sto_batch;

/* An engine covers the features; the intercepts always stay in the method's arrays. Its state begins with this. */
typedef struct sto_engine sto_engine;
struct sto_engine {
    /* These two copy from and to the method's arrays, around a stretch of steps. May be null. */
    void (*load)(sto_engine *self, const sto_method *method);
    void (*flush)(sto_engine *self, sto_method *method);
    void (*score)(sto_engine *self, const sto_method *method, int64_t position, double *z); /* z += x·w */
    void (*step)(sto_engine *self, sto_method *method, const sto_batch *batch);
    /* Where it keeps feature 0, and how much for each, if that is worth prefetching. */
    const char *far;
    int64_t feature_bytes;
};

static inline void sto_engine_keeps(sto_engine *engine, const sto_problem *problem, const void *memory,
                                    int64_t feature_bytes) {
    const int64_t near_cache = 1 << 20;
    if (sto_is_dense(problem->rows.format) || problem->features * feature_bytes <= near_cache) return;
    engine->far = memory;
    engine->feature_bytes = feature_bytes;
}

struct sto_method {
    const char *name;
    const sto_problem *problem;
    sto_passes *passes;
    sto_solver_id id;
    sto_engine *engine;
    const sto_rule_loops *loops;
    sto_rule rule;
    double pace; /* how many steps' worth of a steady gradient a proximal step must offset */
    sto_set ball;
    sto_schedule schedule; /* under a line search, its step is the last one found */
    sto_sampler sampler;
    bool searching;
    double l2;                        /* the largest of any feature */
    double curvature_bound, regrowth; /* of the loss, and of sag's step with each row */
    int64_t average_from;
    sto_step_observer observer;

    /* Each is laid out as weights are. `sum` is of the averaged iterates. */
    double *weights, *drift, *state[STO_MAX_STATES], *sum;
    double *answer;         /* their mean, or scratch */
    double *checkpoint;     /* where gd's step began */
    double trial_objective; /* at the start, on the rows that a trial samples */

    double *table; /* slopes by row: the last seen by sag and saga, or at svrg's snapshot */
    uint8_t *seen; /* null unless sag counts them */
    double seen_share;
    double *norms; /* ‖x‖² with the intercept's 1, where the step or the sampling needs them */

    int64_t chunk_steps, *drawn;            /* steps are planned a chunk at a time: their rows ... */
    double *sizes;                          /* ... and their sizes */
    double *scores, *slopes, *push, *learn; /* of one batch */
    int64_t steps, draws, averaged;
    bool averaging; /* in this stretch of steps */
};

/* Each returns null, and marks the arena as failed, if memory is short. */
sto_engine *sto_dense_engine_new(const sto_method *method, sto_arena *arena);
sto_engine *sto_scaled_engine_new(const sto_method *method, sto_arena *arena);
sto_engine *sto_stamped_engine_new(const sto_method *method, sto_arena *arena);

/* The method as the driver sees it; null if memory is short. In review.c. */
sto_solver *sto_review_new(sto_method *method, sto_arena *arena);

/* Takes `steps` steps from the start of an epoch, or fewer if cancelled. In epoch.c. */
sto_status sto_method_advance(sto_method *method, int64_t steps, sto_error *error);

/* Moves the intercepts by the rule; `gradient` has a value per output. In epoch.c. */
void sto_method_move_intercepts(sto_method *method, const double *gradient);

/* Moves to `weights` and forgets the method's state, but not its place in the schedule and the draws. In epoch.c. */
void sto_method_restart(sto_method *method, const double *weights);

/* The mean of the iterates once averaging has begun, and otherwise the weights. In epoch.c. */
const double *sto_method_answer(sto_method *method);

/* Sets the schedule's step when the settings give none, and tells whether a trial had to guess it. In first_step.c. */
sto_status sto_method_choose_step(sto_method *method, const double *start, sto_error *error);
bool sto_method_guesses_step(const sto_method *method);

/* One step of the dense engine along a gradient of the loss, which it overwrites. In dense.c. */
void sto_dense_move(sto_engine *engine, sto_method *method, double *gradient);

/* gd's epoch, which is one step. In gd.c. */
sto_status sto_gd_step(sto_method *method, sto_error *error);

static inline int64_t sto_feature_weights(const sto_problem *problem) { return problem->features * problem->outputs; }

/* A row's weight over the mean weight. */
static inline double sto_row_weight(const sto_problem *problem, int64_t position) {
    return problem->equal_shares ? 1 : problem->share[position] * (double)problem->rows.count;
}

/* Whether every feature has the same penalties. */
static inline bool sto_penalises_evenly(const sto_penalties *penalties) {
    return !penalties->factors.count && !penalties->scales.count;
}

/* adagrad keeps the L2 penalty out of its gradient, and takes a proximal step on it instead. */
static inline double sto_l2_in_gradient(const sto_rule *rule, sto_term term) {
    return rule->id == STO_RULE_ADAGRAD ? 0 : term.l2;
}

/* How many steps' worth of a steady gradient a proximal step must offset. */
static inline double sto_pace_of(const sto_rule *rule) {
    return rule->id == STO_RULE_MOMENTUM && !rule->tracks_move ? (1 - rule->dampening) / (1 - rule->momentum) : 1;
}

/* The proximal step that follows the rule, for a weight whose metric is h. */
static inline double sto_settle(const sto_method *method, sto_term term, double w, double h) {
    const double step = method->pace * method->rule.step;
    if (sto_rule_has_metric(&method->rule)) {
        w = sto_soft_threshold(h * w, step * term.l1) /
            (h + step * (term.l2 - sto_l2_in_gradient(&method->rule, term)));
    } else {
        w = sto_soft_threshold(w, step * term.l1);
    }
    return sto_min(term.upper, sto_max(term.lower, w));
}

#endif
