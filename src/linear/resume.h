/* Telling whether a model's saved state belongs to the fit at hand. */
#ifndef STO_LINEAR_RESUME_H
#define STO_LINEAR_RESUME_H

#include "linear/keeper.h"
#include "linear/training.h"

/* Hashes of what a state depends on. */
typedef struct sto_stamp {
    uint64_t problem; /* the data and the settings */
    uint64_t machine; /* the release, the instruction set and the thread count */
} sto_stamp;

sto_stamp sto_stamp_of(const sto_training *training);

/* A hash of all that shapes a fit but its data. */
uint64_t sto_hash_of_task(const sto_settings *settings);

/* Opens the state of the starting model, if the settings ask to resume. Leaves `keeper->loading` false if there is
 * none, or it comes from another machine or release, so that the fit goes on from the weights alone. */
sto_status sto_open_state(const sto_settings *settings, sto_stamp stamp, sto_keeper *keeper, sto_error *error);

#endif
