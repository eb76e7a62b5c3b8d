#include "optim/descent.h"

#include "base/cpu.h"
#include "base/error.h"
#include "base/numeric.h"
#include "optim/method.h"
#include "optim/step_search.h"
#include "optim/subnormals.h"
#include "optim/vector.h"

enum { THREAD_GRAIN = 1 << 16 };

static sto_status allocate_table(sto_descent *d, sto_arena *arena, sto_error *error) {
    const int64_t n = d->sampler.samples;
    const double needed = (double)n * (double)d->size * sizeof(double);
    if (needed > sto_physical_memory() / 2) {
        return STO_FAIL(error, STO_ERROR_LIMIT,
                        "%s would store %lld gradients of %lld values in %.3g GB, over half of this machine's memory; "
                        "svrg stores none",
                        sto_choice_name("solver", (int)d->solver), (long long)n, (long long)d->size, needed / 1e9);
    }
    d->table = STO_NEW(arena, double, (n * d->size));
    d->table_sum = STO_NEW(arena, double, d->size);
    d->seen = STO_NEW(arena, bool, n);
    return STO_OK;
}

static void allocate_vectors(sto_descent *d, sto_arena *arena) {
    d->direction = STO_NEW(arena, double, d->size);
    d->good = STO_NEW(arena, double, d->size);
    d->mean = STO_NEW(arena, double, d->size);
    d->gradient = STO_NEW(arena, double, d->size);
    d->work = STO_NEW(arena, double, 2 * d->size);
    d->anchor = sto_point_new(d->size, arena);
    d->trial = sto_point_new(d->size, arena);
    d->drawn = STO_NEW(arena, int64_t, d->sampler.batch);
    d->slice = (sto_slice){.size = d->size, .x = d->x, .gradient = d->direction};
    for (int k = 0; k < d->rule.states; k++) d->slice.state[k] = STO_NEW(arena, double, d->size);
}

sto_status sto_descent_init(sto_descent *descent, const sto_objective *objective, const sto_settings *settings,
                            sto_solver_id solver, double *x, sto_watch *watch, sto_arena *arena, sto_error *error) {
    *descent = (sto_descent){
        .settings = settings,
        .solver = solver,
        .oracle = sto_oracle_of(objective, watch, arena),
        .loops = &STO_PICK_ISA(sto_rule_kernels)->of[STO_FLOAT64],
        .rule = sto_rule_of(settings, solver),
        .set = sto_set_of(settings),
        .sampler = sto_sampler_of(settings, solver, objective->samples, objective->sampling_weights, arena),
        .searching = sto_uses_line_search(settings, solver),
        .size = objective->dimension,
        .average_from = sto_average_from(settings)};
    descent->x = x;
    descent->schedule = sto_schedule_of(settings, solver, descent->sampler.epoch_steps);
    if (sto_keeps_table(solver)) STO_TRY(allocate_table(descent, arena, error));
    allocate_vectors(descent, arena);
    if (arena->failed) return STO_OUT_OF_MEMORY(error);
    sto_vector_copy(descent->good, x, descent->size);
    return STO_OK;
}

void sto_descent_restart(sto_descent *d, const double *from) {
    sto_vector_copy(d->x, from, d->size);
    sto_vector_clear(d->mean, d->size);
    for (int k = 0; k < d->rule.states; k++) sto_vector_clear(d->slice.state[k], d->size);
    d->averaged = d->seen_count = 0;
    if (!d->table) return;
    sto_vector_clear(d->table, d->sampler.samples * d->size);
    sto_vector_clear(d->table_sum, d->size);
    memset(d->seen, 0, (size_t)d->sampler.samples * sizeof *d->seen);
}

const double *sto_descent_answer(const sto_descent *descent) { return descent->averaged ? descent->mean : descent->x; }

