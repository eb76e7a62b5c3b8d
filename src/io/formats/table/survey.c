/* What the first rows say of each column's type, and of how its numbers and dates are spelled. */
#include <math.h>

#include "base/numeric.h"
#include "io/formats/table/table.h"

/* A column that is still in doubt after these rows is followed to the end of the sample. */
enum { TYPE_ROWS = 10000, STYLE_ROWS = 1000, ENOUGH_FRACTIONS = 200 };

static bool note_number(sto_text text, sto_evidence *e) {
    double with_point = 0, with_comma = 0;
    const bool point = sto_spelled_number(text, '.', &with_point);
    const bool marked = sto_contains(text, '.') || sto_contains(text, ',');
    const bool comma = marked && sto_spelled_number(text, ',', &with_comma);
    if (!point && !comma) return false;
    if (marked && point != comma) {
        e->decimal_votes[point ? STO_DECIMAL_POINT : STO_DECIMAL_COMMA]++;
    } else if (marked && with_point != with_comma && sto_contains(text, '.')) {
        e->decimal_votes[STO_DECIMAL_UNKNOWN]++;
    }
    const double value = point ? with_point : with_comma;
    e->numbers++;
    e->fractions += value != floor(value);
    return true;
}

static void note_other(sto_text text, sto_evidence *e) {
    sto_date date;
    const bool day_first = sto_spelled_date(text, true, &date), month_first = sto_spelled_date(text, false, &date);
    e->dates += day_first || month_first;
    if (day_first != month_first) e->order_votes[day_first ? STO_DAY_FIRST : STO_MONTH_FIRST]++;
    while (!sto_is_empty(sto_take_token(&text))) e->words++;
}

/* `seen` is null if distinct values are not counted. */
static bool note(sto_text text, int32_t column, sto_dictionary *seen, sto_evidence *e) {
    if (sto_is_missing(text)) return true;
    e->present++;
    const bool number = note_number(text, e);
    if (!number) note_other(text, e);
    /* A measurement whose decimal mark is known has nothing more to tell. */
    e->settled = e->numbers == e->present && e->fractions >= ENOUGH_FRACTIONS &&
                 e->decimal_votes[STO_DECIMAL_POINT] + e->decimal_votes[STO_DECIMAL_COMMA] >= ENOUGH_FRACTIONS / 10;
    if (!seen) return true;
    const int32_t before = seen->count;
    if (sto_dictionary_add(seen, (sto_key){column, text}) < 0) return false;
    e->distinct += seen->count - before;
    e->distinct_numbers += number && seen->count > before;
    return true;
}

static bool in_doubt(const sto_evidence *e, int64_t rows) {
    const bool unordered = e->dates > 0 && e->order_votes[STO_DAY_FIRST] + e->order_votes[STO_MONTH_FIRST] == 0;
    const bool nearly_unique = e->numbers < e->present && 10 * e->distinct >= 9 * e->present;
    const bool may_be_id = e->fractions == 0 && e->distinct == e->present;
    return e->present < rows / 10 || may_be_id || unordered || nearly_unique;
}

static bool settle(sto_evidence *evidence, int32_t cells, int64_t rows) {
    bool all = true;
    for (int32_t c = 0; c < cells; c++) {
        evidence[c].settled |= !in_doubt(&evidence[c], rows);
        all &= evidence[c].settled;
    }
    return all;
}

bool sto_survey(const sto_shape *shape, bool types, sto_evidence *evidence) {
    sto_dictionary seen = {};
    bool enough_memory = true;
    int64_t rows = 0;
    for (sto_text rest = shape->body; !sto_is_empty(rest) && enough_memory;) {
        const sto_text record = sto_take_record(&rest, shape->separator);
        if (sto_text_equal(record, shape->header) || sto_count_cells(record, shape->separator) != shape->cells)
            continue;
        sto_cells cells = sto_cells_of(record, shape->separator);
        for (int32_t c = 0; c < shape->cells; c++) {
            const sto_text text = sto_take_cell(&cells).text;
            if (!evidence[c].settled) enough_memory &= note(text, c, types ? &seen : nullptr, &evidence[c]);
        }
        rows++;
        if (rows == (types ? TYPE_ROWS : STYLE_ROWS) && settle(evidence, shape->cells, rows)) break;
    }
    sto_dictionary_free(&seen);
    return enough_memory;
}

/* The first of these to have a preference decides: 1 or 2, or else 0. */
static int decide(int asked, const int64_t column_votes[3], const int64_t file_votes[3], int learned) {
    if (asked) return asked;
    if (column_votes[1] + column_votes[2] > 0) return column_votes[2] > column_votes[1] ? 2 : 1;
    if (file_votes[1] + file_votes[2] > 0) return file_votes[2] > file_votes[1] ? 2 : 1;
    return learned;
}

static sto_evidence pool_votes(const sto_evidence *evidence, int32_t cells) {
    sto_evidence file = {};
    for (const sto_evidence *e = evidence; e < evidence + cells; e++) {
        for (int choice = 1; choice < 3; choice++) {
            if (2 * e->numbers > e->present) file.decimal_votes[choice] += e->decimal_votes[choice];
            if (2 * e->dates > e->present) file.order_votes[choice] += e->order_votes[choice];
        }
    }
    return file;
}

static bool holds_numbers(const sto_schema *schema, sto_role role) {
    return role == STO_ROLE_NUMBER || role == STO_ROLE_WEIGHT || role == STO_ROLE_OFFSET ||
           (role == STO_ROLE_LABEL && !schema->text_labels);
}

sto_status sto_choose_styles(const sto_evidence *evidence, const sto_settings *settings, const sto_schema *schema,
                             bool learned, sto_layout *layout, sto_error *error) {
    const sto_evidence file = pool_votes(evidence, layout->cells);
    for (int32_t c = 0; c < layout->cells; c++) {
        sto_binding *binding = &layout->binding[c];
        if (binding->column < 0) continue;
        const sto_table_column *column = &schema->column[binding->column];
        const sto_style old = learned && schema->separator == layout->separator ? column->style : (sto_style){};
        binding->style.order = decide(settings->date_order, evidence[c].order_votes, file.order_votes, old.order);
        binding->style.decimal = decide(settings->decimal, evidence[c].decimal_votes, file.decimal_votes, old.decimal);
        if (binding->style.decimal || evidence[c].decimal_votes[STO_DECIMAL_UNKNOWN] == 0) continue;
        /* Semicolons go with decimal commas, and so with points between thousands. */
        if (layout->separator == ';' && holds_numbers(schema, column->role)) {
            return STO_FAIL(error, STO_ERROR_DATA,
                            "in column '%s', the point in numbers such as 1.234 could mark decimals or thousands; "
                            "give --decimal point or comma",
                            sto_name_at(&layout->names, c).begin);
        }
        binding->style.decimal = STO_DECIMAL_POINT;
    }
    return STO_OK;
}
