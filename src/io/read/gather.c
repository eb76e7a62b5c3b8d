#include "io/read/gather.h"

#include <stdlib.h>

#include "base/numeric.h"
#include "io/text/input.h"

/* Goes backwards, so it works in place. */
static bool widen(sto_gathered *all, int width) {
    if (width <= all->value_width) return true;
    if (!sto_buffer_resize(&all->values, all->entries * width)) return false;
    char *bytes = all->values.data;
    for (int64_t i = all->entries - 1; i >= 0; i--) {
        float narrow = 1;
        if (all->value_width == STO_FLOATS) memcpy(&narrow, bytes + i * STO_FLOATS, sizeof narrow);
        const double wide = narrow;
        if (width == STO_FLOATS) memcpy(bytes + i * STO_FLOATS, &narrow, sizeof narrow);
        if (width == STO_DOUBLES) memcpy(bytes + i * STO_DOUBLES, &wide, sizeof wide);
    }
    all->value_width = width;
    return true;
}

/* Weights and offsets are stored only from the first part that has any, when earlier rows get the `usual` value. */
static bool append_optional(sto_buffer *all, bool *stored, int64_t rows, const sto_buffer *some, bool wanted,
                            double usual) {
    for (int64_t row = 0; wanted && !*stored && row < rows; row++) {
        if (!STO_PUSH(all, double, usual)) return false;
    }
    *stored |= wanted;
    return !*stored || sto_buffer_append(all, some->data, some->size);
}

typedef struct copy_job {
    sto_gathered *all;
    const sto_part *parts;
    int count;
    int64_t first_row[STO_MOST_CHUNKS], first_entry[STO_MOST_CHUNKS];
} copy_job;

static void copy_part(sto_gathered *all, const sto_part *part, int64_t first_row, int64_t first_entry) {
    const sto_encoder *from = &part->encoder;
    int64_t *ends = STO_ITEMS(all->starts, int64_t) + first_row + 1;
    for (int64_t row = 0; row < part->rows; row++) ends[row] = first_entry + STO_ITEMS(part->starts, int64_t)[row + 1];
    memcpy(STO_ITEMS(all->indices, int32_t) + first_entry, from->indices, (size_t)from->entries * sizeof(int32_t));
    if (all->value_width == STO_DOUBLES) {
        memcpy(STO_ITEMS(all->values, double) + first_entry, from->values, (size_t)from->entries * sizeof(double));
    } else if (all->value_width == STO_FLOATS) {
        float *to = STO_ITEMS(all->values, float) + first_entry;
        for (int64_t i = 0; i < from->entries; i++) to[i] = (float)from->values[i];
    }
}

static void copy_parts(void *context, int part, int parts) {
    const copy_job *job = context;
    const sto_span share = sto_share(job->count, part, parts);
    for (int64_t i = share.begin; i < share.end; i++) {
        copy_part(job->all, &job->parts[i], job->first_row[i], job->first_entry[i]);
    }
}

static bool append_per_row(sto_gathered *all, const sto_part *part) {
    return sto_buffer_append(&all->y, part->y.data, part->y.size) &&
           append_optional(&all->weights, &all->weighted, all->rows, &part->weights, part->weighted, 1) &&
           append_optional(&all->offsets, &all->offset, all->rows, &part->offsets, part->offset, 0);
}

bool sto_gather(sto_gathered *all, const sto_part *parts, int count, sto_pool *pool) {
    copy_job job = {.all = all, .parts = parts, .count = count};
    for (int i = 0; i < count; i++) {
        if (parts[i].rows > 0 && !widen(all, parts[i].value_width)) return false;
    }
    for (int i = 0; i < count; i++) {
        if (!append_per_row(all, &parts[i])) return false;
        job.first_row[i] = all->rows;
        job.first_entry[i] = all->entries;
        all->rows += parts[i].rows;
        all->entries += parts[i].encoder.entries;
    }
    if (!sto_buffer_resize(&all->starts, (all->rows + 1) * (int64_t)sizeof(int64_t)) ||
        !sto_buffer_resize(&all->indices, all->entries * (int64_t)sizeof(int32_t)) ||
        !sto_buffer_resize(&all->values, all->entries * all->value_width)) {
        return false;
    }
    STO_ITEMS(all->starts, int64_t)[0] = 0;
    sto_pool_run(pool, sto_pool_parts(pool, count, 1), copy_parts, &job);
    return true;
}

