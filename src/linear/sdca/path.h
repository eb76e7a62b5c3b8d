/* What dual ascent carries from one penalty to the next. */
#ifndef STO_LINEAR_SDCA_PATH_H
#define STO_LINEAR_SDCA_PATH_H

#include "linear/pass.h"

typedef struct sto_sdca_point {
    double *weights, *slopes, *gradient;
} sto_sdca_point;

typedef struct sto_sdca_path {
    sto_sdca_point earlier; /* the solution before the last */
    double *corrections;    /* scratch, like the slopes */
    double strengths[2];    /* of the last two penalties, the later first */
} sto_sdca_path;

/* Marks the arena as failed if memory is short. */
sto_sdca_path sto_sdca_path_new(const sto_problem *problem, sto_arena *arena);

/* Moves the last penalty's solution towards that of the problem's present one. */
void sto_sdca_path_step(sto_sdca_path *path, const sto_problem *problem, sto_passes *passes, sto_sdca_point now,
                        double *spare_gradient);

#endif