sto_status sto_descent_measure(sto_descent *d, const double *x, sto_error *error) {
    const bool known = !isnan(d->anchor.value) && memcmp(d->anchor.x, x, (size_t)d->size * sizeof *x) == 0;
    if (known) return STO_OK;
    sto_vector_copy(d->anchor.x, x, d->size);
    d->anchor.value = NAN;
    return sto_oracle_whole(&d->oracle, &d->anchor, error);
}

static void update_share(void *context, int part, int parts) {
    const sto_descent *d = context;
    const sto_span span = sto_share(d->size, part, parts);
    const sto_slice share = sto_slice_part(&d->slice, span.begin, span.end - span.begin, sizeof(double));
    const sto_float_mode mode = sto_flush_subnormals();
    d->loops->update(&d->rule, &share);
    sto_set_float_mode(mode);
}

static sto_status move(sto_descent *d, double step, sto_error *error) {
    sto_rule_set_step(&d->rule, step, d->steps + 1);
    sto_pool_run(d->pool, sto_pool_parts(d->pool, (double)d->size, THREAD_GRAIN), update_share, d);
    if (!sto_vector_is_finite(d->x, d->size)) return STO_FAIL(error, STO_ERROR_DIVERGED, "x has overflowed");
    if (d->set.id == STO_CONSTRAINT_NONE) return STO_OK;
    return sto_rule_project(d->loops, &d->rule, &d->slice, &d->set, d->work, error);
}

/* gd: tries twice the last step, then halves it until the move is under the parabola. */
static sto_status backtrack(sto_descent *d, sto_error *error) {
    const double before = d->anchor.value;
    sto_status status = STO_OK;
    for (int power = d->steps ? 1 : 0;; power--) {
        const double step = sto_min(ldexp(d->schedule.step, power), DBL_MAX);
        sto_vector_copy(d->x, d->good, d->size);
        const sto_status moved = move(d, step, error);
        if (moved == STO_ERROR_DIVERGED) continue;
        STO_TRY(moved);
        for (int64_t j = 0; j < d->size; j++) d->gradient[j] = d->x[j] - d->good[j];
        const double squared_move = sto_vector_dot(d->gradient, d->gradient, d->size);
        d->stalled = squared_move <= sto_square(DBL_EPSILON) * sto_vector_dot(d->good, d->good, d->size) || step == 0;
        if (d->stalled) return status;
        status = sto_descent_measure(d, d->x, error);
        if (status == STO_ERROR_DIVERGED) continue;
        STO_TRY(status);
        const double slope = sto_vector_dot(d->direction, d->gradient, d->size);
        if (sto_under_parabola(before, d->anchor.value, slope, squared_move, step)) break;
    }
    d->schedule.step = d->rule.step;
    return STO_OK;
}

static sto_status take_step(sto_descent *d, int64_t count, sto_error *error) {
    if (d->solver != STO_SOLVER_GD) sto_sampler_draw(&d->sampler, d->draws, count, d->drawn);
    d->draws += count;
    d->stepping = true;
    STO_TRY(sto_descent_direction(d, count, error));
    sto_vector_copy(d->good, d->x, d->size);
    double step;
    STO_TRY(sto_schedule_at(&d->schedule, d->steps + 1, &step, error));
    STO_TRY(d->searching && d->solver == STO_SOLVER_GD ? backtrack(d, error) : move(d, step, error));
    d->stepping = false;
    if (++d->steps >= d->average_from) sto_vector_average(d->mean, d->x, ++d->averaged, d->size);
    return STO_OK;
}

sto_status sto_descent_epoch(sto_descent *d, int64_t steps, sto_error *error) {
    if (d->solver == STO_SOLVER_GD || d->solver == STO_SOLVER_SVRG) STO_TRY(sto_descent_measure(d, d->x, error));
    d->value_sum = 0;
    const int64_t batch = d->sampler.batch;
    for (int64_t i = 0; i < steps; i++)
        STO_TRY(take_step(d, sto_imin(batch, d->sampler.epoch_draws - i * batch), error));
    return STO_OK;
}
