#include "linear/online/intake.h"

#include "base/error.h"

sto_status sto_plan_chunk(sto_online *online, const sto_rows *rows, int64_t first, int64_t entries, sto_chunk *chunk,
                          sto_error *error) {
    int64_t end = first, count = 0;
    while (end < rows->count && count < entries) count += 1 + sto_row_at(rows->format, rows, end++).count;
    chunk->span = (sto_span){first, end};
    chunk->taken = 0;
    chunk->slots = online->slots;
    chunk->failure.status = STO_OK;
    if (!sto_room_reserve(&chunk->examples, end - first, 0, sizeof(sto_example)) ||
        !sto_room_reserve(&chunk->entries, count + STO_LOOK_AHEAD, 0, sizeof(double) + sizeof(int32_t))) {
        return STO_OUT_OF_MEMORY(error);
    }
    return sto_online_reserve_slots(online, sto_imin(online->slots + count, online->columns + 1), error);
}

enum { TABLE_IN_CACHE = 1 << 16 }; /* columns */

/* What a row holds besides ordinary entries. */
enum { FAULT = 1, ZERO = 2 };

STO_INLINE int copy_values(sto_format format, sto_row row, int64_t columns, double *restrict x) {
    int found = 0;
#pragma omp simd reduction(| : found)
    for (int64_t e = 0; e < row.count; e++) {
        const int64_t j = sto_row_index(format, row, e);
        found |= sto_index_bytes(format) == 4 ? (uint32_t)j >= (uint32_t)columns : (uint64_t)j >= (uint64_t)columns;
    }
    double faults = 0, zeros = 0;
#pragma omp simd reduction(+ : faults, zeros) simdlen(8)
    for (int64_t e = 0; e < row.count; e++) {
        x[e] = sto_row_value(format, row, e);
        faults += x[e] * 0;
        zeros += x[e] == 0 ? 1 : 0;
    }
    return found | (faults != 0 ? FAULT : 0) | (zeros > 0 ? ZERO : 0);
}

/* Returns how many entries are left without the zeros. */
STO_INLINE int64_t find_slots(sto_format format, sto_online *online, sto_row row, bool zeros, int32_t *restrict slots,
                              double *restrict x, int64_t *used) {
    const int32_t *slot_of = online->slot_of.items;
    bool fresh = false;
    for (int64_t e = 0; e < row.count; e++) {
        slots[e] = slot_of[sto_row_index(format, row, e)];
        fresh |= slots[e] == 0;
    }
    for (int64_t e = 0; fresh && e < row.count; e++) {
        if (slots[e] || x[e] == 0) continue;
        const int64_t j = sto_row_index(format, row, e);
        slots[e] = slot_of[j] ? slot_of[j] : sto_give_slot(online, j, (*used)++);
    }
    int64_t kept = 0;
    for (int64_t e = 0; zeros && e < row.count; e++) {
        slots[kept] = slots[e];
        x[kept] = x[e];
        kept += x[e] != 0;
    }
    return zeros ? kept : row.count;
}

STO_INLINE void look_ahead(sto_format format, const sto_online *online, const sto_rows *rows, int64_t position) {
    if (sto_is_dense(format) || position + 6 >= rows->count) return;
    sto_row_prefetch(format, sto_row_at(format, rows, position + 6));
    if (online->columns <= TABLE_IN_CACHE) return;
    const sto_row row = sto_row_at(format, rows, position + 2);
    for (int64_t e = 0; e < row.count; e++) {
        const uint64_t j = (uint64_t)sto_row_index(format, row, e);
        __builtin_prefetch((const int32_t *)online->slot_of.items + (j < (uint64_t)online->columns ? j : 0));
    }
}

STO_INLINE sto_status take_entries(sto_format format, sto_online *online, const sto_rows *rows, int64_t position,
                                   sto_example *example, sto_error *error) {
    const sto_row row = sto_row_at(format, rows, position);
    look_ahead(format, online, rows, position);
    const int first = online->penalties.intercept;
    example->slots[0] = STO_INTERCEPT_SLOT;
    example->x[0] = 1;
    const int found = copy_values(format, row, rows->x.columns, example->x + first);
    if (found & FAULT) {
        const int64_t number = sto_row_number(rows, position);
        return sto_rows_find_fault(&(sto_rows){rows->x, format, &number, 1}, error);
    }
    if (example->weight == 0) return STO_OK;
    example->count = first + find_slots(format, online, row, found & ZERO, example->slots + first, example->x + first,
                                        &example->live);
    return STO_OK;
}

static double class_weight(const sto_settings *settings, double label) {
    if (settings->class_weights.count == 0) return 1;
    const int64_t index = sto_class_index((sto_classes){settings->classes.count, settings->classes.values}, label);
    return index < 0 ? 1 : settings->class_weights.values[index];
}

static sto_status take_row(sto_online *online, const sto_data *data, const sto_rows *rows, int64_t position,
                           sto_example *example, sto_error *error) {
    const int64_t number = sto_row_number(rows, position);
    example->offset = data->offsets ? data->offsets[number] : 0;
    if (!isfinite(example->offset)) return STO_FAIL_AT(error, number, "the offset is %g", example->offset);
    if (sto_teaches(data, number)) {
        STO_TRY(sto_check_labels(data, &(sto_rows){.subset = &number, .count = 1}, online->settings->loss, error));
        example->weight = (data->weights ? data->weights[number] : 1) * class_weight(online->settings, data->y[number]);
    }
    return STO_BY_FORMAT(rows->format, take_entries, online, rows, position, example, error);
}

void sto_take_chunk(sto_online *online, const sto_data *data, const sto_rows *rows, sto_chunk *chunk) {
    if (chunk->span.begin == chunk->span.end) return;
    double *x = chunk->entries.items;
    sto_example next = {.x = x, .slots = (int32_t *)(x + chunk->entries.capacity), .live = chunk->slots};
    int64_t taken = 0;
    for (; chunk->span.begin + taken < chunk->span.end; taken++) {
        if (take_row(online, data, rows, chunk->span.begin + taken, &next, &chunk->failure) != STO_OK) break;
        ((sto_example *)chunk->examples.items)[taken] = next;
        next = (sto_example){.x = next.x + next.count, .slots = next.slots + next.count, .live = next.live};
    }
    chunk->taken = taken;
    chunk->slots = next.live;
}
