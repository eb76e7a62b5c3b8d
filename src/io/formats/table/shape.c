/* Finding a table's separator, its header, and the title above that. */
#include "base/numeric.h"
#include "io/formats/table/table.h"

enum { RECORDS = 100 };

/* The first records that are not blank, as one separator splits them. */
typedef struct reading {
    char separator;
    int count;
    sto_text record[RECORDS];
    int64_t cells[RECORDS];
    int named;       /* the record with the most of the expected names, or -1 */
    int64_t matches; /* how many it has */
    int64_t width;   /* the commonest number of cells */
    double score;
} reading;

int64_t sto_count_cells(sto_text record, char separator) {
    int64_t count = 0;
    for (sto_cells cells = sto_cells_of(record, separator); !cells.ended; count++) sto_take_cell(&cells);
    return count;
}

static int64_t filled_cells(const reading *r, int record) {
    int64_t count = 0;
    for (sto_cells cells = sto_cells_of(r->record[record], r->separator); !cells.ended;) {
        count += !sto_is_empty(sto_take_cell(&cells).text);
    }
    return count;
}

static bool is_value(sto_text text) {
    double number;
    sto_date date;
    return sto_spelled_number(text, '.', &number) || sto_spelled_number(text, ',', &number) ||
           sto_spelled_date(text, true, &date) || sto_spelled_date(text, false, &date);
}

/* Names that are numbers do not count, since the rows have numbers too. */
static int64_t count_matches(sto_text record, char separator, const sto_names *expected) {
    int64_t matches = 0;
    char buffer[STO_LONGEST_NAME];
    for (sto_cells cells = sto_cells_of(record, separator); !cells.ended;) {
        const sto_text name = sto_cell_value(sto_take_cell(&cells), buffer, sizeof buffer);
        matches += sto_names_find(expected, name) >= 0 && !is_value(name);
    }
    return matches;
}

static int count_width(const reading *r, int64_t width) {
    int count = 0;
    for (int i = (int)sto_imax(r->named, 0); i < r->count; i++) count += r->cells[i] == width;
    return count;
}

/* The best separator shows the most names, and then gives the most records one width. */
static double score(const reading *r, const sto_schema *schema) {
    double agreement = (double)count_width(r, r->width) / (r->count - sto_imax(r->named, 0));
    if (r->named >= 0 && r->width > r->cells[r->named] + 1) agreement = 0;
    if (r->width == 1 && r->named < 0) {
        /* A model's lone column is left whole, unless enough records all agree on another separator. */
        const bool lone = schema && schema->separator == r->separator && sto_fits_by_position(schema, 1);
        agreement *= !lone ? 0 : r->count < 5 ? 1.05 : 0.95;
    }
    return (double)r->matches + agreement * (r->separator == ' ' ? 0.8 : 0.9);
}

static void read_with(reading *r, char separator, sto_text text, const sto_names *expected, const sto_schema *schema) {
    *r = (reading){.separator = separator, .named = -1};
    while (r->count < RECORDS && !sto_is_empty(text)) {
        const sto_text record = sto_take_record(&text, separator);
        if (sto_record_is_blank(record, separator)) continue;
        const int64_t matches = r->count < STO_TITLE_RECORDS ? count_matches(record, separator, expected) : 0;
        if (matches > r->matches) r->matches = matches, r->named = r->count;
        r->record[r->count] = record;
        r->cells[r->count++] = sto_count_cells(record, separator);
    }
    int most = 0;
    for (int i = r->count - 1; i >= sto_imax(r->named, 0); i--) {
        const int count = count_width(r, r->cells[i]);
        if (count > most || (count == most && r->cells[i] > r->width)) most = count, r->width = r->cells[i];
    }
    if (r->count > 0) r->score = score(r, schema);
}

static sto_status candidate_separators(const sto_settings *settings, char candidates[6], sto_error *error) {
    const char *asked = settings->separator;
    const char *list = settings->format == STO_ASKED_TSV ? "\t" : settings->format == STO_ASKED_CSV ? ";," : "\t;,| ";
    if (asked) {
        const bool tab = strcmp(asked, "tab") == 0 || strcmp(asked, "\\t") == 0;
        list = tab ? "\t" : strcmp(asked, "space") == 0 ? " " : asked;
        if (strlen(list) != 1 || *list & 0x80 || sto_is_digit(*list) || strchr("\"\r\n+-.", *list)) {
            return STO_FAIL(error, STO_ERROR_SETTING, "the separator cannot be '%s'", asked);
        }
    }
    memcpy(candidates, list, strlen(list) + 1);
    return STO_OK;
}

