/* The settings as the library reads them: one field per row of settings.def. */
#ifndef STO_BASE_SETTINGS_H
#define STO_BASE_SETTINGS_H

#include "stochopt.h"

typedef enum sto_solver_id {
    STO_SOLVER_AUTO,
    STO_SOLVER_GD,
    STO_SOLVER_SGD,
    STO_SOLVER_MOMENTUM,
    STO_SOLVER_SAG,
    STO_SOLVER_SAGA,
    STO_SOLVER_SVRG,
    STO_SOLVER_ADAGRAD,
    STO_SOLVER_ADAM,
    STO_SOLVER_SDCA,
    STO_SOLVER_CD
} sto_solver_id;

typedef enum sto_loss_id {
    STO_LOSS_LOGISTIC,
    STO_LOSS_HINGE,
    STO_LOSS_SQUARED_HINGE,
    STO_LOSS_SQUARED,
    STO_LOSS_HUBER,
    STO_LOSS_QUANTILE,
    STO_LOSS_POISSON
} sto_loss_id;

typedef struct sto_array {
    double *values;
    int64_t count;
} sto_array;

#define STO_FIELD_REAL double
#define STO_FIELD_INTEGER int64_t
#define STO_FIELD_FLAG bool
#define STO_FIELD_CHOICE int
#define STO_FIELD_TEXT char *
#define STO_FIELD_ARRAY sto_array

struct sto_settings { /* NOLINT(clang-analyzer-optin.performance.Padding): in the table's order */
#define SETTING(kind, name, ...) STO_FIELD_##kind name;
#include "base/settings.def"
#undef SETTING
    struct {
#define SETTING(kind, name, ...) bool name;
#include "base/settings.def"
#undef SETTING
    } given;

    /* Borrowed from the caller. */
    sto_progress_fn progress;
    void *progress_user;
    sto_schedule_fn own_schedule;
    void *schedule_user;
    sto_projection_fn own_projection;
    void *projection_user;
    const sto_model *start;
    const sto_blas *blas;
    const sto_team *team;
};

/* Returns `settings`, or the defaults for null. */
const sto_settings *sto_settings_or_defaults(const sto_settings *settings);

/* The name of one choice of a setting, as in sto_choice_name("solver", STO_SOLVER_SAG). */
const char *sto_choice_name(const char *setting, int choice);

/* Element `index` of an array that holds one value each, one for all, or none. */
static inline double sto_array_at(sto_array array, int64_t index, double if_empty) {
    return array.count == 0 ? if_empty : array.values[array.count == 1 ? 0 : index];
}

#endif
