/* A schema as one section of a model file. docs/stored-files.md gives the layout. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "io/schema/schema.h"
#include "linear/model.h"

enum { VERSION = 1 };

static void pack_dictionary(const sto_dictionary *dictionary, sto_packer *packer) {
    sto_pack_integer(packer, dictionary->count);
    int32_t *pairs = sto_pack_room(packer, (size_t)dictionary->count * 2 * sizeof *pairs);
    for (int32_t id = 0; pairs && id < dictionary->count; id++) {
        const sto_key key = sto_dictionary_key(dictionary, id);
        *pairs++ = key.group;
        *pairs++ = (int32_t)sto_length(key.name);
    }
    sto_pack_integer(packer, dictionary->bytes.size);
    sto_pack(packer, dictionary->bytes.data, (size_t)dictionary->bytes.size);
}

static void pack_column(const sto_table_column *column, sto_packer *packer) {
    sto_pack_integer(packer, column->role);
    sto_pack_integer(packer, column->style.decimal);
    sto_pack_integer(packer, column->style.order);
    sto_pack_real(packer, column->mean);
}

void sto_schema_pack(const sto_schema *schema, sto_packer *packer) {
    const int64_t head[] = {VERSION,
                            schema->format,
                            schema->hashed_slots,
                            schema->first_index,
                            schema->first_index_assumed,
                            schema->text_labels,
                            schema->literal_labels,
                            schema->separator,
                            schema->header,
                            schema->crosses};
    sto_pack(packer, head, sizeof head);
    pack_dictionary(&schema->names.exact, packer);
    for (int32_t c = 0; c < schema->columns; c++) pack_column(&schema->column[c], packer);
    for (int32_t i = 0; i < schema->crosses; i++) {
        sto_pack_integer(packer, schema->cross[i].left);
        sto_pack_integer(packer, schema->cross[i].right);
    }
    pack_dictionary(&schema->labels, packer);
    pack_dictionary(&schema->keys, packer);
}

sto_status sto_model_same_preparation(const sto_model *a, const sto_model *b, bool *same, sto_error *error) {
    *same = a->info.features == b->info.features;
    if (!*same || a->schema == b->schema) return STO_OK;
    sto_schema spare;
    sto_packer first = {}, second = {};
    sto_schema_pack(sto_schema_of(a, &spare), &first);
    sto_schema_pack(sto_schema_of(b, &spare), &second);
    const bool failed = first.failed || second.failed;
    *same = !failed && first.size == second.size && memcmp(first.bytes, second.bytes, (size_t)first.size) == 0;
    free(first.bytes);
    free(second.bytes);
    return failed ? STO_OUT_OF_MEMORY(error) : STO_OK;
}

/* The unpack functions mark bad bytes in the unpacker, and return false only if memory is short. */

static int32_t unpack_below(sto_unpacker *unpacker, int64_t bound) {
    const int64_t value = sto_unpack_integer(unpacker);
    unpacker->failed |= value < 0 || value >= bound;
    return unpacker->failed ? 0 : (int32_t)value;
}

static bool unpack_dictionary(sto_unpacker *unpacker, int32_t groups, sto_dictionary *dictionary) {
    const int32_t count = unpack_below(unpacker, INT32_MAX);
    const int32_t *pairs = sto_unpack(unpacker, count, 2 * sizeof *pairs);
    int64_t left = sto_unpack_integer(unpacker);
    const char *name = sto_unpack(unpacker, left, 1);
    for (int32_t id = 0; id < count && !unpacker->failed; id++, pairs += 2) {
        const int32_t group = pairs[0], length = pairs[1];
        unpacker->failed = group < 0 || group >= groups || length < 0 || length >= left;
        if (unpacker->failed) break;
        const int32_t added = sto_dictionary_add(dictionary, (sto_key){group, {name, name + length}});
        if (added < 0) return false;
        unpacker->failed = added != id;
        name += length + 1;
        left -= length + 1;
    }
    return true;
}

static bool unpack_names(sto_unpacker *unpacker, sto_names *names) {
    sto_dictionary stored = {};
    bool enough_memory = unpack_dictionary(unpacker, 1, &stored);
    for (int32_t id = 0; enough_memory && id < stored.count; id++) {
        enough_memory = sto_names_add(names, sto_dictionary_key(&stored, id).name);
    }
    sto_dictionary_free(&stored);
    return enough_memory;
}

