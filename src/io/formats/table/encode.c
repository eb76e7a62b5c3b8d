/* A table's cells to features. */
#include <math.h>

#include "base/numeric.h"
#include "io/formats/table/table.h"

typedef struct field {
    int32_t column;
    sto_style style;
    sto_cell cell;
} field;

/* One record's. Crosses wait for its end, so their cells are remembered. */
typedef struct row_state {
    sto_encoder *encoder;
    const sto_schema *schema;
    field sides[STO_MOST_CROSSES][2];
} row_state;

static const char *name_of(const sto_encoder *encoder, const field *f) {
    return sto_name_at(&encoder->plan->schema->names, f->column).begin;
}

static sto_role role_of(const sto_encoder *encoder, const field *f) {
    return encoder->plan->schema->column[f->column].role;
}

static sto_status refuse(sto_encoder *encoder, const field *f, const char *cause) {
    return STO_BAD_ROW(encoder, "'%.*s' in column '%s' %s", STO_QUOTE(f->cell.text), name_of(encoder, f), cause);
}

static sto_status refuse_word(sto_encoder *encoder, const field *f) {
    double value;
    if (sto_is_not_finite(f->cell.text)) return refuse(encoder, f, "is not a finite number");
    if (sto_spelled_number(f->cell.text, f->style.decimal == STO_DECIMAL_COMMA ? '.' : ',', &value)) {
        return refuse(encoder, f, "does not have the decimal mark that the other numbers have; see --decimal");
    }
    const sto_role role = role_of(encoder, f);
    const bool retypable = !encoder->plan->model && (role == STO_ROLE_NUMBER || role == STO_ROLE_LABEL);
    return refuse(encoder, f,
                  retypable ? "is not a number; if the column holds categories, name it in --categorical"
                            : "is not a number");
}

static char decimal_mark(sto_style style) { return style.decimal == STO_DECIMAL_COMMA ? ',' : '.'; }

/* Gives NaN for a missing number. */
static sto_status read_number(sto_encoder *encoder, const field *f, double *value) {
    const sto_text text = f->cell.text;
    if (sto_plain_number(text, decimal_mark(f->style), value) && isfinite(*value)) return STO_OK;
    bool read = sto_spelled_number(text, decimal_mark(f->style), value);
    double with_comma;
    if (f->style.decimal == STO_DECIMAL_UNKNOWN && sto_contains(text, ',') &&
        sto_spelled_number(text, ',', &with_comma)) {
        if (read) return refuse(encoder, f, "has a decimal comma or a thousands comma; give --decimal comma or point");
        read = true;
        *value = with_comma;
    }
    if (read) return isfinite(*value) ? STO_OK : refuse(encoder, f, "is not a finite number");
    *value = NAN;
    return sto_is_missing(text) ? STO_OK : refuse_word(encoder, f);
}

static sto_status read_present_number(sto_encoder *encoder, const field *f, double *value) {
    STO_TRY(read_number(encoder, f, value));
    return isnan(*value) ? STO_BAD_ROW(encoder, "column '%s' has no value", name_of(encoder, f)) : STO_OK;
}

static sto_status read_date(sto_encoder *encoder, const field *f, sto_date *date) {
    const bool read = sto_spelled_date(f->cell.text, f->style.order == STO_DAY_FIRST, date);
    sto_date day_first;
    if (f->style.order == STO_ORDER_UNKNOWN && sto_spelled_date(f->cell.text, true, &day_first)) {
        if (read && !sto_date_equal(*date, day_first)) {
            return refuse(encoder, f, "could have the day or the month first; give --date-order dmy or mdy");
        }
        *date = day_first;
        return STO_OK;
    }
    return read ? STO_OK : refuse(encoder, f, "is not a date or time like the others in it");
}

static sto_status visit_numbered(sto_term_fn visit, void *context, const char *prefix, int number) {
    char name[16];
    const size_t length = strlen(prefix);
    memcpy(name, prefix, length + 1);
    name[length] = (char)('0' + number / 10);
    name[length + 1] = (char)('0' + number % 10);
    return visit(context, (sto_text){name, name + length + 2}, 1);
}

