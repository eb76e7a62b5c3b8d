/* Constraint sets, and the nearest point of each in a weighted norm. */
#ifndef STO_OPTIM_PROJECTION_H
#define STO_OPTIM_PROJECTION_H

#include "base/settings.h"

typedef enum sto_constraint_id {
    STO_CONSTRAINT_NONE,
    STO_CONSTRAINT_L2_BALL,
    STO_CONSTRAINT_L1_BALL,
    STO_CONSTRAINT_SIMPLEX,
    /* Not choices of `constraint`: these follow from other settings. */
    STO_CONSTRAINT_BOX,
    STO_CONSTRAINT_OWN
} sto_constraint_id;

typedef struct sto_set {
    sto_constraint_id id;
    double radius;
    sto_array lower, upper; /* borrowed from the settings */
    sto_projection_fn own;
    void *user;
} sto_set;

sto_set sto_set_of(const sto_settings *settings);

/* Refuses an array setting that has neither one value for all nor one each. */
sto_status sto_check_count(const char *name, sto_array bounds, int64_t size, sto_error *error);

/* Refuses a box that is empty or is not for `size` values. */
sto_status sto_set_check(const sto_set *set, int64_t size, sto_error *error);

/* The part of a box that begins at coordinate `first`. */
sto_set sto_box_from(const sto_set *box, int64_t first, int64_t size);

/* Moves x to the p in the set with the least Σ metric[j]·(p[j] - x[j])². A null metric is all ones. Only the caller's
 * own projection can fail. */
sto_status sto_project(const sto_set *set, double *x, const double *metric, int64_t size, sto_error *error);

#endif
