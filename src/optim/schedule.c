#include "optim/schedule.h"

#include <math.h>

#include "base/error.h"
#include "base/numeric.h"

void sto_settings_set_schedule(sto_settings *settings, sto_schedule_fn callback, void *user) {
    settings->own_schedule = callback;
    settings->schedule_user = user;
}

static sto_schedule_id schedule_id(const sto_settings *settings, sto_solver_id solver, int64_t epoch_steps) {
    if (settings->own_schedule) return STO_SCHEDULE_OWN;
    if (settings->schedule != STO_SCHEDULE_AUTO) return settings->schedule;
    const bool bounces = solver == STO_SOLVER_SGD || solver == STO_SOLVER_MOMENTUM || solver == STO_SOLVER_ADAM;
    return bounces && epoch_steps > 0 && !settings->given.step ? STO_SCHEDULE_BY_EPOCH : STO_SCHEDULE_CONSTANT;
}

sto_schedule sto_schedule_of(const sto_settings *settings, sto_solver_id solver, int64_t epoch_steps) {
    const sto_schedule_id id = schedule_id(settings, solver, epoch_steps);
    const double usual_decay = (double)epoch_steps * (id == STO_SCHEDULE_COSINE ? (double)settings->epochs : 1);
    return (sto_schedule){.id = id,
                          .step = settings->step,
                          .decay_steps = settings->given.decay_steps ? settings->decay_steps : usual_decay,
                          .power = settings->decay_power,
                          .warmup = settings->warmup_steps,
                          .epoch_steps = epoch_steps,
                          .own = settings->own_schedule,
                          .user = settings->schedule_user};
}

static double cosine(double t, double first, double last) {
    if (t <= first) return 1;
    return t >= last ? 0 : (1 + cos(M_PI * (t - first) / (last - first))) / 2;
}

static double factor_at(const sto_schedule *schedule, int64_t t) {
    switch (schedule->id) {
    case STO_SCHEDULE_INVERSE: return 1 / (double)t;
    case STO_SCHEDULE_INVERSE_SQRT: return 1 / sqrt((double)t);
    case STO_SCHEDULE_POWER: return pow(1 + (double)t / schedule->decay_steps, -schedule->power);
    case STO_SCHEDULE_COSINE: return cosine((double)t, (double)sto_imax(schedule->warmup, 1), schedule->decay_steps);
    case STO_SCHEDULE_BY_EPOCH: {
        const int64_t epoch = (t - 1) / schedule->epoch_steps + 1;
        return 1 / sqrt((double)epoch);
    }
    case STO_SCHEDULE_OWN: return schedule->own(t, schedule->user);
    default: return 1;
    }
}

sto_status sto_schedule_at(const sto_schedule *schedule, int64_t t, double *step, sto_error *error) {
    const double factor = factor_at(schedule, t);
    *step = schedule->step * factor;
    if (t < schedule->warmup) *step *= (double)t / (double)schedule->warmup;
    if (factor >= 0 && factor < INFINITY) return STO_OK;
    return STO_FAIL(error, STO_ERROR_CALLBACK, "the schedule callback returned %g for step %lld", factor, (long long)t);
}

sto_schedule sto_schedule_for_trial(const sto_schedule *schedule, double step) {
    const sto_schedule_id id = schedule->id;
    const bool falls_early =
        id == STO_SCHEDULE_INVERSE || id == STO_SCHEDULE_INVERSE_SQRT || id == STO_SCHEDULE_BY_EPOCH;
    return (sto_schedule){
        .id = falls_early ? id : STO_SCHEDULE_CONSTANT, .step = step, .epoch_steps = schedule->epoch_steps};
}
