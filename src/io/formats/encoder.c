#include "io/formats/encoder.h"
#include "base/numeric.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_ROW_ENTRIES = 1 << 25 };

sto_status sto_encoder_grow(sto_encoder *encoder) {
    if (encoder->entries - encoder->row_start >= MOST_ROW_ENTRIES) {
        return STO_FAIL(encoder->error, STO_ERROR_LIMIT, "the row has more features than the limit of %d",
                        MOST_ROW_ENTRIES);
    }
    const int64_t capacity = encoder->capacity ? 2 * encoder->capacity : 4096;
    const bool borrowed = encoder->entries > 0 && !encoder->value_buffer.data;
    if (!sto_buffer_reserve(&encoder->index_buffer, capacity * (int64_t)sizeof(int32_t)) ||
        !sto_buffer_reserve(&encoder->value_buffer, capacity * (int64_t)sizeof(double))) {
        return STO_OUT_OF_MEMORY(encoder->error);
    }
    if (borrowed) {
        memcpy(encoder->index_buffer.data, encoder->indices, (size_t)encoder->entries * sizeof(int32_t));
        memcpy(encoder->value_buffer.data, encoder->values, (size_t)encoder->entries * sizeof(double));
    }
    encoder->indices = encoder->index_buffer.data;
    encoder->values = encoder->value_buffer.data;
    encoder->capacity = capacity;
    return STO_OK;
}

void sto_encoder_free(sto_encoder *encoder) {
    sto_buffer_free(&encoder->index_buffer);
    sto_buffer_free(&encoder->value_buffer);
    sto_dictionary_free(&encoder->new_keys);
    sto_dictionary_free(&encoder->new_labels);
}

/* ---- Rows ---- */

/* Shell's sort needs no memory, and is an insertion sort on the short, nearly sorted rows that are usual. */
STO_INLINE void shell_sort(int32_t *indices, char *values, size_t width, int64_t count) {
    int64_t gap = 1;
    while (gap < count / 16) gap = 3 * gap + 1;
    for (; gap > 0; gap /= 3) {
        for (int64_t next = gap; next < count; next++) {
            const int32_t index = indices[next];
            char value[sizeof(double)];
            if (width) memcpy(value, values + next * width, width);
            int64_t at = next;
            for (; at >= gap && indices[at - gap] > index; at -= gap) {
                indices[at] = indices[at - gap];
                if (width) memcpy(values + at * width, values + (at - gap) * width, width);
            }
            indices[at] = index;
            if (width) memcpy(values + at * width, value, width);
        }
    }
}

void sto_sort_entries(int32_t *indices, void *values, int width, int64_t count) {
    switch (width) {
    case sizeof(double): shell_sort(indices, values, sizeof(double), count); break;
    case sizeof(float): shell_sort(indices, values, sizeof(float), count); break;
    default: shell_sort(indices, nullptr, 0, count);
    }
}

static bool rises(const int32_t *indices, int64_t count) {
    int falls = 0;
    for (int64_t i = 1; i < count; i++) falls |= indices[i] <= indices[i - 1];
    return !falls;
}

void sto_begin_row(sto_encoder *encoder) {
    encoder->row_start = encoder->entries;
    encoder->labels = 0;
    encoder->weight = 1;
    encoder->offset = 0;
}

sto_status sto_end_row(sto_encoder *encoder) {
    const int64_t start = encoder->row_start, end = encoder->entries;
    int32_t *indices = encoder->indices;
    double *values = encoder->values;
    if (end == start || encoder->plan->unsorted || rises(indices + start, end - start)) return STO_OK;
    sto_sort_entries(indices + start, values + start, sizeof *values, end - start);
    encoder->entries = start;
    for (int64_t next = start; next < end;) {
        const int32_t feature = indices[next];
        double sum = 0;
        while (next < end && indices[next] == feature) sum += values[next++];
        if (isinf(sum)) return STO_BAD_ROW(encoder, "the values of a repeated feature add up to infinity");
        STO_TRY(sto_emit(encoder, feature, sum));
    }
    return STO_OK;
}

sto_status sto_encode(sto_encoder *encoder, sto_text record) {
    static sto_status (*const formats[STO_FORMATS])(sto_encoder *, sto_text) = {sto_encode_libsvm, sto_encode_table,
                                                                                sto_encode_vw};
    sto_begin_row(encoder);
    STO_TRY(formats[encoder->plan->schema->format](encoder, record));
    return sto_end_row(encoder);
}

/* ---- Named features ---- */

sto_status sto_emit_exact(sto_encoder *encoder, sto_key key, double value) {
    const sto_schema *schema = encoder->plan->schema;
    const int32_t id = sto_dictionary_find(&schema->keys, key);
    if (id >= 0) return sto_emit(encoder, schema->hashed_slots + id, value);
    if (encoder->plan->model) {
        encoder->unseen++;
        return STO_OK;
    }
    const int32_t new_id = sto_dictionary_add(&encoder->new_keys, key);
    if (new_id < 0) return STO_OUT_OF_MEMORY(encoder->error);
    return sto_emit(encoder, schema->hashed_slots + schema->keys.count + new_id, value);
}

