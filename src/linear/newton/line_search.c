#include "linear/newton/line_search.h"

enum { BLOCK = 512, SCORES_PER_THREAD = 8000, MOST_TRIES = 100 };

double sto_penalty_slope(const sto_local *local, const double *step, double length) {
    const sto_problem *problem = local->problem;
    double slope = 0;
    for (int64_t c = 0; c < local->count; c++) {
        const sto_term term = sto_term_of(&problem->penalties, local->chosen[c]);
        for (int64_t at = local->chosen[c] * problem->outputs; at < (local->chosen[c] + 1) * problem->outputs; at++) {
            const double w = local->weights[at] + length * step[at];
            slope += step[at] * (term.l2 * w + copysign(term.l1, w != 0 ? w : length > 0 ? -step[at] : step[at]));
        }
    }
    return slope;
}

typedef struct probe {
    const sto_line *line;
    double length;
} probe;

static double probe_part(void *context, int part, int parts) {
    probe *job = context;
    const sto_line *line = job->line;
    const sto_problem *problem = line->local->problem;
    const int64_t outputs = problem->outputs, block_rows = BLOCK / outputs + 1;
    const sto_span span = sto_share(problem->rows.count, part, parts);
    double sum = 0;
    for (int64_t begin = span.begin; begin < span.end; begin += block_rows) {
        const int64_t count = sto_imin(block_rows, span.end - begin), at = begin * outputs;
        const double *near = line->scores + at, *far = line->far_scores + at, *share = problem->share + begin;
        double *z = line->slopes + span.begin * outputs; /* the losses overwrite scores with slopes */
        for (int64_t s = 0; s < count * outputs; s++) z[s] = near[s] + job->length * (far[s] - near[s]);
        const sto_loss_block block = {count,
                                      problem->y + begin,
                                      share,
                                      z,
                                      line->anchors ? line->anchors + begin : nullptr,
                                      line->local->smoothing,
                                      z};
        problem->loss_kernels->evaluate(&problem->loss, &block);
        for (int64_t k = 0; k < outputs; k++) {
#pragma omp simd reduction(+ : sum)
            for (int64_t i = 0; i < count; i++)
                sum += share[i] * z[i * outputs + k] * (far[i * outputs + k] - near[i * outputs + k]);
        }
    }
    return sum;
}

static double slope_at(const sto_line *line, double length) {
    const sto_problem *problem = line->local->problem;
    probe job = {line, length};
    const int parts = sto_pool_parts(problem->pool, (double)sto_score_count(problem), SCORES_PER_THREAD);
    const double slope = sto_link_total(problem->link, sto_pool_sum(problem->pool, parts, probe_part, &job)) +
                         sto_penalty_slope(line->local, line->step, length);
    return isnan(slope) ? INFINITY : slope;
}

/* The objective is convex, so its derivative rises. This brackets the root, then closes in by false position. */
double sto_search_line(const sto_line *line, double first, double at_one, double longest, double flat) {
    double low = 0, at_low = first, high = 1, at_high = isnan(at_one) ? INFINITY : at_one;
    while (at_high < 0) {
        if (at_high >= flat * first || high >= longest) return high;
        low = high, at_low = at_high;
        high = sto_min(2 * high, longest);
        at_high = slope_at(line, high);
    }
    int last_side = 0;
    for (int tries = 0;
         tries < MOST_TRIES && high - low > 1e-6 * high && !sto_watch_cancelled(line->local->problem->watch); tries++) {
        const double fraction =
            sto_clamp(at_low / (at_low - at_high), last_side < 0 ? 0.3 : 0.02, last_side > 0 ? 0.3 : 0.98);
        const double length = low + fraction * (high - low), slope = slope_at(line, length);
        if (slope <= 0 && slope >= flat * first) return length;
        if (slope > 0 && slope * (length - low) <= -flat * first * low) return length;
        last_side = slope < 0 ? -1 : 1;
        if (slope < 0) low = length, at_low = slope;
        if (slope > 0) high = length, at_high = slope;
    }
    return low;
}