static sto_status visit_date(sto_encoder *encoder, const field *f, sto_term_fn visit, void *context) {
    static const char *const weekdays[] = {"weekday:mon", "weekday:tue", "weekday:wed", "weekday:thu",
                                           "weekday:fri", "weekday:sat", "weekday:sun"};
    if (sto_is_missing(f->cell.text)) return visit(context, sto_text_of("missing"), 1);
    sto_date date;
    STO_TRY(read_date(encoder, f, &date));
    if (date.hour >= 0) STO_TRY(visit_numbered(visit, context, "hour:", date.hour));
    if (date.month < 0) return STO_OK;
    STO_TRY(visit_numbered(visit, context, "month:", date.month));
    return visit(context, sto_text_of(weekdays[date.weekday]), 1);
}

static sto_status visit_words(sto_text text, sto_term_fn visit, void *context) {
    char buffer[STO_LONGEST_WORD];
    for (sto_text word; !sto_is_empty(word = sto_take_word(&text));) {
        STO_TRY(visit(context, sto_lower_case(word, buffer), 1));
    }
    return STO_OK;
}

/* A hash has no dictionary in which to look for other spellings, so they are all made one. */
static inline sto_text category_of(const sto_schema *schema, const field *f, char buffer[STO_LONGEST_NAME]) {
    const sto_text name = sto_cell_value(f->cell, buffer, STO_LONGEST_NAME);
    return schema->hashed_slots ? sto_usual_spelling(name) : name;
}

static sto_status visit_terms(sto_encoder *encoder, const void *source, sto_term_fn visit, void *context) {
    const field *f = source;
    char buffer[STO_LONGEST_NAME];
    double value;
    switch (role_of(encoder, f)) {
    case STO_ROLE_CATEGORY: return visit(context, category_of(encoder->plan->schema, f, buffer), 1);
    case STO_ROLE_TEXT: return visit_words(f->cell.text, visit, context);
    case STO_ROLE_DATE: return visit_date(encoder, f, visit, context);
    default:
        STO_TRY(read_number(encoder, f, &value));
        return isnan(value) ? visit(context, sto_text_of("missing"), 1) : visit(context, sto_text_of(""), value);
    }
}

typedef struct term_sink {
    sto_encoder *encoder;
    int32_t column;
} term_sink;

static sto_status emit_term(void *context, sto_text name, double value) {
    const term_sink *sink = context;
    return sto_emit_key(sink->encoder, (sto_key){sink->column, name}, value);
}

static sto_status encode_number(sto_encoder *encoder, const field *f) {
    const sto_schema *schema = encoder->plan->schema;
    const sto_table_column *column = &schema->column[f->column];
    const bool learning = !encoder->plan->model, means_known = encoder->plan->means_known;
    double value;
    STO_TRY((means_known && isnan(column->mean) ? read_present_number : read_number)(encoder, f, &value));
    if (!isnan(value)) return sto_emit(encoder, column->slot, value);
    STO_TRY(sto_emit(encoder, column->slot, means_known ? column->mean : NAN));
    const sto_key indicator = sto_missing_key(f->column);
    return learning || sto_dictionary_find(&schema->keys, indicator) >= 0 ? sto_emit_exact(encoder, indicator, 1)
                                                                          : STO_OK;
}

static sto_status encode_label(sto_encoder *encoder, const field *f) {
    static const char *const no_class[] = {"", "na", "nan", "?", "null", "n/a", "#n/a", "<na>", "\\n", nullptr};
    const sto_schema *schema = encoder->plan->schema;
    if (schema->text_labels) {
        char buffer[STO_LONGEST_NAME];
        const sto_text text = sto_cell_value(f->cell, buffer, sizeof buffer);
        const bool missing = schema->literal_labels ? sto_is_empty(text) : sto_is_one_of(text, no_class);
        return missing ? STO_OK : sto_set_text_label(encoder, text);
    }
    double value;
    STO_TRY(read_number(encoder, f, &value));
    return isnan(value) ? STO_OK : sto_set_number_label(encoder, schema->column[f->column].slot, f->cell.text, value);
}

static sto_status encode_weight(sto_encoder *encoder, const field *f) {
    double weight;
    STO_TRY(read_present_number(encoder, f, &weight));
    return sto_set_weight(encoder, f->cell.text, weight);
}

static void remember(row_state *row, const field *f) {
    for (int32_t i = 0; i < row->schema->crosses; i++) {
        if (row->schema->cross[i].left == f->column) row->sides[i][0] = *f;
        if (row->schema->cross[i].right == f->column) row->sides[i][1] = *f;
    }
}

