/* Proximal gradient descent on the whole objective. `drift` holds the loss's gradient at the weights. */
#include "base/error.h"
#include "linear/methods/stepping.h"
#include "optim/step_search.h"
#include "optim/vector.h"

static double measure(sto_method *m, double *gradient) {
    return sto_passes_run(m->passes, (sto_pass){.weights = m->weights, .gradient = gradient}).exact;
}

static void move(sto_method *m, double step) {
    const int64_t size = sto_weight_count(m->problem);
    sto_rule_set_step(&m->rule, step, m->steps + 1);
    sto_vector_copy(m->weights, m->checkpoint, size);
    sto_vector_copy(m->answer, m->drift, size);
    sto_dense_move(m->engine, m, m->answer);
    sto_method_move_intercepts(m, m->answer + sto_feature_weights(m->problem));
}

/* The L2 penalty is its own parabola, so it enters the test exactly. */
static bool is_safe(const sto_method *m, double before, double after) {
    const int64_t outputs = m->problem->outputs;
    double slope = 0, squares = 0, bend = 0;
    for (int64_t at = 0; at < sto_weight_count(m->problem); at++) {
        const double move = m->weights[at] - m->checkpoint[at];
        slope += m->drift[at] * move;
        squares += move * move;
        bend += sto_term_of(&m->problem->penalties, at / outputs).l2 * move * move / 2;
    }
    return squares == 0 || sto_under_parabola(before, after + bend, slope, squares, m->rule.step);
}

/* Tries twice the last step, and then halves it. */
static void backtrack(sto_method *m, double before) {
    const int64_t size = sto_weight_count(m->problem);
    for (double step = m->schedule.step * (m->steps ? 2 : 1); step > 0 && !sto_watch_cancelled(m->problem->watch);) {
        move(m, step);
        if (is_safe(m, before, measure(m, nullptr))) break;
        step /= 2;
    }
    if (memcmp(m->weights, m->checkpoint, (size_t)size * sizeof(double)) != 0) m->schedule.step = m->rule.step;
}

sto_status sto_gd_step(sto_method *m, sto_error *error) {
    const int64_t size = sto_weight_count(m->problem);
    const double loss = measure(m, m->drift);
    if (sto_watch_cancelled(m->problem->watch)) return STO_OK;
    sto_vector_copy(m->checkpoint, m->weights, size);
    double step;
    STO_TRY(sto_schedule_at(&m->schedule, m->steps + 1, &step, error));
    m->averaging = false; /* of the moves tried, only the last counts */
    if (m->searching) {
        backtrack(m, loss);
    } else {
        move(m, step);
    }
    if (++m->steps >= m->average_from) sto_vector_add(m->sum, 1, m->weights, size), m->averaged++;
    if (sto_vector_is_finite(m->weights, size)) return STO_OK;
    return STO_FAIL(error, STO_ERROR_DIVERGED, "gd diverged at step %lld, of size %g: a weight is NaN or infinite",
                    (long long)m->steps, step);
}
