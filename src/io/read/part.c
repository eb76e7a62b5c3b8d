#include "io/read/part.h"

#include <math.h>
#include <stdlib.h>

#include "io/formats/table/table.h"

sto_status sto_refuse_encoding(const char *bad_byte, sto_error *error) {
    return STO_FAIL(error, STO_ERROR_DATA,
                    "the text is not UTF-8 (it has the byte 0x%02x); name its encoding with --encoding, such as %s",
                    (unsigned char)*bad_byte, *bad_byte == 0 || (*bad_byte & 0xfe) == 0xfe ? "UTF-16" : "CP1252");
}

static bool start(sto_part *part, const sto_plan *plan, const sto_part_options *options) {
    sto_buffer *const per_row[] = {&part->starts,  &part->lines,   &part->y,        &part->weights,
                                   &part->offsets, &part->skipped, &part->kept_text};
    for (size_t i = 0; i < sizeof per_row / sizeof(sto_buffer *); i++) per_row[i]->size = 0;
    part->rows = part->line_count = 0;
    part->counts = (sto_read_counts){};
    part->weighted = part->offset = false;

    sto_encoder *encoder = &part->encoder;
    encoder->plan = plan;
    encoder->error = &part->error;
    encoder->entries = encoder->unseen = encoder->lowest = 0;
    encoder->highest = -1;
    sto_dictionary_free(&encoder->new_keys);
    sto_dictionary_free(&encoder->new_labels);
    if (!sto_buffer_resize(&part->record_y, plan->schema->targets * (int64_t)sizeof(double)) ||
        !sto_buffer_resize(&part->record_kept, options->kept * (int64_t)sizeof(sto_cell))) {
        return false;
    }
    encoder->y = part->record_y.data;
    encoder->kept = options->kept ? part->record_kept.data : nullptr;
    return STO_PUSH(&part->starts, int64_t, 0) && (encoder->capacity > 0 || sto_encoder_grow(encoder) == STO_OK);
}

static bool store_kept(sto_part *part) {
    sto_buffer *text = &part->kept_text;
    for (int64_t i = 0; i < STO_COUNT(part->record_kept, sto_cell); i++) {
        const sto_cell cell = part->encoder.kept[i];
        if (!sto_buffer_reserve(text, text->size + sto_length(cell.text) + 1)) return false;
        char *room = (char *)text->data + text->size;
        const sto_text value = sto_cell_value(cell, room, sto_length(cell.text));
        if (value.begin != room && !sto_is_empty(value)) memcpy(room, value.begin, (size_t)sto_length(value));
        room[sto_length(value)] = '\0';
        text->size += sto_length(value) + 1;
    }
    return true;
}

static sto_status store_row(sto_part *part, bool skipped) {
    const sto_encoder *encoder = &part->encoder;
    const int64_t targets = encoder->plan->schema->targets;
    for (int64_t k = 0; k < targets && encoder->labels < targets; k++) encoder->y[k] = NAN;
    const bool stored =
        STO_PUSH(&part->starts, int64_t, encoder->entries) && STO_PUSH(&part->lines, int64_t, part->line_count) &&
        STO_PUSH(&part->weights, double, encoder->weight) && STO_PUSH(&part->offsets, double, encoder->offset) &&
        STO_PUSH(&part->skipped, bool, skipped) &&
        (!encoder->plan->labelled || sto_buffer_append(&part->y, encoder->y, part->record_y.size)) && store_kept(part);
    if (!stored) return STO_OUT_OF_MEMORY(&part->error);
    part->weighted |= encoder->weight != 1;
    part->offset |= encoder->offset != 0;
    part->counts.rows += !skipped;
    part->rows++;
    return STO_OK;
}

static bool delivers_every_row(const sto_plan *plan) { return !plan->labelled || plan->streaming; }

/* Predictions line up with their input, so there a dropped row leaves an empty one. */
static sto_status hold_place(sto_part *part) {
    sto_begin_row(&part->encoder);
    return delivers_every_row(part->encoder.plan) ? store_row(part, true) : STO_OK;
}

