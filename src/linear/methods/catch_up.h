/* Many steps at once, for a weight that no row has touched in them. */
#ifndef STO_LINEAR_METHODS_CATCH_UP_H
#define STO_LINEAR_METHODS_CATCH_UP_H

#include "base/arena.h"
#include "optim/rule.h"

/* The step  w ← clamp(soft_threshold(w - decay·w - pull, threshold), lower, upper). */
typedef struct sto_idle_step {
    double decay, pull, threshold, lower, upper;
} sto_idle_step;

/* Returns w after `count` such steps, and adds each of their results to `sum`. */
double sto_repeat_idle_step(const sto_idle_step *step, double w, int64_t count, double *sum);

/* Moves that shrink by 1 - decay each time, in units of the first: how far m of them go, and the sum of how far each
 * of 1 … m go. */
typedef struct sto_travel {
    double distance, total;
} sto_travel;

static inline sto_travel sto_travel_of(double decay, double m) {
    if (decay * m < 1e-3) {
        /* The binomial series, where the closed form would cancel. */
        const double a = decay * (m - 1), b = decay * (m - 2), c = decay * (m - 3);
        return (sto_travel){m * (1 - a / 2 * (1 - b * (1. / 3) * (1 - c / 4))),
                            m * (m + 1) / 2 * (1 - a * (1. / 3) * (1 - b / 4 * (1 - c * 0.2)))};
    }
    const double distance = -expm1(m * log1p(-decay)) / decay;
    return (sto_travel){distance, (m - (1 - decay) * distance) / decay};
}

/* Some number of momentum's steps, as linear forms in the weight and the rule's state before them. */
typedef struct sto_coast {
    double w[2], state[2], sum[2];
} sto_coast;

enum { STO_COAST_DIGIT = 256 };

/* Any count of steps is one entry from each table. */
typedef struct sto_coasts {
    sto_coast ones[STO_COAST_DIGIT], *digits;
    int64_t digit_count;
} sto_coasts;

/* Test the arena afterwards. */
sto_coasts *sto_coasts_new(int64_t most_steps, sto_arena *arena);
void sto_coasts_fill(sto_coasts *coasts, const sto_rule *rule, double l2);

static inline void sto_coast_apply(const sto_coast *coast, double *w, double *state, double *sum) {
    const double w0 = *w, state0 = *state;
    *w = coast->w[0] * w0 + coast->w[1] * state0;
    *state = coast->state[0] * w0 + coast->state[1] * state0;
    *sum += coast->sum[0] * w0 + coast->sum[1] * state0;
}

static inline void sto_coasts_apply(const sto_coasts *coasts, int64_t count, double *w, double *state, double *sum) {
    sto_coast_apply(&coasts->ones[count % STO_COAST_DIGIT], w, state, sum);
    sto_coast_apply(&coasts->digits[count / STO_COAST_DIGIT], w, state, sum);
}

#endif
