/* A caller's data, made ready to fit. Several targets, or classes against the rest, become separate problems, the
 * parts, which differ only in their labels. */
#ifndef STO_LINEAR_TRAINING_H
#define STO_LINEAR_TRAINING_H

#include "linear/labels.h"
#include "linear/narrowing.h"

/* One output of the model is `factor` times one output of a part. */
typedef struct sto_output_source {
    int64_t part; /* -1 for a class that has no weight, or the only one that has */
    int64_t output;
    double factor; /* without a part, the intercept */
} sto_output_source;

typedef struct sto_training {
    const sto_data *data;
    sto_rows used;           /* the data's rows of positive weight */
    int64_t given_rows;      /* of any weight, and of every worker */
    sto_problem problem;     /* without labels */
    sto_narrowing narrowing; /* how its columns stand for the data's */
    sto_classes classes;
    int64_t *ranks;  /* each class's place among those that have weight */
    int64_t present; /* how many have */
    bool binary;     /* two have, and one score decides between them */
    int64_t parts, outputs;
    sto_output_source *sources;
    sto_watch watch;
    sto_arena arena;
} sto_training;

/* `training` must not move, and needs sto_training_close whether this succeeds or not. */
sto_status sto_training_open(sto_training *training, const sto_data *data, const sto_settings *settings,
                             sto_error *error);

/* The same for a fit, whose rows may be one worker's, and whose problem may have fewer columns than the data. */
sto_status sto_training_open_fit(sto_training *training, const sto_data *data, const sto_settings *settings,
                                 sto_link *link, sto_narrowing_way way, sto_error *error);
void sto_training_close(sto_training *training);

/* The problem of one part, with its labels in `arena`. */
sto_status sto_training_part(const sto_training *training, int64_t part, sto_arena *arena, sto_problem *problem,
                             sto_error *error);

#endif