typedef struct renumber_job {
    sto_gathered *all;
    int32_t first;
    const int32_t *new_ids;
} renumber_job;

static void renumber_rows(void *context, int part, int parts) {
    const renumber_job *job = context;
    const sto_gathered *all = job->all;
    const int64_t *starts = all->starts.data;
    int32_t *indices = all->indices.data;
    const sto_span share = sto_share(all->rows, part, parts);
    for (int64_t row = share.begin; row < share.end; row++) {
        for (int64_t i = starts[row]; i < starts[row + 1]; i++) {
            if (indices[i] >= job->first) indices[i] = job->first + job->new_ids[indices[i] - job->first];
        }
        sto_sort_entries(indices + starts[row], (char *)all->values.data + starts[row] * all->value_width,
                         all->value_width, starts[row + 1] - starts[row]);
    }
}

void sto_gathered_renumber(sto_gathered *all, int32_t first, const int32_t *new_ids, sto_pool *pool) {
    sto_pool_run(pool, sto_pool_parts(pool, (double)all->entries, 1e5), renumber_rows,
                 &(renumber_job){all, first, new_ids});
}

/* No entry moves down, so going backwards works in place. */
STO_INLINE void spread(const sto_gathered *all, int64_t columns, size_t width) {
    const int64_t *starts = all->starts.data;
    const int32_t *indices = all->indices.data;
    char *values = all->values.data;
    int64_t filled = all->rows * columns;
    for (int64_t row = all->rows - 1; row >= 0; row--) {
        if (starts[row + 1] - starts[row] == columns) {
            filled -= columns;
            memmove(values + filled * width, values + starts[row] * width, (size_t)columns * width);
            continue;
        }
        for (int64_t i = starts[row + 1] - 1; i >= starts[row]; i--) {
            const int64_t at = row * columns + indices[i];
            while (--filled > at) memset(values + filled * width, 0, width);
            memmove(values + at * width, values + i * width, width);
        }
        while (filled > row * columns) memset(values + --filled * width, 0, width);
    }
}

bool sto_gathered_finish(sto_gathered *all, int64_t columns, sto_link *link) {
    all->dense = sto_link_total(link, 2 * (double)all->entries - (double)all->rows * (double)columns) > 0;
    if (!all->dense) return true;
    if (!widen(all, STO_FLOATS) || !sto_buffer_resize(&all->values, all->rows * columns * all->value_width))
        return false;
    if (all->entries < all->rows * columns) {
        all->value_width == STO_FLOATS ? spread(all, columns, sizeof(float)) : spread(all, columns, sizeof(double));
    }
    sto_buffer_free(&all->starts);
    sto_buffer_free(&all->indices);
    return true;
}

sto_data sto_gathered_data(const sto_gathered *all, int64_t columns, int64_t targets) {
    return (sto_data){.x = {.rows = all->rows,
                            .columns = columns,
                            .type = all->value_width == STO_DOUBLES ? STO_FLOAT64 : STO_FLOAT32,
                            .values = all->value_width == STO_ALL_ONES ? nullptr : all->values.data,
                            .row_starts = all->starts.data,
                            .indices = all->indices.data,
                            .entries = all->dense ? 0 : all->entries,
                            .start_type = STO_INT64,
                            .index_type = STO_INT32},
                      .y = all->y.data,
                      .targets = targets,
                      .weights = all->weights.data,
                      .offsets = all->offsets.data};
}

void sto_gathered_free(sto_gathered *all) {
    sto_buffer *const buffers[] = {&all->starts, &all->indices, &all->values, &all->y, &all->weights, &all->offsets};
    for (size_t i = 0; i < sizeof buffers / sizeof(sto_buffer *); i++) sto_buffer_free(buffers[i]);
}
