/* The rules as their papers write them, one coordinate at a time, and other help for testing the methods. */
#ifndef TESTS_OPTIM_PLAIN_H
#define TESTS_OPTIM_PLAIN_H

#include <stdio.h>

#include "base/random.h"
#include "base/settings.h"
#include "support/check.h"

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

typedef struct plain {
    double x, previous;  /* this iterate and the one before */
    double m, v, most_v; /* momentum's velocity or buffer is m; adagrad's sum is v */
    double h;            /* the last divisor */
} plain;

static inline plain plain_at(double x) { return (plain){.x = x, .previous = x, .h = 1}; }

static inline double plain_momentum(const sto_settings *s, plain *p, double g, double step, int64_t t) {
    const double beta = s->momentum;
    if (s->momentum_form == 1) {
        p->m = t == 1 ? g : beta * p->m + (1 - s->dampening) * g;
        return -step * (s->nesterov ? g + beta * p->m : p->m);
    }
    if (!s->nesterov) return -step * g + beta * (p->x - p->previous);
    p->m = beta * p->m - step * g;
    return beta * p->m - step * g;
}

static inline double plain_move(const sto_settings *s, plain *p, double g, double step, int64_t t) {
    if (s->solver == STO_SOLVER_MOMENTUM) return plain_momentum(s, p, g, step, t);
    if (s->solver == STO_SOLVER_ADAGRAD) {
        p->v += g * g;
        p->h = (s->given.epsilon ? s->epsilon : 1e-10) + sqrt(p->v);
        return -step * g / p->h;
    }
    if (s->solver != STO_SOLVER_ADAM) return -step * g;
    p->m = s->beta1 * p->m + (1 - s->beta1) * g;
    p->v = s->beta2 * p->v + (1 - s->beta2) * g * g;
    p->most_v = fmax(p->most_v, p->v);
    p->h =
        sqrt((s->amsgrad ? p->most_v : p->v) / (1 - pow(s->beta2, (double)t))) + (s->given.epsilon ? s->epsilon : 1e-8);
    return -step * p->m / (1 - pow(s->beta1, (double)t)) / p->h;
}

static inline void plain_step(const sto_settings *s, plain *p, double g, double step, int64_t t) {
    const double move = plain_move(s, p, g, step, t);
    p->previous = p->x;
    p->x += move;
}

static inline double plain_clamp(const sto_settings *s, int64_t j, double x) {
    return fmin(fmax(x, sto_array_at(s->lower, j, -INFINITY)), sto_array_at(s->upper, j, INFINITY));
}

/* The step at t for the schedules that the comparisons use. */
static inline double plain_schedule(const sto_settings *s, int64_t t) {
    const bool falls = strcmp(sto_choice_name("schedule", s->schedule), "inverse_sqrt") == 0;
    return falls ? s->step / sqrt((double)t) : s->step;
}

/* Uniform on [-1, 1), the same for the same two numbers. */
static inline double noise(int64_t stream, int64_t position) {
    return 2 * sto_random_unit(sto_random_key(99, stream), position) - 1;
}

static inline sto_settings *settings_from(const char *words, const char *more) {
    char all[512];
    snprintf(all, sizeof all, "%s %s", words, more);
    return settings_of(all);
}

static inline sto_optimizer *optimizer_of(const char *words) {
    sto_settings *settings = settings_of(words);
    sto_optimizer *optimizer;
    assert_ok(sto_optimizer_new(settings, &optimizer, &error));
    sto_settings_free(settings);
    return optimizer;
}

#endif