static inline sto_status encode_category(sto_encoder *encoder, const field *f) {
    char buffer[STO_LONGEST_NAME];
    const sto_key key = {f->column, category_of(encoder->plan->schema, f, buffer)};
    const int64_t unseen = encoder->unseen;
    STO_TRY(sto_emit_key(encoder, key, 1));
    const int32_t id = encoder->unseen > unseen ? sto_find_respelled(&encoder->plan->schema->keys, key) : -1;
    if (id < 0) return STO_OK;
    encoder->unseen = unseen;
    return sto_emit(encoder, id, 1);
}

static inline sto_status encode_field(row_state *row, const field *f) {
    sto_encoder *encoder = row->encoder;
    const sto_table_column *column = &row->schema->column[f->column];
    if (column->crossed) remember(row, f);
    switch (column->role) {
    case STO_ROLE_NUMBER: return encode_number(encoder, f);
    case STO_ROLE_CATEGORY: return encode_category(encoder, f);
    case STO_ROLE_OFFSET: return read_present_number(encoder, f, &encoder->offset);
    case STO_ROLE_WEIGHT: return encoder->plan->labelled ? encode_weight(encoder, f) : STO_OK;
    case STO_ROLE_LABEL: return encoder->plan->labelled ? encode_label(encoder, f) : STO_OK;
    case STO_ROLE_IGNORED: return STO_OK;
    default: return visit_terms(encoder, f, emit_term, &(term_sink){encoder, f->column});
    }
}

static sto_status encode_crosses(row_state *row) {
    for (int32_t i = 0; i < row->schema->crosses; i++) {
        const field *left = &row->sides[i][0], *right = &row->sides[i][1];
        if (row->schema->cross[i].left == row->schema->cross[i].right) right = left;
        STO_TRY(sto_emit_cross(row->encoder, row->schema->columns + i, visit_terms, left, right));
    }
    return STO_OK;
}

static void start_row(row_state *row, sto_encoder *encoder) {
    row->encoder = encoder;
    row->schema = encoder->plan->schema;
}

/* ---- Records ---- */

static sto_status refuse_quote(sto_encoder *encoder, sto_cell cell) {
    return STO_BAD_ROW(encoder, "the quote that opens '%.*s' is not closed at the end of a cell", STO_QUOTE(cell.text));
}

/* Most cells are bare numbers, whose end is found by reading them. Takes as many as follow each other. */
static const sto_binding *encode_bare_numbers(sto_encoder *encoder, sto_cells *cells, const sto_binding *binding,
                                              const sto_binding *last) {
    const char *p = cells->rest.begin, *const end = cells->rest.end, separator = cells->separator;
    int32_t *const indices = encoder->indices;
    double *const values = encoder->values;
    int64_t entries = encoder->entries;
    last = binding + sto_imin(last - binding, encoder->capacity - entries);
    for (; binding < last && binding->plain_feature >= 0 && p < end; binding++) {
        double value;
        const char *stop = sto_scan_number(p, end, decimal_mark(binding->style), &value);
        if (!stop || stop == end || *stop != separator || !isfinite(value)) break;
        indices[entries] = binding->plain_feature;
        values[entries] = value;
        entries += value != 0;
        p = stop + 1;
    }
    if (p > cells->rest.begin) sto_cells_pass(cells, p - 1);
    encoder->entries = entries;
    return binding;
}

static inline sto_status encode_cell(row_state *row, sto_cells *cells, int32_t column, sto_style style) {
    const field f = {column, style, sto_take_cell(cells)};
    if (f.cell.broken) return refuse_quote(row->encoder, f.cell);
    return column < 0 ? STO_OK : encode_field(row, &f);
}

static sto_status refuse_ragged(sto_encoder *encoder, int64_t cells, int64_t expected) {
    return STO_BAD_ROW(encoder, "the row has %lld cell%s, but the table has %lld columns", (long long)cells,
                       cells == 1 ? "" : "s", (long long)expected);
}

/* A row of the wrong width also puts values in the wrong columns, so that is named first; and before it, a quote. */
static sto_status explain(sto_encoder *encoder, sto_text record, sto_status status) {
    const sto_layout *layout = encoder->plan->layout;
    int64_t count = 0;
    for (sto_cells cells = sto_cells_of(record, layout->separator); !cells.ended; count++) {
        const sto_cell cell = sto_take_cell(&cells);
        if (cell.broken) return refuse_quote(encoder, cell);
    }
    if (count == layout->cells && status != STO_OK) return status;
    return refuse_ragged(encoder, count, layout->cells - (count >= layout->cells && layout->trailing_separator));
}

