/* A schema for a model that was fitted to arrays. */
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "io/schema/schema.h"
#include "linear/model.h"

static sto_status add_column(sto_schema *schema, const char *name, sto_table_column column, sto_error *error) {
    const sto_text text = sto_clip(sto_trim(sto_text_of(name)), STO_LONGEST_NAME);
    if (sto_names_find_exact(&schema->names, text) >= 0) {
        return STO_FAIL(error, STO_ERROR_DATA, "two columns are called '%.*s'", STO_QUOTE(text));
    }
    const sto_key key = {schema->columns, sto_text_of("")};
    schema->column[schema->columns++] = column;
    const bool added = sto_names_add(&schema->names, text) &&
                       (column.role != STO_ROLE_NUMBER || sto_dictionary_add(&schema->keys, key) >= 0);
    return added ? STO_OK : STO_OUT_OF_MEMORY(error);
}

static sto_status name_columns(sto_schema *schema, const char *const *features, const char *const *targets,
                               sto_error *error) {
    if (schema->features + schema->targets > STO_MOST_COLUMNS) {
        return STO_FAIL(error, STO_ERROR_LIMIT, "there are more columns than the limit of %d", STO_MOST_COLUMNS);
    }
    schema->format = STO_FORMAT_TABLE;
    schema->separator = ',';
    schema->header = true;
    schema->column = calloc((size_t)(schema->features + schema->targets), sizeof *schema->column);
    if (!schema->column) return STO_OUT_OF_MEMORY(error);
    for (int32_t j = 0; j < schema->features; j++) {
        STO_TRY(add_column(schema, features[j], (sto_table_column){.role = STO_ROLE_NUMBER, .slot = j, .mean = NAN},
                           error));
    }
    for (int32_t k = 0; k < schema->targets; k++) {
        STO_TRY(add_column(schema, targets[k], (sto_table_column){.role = STO_ROLE_LABEL, .slot = k}, error));
    }
    return STO_OK;
}

static sto_status name_classes(sto_schema *schema, const sto_model_info *info, const char *const *classes,
                               sto_error *error) {
    schema->text_labels = schema->literal_labels = info->classes > 0;
    for (int32_t k = 0; k < info->classes; k++) {
        const int32_t id = sto_dictionary_add(&schema->labels, (sto_key){0, sto_text_of(classes[k])});
        if (id < 0) return STO_OUT_OF_MEMORY(error);
        if (id == k && info->class_values[k] == k) continue;
        return STO_FAIL(error, STO_ERROR_DATA, "named classes must be distinct and numbered from 0, unlike '%s'",
                        classes[k]);
    }
    return STO_OK;
}

sto_status sto_model_set_names(sto_model *model, const char *const *features, const char *const *targets,
                               const char *const *classes, sto_error *error) {
    sto_schema *schema = sto_schema_new();
    if (!schema) return STO_OUT_OF_MEMORY(error);
    schema->features = model->info.features;
    schema->targets = features && !model->info.classes ? model->info.outputs : 1;
    schema->first_index = 1;
    schema->first_index_assumed = true;
    sto_status status = features ? name_columns(schema, features, targets, error) : STO_OK;
    if (status == STO_OK && classes) status = name_classes(schema, &model->info, classes, error);
    if (status == STO_OK) sto_schema_attach(schema, model);
    sto_schema_release(schema);
    return status;
}

int32_t sto_model_first_index(const sto_model *model) {
    const sto_schema *schema = model->schema;
    return schema && !schema->first_index_assumed ? schema->first_index : -1;
}

sto_status sto_model_set_first_index(sto_model *model, int32_t first_index, sto_error *error) {
    if (first_index != 0 && first_index != 1) return STO_FAIL(error, STO_ERROR_DATA, "the first index must be 0 or 1");
    sto_schema spare, *schema;
    const sto_status status = sto_schema_copy(sto_schema_of(model, &spare), &schema, error);
    if (status == STO_OK) {
        schema->first_index = first_index;
        schema->first_index_assumed = false;
        sto_schema_attach(schema, model);
    }
    sto_schema_release(schema);
    return status;
}
