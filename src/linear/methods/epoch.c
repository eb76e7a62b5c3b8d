/* The loop over rows, and what each method makes of a row's slopes. */
#include "base/error.h"
#include "linear/methods/look_ahead.h"
#include "optim/method.h"
#include "optim/step_search.h"
#include "optim/subnormals.h"
#include "optim/vector.h"

/* sag's line search. The row's own move shifts its scores by -reach × slopes, so testing it needs no weights. */
static void search_step(sto_method *m, int64_t i, double weight) {
    const sto_loss *loss = &m->problem->loss;
    const double y = m->problem->y[i], l2 = m->l2;
    const double squares = sto_vector_dot(m->slopes, m->slopes, loss->outputs);
    double *moved = m->scores + loss->outputs, *unused = m->slopes + loss->outputs;
    double curvature = sto_max((1 / m->schedule.step - l2) / (squares > 0 ? m->regrowth : 1), DBL_MIN);
    double before = NAN;
    for (;;) {
        const double reach = weight * m->norms[i] / curvature;
        if (!(reach > 1 / m->curvature_bound)) break; /* NaN too, or the search would never end */
        if (isnan(before)) before = sto_loss_row(loss, y, m->scores, unused);
        if (!sto_sag_can_test(before, sto_vector_dot(m->scores, m->scores, loss->outputs), squares, reach)) break;
        for (int64_t k = 0; k < loss->outputs; k++) moved[k] = m->scores[k] - reach * m->slopes[k];
        const double after = sto_loss_row(loss, y, moved, unused);
        if (sto_under_parabola(before, after, -reach * squares, reach * reach * squares, reach)) break;
        curvature *= 2;
    }
    m->schedule.step = 1 / (curvature + l2);
}

/* Leaves the row's slopes in the method. Returns whether its scores were finite. */
static bool find_slopes(sto_method *m, int64_t i) {
    const sto_problem *problem = m->problem;
    const double *intercepts = m->weights + sto_feature_weights(problem);
    const double offset = problem->offsets ? problem->offsets[i] : 0;
    for (int64_t k = 0; k < problem->outputs; k++) m->scores[k] = intercepts[k] + offset;
    m->engine->score(m->engine, m, i, m->scores);
    if (problem->outputs > 1) {
        sto_loss_row(&problem->loss, problem->y[i], m->scores, m->slopes);
        return sto_vector_is_finite(m->scores, problem->outputs);
    }
    *m->slopes = sto_loss_slope(&problem->loss, problem->y[i], *m->scores);
    return isfinite(*m->scores);
}

static void respond(sto_method *m, const sto_batch *batch, int64_t row) {
    const sto_problem *problem = m->problem;
    const int64_t i = batch->positions[row], outputs = problem->outputs;
    const double weight = sto_row_weight(problem, i) * sto_sampler_correction(&m->sampler, i);
    const double share = problem->share[problem->equal_shares ? 0 : i], part = weight / (double)batch->count;
    const bool learns = m->table && sto_keeps_table(m->id);
    if (m->searching) search_step(m, i, weight);
    for (int64_t k = 0; k < outputs; k++) {
        const double change = m->slopes[k] - (m->table ? m->table[i * outputs + k] : 0);
        batch->push[row * outputs + k] = part * change;
        batch->learn[row * outputs + k] = learns ? share * change : 0;
        if (learns) m->table[i * outputs + k] = m->slopes[k];
    }
    if (m->seen && !m->seen[i]) m->seen[i] = 1, m->seen_share += share;
}

/* sag follows the drift alone, as it will be after this batch. */
static void push_as_sag(const sto_method *m, sto_batch *batch) {
    if (m->seen) batch->drift_share = 1 / m->seen_share;
    for (int64_t e = 0; e < batch->count * m->problem->outputs; e++)
        batch->push[e] = batch->drift_share * batch->learn[e];
}

void sto_method_move_intercepts(sto_method *m, const double *gradient) {
    const int64_t first = sto_feature_weights(m->problem), outputs = m->problem->outputs;
    if (!m->problem->penalties.intercept) return;
    double *b = m->weights + first;
    if (m->rule.id == STO_RULE_SGD) {
        for (int64_t k = 0; k < outputs; k++) b[k] = sto_sgd(&m->rule, b[k], gradient[k]);
    } else {
        sto_slice slice = {.size = outputs, .x = b, .gradient = gradient};
        for (int s = 0; s < m->rule.states; s++) slice.state[s] = m->state[s] + first;
        sto_rule undecayed = m->rule;
        undecayed.shrink = 1;
        m->loops->update(&undecayed, &slice);
    }
    if (m->averaging) sto_vector_add(m->sum + first, 1, b, outputs);
}

static void step_intercepts(sto_method *m, const sto_batch *batch) {
    const int64_t outputs = m->problem->outputs;
    double *drift = m->drift + sto_feature_weights(m->problem), *gradient = m->slopes;
    for (int64_t k = 0; k < outputs; k++) {
        gradient[k] = batch->drift_share * drift[k];
        for (int64_t row = 0; row < batch->count; row++) {
            gradient[k] += batch->push[row * outputs + k];
            drift[k] += batch->learn[row * outputs + k];
        }
    }
    sto_method_move_intercepts(m, gradient);
}