/* ---- Whether a record is a header ---- */

typedef enum verdict { UNCLEAR, HEADER, ROW } verdict;

typedef struct clues {
    int64_t value_columns, words_over_values, counting; /* counting: the cell is its own position, as pandas names */
    int64_t recurring, alone_over_recurring;
} clues;

/* Compares the next cell of the first record with those below it. */
static void weigh_column(sto_cells *records, int count, int64_t position, clues *found) {
    const sto_text top = sto_take_cell(&records[0]).text;
    sto_text second = top;
    int values = 0, words = 0, like_top = 0, like_second = 0;
    for (int i = 1; i < count; i++) {
        const sto_text text = sto_take_cell(&records[i]).text;
        if (i == 1) second = text;
        if (!sto_is_missing(text)) *(is_value(text) ? &values : &words) += 1;
        like_top += sto_text_equal(text, top);
        like_second += i > 1 && sto_text_equal(text, second);
    }
    double number;
    found->counting += sto_plain_number(top, '.', &number) && number == (double)position && sto_length(top) < 8 &&
                       !sto_contains(top, '.');
    if (sto_is_missing(top)) return;
    if (values > words || (count == 1 && is_value(top))) {
        found->value_columns++;
        found->words_over_values += !is_value(top);
    } else {
        found->recurring += like_top > 0;
        found->alone_over_recurring += like_top == 0 && like_second > 0;
    }
}

static verdict judge(const reading *r, int first, bool trust_words) {
    sto_cells records[RECORDS];
    records[0] = sto_cells_of(r->record[first], r->separator);
    int count = 1;
    for (int i = first + 1; i < r->count; i++) {
        if (r->cells[i] == r->cells[first]) records[count++] = sto_cells_of(r->record[i], r->separator);
    }
    clues found = {};
    for (int64_t position = 0; position < r->cells[first]; position++) weigh_column(records, count, position, &found);
    if (found.counting >= 3 && found.counting >= r->cells[first] - 1) return found.words_over_values ? HEADER : UNCLEAR;
    if (found.value_columns > 0) {
        return found.words_over_values == 0                         ? ROW
               : 2 * found.words_over_values >= found.value_columns ? HEADER
                                                                    : UNCLEAR;
    }
    if (found.recurring > 0) return ROW;
    return found.alone_over_recurring > 0 && trust_words ? HEADER : UNCLEAR;
}

static bool is_comment(sto_text record) { return *sto_trim(record).begin == '#'; }

/* A title has one cell that is filled, or few of many. */
static bool is_title(const reading *r, int record) {
    const int64_t filled = filled_cells(r, record);
    if (r->width == 1 || is_value(sto_trim(r->record[record]))) return false;
    if (r->cells[record] != r->width) return filled <= 1 || is_comment(r->record[record]);
    return filled == 1 && r->width > 2 && record + 1 < r->count && judge(r, record + 1, true) == HEADER;
}

static bool has_values(const reading *r, int record) {
    sto_cells cells = sto_cells_of(r->record[record], r->separator);
    while (!cells.ended) {
        if (is_value(sto_take_cell(&cells).text)) return true;
    }
    return false;
}

/* Gives the first record of the table proper, and whether it is a header. */
static verdict find_start(const reading *r, const sto_schema *schema, int *start) {
    *start = r->named;
    if (r->named >= 0) return HEADER;
    *start = 0;
    while (*start + 1 < r->count && is_title(r, *start)) ++*start;
    int full = *start;
    while (full + 1 < r->count && (r->cells[full] != r->width || is_title(r, full))) full++;
    const verdict found = judge(r, full, !schema || schema->header);
    if (found == HEADER) *start = full;
    if (found == HEADER || full == *start || has_values(r, full - 1)) return found;
    *start = full - 1;
    return HEADER;
}

