#include "linear/certificate.h"

#include <float.h>

#include "linear/rounding.h"
#include "optim/projection.h"

enum { ROWS_PER_THREAD = 4000, SUMMED_IN_DOUBLE = 16 };

/* Zero is in every loss's domain, so scaling down the heavier sign keeps the slopes feasible. Returns false, and leaves
 * them, if they are as near to balance as rounding each of them allows. */
static bool balance_signs(const sto_problem *problem, double *a) {
    long double sum = 0, size = 0;
    for (int64_t begin = 0; begin < problem->rows.count; begin += SUMMED_IN_DOUBLE) {
        double block_sum = 0, block_size = 0;
#pragma omp simd reduction(+ : block_sum, block_size)
        for (int64_t i = begin; i < sto_imin(begin + SUMMED_IN_DOUBLE, problem->rows.count); i++) {
            block_sum += problem->share[i] * a[i];
            block_size += problem->share[i] * fabs(a[i]);
        }
        sum += block_sum;
        size += block_size;
    }
    double totals[] = {(double)sum, (double)size};
    sto_link_sum(problem->link, totals, 2);
    const double excess = fabs(totals[0]), sign = copysign(1, totals[0]);
    if (excess <= 2 * DBL_EPSILON * totals[1]) return false;
    const double scale = sto_max(totals[1] - excess, 0) / (totals[1] + excess);
    for (int64_t i = 0; i < problem->rows.count; i++) a[i] *= sign * a[i] > 0 ? scale : 1;
    return true;
}

/* Softmax slopes are flows of probability from a row's class to the others. Returns whether one was out of range. */
static bool clip_flows(int64_t classes, double y, double *a) {
    const int64_t label = (int64_t)y;
    double outflow = 0, least = 0;
    a[label] = 0;
    for (int64_t k = 0; k < classes; k++) {
        least = sto_min(least, a[k]);
        outflow += a[k] = sto_max(a[k], 0);
    }
    a[label] = -outflow;
    for (int64_t k = 0; outflow > 1 && k < classes; k++) a[k] /= outflow;
    return least < 0 || outflow > 1;
}

/* Mixes in the least of a constant distribution that makes each class's total probability equal its weight. */
static void balance_classes(const sto_problem *problem, double *a, double *excess, double *weight) {
    const int64_t classes = problem->outputs;
    memset(excess, 0, (size_t)classes * sizeof *excess);
    memset(weight, 0, (size_t)classes * sizeof *weight);
    for (int64_t i = 0; i < problem->rows.count; i++) {
        weight[(int64_t)problem->y[i]] += problem->share[i];
        for (int64_t k = 0; k < classes; k++) excess[k] += problem->share[i] * a[i * classes + k];
    }
    sto_link_sum(problem->link, excess, classes);
    sto_link_sum(problem->link, weight, classes);
    double mix = 0;
    for (int64_t k = 0; k < classes; k++) mix = sto_max(mix, excess[k] / (weight[k] + fmax(excess[k], 0)));
    for (int64_t i = 0; i < problem->rows.count; i++, a += classes) {
        for (int64_t k = 0; k < classes; k++) a[k] = (1 - mix) * (a[k] - excess[k]) + mix * weight[k];
        clip_flows(classes, problem->y[i], a);
    }
}

bool sto_clip_dual(const sto_problem *problem, double *slopes) {
    const sto_loss loss = problem->loss;
    bool clipped = false;
    for (int64_t i = 0; loss.outputs == 1 && i < problem->rows.count; i++) {
        const sto_interval domain = sto_loss_domain(&loss, problem->y[i]);
        const double within = sto_clamp(slopes[i], domain.low, domain.high);
        clipped |= within != slopes[i];
        slopes[i] = within;
    }
    for (int64_t i = 0; loss.outputs > 1 && i < problem->rows.count; i++)
        clipped |= clip_flows(loss.outputs, problem->y[i], slopes + i * loss.outputs);
    return sto_link_any(problem->link, clipped);
}

bool sto_balance_dual(const sto_problem *problem, double *slopes, double *scratch) {
    if (!problem->penalties.intercept) return false;
    if (problem->outputs == 1) return balance_signs(problem, slopes);
    balance_classes(problem, slopes, scratch, scratch + problem->outputs);
    return true;
}

typedef struct evaluation {
    const sto_problem *problem;
    const double *weights, *scores;
    sto_dual_point dual;
    double rough_noise;  /* the rounding error in G for a column of size 1, or ... */
    const double *noise; /* ... in each of its entries */
    double scale;        /* what the dual point is multiplied by */
} evaluation;

/* -G for one weight. What exceeds the L1 penalty by less than G's own rounding error does not count. */
static double pull_on(const evaluation *job, sto_term term, int64_t j, int64_t k) {
    const double pull = -job->dual.gradient[j * job->problem->outputs + k],
                 w = job->weights[j * job->problem->outputs + k];
    if (job->dual.skip_raw && sto_is_raw(job->problem, j)) return term.l2 * w + (w != 0 ? copysign(term.l1, w) : 0);
    const double excess = sto_soft_threshold(pull, term.l1);
    const double squared_noise = job->noise ? sto_square(job->noise[j * job->problem->outputs + k])
                                            : sto_square(job->rough_noise) * sto_mean_square(job->problem->columns[j]);
    return sto_square(excess) <= squared_noise ? sto_clamp(pull, -term.l1, term.l1) : pull;
}