/* `step` is the schedule's, which a line search replaces. */
static bool take_step(sto_method *m, sto_batch *batch, double step, const int64_t *end) {
    for (int64_t row = 0; row < batch->count; row++) {
        sto_look_ahead(m, batch->positions + row, end);
        if (!find_slopes(m, batch->positions[row])) return false;
        respond(m, batch, row);
    }
    if (m->id == STO_SOLVER_SAG) push_as_sag(m, batch);
    sto_rule_set_step(&m->rule, m->searching ? m->schedule.step : step, ++m->steps);
    m->engine->step(m->engine, m, batch);
    step_intercepts(m, batch);
    m->averaged += m->averaging;
    return true;
}

/* About a millisecond of steps. The caller's schedule is read first, while the floating-point mode is still theirs. */
static sto_status run_chunk(sto_method *m, int64_t steps, int64_t draws, sto_error *error) {
    for (int64_t s = 0; s < steps; s++) STO_TRY(sto_schedule_at(&m->schedule, m->steps + s + 1, &m->sizes[s], error));
    sto_sampler_draw(&m->sampler, m->draws, draws, m->drawn);
    m->draws += draws;
    const int64_t *end = m->drawn + draws;
    sto_batch batch = {m->drawn, 0, m->push, m->learn, sto_reduces_variance(m->id)};
    const sto_float_mode mode = sto_flush_subnormals();
    bool finite = true;
    for (int64_t s = 0; finite && s < steps; s++, batch.positions += batch.count) {
        batch.count = sto_imin(m->sampler.batch, end - batch.positions);
        finite = take_step(m, &batch, m->sizes[s], end);
    }
    sto_set_float_mode(mode);
    if (finite) return STO_OK;
    return STO_FAIL(error, STO_ERROR_DIVERGED, "%s diverged after step %lld, of size %g: a score is NaN or infinite",
                    m->name, (long long)m->steps, m->rule.step);
}

/* The steps until something changes that an engine takes to be constant. The first gradient is never dampened. */
static int64_t stretch_length(const sto_method *m, int64_t left) {
    if (m->observer.see || (m->steps == 0 && m->rule.dampening != 0)) return 1;
    return m->averaging ? left : sto_imin(left, m->average_from - 1 - m->steps);
}

/* Steps first … last - 1 of the epoch. */
static sto_status run_stretch(sto_method *m, int64_t first, int64_t last, sto_error *error) {
    double step;
    STO_TRY(sto_schedule_at(&m->schedule, m->steps + 1, &step, error));
    sto_rule_set_step(&m->rule, step, m->steps + 1);
    if (m->engine->load) m->engine->load(m->engine, m);
    const int64_t batch = m->sampler.batch;
    for (int64_t at = first; at < last && !sto_watch_cancelled(m->problem->watch); at += m->chunk_steps) {
        const int64_t steps = sto_imin(m->chunk_steps, last - at);
        STO_TRY(run_chunk(m, steps, sto_imin(steps * batch, m->sampler.epoch_draws - at * batch), error));
    }
    if (m->engine->flush) m->engine->flush(m->engine, m);
    return STO_OK;
}

sto_status sto_method_advance(sto_method *m, int64_t steps, sto_error *error) {
    m->averaging = m->steps + 1 >= m->average_from;
    if (m->id == STO_SOLVER_GD) return sto_gd_step(m, error);
    if (m->id == STO_SOLVER_SVRG) {
        sto_passes_run(m->passes, (sto_pass){.weights = m->weights, .slopes = m->table, .gradient = m->drift});
    }
    for (int64_t done = 0; done < steps && !sto_watch_cancelled(m->problem->watch);) {
        const int64_t length = stretch_length(m, steps - done);
        STO_TRY(run_stretch(m, done, done + length, error));
        done += length;
        if (m->observer.see && !m->observer.see(m->observer.context, sto_method_answer(m))) m->observer.see = nullptr;
        m->averaging = m->steps + 1 >= m->average_from;
    }
    return STO_OK;
}

void sto_method_restart(sto_method *m, const double *weights) {
    const int64_t size = sto_weight_count(m->problem);
    sto_vector_copy(m->weights, weights, size);
    for (int s = 0; s < m->rule.states; s++) sto_vector_clear(m->state[s], size);
    if (m->averaged) sto_vector_clear(m->sum, size);
    if (m->table) sto_vector_clear(m->drift, size), sto_vector_clear(m->table, sto_score_count(m->problem));
    if (m->seen) memset(m->seen, 0, (size_t)m->problem->rows.count * sizeof *m->seen);
    m->averaged = 0;
    m->seen_share = 0;
}

const double *sto_method_answer(sto_method *m) {
    if (!m->averaged) return m->weights;
    const int64_t outputs = m->problem->outputs;
    for (int64_t j = 0; j <= m->problem->features; j++) {
        const sto_term term = sto_term_of(&m->problem->penalties, j);
        for (int64_t at = j * outputs; at < (j + 1) * outputs; at++) {
            /* Rounding must not carry a mean past a bound. */
            m->answer[at] = sto_min(term.upper, sto_max(term.lower, m->sum[at] / (double)m->averaged));
        }
    }
    return m->answer;
}