static sto_status decide_header(const reading *r, const sto_sample *sample, const sto_schema *schema, int *start,
                                bool *header, sto_error *error) {
    const verdict found = find_start(r, schema, start);
    const sto_settings *settings = sample->settings;
    *header = settings->given.header ? settings->header : found == UNCLEAR ? schema && schema->header : found == HEADER;
    if (settings->given.header || found != UNCLEAR || schema) return STO_OK;
    return STO_FAIL(error, STO_ERROR_DATA,
                    "the first row, '%.*s', could be names or data; give --header or --no-header",
                    STO_QUOTE(sto_trim(r->record[*start])));
}

/* The rows may have one more cell than the header: a separator at the end of each, or R's row names. */
static void fit_header(const reading *r, int header, sto_shape *shape) {
    const int64_t named = r->cells[header];
    bool all_end_empty = true, all_begin_quoted = true;
    for (int i = header + 1; i < r->count; i++) {
        if (r->cells[i] != named + 1) continue;
        const sto_text record = sto_trim(r->record[i]);
        all_end_empty &= r->separator == '\t' ? sto_contains((sto_text){record.end, r->record[i].end}, '\t')
                                              : record.end[-1] == r->separator;
        all_begin_quoted &= *record.begin == '"' || is_value(sto_take_cell(&(sto_cells){record, r->separator, 0}).text);
    }
    const bool wider = r->width == named + 1 && count_width(r, named) <= 1;
    const bool blank_separated = r->separator == ' ' || r->separator == '\t';
    shape->row_names = wider && !all_end_empty && all_begin_quoted &&
                       (blank_separated || *sto_trim(r->record[header + 1]).begin == '"');
    shape->cells = (int32_t)(named + (shape->row_names || (wider && all_end_empty)));
    shape->header = r->record[header];
}

/* The names that a header would have: the schema's, or the label's. */
static bool expect_label(const sto_settings *settings, sto_names *names) {
    if (!settings->label || (settings->given.header && !settings->header)) return true;
    sto_text list = sto_text_of(settings->label);
    bool enough_memory = sto_names_add(names, sto_trim(list));
    while (enough_memory && !sto_is_empty(list)) {
        const sto_text name = sto_trim(sto_take_until(&list, ','));
        if (!sto_is_empty(name) && sto_names_find_exact(names, name) < 0) enough_memory = sto_names_add(names, name);
    }
    return enough_memory;
}

static sto_status choose_reading(const sto_sample *sample, const sto_schema *schema, reading *best, sto_error *error) {
    char separators[6];
    STO_TRY(candidate_separators(sample->settings, separators, error));
    sto_names label = {};
    if (!schema && !expect_label(sample->settings, &label)) {
        sto_names_free(&label);
        return STO_OUT_OF_MEMORY(error);
    }
    const bool headed = schema && schema->header && (!sample->settings->given.header || sample->settings->header);
    read_with(best, separators[0], sample->text, headed ? &schema->names : &label, schema);
    for (const char *separator = separators + 1; *separator; separator++) {
        reading other;
        if (!sto_contains(sample->text, *separator)) continue;
        read_with(&other, *separator, sample->text, headed ? &schema->names : &label, schema);
        if (other.score > best->score) *best = other;
    }
    sto_names_free(&label);
    return STO_OK;
}

sto_status sto_find_shape(const sto_sample *sample, const sto_schema *schema, sto_shape *shape, sto_error *error) {
    reading r;
    STO_TRY(choose_reading(sample, schema, &r, error));
    if (r.count == 0) return STO_FAIL(error, STO_ERROR_DATA, "the table is empty");
    if (sto_imax(r.width, r.cells[sto_imax(r.named, 0)]) > STO_MOST_COLUMNS) {
        return STO_FAIL(error, STO_ERROR_LIMIT, "the table has more columns than the limit of %d", STO_MOST_COLUMNS);
    }
    int start;
    bool header;
    STO_TRY(decide_header(&r, sample, schema, &start, &header, error));
    const sto_text first = r.record[start];
    *shape = (sto_shape){.separator = r.separator, .cells = (int32_t)r.width, .body = {first.begin, sample->text.end}};
    if (!header) return STO_OK;
    fit_header(&r, start, shape);
    shape->body.begin = first.end + (first.end < sample->text.end);
    return STO_OK;
}
