/* What can be settled only when every training row has been read. */
#include <math.h>
#include <stdlib.h>

#include "io/read/dataset.h"
#include "io/read/label_case.h"
#include "io/shard/agree.h"

/* Above this, the weights of indices beyond the number of entries would cost more than the data. */
enum { MOST_UNUSED_WEIGHTS = 1 << 22 };

/* Returns each key's new number, or null if memory is short. */
static int32_t *sort_keys(sto_dictionary *keys) {
    int32_t *new_ids = malloc(((size_t)keys->count + 1) * sizeof *new_ids);
    if (!new_ids || sto_dictionary_sort(keys, new_ids)) return new_ids;
    free(new_ids);
    return nullptr;
}

static bool order_features(sto_dataset *dataset, const sto_reader *reader) {
    sto_schema *schema = dataset->schema;
    int32_t *new_ids = sort_keys(&schema->keys);
    if (!new_ids) return false;
    /* One table's cells come in the order of their keys. */
    bool in_order = reader->plan.unsorted && reader->source_count == 1 && schema->crosses == 0;
    for (int32_t id = 0; id < schema->keys.count; id++) in_order &= new_ids[id] == id;
    if (!in_order) sto_gathered_renumber(&dataset->all, schema->hashed_slots, new_ids, reader->pool);
    free(new_ids);
    schema->features = (int64_t)schema->hashed_slots + schema->keys.count;
    return sto_schema_link_numbers(schema);
}

static bool number_indices(sto_dataset *dataset, sto_reader *reader) {
    sto_schema *schema = dataset->schema;
    int32_t *indices = dataset->all.indices.data;
    const int64_t entries = dataset->all.entries;
    const int32_t shift = -dataset->lowest;
    schema->first_index -= shift;
    schema->features += shift;
    for (int64_t i = 0; shift && i < entries; i++) indices[i] += shift;
    const int64_t all_entries = (int64_t)sto_link_total(reader->link, (double)entries);
    const int64_t classes = reader->tally.overflowed ? 0 : reader->tally.values.count;
    const int64_t most_unused = MOST_UNUSED_WEIGHTS / (classes > 2 ? classes : 1);
    if (reader->settings->given.first_index || schema->features <= most_unused + all_entries) return true;
    for (int64_t i = 0; i < entries; i++) {
        uint32_t storage;
        indices[i] =
            sto_dictionary_add(&schema->keys, sto_index_key((uint32_t)(indices[i] + schema->first_index), &storage));
        if (indices[i] < 0) return false;
    }
    return (!reader->link || sto_agree_on_keys(dataset, reader, nullptr, nullptr) == STO_OK) &&
           order_features(dataset, reader);
}

static bool order_labels(sto_dataset *dataset, sto_tally *tally) {
    int32_t *new_ids = sort_keys(&dataset->schema->labels);
    if (!new_ids) return false;
    double *y = dataset->all.y.data;
    for (int64_t row = 0; row < dataset->all.rows; row++) y[row] = new_ids[(int32_t)y[row]];
    sto_class_info *classes = tally->classes.data;
    for (int32_t i = 0; i < tally->values.count; i++) classes[i].value = new_ids[(int32_t)classes[i].value];
    free(new_ids);
    return true;
}

/* A label that no row has, as one from an earlier model may be, does no harm. */
static sto_status refuse_label(const sto_dataset *dataset, int32_t id, const sto_error *cause, sto_error *error) {
    int64_t row = 0, line;
    while (row < dataset->all.rows && STO_ITEMS(dataset->all.y, double)[row] != id) row++;
    if (row == dataset->all.rows) return STO_OK;
    const char *name;
    sto_dataset_locate(dataset, row, &name, &line);
    return sto_fail_in(name, line, cause, error);
}

sto_status sto_check_label_case(const sto_dataset *dataset, sto_error *error) {
    const sto_dictionary *labels = &dataset->schema->labels;
    sto_label_cases cases = {};
    sto_status status = STO_OK;
    for (int32_t id = 0; sto_minds_label_case(dataset->schema) && id < labels->count && status == STO_OK; id++) {
        sto_error cause;
        status = sto_label_cases_add(&cases, sto_dictionary_key(labels, id).name, &cause);
        if (status != STO_OK)
            status = status == STO_ERROR_DATA ? refuse_label(dataset, id, &cause, error) : STO_OUT_OF_MEMORY(error);
    }
    sto_label_cases_free(&cases);
    return status;
}

/* n names fill about m·(1 − exp(−n/m)) of m slots, and make about n²/2m pairs that share one. */
static bool estimate_collisions(sto_dataset *dataset, sto_link *link) {
    const int32_t slots = dataset->schema->hashed_slots, *indices = dataset->all.indices.data;
    uint64_t *used = calloc((size_t)slots / 64 + 1, sizeof *used);
    if (!used) return false;
    for (int64_t i = 0; i < dataset->all.entries; i++) {
        if (indices[i] < slots) used[indices[i] / 64] |= (uint64_t)1 << indices[i] % 64;
    }
    const bool agreed = sto_agree_on_bits(link, used, slots / 64 + 1, nullptr) == STO_OK;
    double filled = 0;
    for (int32_t word = 0; word <= slots / 64; word++) filled += __builtin_popcountll(used[word]);
    free(used);
    const double names = -slots * log1p(-fmin(filled, slots - 0.5) / slots);
    dataset->info.collisions = names * fmax(names - 1, 0) / (2.0 * slots);
    return agreed;
}

/* A misspelt namespace would otherwise just be ignored. */
static sto_status check_crosses(const sto_schema *schema, sto_error *error) {
    bool used[1 + STO_MOST_CROSSES] = {false};
    if (schema->format != STO_FORMAT_VW || schema->hashed_slots) return STO_OK;
    for (int32_t id = 0; id < schema->keys.count; id++) used[sto_dictionary_key(&schema->keys, id).group] = true;
    for (int32_t i = 0; i < schema->crosses; i++) {
        if (used[1 + i]) continue;
        return STO_FAIL(error, STO_ERROR_SETTING, "no row has both of the namespaces in --cross %s:%s",
                        sto_name_at(&schema->names, schema->cross[i].left).begin,
                        sto_name_at(&schema->names, schema->cross[i].right).begin);
    }
    return STO_OK;
}

sto_status sto_complete_schema(sto_dataset *dataset, sto_reader *reader, sto_error *error) {
    const sto_schema *schema = dataset->schema;
    const bool table = schema->format == STO_FORMAT_TABLE;
    STO_TRY(check_crosses(schema, error));
    const bool done =
        (schema->format == STO_FORMAT_LIBSVM ? number_indices(dataset, reader) : order_features(dataset, reader)) &&
        (!schema->text_labels || order_labels(dataset, &reader->tally)) &&
        (!table || sto_fill_missing(dataset, reader->pool, reader->link)) &&
        (!schema->hashed_slots || estimate_collisions(dataset, reader->link));
    return done ? STO_OK : STO_OUT_OF_MEMORY(error);
}
