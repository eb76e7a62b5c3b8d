#include "linear/newton/gram_kernels.h"

#include "linear/lanes.h"

enum { ROWS_AHEAD = 6 };

/* Writes scale times the row's chosen entries, centred, and returns how many there are. Dense rows write no places. */
STO_INLINE int64_t select_entries(sto_format format, sto_row row, const sto_gram_shape *shape, double scale,
                                  double *restrict values, int32_t *restrict places) {
    int64_t count = sto_is_dense(format) ? shape->real_count : 0;
    if (count == row.count) {
        for (int64_t c = 0; c < count; c++) values[c] = scale * (sto_row_value(format, row, c) - shape->centres[c]);
    } else if (sto_is_dense(format)) {
        for (int64_t c = 0; c < count; c++)
            values[c] = scale * (sto_row_value(format, row, shape->features[c]) - shape->centres[c]);
    }
    for (int64_t e = 0; !sto_is_dense(format) && e < row.count; e++) {
        const int32_t place = shape->place[sto_row_index(format, row, e)] - 1;
        if (place < 0) continue;
        places[count] = place;
        values[count++] = scale * (sto_row_value(format, row, e) - shape->centres[place]);
    }
    if (shape->real_count == shape->count) return count;
    places[count] = (int32_t)shape->real_count;
    values[count] = scale;
    return count + 1;
}

static void add_entries(sto_gram_part part, int64_t entries, int64_t pitch) {
    for (int64_t e = 0; e < entries; e++) {
        double *column = (double *)part.sums + part.places[e] * pitch;
        const double value = part.values[e];
        for (int64_t other = e; other < entries; other++) column[part.places[other]] += value * part.values[other];
    }
}

STO_INLINE void add_tiles(const double *packed, int64_t rows, int64_t pitch, double *sums) {
    for (int64_t left = 0; left < pitch; left += STO_GRAM_TILE) {
        for (int64_t top = left; top < pitch; top += LANES) {
            lanes tile[STO_GRAM_TILE];
            for (int c = 0; c < STO_GRAM_TILE; c++) tile[c] = load(sums + (left + c) * pitch + top);
            for (const double *row = packed; row < packed + rows * pitch; row += pitch) {
                const lanes values = load(row + top);
                for (int c = 0; c < STO_GRAM_TILE; c++) tile[c] += values * row[left + c];
            }
            for (int c = 0; c < STO_GRAM_TILE; c++) store(sums + (left + c) * pitch + top, tile[c]);
        }
    }
}

static void add_packed(const sto_gram_shape *shape, sto_gram_part part, int rows) {
    const int size = (int)shape->count;
    if (shape->way == STO_BY_TILES) add_tiles(part.packed, rows, shape->pitch, part.sums);
    if (shape->way == STO_BY_DSYRK)
        shape->blas->dsyrk("L", "N", &size, &rows, &(double){1}, part.packed, &size, &(double){1}, part.sums, &size);
    if (shape->way == STO_BY_SSYRK)
        shape->blas->ssyrk("L", "N", &size, &rows, &(float){1}, part.packed, &size, &(float){1}, part.sums, &size);
}

/* Spreads the selected entries out to their places in packed row `slot`. */
STO_INLINE void pack(sto_format format, const sto_gram_shape *shape, sto_gram_part part, int64_t entries, int slot) {
    const bool narrow = shape->way == STO_BY_SSYRK;
    const size_t bytes = (size_t)shape->pitch * (narrow ? sizeof(float) : sizeof(double));
    void *target = (char *)part.packed + (size_t)slot * bytes;
    if (!sto_is_dense(format)) memset(target, 0, bytes);
    for (int64_t e = 0; narrow && e < entries; e++)
        ((float *)target)[sto_is_dense(format) ? e : part.places[e]] = (float)part.values[e];
    for (int64_t e = 0; !narrow && e < entries; e++) ((double *)target)[part.places[e]] = part.values[e];
}

STO_INLINE void add_as(sto_format format, const sto_rows *rows, const sto_gram_batch *batch,
                       const sto_gram_shape *shape, sto_gram_part part) {
    const bool in_place = sto_is_dense(format) && shape->way != STO_BY_SSYRK;
    for (int r = 0, slot = 0; r < batch->count; r++) {
        sto_row_prefetch(format, sto_row_at(format, rows, batch->rows[sto_imin(r + ROWS_AHEAD, batch->count - 1)]));
        double *values = in_place ? (double *)part.packed + slot * shape->pitch : part.values;
        const int64_t entries = select_entries(format, sto_row_at(format, rows, batch->rows[r]), shape,
                                               sqrt(batch->weights[r]), values, part.places);
        if (shape->way == STO_BY_ENTRIES) {
            add_entries(part, entries, shape->pitch);
            continue;
        }
        if (!in_place) pack(format, shape, part, entries, slot);
        if (++slot < sto_gram_packed_rows(shape->way) && r + 1 < batch->count) continue;
        add_packed(shape, part, slot);
        slot = 0;
    }
}

static void add(const sto_rows *rows, const sto_gram_batch *batch, const sto_gram_shape *shape, sto_gram_part part) {
    STO_BY_FORMAT(rows->format, add_as, rows, batch, shape, part);
}

const sto_gram_kernels STO_PER_ISA(sto_gram_kernels) = {add};
