/* Between a model and the weights of the training set's parts. */
#ifndef STO_LINEAR_ASSEMBLE_H
#define STO_LINEAR_ASSEMBLE_H

#include "linear/model.h"
#include "linear/training.h"

/* A model of the right shape, with no weights yet. */
sto_status sto_blank_model(const sto_training *training, sto_penalty penalty, sto_model **model, sto_error *error);

void sto_write_part(const sto_training *training, int64_t part, const double *weights, sto_model *model);

/* Refuses a starting model that sto_read_part cannot use. */
sto_status sto_check_start(const sto_training *training, const sto_model *start, sto_error *error);

/* Adds an earlier model's weights for a part to `weights`. That model may lack some features and classes. */
void sto_read_part(const sto_training *training, int64_t part, const sto_model_info *earlier, double *weights);

#endif
