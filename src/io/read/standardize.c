/* The standard deviation of each feature, as the scale of its penalty. */
#include <math.h>
#include <stdlib.h>

#include "base/numeric.h"
#include "io/read/dataset.h"
#include "linear/team/pooling.h"

/* Returns the total weight, or NaN at an index out of range. */
static double observe_rows(const sto_gathered *all, int64_t columns, sto_variation *by_feature) {
    const int64_t *starts = all->starts.data;
    double total = 0;
    for (int64_t row = 0; row < all->rows; row++) {
        const double weight = sto_weight_at(all, row);
        const int64_t begin = all->dense ? row * columns : starts[row];
        const int64_t end = all->dense ? begin + columns : starts[row + 1];
        for (int64_t i = begin; i < end; i++) {
            const int64_t feature = all->dense ? i - begin : STO_ITEMS(all->indices, int32_t)[i];
            if (feature < 0 || feature >= columns) return NAN;
            sto_variation_add(&by_feature[feature], sto_value_at(all->values.data, all->value_width, i), weight);
        }
        total += weight;
    }
    return total;
}

/* A table's categories, words and indicators have no units. */
static bool has_units(const sto_schema *schema, int64_t feature) {
    if (!schema || schema->format != STO_FORMAT_TABLE) return true;
    if (feature < schema->hashed_slots) return false;
    sto_key key = sto_dictionary_key(&schema->keys, feature - schema->hashed_slots);
    if (key.group < schema->columns) return schema->column[key.group].role == STO_ROLE_NUMBER && sto_is_empty(key.name);
    const sto_cross cross = schema->cross[key.group - schema->columns];
    const sto_text left = sto_take_until(&key.name, STO_CROSS_MARK);
    return (schema->column[cross.left].role == STO_ROLE_NUMBER && sto_is_empty(left)) ||
           (schema->column[cross.right].role == STO_ROLE_NUMBER && sto_is_empty(key.name));
}

static sto_status set_scales(const sto_dataset *dataset, sto_settings *settings, sto_link *link, sto_arena *arena,
                             sto_error *error) {
    const int64_t count = dataset->info.data.x.columns;
    sto_variation *by_feature = STO_NEW(arena, sto_variation, count);
    sto_column *columns = STO_NEW(arena, sto_column, count);
    double *scales = STO_NEW(arena, double, count);
    if (arena->failed) return STO_OUT_OF_MEMORY(error);
    const double total = observe_rows(&dataset->all, count, by_feature);
    if (isnan(total))
        return STO_FAIL(error, STO_ERROR_FILE, "the cache is damaged: an index or a weight is out of range");
    for (int64_t j = 0; j < count && total > 0; j++) {
        sto_variation_add(&by_feature[j], 0, total - by_feature[j].weight);
        columns[j] = (sto_column){.mean = by_feature[j].mean, .variance = by_feature[j].squares / total};
    }
    STO_TRY(sto_pool_columns(link, total / sto_link_total(link, total), columns, count, error));
    for (int64_t j = 0; j < count; j++) {
        const double deviation = sqrt(columns[j].variance);
        scales[j] = has_units(dataset->schema, j) && isnormal(deviation) ? deviation : 1;
    }
    return sto_settings_set_array(settings, "penalty_scales", scales, count, error);
}

sto_status sto_dataset_standardize(const sto_dataset *dataset, sto_settings *settings, sto_error *error) {
    sto_arena arena = {};
    sto_link storage, *link;
    sto_status status = sto_link_open(settings->team, &storage, &link, error);
    if (status == STO_OK) status = set_scales(dataset, settings, link, &arena, error);
    sto_arena_free(&arena);
    return sto_link_close(link, status, error);
}