typedef struct crossing {
    sto_encoder *encoder;
    int32_t group;
    sto_terms_fn terms;
    const void *left, *right;
    sto_text left_name; /* at the start of `key` */
    double left_value;
    char key[STO_LONGEST_CROSS];
} crossing;

/* The exact key comes first, since a stored model may have a feature for each spelling. */
static sto_status emit_crossed(sto_encoder *encoder, sto_key key, double value) {
    const int64_t unseen = encoder->unseen;
    STO_TRY(sto_emit_key(encoder, key, value));
    if (encoder->unseen == unseen) return STO_OK;
    encoder->unseen = unseen;
    char buffer[STO_LONGEST_CROSS];
    return sto_emit_exact(encoder, sto_respell_cross(encoder->plan->schema, key, buffer), value);
}

static sto_status visit_right(void *context, sto_text name, double value) {
    crossing *cross = context;
    name = sto_clip(name, STO_LONGEST_NAME);
    if (cross->left == cross->right && sto_text_compare(cross->left_name, name) > 0) return STO_OK;
    value *= cross->left_value;
    if (isinf(value)) return STO_BAD_ROW(cross->encoder, "a product of crossed features is infinite");
    char *rest = cross->key + sto_length(cross->left_name) + 1;
    memcpy(rest, name.begin, (size_t)sto_length(name));
    return emit_crossed(cross->encoder, (sto_key){cross->group, {cross->key, rest + sto_length(name)}}, value);
}

static sto_status visit_left(void *context, sto_text name, double value) {
    crossing *cross = context;
    name = sto_clip(name, STO_LONGEST_NAME);
    memcpy(cross->key, name.begin, (size_t)sto_length(name));
    cross->key[sto_length(name)] = STO_CROSS_MARK;
    cross->left_name = (sto_text){cross->key, cross->key + sto_length(name)};
    cross->left_value = value;
    return cross->terms(cross->encoder, cross->right, visit_right, cross);
}

sto_status sto_emit_cross(sto_encoder *encoder, int32_t group, sto_terms_fn terms, const void *left,
                          const void *right) {
    crossing cross; /* no initialiser, which would clear the key */
    cross.encoder = encoder;
    cross.group = group;
    cross.terms = terms;
    cross.left = left;
    cross.right = right;
    return terms(encoder, left, visit_left, &cross);
}

/* ---- Labels and weights ---- */

sto_status sto_read_number(sto_encoder *encoder, const char *what, sto_text text, double *value) {
    const bool number = sto_plain_number(text, '.', value);
    if (number && isfinite(*value)) return STO_OK;
    return STO_BAD_ROW(encoder, "%s '%.*s' is not a %snumber", what, STO_QUOTE(text),
                       number || sto_is_not_finite(text) ? "finite " : "");
}

static sto_status refuse_unseen_label(sto_encoder *encoder, sto_text text) {
    return STO_BAD_ROW(encoder, "the model has never seen the label '%.*s'", STO_QUOTE(text));
}

sto_status sto_set_number_label(sto_encoder *encoder, int64_t target, sto_text text, double value) {
    const sto_model_info *model = encoder->plan->model;
    if (model && model->classes &&
        !bsearch(&value, model->class_values, (size_t)model->classes, sizeof value, sto_compare_doubles)) {
        return refuse_unseen_label(encoder, text);
    }
    encoder->y[target] = value + 0.0; /* makes -0 the same label as 0 */
    encoder->labels++;
    return STO_OK;
}

sto_status sto_set_text_label(sto_encoder *encoder, sto_text text) {
    const sto_dictionary *known = &encoder->plan->schema->labels;
    const sto_key key = {0, sto_clip(text, STO_LONGEST_NAME)};
    const int32_t id = sto_dictionary_find(known, key);
    if (id >= 0) return sto_set_number_label(encoder, 0, text, id);
    if (encoder->plan->model) return refuse_unseen_label(encoder, text);
    const int32_t new_id = sto_dictionary_add(&encoder->new_labels, key);
    if (new_id < 0) return STO_OUT_OF_MEMORY(encoder->error);
    return sto_set_number_label(encoder, 0, text, known->count + new_id);
}

sto_status sto_read_label(sto_encoder *encoder, sto_text text) {
    if (!encoder->plan->labelled || sto_is_empty(text)) return STO_OK;
    if (encoder->plan->schema->text_labels) return sto_set_text_label(encoder, text);
    double value;
    STO_TRY(sto_read_number(encoder, "the label", text, &value));
    return sto_set_number_label(encoder, 0, text, value);
}

sto_status sto_set_weight(sto_encoder *encoder, sto_text text, double weight) {
    if (weight < 0) return STO_BAD_ROW(encoder, "the weight '%.*s' is negative", STO_QUOTE(text));
    encoder->weight = weight;
    return STO_OK;
}