static bool unpack_columns(sto_unpacker *unpacker, sto_schema *schema) {
    unpacker->failed |= schema->names.exact.count > STO_MOST_COLUMNS;
    if (schema->format != STO_FORMAT_TABLE) return true;
    schema->column = calloc((size_t)schema->names.exact.count + 1, sizeof *schema->column);
    if (!schema->column) return false;
    schema->columns = schema->names.exact.count;
    schema->targets = 0;
    for (sto_table_column *column = schema->column; column < schema->column + schema->columns; column++) {
        column->role = unpack_below(unpacker, STO_ROLES);
        column->style.decimal = unpack_below(unpacker, STO_DECIMAL_COMMA + 1);
        column->style.order = unpack_below(unpacker, STO_MONTH_FIRST + 1);
        column->mean = sto_unpack_real(unpacker);
        unpacker->failed |= isinf(column->mean) != 0;
        if (column->role == STO_ROLE_LABEL) column->slot = (int32_t)schema->targets++;
    }
    return true;
}

static int32_t unpack_crossed(sto_unpacker *unpacker, sto_schema *schema) {
    const int32_t name = unpack_below(unpacker, schema->names.exact.count);
    if (name < schema->columns) {
        schema->column[name].crossed = true;
        unpacker->failed |= !sto_gives_features(schema->column[name].role);
    }
    return name;
}

static bool unpack_body(sto_unpacker *unpacker, sto_schema *schema) {
    schema->format = unpack_below(unpacker, STO_FORMATS);
    schema->hashed_slots = unpack_below(unpacker, (1 << 30) + 1);
    schema->first_index = unpack_below(unpacker, 2);
    schema->first_index_assumed = unpack_below(unpacker, 2);
    schema->text_labels = unpack_below(unpacker, 2);
    schema->literal_labels = unpack_below(unpacker, 2);
    schema->separator = (char)unpack_below(unpacker, 128);
    schema->header = unpack_below(unpacker, 2);
    schema->crosses = unpack_below(unpacker, STO_MOST_CROSSES + 1);
    if (!unpack_names(unpacker, &schema->names) || !unpack_columns(unpacker, schema)) return false;
    for (int32_t i = 0; i < schema->crosses; i++) {
        schema->cross[i].left = unpack_crossed(unpacker, schema);
        schema->cross[i].right = unpack_crossed(unpacker, schema);
    }
    const int32_t groups = (schema->format == STO_FORMAT_TABLE ? schema->columns : 1) + schema->crosses;
    return unpack_dictionary(unpacker, 1, &schema->labels) && unpack_dictionary(unpacker, groups, &schema->keys);
}

static bool is_sound(sto_schema *schema) {
    const bool keyed = schema->format != STO_FORMAT_LIBSVM || schema->keys.count > 0;
    if (keyed && schema->features != (int64_t)schema->hashed_slots + schema->keys.count) return false;
    if (schema->hashed_slots & (schema->hashed_slots - 1)) return false;
    if (schema->format != STO_FORMAT_LIBSVM) return schema->targets > 0 && sto_schema_link_numbers(schema);
    for (int32_t id = 0; id < schema->keys.count; id++) {
        if (sto_length(sto_dictionary_key(&schema->keys, id).name) != sizeof(uint32_t)) return false;
    }
    return schema->hashed_slots == 0;
}

static sto_status unpack_into(sto_unpacker *unpacker, sto_schema *schema, sto_error *error) {
    const int64_t version = sto_unpack_integer(unpacker);
    if (version > VERSION) return STO_FAIL(error, STO_ERROR_FILE, "the model's preparation needs a later stochopt");
    if (!unpack_body(unpacker, schema)) return STO_OUT_OF_MEMORY(error);
    if (version == VERSION && !unpacker->failed && is_sound(schema)) return STO_OK;
    return STO_FAIL(error, STO_ERROR_FILE, "the model's preparation is damaged");
}

sto_status sto_schema_unpack(sto_unpacker *unpacker, sto_model *model, sto_error *error) {
    sto_schema *schema = sto_schema_new();
    if (!schema) return STO_OUT_OF_MEMORY(error);
    schema->features = model->info.features;
    const sto_status status = unpack_into(unpacker, schema, error);
    if (status == STO_OK) sto_schema_attach(schema, model);
    sto_schema_release(schema);
    return status;
}

sto_status sto_schema_copy(const sto_schema *schema, sto_schema **copy, sto_error *error) {
    sto_packer packer = {};
    sto_schema_pack(schema, &packer);
    *copy = packer.failed ? nullptr : sto_schema_new();
    if (*copy) (*copy)->features = schema->features;
    sto_unpacker unpacker = {.next = packer.bytes, .left = packer.size};
    const sto_status status = *copy ? unpack_into(&unpacker, *copy, error) : STO_OUT_OF_MEMORY(error);
    free(packer.bytes);
    return status;
}
