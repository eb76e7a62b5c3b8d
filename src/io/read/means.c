/* Means are weighted, so that a weight of k stays the same as k copies. */
#include <math.h>

#include "io/read/dataset.h"

/* Rows are added up in this many slices, whatever the number of threads, so that the bits are the same. */
enum { SLICES = 8 };

typedef struct sums {
    double values, missing_weight;
    int64_t missing;
} sums;

typedef struct column_sums {
    double values, weight, missing;
} column_sums;

typedef struct mean_job {
    const sto_gathered *all;
    const sto_schema *schema;
    int32_t *column_of; /* by key: its column if it is a number, or else -1 */
    sums *by_slice;     /* SLICES × columns */
    column_sums *totals;
    double weight[SLICES];
} mean_job;

static int32_t number_column(const mean_job *job, int32_t feature) {
    const int32_t key = feature - job->schema->hashed_slots;
    return key < 0 ? -1 : job->column_of[key];
}

static void add_up(void *context, int slice, int slices) {
    mean_job *job = context;
    const sto_gathered *all = job->all;
    const int64_t *starts = all->starts.data;
    sums *by_column = job->by_slice + (int64_t)slice * job->schema->columns;
    const sto_span rows = sto_share(all->rows, slice, slices);
    double total = 0;
    for (int64_t row = rows.begin; row < rows.end; row++) {
        const double weight = sto_weight_at(all, row);
        total += weight;
        for (int64_t i = starts[row]; i < starts[row + 1]; i++) {
            const int32_t c = number_column(job, STO_ITEMS(all->indices, int32_t)[i]);
            if (c < 0) continue;
            const double value = sto_value_at(all->values.data, all->value_width, i);
            if (isnan(value)) {
                by_column[c].missing_weight += weight;
                by_column[c].missing++;
            } else {
                by_column[c].values += weight * value;
            }
        }
    }
    job->weight[slice] = total;
}

/* NaN is never narrowed, so the values are doubles. */
static void put_means(void *context, int part, int parts) {
    const mean_job *job = context;
    double *values = job->all->values.data;
    const int32_t *indices = job->all->indices.data;
    const sto_span share = sto_share(job->all->entries, part, parts);
    for (int64_t i = share.begin; i < share.end; i++) {
        if (isnan(values[i])) values[i] = job->schema->column[number_column(job, indices[i])].mean;
    }
}

static column_sums sum_slices(const mean_job *job, int32_t c) {
    column_sums total = {};
    for (int64_t slice = 0; slice < SLICES; slice++) {
        const sums *part = &job->by_slice[slice * job->schema->columns + c];
        total.values += part->values;
        total.weight += job->weight[slice] - part->missing_weight;
        total.missing += (double)part->missing;
    }
    return total;
}

static void fill(sto_dataset *dataset, mean_job *job, sto_pool *pool, sto_link *link) {
    sto_schema *schema = dataset->schema;
    for (int32_t id = 0; id < schema->keys.count; id++) job->column_of[id] = -1;
    for (int32_t c = 0; c < schema->columns; c++) {
        if (schema->column[c].role == STO_ROLE_NUMBER)
            job->column_of[schema->column[c].slot - schema->hashed_slots] = c;
    }
    const int parts = sto_pool_parts(pool, (double)job->all->entries, 1e5);
    sto_pool_run(parts > 1 ? pool : nullptr, SLICES, add_up, job);
    double missing = 0;
    for (int32_t c = 0; c < schema->columns; c++) {
        job->totals[c] = sum_slices(job, c);
        missing += job->totals[c].missing;
    }
    sto_link_sum(link, (double *)job->totals, schema->columns * (int64_t)(sizeof(column_sums) / sizeof(double)));
    for (int32_t c = 0; c < schema->columns; c++) {
        const double mean = job->totals[c].values / job->totals[c].weight;
        schema->column[c].mean = isfinite(mean) ? mean : 0;
        dataset->columns[c].missing = (int64_t)job->totals[c].missing;
    }
    if (missing > 0) sto_pool_run(pool, parts, put_means, job);
}

bool sto_fill_missing(sto_dataset *dataset, sto_pool *pool, sto_link *link) {
    sto_arena arena = {};
    mean_job job = {.all = &dataset->all, .schema = dataset->schema};
    job.column_of = STO_NEW(&arena, int32_t, job.schema->keys.count);
    job.by_slice = STO_NEW(&arena, sums, (int64_t)SLICES * job.schema->columns);
    job.totals = STO_NEW(&arena, column_sums, job.schema->columns);
    const bool enough_memory = !arena.failed;
    if (enough_memory) fill(dataset, &job, pool, link);
    sto_arena_free(&arena);
    return enough_memory;
}
