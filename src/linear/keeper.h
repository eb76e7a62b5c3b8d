/* Saves a solve's state between epochs, or restores it. One function lists the state for both directions. */
#ifndef STO_LINEAR_KEEPER_H
#define STO_LINEAR_KEEPER_H

#include "stochopt.h"

typedef struct sto_keeper {
    bool loading;
    bool failed; /* memory was short, or the bytes are not what the solver wrote */
    char *bytes; /* when saving, from malloc */
    size_t size, room;
} sto_keeper;

void sto_keep_bytes(sto_keeper *keeper, void *state, size_t size);

/* For values that hold no pointers. */
#define STO_KEEP(keeper, value) sto_keep_bytes((keeper), &(value), sizeof(value))
#define STO_KEEP_ARRAY(keeper, array, count) sto_keep_bytes((keeper), (array), (size_t)(count) * sizeof *(array))

/* For anything that is used as an index, a size or a flag. Returns the value, which on loading is from 0 to `most`. */
int64_t sto_keep_count(sto_keeper *keeper, int64_t value, int64_t most);

/* For a list of indices that must rise, from 0 to `most`. */
void sto_keep_rising(sto_keeper *keeper, int64_t *indices, int64_t count, int64_t most);

#endif
