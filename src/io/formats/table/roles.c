/* What each column is: as the settings say, or else as its values suggest. */
#include "io/formats/table/table.h"

#define UNDECIDED STO_ROLES

/* Words among numbers are mistakes, to be refused, if they are rare; or if they are a few placeholders in what is
 * plainly a measurement. Otherwise the numbers are codes. */
static bool is_numeric(const sto_evidence *e) {
    const int64_t words = e->present - e->numbers;
    const bool placeholders = e->distinct - e->distinct_numbers <= 3 && e->distinct_numbers > 20;
    if (e->numbers <= words) return e->present == 0 || (placeholders && e->fractions > 0);
    return words <= 1 || 20 * words <= e->present || placeholders;
}

static bool is_named_as_row_number(sto_text name, int32_t column) {
    static const char *const whole[] = {"index", "row", "rownames", "unnamed: 0", "rowid", "#", nullptr};
    char buffer[24];
    return sto_is_one_of(name, whole) || (column == 0 && sto_text_equal(name, sto_default_name(0, buffer)));
}

static bool is_named_as_id(sto_text name) {
    static const char *const words[] = {"id", "uid", "uuid", "guid", nullptr};
    sto_text rest = name;
    if (sto_take_suffix(&rest, "Id") || sto_take_suffix(&rest, "ID")) {
        if (sto_is_empty(rest) || (rest.end[-1] >= 'a' && rest.end[-1] <= 'z')) return true;
    }
    for (sto_text word; !sto_is_empty(word = sto_take_word(&name));) {
        if (sto_is_one_of(word, words)) return true;
    }
    return false;
}

static sto_role leave_out(sto_table_column *column, const char *note) {
    column->note = note;
    return STO_ROLE_IGNORED;
}

/* Whether this is only the start of a pipe, too short to tell a category from text. */
static bool is_glimpse(const sto_sample *sample) {
    enum { FEW_LINES = 20, FEW_BYTES = 1 << 16 };
    return !sample->whole && sto_length(sample->text) < FEW_BYTES && sto_count_byte(sample->text, '\n') < FEW_LINES;
}

static sto_role guess_role(const sto_sample *sample, sto_schema *schema, int32_t c, const sto_evidence *e) {
    sto_table_column *column = &schema->column[c];
    const bool numeric = is_numeric(e), all_distinct = e->distinct == e->present && e->present >= 3;
    if (e->present == 0 && sample->whole) return leave_out(column, "empty; --numeric keeps it");
    if (!numeric && 2 * e->dates > e->present) return STO_ROLE_DATE;
    const sto_text name = sto_name_at(&schema->names, c);
    const bool may_be_id = schema->header && e->present > 0 && e->fractions == 0,
               id = may_be_id && is_named_as_id(name);
    if (all_distinct && (id || (may_be_id && is_named_as_row_number(name, c)))) {
        return leave_out(column, numeric ? "an id; --numeric keeps it" : "an id; --categorical keeps it");
    }
    if (numeric) return id && 2 * e->distinct <= e->present ? STO_ROLE_CATEGORY : STO_ROLE_NUMBER;
    if (is_glimpse(sample)) return STO_ROLE_TEXT; /* words serve for a category, but not the other way round */
    const bool nearly_unique = e->present >= 20 && 20 * e->distinct >= 19 * e->present;
    const double words = (double)(e->words + e->numbers) / (double)e->present;
    if (nearly_unique) {
        return words >= 1.5 ? STO_ROLE_TEXT : leave_out(column, "nearly every value differs; --categorical keeps it");
    }
    return (words >= 3 && 2 * e->distinct >= e->present) || words >= 8 ? STO_ROLE_TEXT : STO_ROLE_CATEGORY;
}

typedef struct request {
    const char *option, *list;
    sto_role role;
} request;

/* A label may also be called a number or a category. Each other column has one role. */
static sto_status assign(sto_schema *schema, int32_t c, const request *asked, sto_role *label_type, sto_error *error) {
    sto_table_column *column = &schema->column[c];
    if (column->role == STO_ROLE_LABEL && (asked->role == STO_ROLE_NUMBER || asked->role == STO_ROLE_CATEGORY)) {
        *label_type = asked->role;
    } else if (column->role == UNDECIDED || column->role == asked->role) {
        column->role = asked->role;
    } else {
        return STO_FAIL(error, STO_ERROR_SETTING, "column '%s' is named by --%s and by another option",
                        sto_name_at(&schema->names, c).begin, asked->option);
    }
    return STO_OK;
}

