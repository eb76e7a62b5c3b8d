/* A fitted linear model. */
#ifndef STO_LINEAR_MODEL_H
#define STO_LINEAR_MODEL_H

#include "base/arena.h"
#include "base/settings.h"
#include "linear/keeper.h"

struct sto_model {
    sto_model_info info;
    sto_settings *settings;
    double *coef, *intercept; /* the arrays that info shows */
    char engine[16];
    sto_arena arena;
    void *file;       /* from malloc: the bytes that the model was loaded from, if coef lies among them */
    sto_keeper state; /* what an unfinished fit needs to go on, if it was asked to keep that */

    /* How raw records become rows. The readers own its meaning; the model only keeps it alive. */
    void *schema;
    void (*free_schema)(void *schema);
};

void sto_model_drop_state(sto_model *model);
void sto_model_set_engine(sto_model *model, const char *engine);

static inline bool sto_loss_classifies(sto_loss_id loss) { return loss <= STO_LOSS_SQUARED_HINGE; }

#endif
