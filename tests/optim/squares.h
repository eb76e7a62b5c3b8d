/* A least-squares objective whose minimum is known by construction: its rows come in pairs that share their features
 * and miss the truth by equal and opposite amounts. */
#ifndef TESTS_OPTIM_SQUARES_H
#define TESTS_OPTIM_SQUARES_H

#include "optim/plain.h"

enum { ROWS = 200, COLUMNS = 4 };

typedef struct squares {
    double miss;
    double first_scale, scale; /* of the first column, and of the objective */
    int64_t calls, failing_call;
    double fault; /* what the gradient becomes from that call on; 0 fails the callback instead */
    double last_good[COLUMNS];
} squares;

static const double TRUTH[COLUMNS] = {0.4, -0.3, 0.2, 0.9};

static inline squares squares_with(double miss) { return (squares){.miss = miss, .first_scale = 1, .scale = 1}; }

static inline double squares_minimum(const squares *s) { return s->scale * s->miss * s->miss / 2; }

static inline int squares_batch(const double *x, const int64_t *samples, int64_t count, double *value, double *gradient,
                                void *user) {
    squares *s = user;
    for (int64_t i = 0; i < count; i++) {
        double a[COLUMNS], residual = samples[i] % 2 ? s->miss : -s->miss;
        for (int j = 0; j < COLUMNS; j++) {
            a[j] = noise(j, samples[i] / 2) * (j ? 1 : s->first_scale);
            residual += a[j] * (x[j] - TRUTH[j]);
        }
        *value += s->scale * residual * residual / 2 / (double)count;
        for (int j = 0; j < COLUMNS; j++) gradient[j] += s->scale * residual * a[j] / (double)count;
    }
    if (s->failing_call && ++s->calls >= s->failing_call) {
        gradient[1] = s->fault;
        return s->fault == 0 ? 5 : 0;
    }
    memcpy(s->last_good, x, sizeof s->last_good);
    return 0;
}

static inline sto_objective squares_objective(squares *s) {
    return (sto_objective){.dimension = COLUMNS, .samples = ROWS, .batch = squares_batch, .user = s};
}

static inline sto_result minimize_with(const sto_objective *objective, const char *words, const char *more, double *x) {
    sto_settings *settings = settings_from(words, more);
    sto_result result;
    assert_ok(sto_minimize(objective, settings, x, &result, &error));
    sto_settings_free(settings);
    return result;
}

#endif
