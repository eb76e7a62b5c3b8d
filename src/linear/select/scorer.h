/* A model's scores on rows that nobody has checked yet. */
#ifndef STO_LINEAR_SELECT_SCORER_H
#define STO_LINEAR_SELECT_SCORER_H

#include <stdatomic.h>

#include "linear/model.h"
#include "linear/select/score_kernels.h"

typedef struct sto_scorer {
    const sto_model_info *model;
    const sto_row_kernels *kernels;
    const sto_score_kernels *own_kernels;
    sto_weight_table weights; /* the model's; or, during a run that repays it, an interleaved copy */
    double *copy;
    sto_rows rows;
    const double *offsets;
    int threads;          /* as many as the work is worth */
    int parts;            /* as many, unless the task asks for more */
    atomic_llong bad_row; /* a row that could not be scored, or -1 */
} sto_scorer;

/* Reads the data's matrix, subset and offsets. */
sto_status sto_scorer_init(sto_scorer *scorer, const sto_model *model, const sto_data *data, int64_t threads,
                           sto_error *error);

/* Writes the scores of some outputs, row by row. Returns false if a row is faulty; the task should then return. */
bool sto_score(sto_scorer *scorer, sto_span span, sto_span outputs, double *z);

/* Runs the scorer's parts of a task, and names the fault if sto_score met one. */
sto_status sto_scorer_run(sto_scorer *scorer, sto_task task, void *context, sto_error *error);

/* One part's rows. Parts begin at whole blocks, so that a score's bits do not depend on the number of threads. */
static inline sto_span sto_scorer_share(const sto_scorer *scorer, int part, int parts) {
    const sto_span blocks = sto_share((scorer->rows.count + STO_SCORE_BLOCK - 1) / STO_SCORE_BLOCK, part, parts);
    return (sto_span){blocks.begin * STO_SCORE_BLOCK, sto_imin(blocks.end * STO_SCORE_BLOCK, scorer->rows.count)};
}

static inline int64_t sto_predicted_class(const double *z, int64_t outputs) {
    return outputs == 1 ? *z > 0 : sto_argmax(z, outputs);
}

#endif