static sto_status check_complete(sto_part *part, const sto_tally *earlier) {
    const sto_encoder *encoder = &part->encoder;
    const sto_schema *schema = encoder->plan->schema;
    if (!earlier || encoder->labels != 1 || schema->targets != 1) return STO_OK;
    bool suspect = sto_tally_is_surprised(earlier, encoder->y[0]);
    for (int32_t id = 0; encoder->new_labels.count > 0 && id < schema->labels.count; id++) {
        sto_text known = sto_dictionary_key(&schema->labels, id).name;
        suspect |= sto_take_prefix(&known, sto_dictionary_key(&encoder->new_labels, 0).name.begin);
    }
    return suspect ? sto_refuse_open_end(&part->error) : STO_OK;
}

sto_status sto_refuse_open_end(sto_error *error) {
    return STO_FAIL(error, STO_ERROR_DATA,
                    "the last line has a new label and no line break, so the file was probably cut short; if it is "
                    "whole, end it with a line break");
}

static sto_status add_record(sto_part *part, const sto_part_options *options, sto_text record) {
    sto_encoder *encoder = &part->encoder;
    const int32_t keys = encoder->new_keys.count, labels = encoder->new_labels.count, highest = encoder->highest;
    const int64_t unseen = encoder->unseen;
    sto_status status = sto_encode(encoder, record);
    if (status == STO_OK) status = check_complete(part, options->earlier_labels);
    const bool unlabelled = !delivers_every_row(encoder->plan) && encoder->labels < encoder->plan->schema->targets;
    if (status == STO_OK && !unlabelled) return store_row(part, false);

    encoder->entries = encoder->row_start;
    encoder->unseen = unseen;
    sto_dictionary_truncate(&encoder->new_keys, keys);
    sto_dictionary_truncate(&encoder->new_labels, labels);
    if (status == STO_OK) {
        part->counts.unlabelled++;
        return STO_OK;
    }
    encoder->highest = highest;
    if (status == STO_ERROR_MEMORY || !options->skip_bad_rows) return status;
    if (part->counts.skipped++ == 0) {
        part->first_skipped = part->error;
        part->first_skipped_line = part->line_count;
    }
    return hold_place(part);
}

static bool is_header(const sto_layout *layout, sto_text record) {
    const char *header = layout->header.data;
    if (*record.begin == '\xef') sto_take_prefix(&record, "\xef\xbb\xbf");
    return layout->header.size > 0 && *record.begin == *header &&
           sto_text_equal(record, (sto_text){header, header + layout->header.size});
}

static sto_status add_any_record(sto_part *part, const sto_part_options *options, sto_text record) {
    const sto_layout *layout = part->encoder.plan->layout;
    if (options->kept) memset(part->record_kept.data, 0, (size_t)part->record_kept.size);
    const char *first = sto_skip_blanks(record.begin, record.end);
    if (!layout) return first == record.end || *first == '#' ? STO_OK : add_record(part, options, record);
    if (!sto_record_is_blank(record, layout->separator)) {
        return is_header(layout, record) ? STO_OK : add_record(part, options, record);
    }
    /* A row of empty cells is still a row to a spreadsheet. */
    return layout->separator != ' ' && sto_contains(record, layout->separator) ? hold_place(part) : STO_OK;
}

static sto_status add_records(sto_part *part, const sto_part_options *options, sto_text rest) {
    const sto_plan *plan = part->encoder.plan;
    const char separator = plan->layout ? plan->layout->separator : STO_NO_SEPARATOR;
    const bool keeps_text = plan->schema->format != STO_FORMAT_LIBSVM || plan->schema->text_labels;
    const char *bad_byte = keeps_text ? sto_find_bad_utf8(rest) : rest.end;
    const bool quotes = plan->layout && sto_contains(rest, '"');
    while (!sto_is_empty(rest)) {
        const sto_text record = sto_take_record(&rest, quotes ? separator : STO_NO_SEPARATOR);
        if (bad_byte < record.end) return sto_refuse_encoding(bad_byte, &part->error);
        STO_TRY(add_any_record(part, options, record));
        part->line_count += 1 + (quotes && sto_contains(record, '\n') ? sto_count_byte(record, '\n') : 0);
    }
    return STO_OK;
}

static int exact_width(const double *values, int64_t count) {
    int64_t i = 0;
    while (i < count && values[i] == 1) i++;
    if (i == count) return STO_ALL_ONES;
    while (i < count && (double)(float)values[i] == values[i]) i++;
    return i == count ? STO_FLOATS : STO_DOUBLES;
}