/* Kept cells are found first, so that a skipped row still has them. */
static void keep_cells(sto_encoder *encoder, sto_text record) {
    const sto_layout *layout = encoder->plan->layout;
    sto_cells cells = sto_cells_of(record, layout->separator);
    for (int32_t i = 0, found = 0; i < layout->cells && found < layout->kept && !cells.ended; i++) {
        const sto_cell cell = sto_take_cell(&cells);
        if (layout->binding[i].kept < 0) continue;
        encoder->kept[layout->binding[i].kept] = cell;
        found++;
    }
}

static sto_status encode_laid_out(row_state *row, sto_text record) {
    const sto_layout *layout = row->encoder->plan->layout;
    if (layout->kept > 0) keep_cells(row->encoder, record);
    sto_cells cells = sto_cells_of(record, layout->separator);
    const sto_binding *binding = layout->binding, *last = binding + layout->cells - layout->trailing_separator;
    sto_status status = STO_OK;
    for (; binding < last && !cells.ended && status == STO_OK; binding++) {
        if (binding->plain_feature >= 0) binding = encode_bare_numbers(row->encoder, &cells, binding, last - 1);
        status = encode_cell(row, &cells, binding->column, binding->style);
    }
    const bool ended = cells.ended || (layout->trailing_separator && sto_is_empty(sto_trim(cells.rest)));
    if (status == STO_OK && binding == last && ended) return STO_OK;
    return status == STO_OK || status == STO_ERROR_DATA ? explain(row->encoder, record, status) : status;
}

/* With no file round it, a record has the training file's columns, or all of those but the labels. */
static sto_status encode_alone(row_state *row, sto_text record) {
    const sto_schema *schema = row->schema;
    const int64_t count = sto_count_cells(record, schema->separator);
    if (!sto_fits_by_position(schema, count)) return refuse_ragged(row->encoder, count, schema->columns);
    sto_cells cells = sto_cells_of(record, schema->separator);
    for (int32_t c = 0; c < schema->columns; c++) {
        if (count < schema->columns && schema->column[c].role == STO_ROLE_LABEL) continue;
        STO_TRY(encode_cell(row, &cells, c, schema->column[c].style));
    }
    return STO_OK;
}

sto_status sto_encode_table(sto_encoder *encoder, sto_text record) {
    row_state row;
    start_row(&row, encoder);
    if (!sto_is_empty(record) && record.end[-1] == '\r') record.end--;
    STO_TRY(encoder->plan->layout ? encode_laid_out(&row, record) : encode_alone(&row, record));
    return encode_crosses(&row);
}

/* ---- Named fields ---- */

/* One bit per column of a window, since a record may not allocate. */
enum { WINDOW = 4096 };

static sto_status encode_window(row_state *row, const sto_field *fields, int64_t count, int32_t first) {
    const sto_schema *schema = row->schema;
    uint64_t given[WINDOW / 64] = {};
    for (int64_t i = 0; i < count; i++) {
        const int32_t c = sto_names_find(&schema->names, sto_text_of(fields[i].name)), bit = c - first;
        if (bit < 0 || bit >= WINDOW || !sto_is_needed(schema->column[c].role)) continue;
        if (given[bit / 64] >> bit % 64 & 1) return STO_BAD_ROW(row->encoder, "'%s' is given twice", fields[i].name);
        given[bit / 64] |= (uint64_t)1 << bit % 64;
        const sto_cell cell = {.text = sto_trim(sto_text_of(fields[i].text ? fields[i].text : ""))};
        STO_TRY(encode_field(row, &(field){c, schema->column[c].style, cell}));
    }
    for (int32_t bit = 0; bit < WINDOW && first + bit < schema->columns; bit++) {
        if (given[bit / 64] >> bit % 64 & 1 || !sto_is_needed(schema->column[first + bit].role)) continue;
        return STO_BAD_ROW(row->encoder, "there is no field called '%s', which the model needs",
                           sto_name_at(&schema->names, first + bit).begin);
    }
    return STO_OK;
}

sto_status sto_encode_fields(sto_encoder *encoder, const sto_field *fields, int64_t count) {
    row_state row;
    start_row(&row, encoder);
    sto_begin_row(encoder);
    for (int32_t first = 0; first < row.schema->columns; first += WINDOW) {
        STO_TRY(encode_window(&row, fields, count, first));
    }
    STO_TRY(encode_crosses(&row));
    return sto_end_row(encoder);
}
