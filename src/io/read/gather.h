/* The rows of a whole data set, gathered from parts and stored as narrowly as is exact. */
#ifndef STO_IO_READ_GATHER_H
#define STO_IO_READ_GATHER_H

#include "base/link.h"
#include "base/pool.h"
#include "io/read/part.h"

/* Starts zeroed. */
typedef struct sto_gathered {
    int64_t rows, entries;
    int value_width;
    bool dense, weighted, offset;
    sto_buffer starts, indices, values, y, weights, offsets;
} sto_gathered;

/* Those that return a bool return false if memory is short. */
bool sto_gather(sto_gathered *all, const sto_part *parts, int count, sto_pool *pool);

/* Replaces each index from `first` on by first + new_ids[index - first], and sorts each row. */
void sto_gathered_renumber(sto_gathered *all, int32_t first, const int32_t *new_ids, sto_pool *pool);

/* Makes the matrix dense if most of its entries are present, on all the workers together. */
bool sto_gathered_finish(sto_gathered *all, int64_t columns, sto_link *link);
sto_data sto_gathered_data(const sto_gathered *all, int64_t columns, int64_t targets);
void sto_gathered_free(sto_gathered *all);

/* The value of an entry, or of a dense matrix's element. */
static inline double sto_value_at(const void *values, int width, int64_t at) {
    return width == STO_DOUBLES ? ((const double *)values)[at] : width == STO_FLOATS ? ((const float *)values)[at] : 1;
}

static inline double sto_weight_at(const sto_gathered *all, int64_t row) {
    return all->weighted ? STO_ITEMS(all->weights, double)[row] : 1;
}

#endif
