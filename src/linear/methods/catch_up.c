#include "linear/methods/catch_up.h"

#include "base/numeric.h"

static double idle_step(const sto_idle_step *step, double w) {
    return sto_min(step->upper,
                   sto_max(step->lower, sto_soft_threshold(w - step->decay * w - step->pull, step->threshold)));
}

/* On one side of zero and within the bounds, the step is linear. Takes as many as stay there, up to `count`. */
static int64_t glide(const sto_idle_step *step, double *w, int64_t count, double *sum) {
    const double move = -(step->decay * *w + step->pull + copysign(step->threshold, *w));
    const double low = *w > 0 ? sto_max(step->lower, 0) : step->lower;
    const double high = *w < 0 ? sto_min(step->upper, 0) : step->upper;
    sto_travel way = sto_travel_of(step->decay, (double)count);
    const double end = *w + move * way.distance;
    if (end < low || end > high) {
        const double room = ((move < 0 ? low : high) - *w) / move;
        const double steps = step->decay > 0 ? log1p(-step->decay * room) / log1p(-step->decay) : room;
        if (steps < (double)count) count = (int64_t)steps;
        way = sto_travel_of(step->decay, (double)count);
    }
    *sum += (double)count * *w + move * way.total;
    *w = sto_min(high, sto_max(low, *w + move * way.distance));
    return count;
}

/* The step never reverses, so it crosses zero or meets a bound at most once each: a few glides, joined by single steps.
 * With a decay of 1 or more it can swing, and goes a step at a time. */
double sto_repeat_idle_step(const sto_idle_step *step, double w, int64_t count, double *sum) {
    while (count > 0) {
        if (w != 0 && step->decay < 1) count -= glide(step, &w, count, sum);
        if (count == 0) break;
        const double next = idle_step(step, w);
        const int64_t taken = next == w || isnan(next) ? count : 1;
        *sum += (double)taken * next;
        w = next;
        count -= taken;
    }
    return w;
}

sto_coasts *sto_coasts_new(int64_t most_steps, sto_arena *arena) {
    sto_coasts *coasts = STO_NEW(arena, sto_coasts, 1);
    if (!coasts) return nullptr;
    coasts->digit_count = most_steps / STO_COAST_DIGIT + 1;
    coasts->digits = STO_NEW(arena, sto_coast, coasts->digit_count);
    return coasts;
}

static sto_coast followed_by(sto_coast first, const sto_coast *second) {
    for (int c = 0; c < 2; c++) sto_coast_apply(second, &first.w[c], &first.state[c], &first.sum[c]);
    return first;
}

void sto_coasts_fill(sto_coasts *coasts, const sto_rule *rule, double l2) {
    const sto_coast none = {.w = {1, 0}, .state = {0, 1}};
    sto_coast one = none;
    for (int c = 0; c < 2; c++) one.sum[c] = one.w[c] = sto_momentum(rule, one.w[c], l2 * one.w[c], &one.state[c]);
    coasts->ones[0] = coasts->digits[0] = none;
    for (int i = 1; i < STO_COAST_DIGIT; i++) coasts->ones[i] = followed_by(coasts->ones[i - 1], &one);
    const sto_coast digit = followed_by(coasts->ones[STO_COAST_DIGIT - 1], &one);
    for (int64_t i = 1; i < coasts->digit_count; i++) coasts->digits[i] = followed_by(coasts->digits[i - 1], &digit);
}
