/* The size of each step. */
#ifndef STO_OPTIM_SCHEDULE_H
#define STO_OPTIM_SCHEDULE_H

#include "base/settings.h"

typedef enum sto_schedule_id {
    STO_SCHEDULE_AUTO,
    STO_SCHEDULE_CONSTANT,
    STO_SCHEDULE_INVERSE,
    STO_SCHEDULE_INVERSE_SQRT,
    STO_SCHEDULE_POWER,
    STO_SCHEDULE_COSINE,
    /* Not choices of `schedule`. */
    STO_SCHEDULE_BY_EPOCH, /* step / √epoch: it converges, and is constant for as long as lazy updates need */
    STO_SCHEDULE_OWN
} sto_schedule_id;

typedef struct sto_schedule {
    sto_schedule_id id; /* never auto */
    double step, decay_steps, power;
    int64_t warmup, epoch_steps;
    sto_schedule_fn own;
    void *user;
} sto_schedule;

/* `epoch_steps` is 0 where there are no epochs. The step is NaN unless the settings give one. */
sto_schedule sto_schedule_of(const sto_settings *settings, sto_solver_id solver, int64_t epoch_steps);

/* The size of step t = 1, 2, … Only the caller's own schedule can fail. */
sto_status sto_schedule_at(const sto_schedule *schedule, int64_t t, double *step, sto_error *error);

/* Whether all the steps of an epoch are equal. */
static inline bool sto_schedule_is_level(const sto_schedule *schedule) {
    return schedule->warmup <= 1 && (schedule->id == STO_SCHEDULE_CONSTANT || schedule->id == STO_SCHEDULE_BY_EPOCH);
}

/* What a short trial of `step` should run: it must meet the largest steps that the whole schedule will. */
sto_schedule sto_schedule_for_trial(const sto_schedule *schedule, double step);

#endif