/* Without L2, a pull towards an open side must be within the L1 penalty. */
static double feasible_scale(const evaluation *job) {
    const sto_problem *problem = job->problem;
    double scale = 1;
    if (problem->penalties.l2 > 0 && !problem->penalties.factors.count) return scale;
    for (int64_t j = 0; j < problem->features; j++) {
        const sto_term term = sto_term_of(&problem->penalties, j);
        for (int64_t k = 0; k < problem->outputs; k++) {
            const double pull = pull_on(job, term, j, k);
            if (isinf(sto_term_minimiser(term, 0, pull)))
                scale = sto_min(scale, term.l1 / fabs(pull) * (1 - DBL_EPSILON));
        }
    }
    return scale;
}

static double weights_mismatch(const evaluation *job) {
    const sto_problem *problem = job->problem;
    double sum = 0;
    for (int64_t j = 0; j < problem->features; j++) {
        for (int64_t k = 0, at = j * problem->outputs; k < problem->outputs; k++, at++) {
            if (job->weights[at] == 0 && job->dual.gradient[at] == 0) continue;
            const sto_term term = sto_term_of(&problem->penalties, j);
            sum += sto_term_mismatch(term, job->weights[at], job->scale * pull_on(job, term, j, k));
        }
    }
    return sum;
}

typedef struct ball_bound {
    double mismatch;
    bool outside; /* the weights that the dual point stands for lie outside the ball */
} ball_bound;

/* A ball enters by its Lagrange multiplier, as more L2 or more L1. For a simplex that may be negative. */
static ball_bound bound_with(const evaluation *job, double multiplier) {
    const sto_problem *problem = job->problem;
    const bool round = problem->settings->constraint == STO_CONSTRAINT_L2_BALL;
    const bool simplex = problem->settings->constraint == STO_CONSTRAINT_SIMPLEX;
    const double limit = pow(problem->settings->radius, round ? 2 : 1);
    double mismatch = multiplier * limit, size = 0;
    for (int64_t at = 0; at < problem->features * problem->outputs; at++) {
        sto_term term = sto_term_of(&problem->penalties, at / problem->outputs);
        term.l2 += round ? 2 * multiplier : 0;
        term.l1 += round || simplex ? 0 : multiplier;
        if (simplex) term.lower = 0;
        const double w = job->weights[at], pull = -job->dual.gradient[at] - (simplex ? multiplier : 0),
                     best = sto_term_minimiser(term, 0, pull);
        mismatch += sto_term_mismatch(term, w, pull) - multiplier * (round ? w * w : fabs(w));
        size += round ? best * best : fabs(best);
    }
    return (ball_bound){mismatch, size > limit};
}

/* Every multiplier gives a bound, and the tightest is where the ball is just met. */
static double constrained_mismatch(const evaluation *job) {
    double low = 0, high = 1e-30;
    while (high < 1e200 && bound_with(job, high).outside) high *= 1024;
    const bool simplex = job->problem->settings->constraint == STO_CONSTRAINT_SIMPLEX;
    while (simplex && low > -1e200 && !bound_with(job, low).outside) low = 1024 * low - 1e-30;
    for (int halving = 0; halving < 60 && !sto_watch_cancelled(job->problem->watch); halving++) {
        const double middle = (low + high) / 2;
        *(bound_with(job, middle).outside ? &low : &high) = middle;
    }
    return bound_with(job, high).mismatch;
}

static double rows_mismatch(void *context, int part, int parts) {
    const evaluation *job = context;
    const sto_problem *problem = job->problem;
    const sto_span span = sto_share(problem->rows.count, part, parts);
    const int64_t at = span.begin * problem->outputs;
    const sto_loss_block block = {.count = span.end - span.begin,
                                  .y = problem->y + span.begin,
                                  .share = problem->share + span.begin,
                                  .z = job->scores + at};
    return problem->loss_kernels->mismatch(&problem->loss, &block, job->dual.slopes + at, job->scale);
}

/* Sets the scale, and returns the weights' mismatch with about what the scale adds to the rows'. */
static double rate(evaluation *job, double objective, double *mismatch) {
    job->scale = feasible_scale(job);
    *mismatch = job->scale > 0 ? weights_mismatch(job) : INFINITY;
    return *mismatch + (1 - job->scale) * objective;
}

/* Measures G's rounding error only if forgiving it would matter. */
static double unconstrained_mismatch(evaluation *job, double objective, double *room) {
    double mismatch, unused;
    const double strict = rate(job, objective, &mismatch);
    if (!room || strict <= sto_max(1e-13 * objective, job->dual.negligible)) return mismatch;
    evaluation lenient = *job;
    lenient.rough_noise = sto_rough_gradient_noise(job->problem, job->dual.slopes);
    if (!(rate(&lenient, objective, &unused) < strict / 2)) return mismatch;
    sto_gradient_noise(job->problem, job->dual.slopes, room);
    job->noise = room;
    rate(job, objective, &mismatch);
    return mismatch;
}

double sto_duality_gap(const sto_problem *problem, const sto_offer *offer, sto_dual_point dual, double *room) {
    evaluation job = {.problem = problem, .weights = offer->weights, .scores = offer->scores, .dual = dual, .scale = 1};
    const double gap = problem->settings->constraint ? constrained_mismatch(&job)
                                                     : unconstrained_mismatch(&job, offer->objective, room);
    if (isinf(gap) || (dual.at_scores && job.scale == 1)) return gap;
    const int parts = sto_pool_parts(problem->pool, (double)sto_score_count(problem), ROWS_PER_THREAD);
    return gap + sto_link_total(problem->link, sto_pool_sum(problem->pool, parts, rows_mismatch, &job));
}
