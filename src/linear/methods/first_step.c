/* The step size when the caller gives none: from theory where the rows' smoothness gives one, or else by trial. */
#include "base/error.h"
#include "base/random.h"
#include "linear/methods/stepping.h"
#include "optim/method.h"
#include "optim/step_search.h"

/* A trial reads this share of a large data set. */
enum { ROWS_PER_TRIAL_ROW = 100 };

typedef struct trial {
    sto_method *method;
    const double *start;
    sto_trial_size size;
} trial;

bool sto_method_guesses_step(const sto_method *m) {
    if (m->problem->settings->given.step || m->searching) return false;
    return isinf(m->curvature_bound) || (m->id != STO_SOLVER_GD && !sto_reduces_variance(m->id));
}

static double mean_norm(const sto_problem *problem) {
    double sum = problem->penalties.intercept;
    for (int64_t j = 0; j < problem->features; j++) sum += sto_mean_square(problem->columns[j]);
    return sum;
}

/* 1/L, where L bounds the curvature of a batch: it falls from the steepest row's towards the mean. */
static double inverse_smoothness(const sto_method *m, bool steepest_row) {
    const sto_problem *problem = m->problem;
    double largest = 0;
    for (int64_t i = 0; steepest_row && i < problem->rows.count; i++) {
        largest = sto_max(largest, sto_row_weight(problem, i) * sto_sampler_correction(&m->sampler, i) * m->norms[i]);
    }
    const double mean = mean_norm(problem), norm = mean + sto_max(largest - mean, 0) / (double)m->sampler.batch;
    const double smoothness = (isinf(m->curvature_bound) ? 1 : m->curvature_bound) * norm + m->l2;
    return smoothness > 0 ? 1 / smoothness : 1;
}

/* The objective on a fixed sample of rows, most of which a trial on large data has not seen. */
static double sampled_objective(const trial *t, const double *weights) {
    const sto_method *m = t->method;
    const sto_problem *problem = m->problem;
    const int64_t n = problem->rows.count, outputs = problem->outputs;
    const uint64_t key = sto_random_key(m->sampler.seed, -1);
    double sum = 0;
    for (int64_t s = 0; s < t->size.samples; s++) {
        const int64_t i = t->size.samples == n ? s : sto_random_below(key, s, n);
        const double offset = problem->offsets ? problem->offsets[i] : 0;
        for (int64_t k = 0; k < outputs; k++) m->scores[k] = weights[sto_feature_weights(problem) + k] + offset;
        problem->row_kernels->scores(&problem->rows, (sto_span){i, i + 1}, weights, outputs, m->scores);
        sum += sto_row_weight(problem, i) * sto_loss_row(&problem->loss, problem->y[i], m->scores, m->slopes);
    }
    return sum / (double)t->size.samples + sto_penalty_value(problem, weights);
}

static sto_status run(void *context, double step, double *objective, sto_error *error) {
    const trial *t = context;
    sto_method *m = t->method;
    const sto_schedule whole = m->schedule;
    m->schedule = sto_schedule_for_trial(&whole, step);
    sto_status status = STO_OK;
    while (status == STO_OK && m->steps < t->size.steps && !sto_watch_cancelled(m->problem->watch)) {
        status = sto_method_advance(m, sto_imin(m->sampler.epoch_steps, t->size.steps - m->steps), error);
    }
    if (status == STO_OK) *objective = sampled_objective(t, sto_method_answer(m));
    sto_method_restart(m, t->start);
    m->steps = m->draws = 0;
    m->schedule = whole;
    return sto_watch_cancelled(m->problem->watch) ? STO_CANCELLED(error) : status;
}

static sto_status find_by_trial(sto_method *m, const double *start, sto_error *error) {
    trial t = {m, start, sto_trial_size_of(&m->sampler, m->id)};
    const int64_t rows = m->problem->rows.count / ROWS_PER_TRIAL_ROW;
    t.size = (sto_trial_size){sto_imax(t.size.samples, rows), sto_imax(t.size.steps, rows / m->sampler.batch)};
    double guess = inverse_smoothness(m, false) / m->pace;
    if (sto_rule_has_metric(&m->rule)) guess = sqrt(guess) * (m->rule.id == STO_RULE_ADAM ? 0.01 : 0.1);
    m->schedule.step = guess;
    m->trial_objective = sampled_objective(&t, start);
    const sto_status status = sto_find_step(run, &t, guess, m->trial_objective, &m->schedule.step, error);
    return status == STO_ERROR_CANCELLED ? STO_OK : status;
}

sto_status sto_method_choose_step(sto_method *m, const double *start, sto_error *error) {
    if (sto_method_guesses_step(m)) return find_by_trial(m, start, error);
    const bool unbiased = m->id == STO_SOLVER_SAGA || m->id == STO_SOLVER_SVRG;
    m->schedule.step = inverse_smoothness(m, m->id != STO_SOLVER_GD && !m->searching) / (unbiased ? 3 : 1);
    return STO_OK;
}