static bool point_at_kept(sto_part *part, int64_t count) {
    if (!sto_buffer_resize(&part->kept, count * (int64_t)sizeof(const char *))) return false;
    const char *text = part->kept_text.data;
    for (int64_t i = 0; i < count; i++, text += strlen(text) + 1) STO_ITEMS(part->kept, const char *)[i] = text;
    return true;
}

void sto_part_parse(sto_part *part, const sto_plan *plan, const sto_part_options *options, sto_text chunk) {
    part->status = start(part, plan, options) ? add_records(part, options, chunk) : STO_OUT_OF_MEMORY(&part->error);
    if (!point_at_kept(part, part->rows * options->kept)) part->status = STO_OUT_OF_MEMORY(&part->error);
    if (part->status == STO_ERROR_MEMORY) part->rows = 0;
    if (part->rows > 0) part->value_width = exact_width(part->encoder.values, part->encoder.entries);
    part->counts.unseen = part->encoder.unseen;
}

/* The feature of a category that is already known by another spelling, or -1. A file that has both NA and empty cells
 * may mean two things by them. */
static int32_t find_respelled(const sto_plan *plan, sto_key key) {
    const sto_schema *schema = plan->schema;
    if (key.group >= schema->columns || schema->column[key.group].role != STO_ROLE_CATEGORY) return -1;
    if (sto_dictionary_find(&schema->keys, key) >= 0) return -1;
    const int32_t id = sto_find_respelled(&schema->keys, key);
    return id < plan->earlier_keys || !sto_is_missing(key.name) ? id : -1;
}

int32_t sto_merge_key(sto_dictionary *all, sto_key key, const sto_plan *plan) {
    char buffer[STO_LONGEST_CROSS];
    if (plan) key = sto_respell_cross(plan->schema, key, buffer);
    const int32_t id = plan ? find_respelled(plan, key) : -1;
    return id >= 0 ? id : sto_dictionary_add(all, key);
}

/* Returns the number in `all` of each key of `some`, or null. */
static int32_t *merge_into(sto_dictionary *all, const sto_dictionary *some, const sto_plan *plan) {
    int32_t *ids = malloc((size_t)some->count * sizeof *ids);
    for (int32_t id = 0; ids && id < some->count; id++) {
        ids[id] = sto_merge_key(all, sto_dictionary_key(some, id), plan);
        if (ids[id] >= 0) continue;
        free(ids);
        return nullptr;
    }
    return ids;
}

static bool merge_keys(sto_encoder *encoder, sto_schema *schema, int32_t keys) {
    int32_t *ids = merge_into(&schema->keys, &encoder->new_keys, encoder->plan), *indices = encoder->indices;
    if (!ids) return false;
    const int32_t first_new = schema->hashed_slots + keys;
    for (int64_t i = 0; i < encoder->entries; i++) {
        if (indices[i] >= first_new) indices[i] = schema->hashed_slots + ids[indices[i] - first_new];
    }
    free(ids);
    return true;
}

static bool merge_labels(sto_part *part, sto_schema *schema, int32_t labels) {
    int32_t *ids = merge_into(&schema->labels, &part->encoder.new_labels, nullptr);
    if (!ids) return false;
    double *y = part->y.data;
    for (int64_t row = 0; row < part->rows; row++) {
        if (y[row] >= labels) y[row] = ids[(int32_t)y[row] - labels];
    }
    free(ids);
    return true;
}

bool sto_part_merge(sto_part *part, sto_schema *schema, int32_t keys, int32_t labels) {
    return (part->encoder.new_keys.count == 0 || merge_keys(&part->encoder, schema, keys)) &&
           (part->encoder.new_labels.count == 0 || merge_labels(part, schema, labels));
}

void sto_part_free(sto_part *part) {
    sto_buffer *const buffers[] = {&part->starts,  &part->lines, &part->y,         &part->weights,  &part->offsets,
                                   &part->skipped, &part->kept,  &part->kept_text, &part->record_y, &part->record_kept};
    for (size_t i = 0; i < sizeof buffers / sizeof(sto_buffer *); i++) sto_buffer_free(buffers[i]);
    sto_encoder_free(&part->encoder);
}