static sto_status grant(sto_schema *schema, const request *asked, sto_role *label_type, sto_error *error) {
    int64_t count = 0;
    for (sto_text list = sto_text_of(asked->list ? asked->list : ""); !sto_is_empty(list);) {
        sto_column_range columns;
        STO_TRY(sto_take_columns(&list, &schema->names, asked->option, &columns, error));
        for (int32_t c = columns.first; c <= columns.last; c++) STO_TRY(assign(schema, c, asked, label_type, error));
        count += columns.last - columns.first + 1;
    }
    if (count <= 1 || (asked->role != STO_ROLE_WEIGHT && asked->role != STO_ROLE_OFFSET)) return STO_OK;
    return STO_FAIL(error, STO_ERROR_SETTING, "--%s takes one column, not %lld", asked->option, (long long)count);
}

static sto_status type_labels(const sto_sample *sample, const sto_evidence *evidence, sto_role label_type,
                              sto_schema *schema, sto_error *error) {
    bool words = false;
    schema->targets = 0;
    for (int32_t c = 0; c < schema->columns; c++) {
        if (schema->column[c].role != STO_ROLE_LABEL) continue;
        schema->column[c].slot = (int32_t)schema->targets++;
        words = !is_numeric(&evidence[c]);
    }
    if (schema->targets == 0) {
        char known[240];
        sto_list_names(&schema->names, known, sizeof known);
        return STO_FAIL(error, STO_ERROR_SETTING, "a table needs --label; its columns are %s", known);
    }
    const bool amounts = schema->targets > 1 || sto_asks_for_regression(sample->settings);
    schema->literal_labels = label_type == STO_ROLE_CATEGORY;
    schema->text_labels = label_type == UNDECIDED ? words && !amounts : schema->literal_labels;
    if (!amounts || !schema->text_labels) return STO_OK;
    return STO_FAIL(error, STO_ERROR_SETTING, "the label of a regression cannot be --categorical");
}

static sto_status resolve_crossed(sto_schema *schema, sto_text name, int32_t *column, sto_error *error) {
    sto_column_range columns;
    STO_TRY(sto_take_columns(&name, &schema->names, "cross", &columns, error));
    *column = columns.first;
    schema->column[*column].crossed = true;
    if (columns.first == columns.last && sto_gives_features(schema->column[*column].role)) return STO_OK;
    return STO_FAIL(error, STO_ERROR_SETTING, "--cross takes single columns that give features, unlike '%s'",
                    sto_name_at(&schema->names, *column).begin);
}

sto_status sto_choose_roles(const sto_sample *sample, const sto_evidence *evidence, sto_schema *schema,
                            sto_error *error) {
    const sto_settings *s = sample->settings;
    const request requests[] = {{"label", s->label, STO_ROLE_LABEL},
                                {"weight", s->weight, STO_ROLE_WEIGHT},
                                {"offset", s->offset, STO_ROLE_OFFSET},
                                {"ignore", s->ignore, STO_ROLE_IGNORED},
                                {"numeric", s->numeric, STO_ROLE_NUMBER},
                                {"text", s->text, STO_ROLE_TEXT},
                                {"categorical", s->categorical, STO_ROLE_CATEGORY}};
    sto_role label_type = UNDECIDED;
    for (int32_t c = 0; c < schema->columns; c++) schema->column[c].role = UNDECIDED;
    for (size_t i = 0; i < sizeof requests / sizeof *requests; i++) {
        STO_TRY(grant(schema, &requests[i], &label_type, error));
    }
    STO_TRY(type_labels(sample, evidence, label_type, schema, error));
    for (int32_t c = 0; c < schema->columns; c++) {
        if (schema->column[c].role == UNDECIDED) schema->column[c].role = guess_role(sample, schema, c, &evidence[c]);
    }
    return sto_add_crosses(schema, s->cross, resolve_crossed, error);
}
