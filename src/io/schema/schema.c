#include "io/schema/schema.h"

#include <stdio.h>
#include <stdlib.h>

#include "linear/model.h"

sto_schema *sto_schema_new() {
    sto_schema *schema = calloc(1, sizeof *schema);
    if (!schema) return nullptr;
    atomic_init(&schema->owners, 1);
    schema->targets = 1;
    return schema;
}

sto_schema *sto_schema_retain(sto_schema *schema) {
    if (schema) atomic_fetch_add(&schema->owners, 1);
    return schema;
}

void sto_schema_release(sto_schema *schema) {
    if (!schema || atomic_fetch_sub(&schema->owners, 1) > 1) return;
    sto_dictionary_free(&schema->keys);
    sto_dictionary_free(&schema->labels);
    sto_names_free(&schema->names);
    free(schema->column);
    free(schema);
}

static void release(void *schema) { sto_schema_release(schema); }

void sto_schema_attach(sto_schema *schema, sto_model *model) {
    sto_schema_retain(schema);
    if (model->schema) model->free_schema(model->schema);
    model->schema = schema;
    model->free_schema = release;
}

const sto_schema *sto_schema_of(const sto_model *model, sto_schema *spare) {
    if (model->schema) return model->schema;
    *spare =
        (sto_schema){.features = model->info.features, .targets = 1, .first_index = 1, .first_index_assumed = true};
    return spare;
}

bool sto_schema_link_numbers(sto_schema *schema) {
    for (int32_t c = 0; c < schema->columns; c++) {
        if (schema->column[c].role != STO_ROLE_NUMBER) continue;
        const int32_t id = sto_dictionary_find(&schema->keys, (sto_key){c, sto_text_of("")});
        if (id < 0) return false;
        schema->column[c].slot = schema->hashed_slots + id;
    }
    return true;
}

static char *copy_respelled(const sto_schema *schema, sto_key half, char *out) {
    const bool unknown =
        schema->column[half.group].role == STO_ROLE_CATEGORY && sto_dictionary_find(&schema->keys, half) < 0;
    const int32_t id = unknown ? sto_find_respelled(&schema->keys, half) : -1;
    const sto_text name = sto_clip(id < 0 ? half.name : sto_dictionary_key(&schema->keys, id).name, STO_LONGEST_NAME);
    memcpy(out, name.begin, (size_t)sto_length(name));
    return out + sto_length(name);
}

sto_key sto_respell_cross(const sto_schema *schema, sto_key key, char buffer[STO_LONGEST_CROSS]) {
    if (schema->format != STO_FORMAT_TABLE || key.group < schema->columns) return key;
    const sto_cross cross = schema->cross[key.group - schema->columns];
    const sto_text left = sto_take_until(&key.name, STO_CROSS_MARK);
    char *end = copy_respelled(schema, (sto_key){cross.left, left}, buffer);
    *end++ = STO_CROSS_MARK;
    return (sto_key){key.group, {buffer, copy_respelled(schema, (sto_key){cross.right, key.name}, end)}};
}

const char *sto_format_name(sto_text_format format) {
    static const char *const names[STO_FORMATS] = {"libsvm", "table", "vw"};
    return names[format];
}

const char *sto_model_format(const sto_model *model) {
    const sto_schema *schema = model->schema;
    return schema ? sto_format_name(schema->format) : nullptr;
}

static long long libsvm_index(const sto_schema *schema, int64_t feature) {
    if (schema->keys.count == 0) return feature + schema->first_index;
    uint32_t stored;
    memcpy(&stored, sto_dictionary_key(&schema->keys, feature).name.begin, sizeof stored);
    return __builtin_bswap32(stored);
}

/* The arguments for "%s%s%.*s" that name a term: "age", "age=missing", "colour=red", or Vowpal Wabbit's own. */
#define TERM(schema, c, value) column_name(schema, c), equals(schema, c, value), (int)sto_length(value), (value).begin

static const char *column_name(const sto_schema *schema, int32_t column) {
    return schema->format == STO_FORMAT_TABLE ? sto_name_at(&schema->names, column).begin : "";
}

static const char *equals(const sto_schema *schema, int32_t column, sto_text value) {
    if (schema->format != STO_FORMAT_TABLE) return "";
    return schema->column[column].role == STO_ROLE_NUMBER && sto_is_empty(value) ? "" : "=";
}

static int name_key(const sto_schema *schema, sto_key key, char *buffer, size_t size) {
    const int32_t plain_groups = schema->format == STO_FORMAT_TABLE ? schema->columns : 1;
    if (key.group < plain_groups) return snprintf(buffer, size, "%s%s%.*s", TERM(schema, key.group, key.name));
    const sto_cross cross = schema->cross[key.group - plain_groups];
    const sto_text left = sto_take_until(&key.name, STO_CROSS_MARK);
    return snprintf(buffer, size, "%s%s%.*s*%s%s%.*s", TERM(schema, cross.left, left),
                    TERM(schema, cross.right, key.name));
}

int64_t sto_model_feature_name(const sto_model *model, int64_t feature, char *buffer, int64_t size) {
    sto_schema spare;
    const sto_schema *schema = sto_schema_of(model, &spare);
    const size_t room = size > 0 ? (size_t)size : 0;
    if (feature < 0 || feature >= schema->features) return snprintf(buffer, room, "%s", "");
    if (schema->format == STO_FORMAT_LIBSVM) return snprintf(buffer, room, "%lld", libsvm_index(schema, feature));
    if (feature < schema->hashed_slots) return snprintf(buffer, room, "#%lld", (long long)feature);
    return name_key(schema, sto_dictionary_key(&schema->keys, feature - schema->hashed_slots), buffer, room);
}

const char *sto_model_class_name(const sto_model *model, double class_value) {
    const sto_schema *schema = model->schema;
    if (!schema || !(class_value >= 0 && class_value < schema->labels.count)) return nullptr;
    return sto_dictionary_key(&schema->labels, (int64_t)class_value).name.begin;
}

const char *sto_model_target_name(const sto_model *model, int64_t target) {
    const sto_schema *schema = model->schema;
    for (int32_t c = 0; schema && c < schema->columns; c++) {
        const sto_table_column *column = &schema->column[c];
        if (column->role == STO_ROLE_LABEL && column->slot == target) return sto_name_at(&schema->names, c).begin;
    }
    return nullptr;
}
