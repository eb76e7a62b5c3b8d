#include "io/formats/formats.h"

#include "base/error.h"
#include "io/text/records.h"
#include "linear/model.h"

enum { FORMAT_LINES = 200, LABEL_LINES = 10000 };

static bool has_separator(sto_text text) { return sto_contains(text, ',') || sto_contains(text, ';'); }

static bool is_number(sto_text text) {
    double value;
    return sto_plain_number(text, '.', &value);
}

/* A table may have bars too, in its cells or between them. */
static bool looks_like_vw(sto_text line) {
    const char *bar = sto_find(line, '|');
    const sto_text head = {line.begin, bar};
    if (bar == line.end || has_separator(head)) return false;
    sto_text rest = head;
    const sto_text first = sto_take_token(&rest);
    if (sto_is_empty(first)) return true;
    if (is_number(first)) return first.end < bar && (sto_contains(head, ' ') || first.end + 1 == bar);
    if (first.end == bar) return first.begin > line.begin || *first.begin == '\'';
    return sto_is_blank(bar[-1]) && !sto_contains(head, '\t');
}

static bool looks_like_pair(sto_text token) {
    const sto_text index = sto_take_until(&token, ':');
    return index.end < token.begin && (is_number(index) || sto_text_equal(index, sto_text_of("qid")));
}

/* A time of day looks like index:value, so the rest of the line has a say too. */
static bool looks_like_libsvm(sto_text line) {
    const bool tabs = sto_contains(line, '\t');
    const sto_text label = sto_take_token(&line), pair = sto_take_token(&line), next = sto_take_token(&line);
    if (!looks_like_pair(pair)) return false;
    const bool more_pairs = sto_is_empty(next) || *next.begin == '#' || looks_like_pair(next);
    return is_number(label) ? more_pairs || !tabs : more_pairs && !has_separator(pair);
}

/* One vote per line. A lone number could be in any format, and a table's header outweighs its rows. */
static sto_text_format vote(sto_text text, bool has_label_column) {
    int votes[STO_FORMATS] = {};
    bool first = true, starts_as_table = false;
    for (int lines = 0; lines < FORMAT_LINES && !sto_is_empty(text); lines++) {
        const sto_text line = sto_take_until(&text, '\n'), trimmed = sto_trim(line);
        if (sto_is_empty(trimmed) || *trimmed.begin == '#' || is_number(trimmed)) continue;
        const sto_text_format format = looks_like_vw(line)       ? STO_FORMAT_VW
                                       : looks_like_libsvm(line) ? STO_FORMAT_LIBSVM
                                                                 : STO_FORMAT_TABLE;
        votes[format]++;
        starts_as_table |= first && format == STO_FORMAT_TABLE;
        first = false;
    }
    const sto_text_format best = votes[STO_FORMAT_VW] > votes[STO_FORMAT_LIBSVM] ? STO_FORMAT_VW : STO_FORMAT_LIBSVM;
    if (starts_as_table) return has_label_column || votes[STO_FORMAT_TABLE] > votes[best] ? STO_FORMAT_TABLE : best;
    return best;
}

sto_text_format sto_detect_format(const sto_sample *sample) {
    const sto_settings *settings = sample->settings;
    switch (settings->format) {
    case STO_ASKED_LIBSVM: return STO_FORMAT_LIBSVM;
    case STO_ASKED_VW: return STO_FORMAT_VW;
    case STO_ASKED_AUTO: return settings->separator ? STO_FORMAT_TABLE : vote(sample->text, settings->label != nullptr);
    default: return STO_FORMAT_TABLE;
    }
}

bool sto_asks_for_regression(const sto_settings *settings) {
    return settings->given.loss && !sto_loss_classifies(settings->loss);
}

static bool labels_are_words(sto_text text, sto_text_format format) {
    int64_t lead = 0;
    for (int lines = 0; lines < LABEL_LINES && !sto_is_empty(text); lines++) {
        const sto_text line = sto_take_until(&text, '\n');
        const sto_text label = format == STO_FORMAT_VW ? sto_vw_label(line) : sto_libsvm_label(line);
        /* Lists of labels and decimal commas are not words, and will be refused. */
        const bool numeric = is_number(label) || sto_is_not_finite(label) || has_separator(label);
        if (!sto_is_empty(label)) lead += numeric ? -1 : 1;
    }
    return lead > 0;
}

sto_status sto_add_crosses(sto_schema *schema, const char *list, sto_resolve_fn resolve, sto_error *error) {
    for (sto_text rest = sto_text_of(list ? list : ""); !sto_is_empty(rest);) {
        sto_text pair = sto_take_until(&rest, ',');
        if (sto_count_byte(pair, ':') != 1) {
            return STO_FAIL(error, STO_ERROR_SETTING, "--cross takes pairs such as a:b, not '%.*s'", STO_QUOTE(pair));
        }
        if (schema->crosses == STO_MOST_CROSSES) {
            return STO_FAIL(error, STO_ERROR_LIMIT, "--cross has more pairs than the limit of %d", STO_MOST_CROSSES);
        }
        sto_cross *cross = &schema->cross[schema->crosses++];
        STO_TRY(resolve(schema, sto_trim(sto_take_until(&pair, ':')), &cross->left, error));
        STO_TRY(resolve(schema, sto_trim(pair), &cross->right, error));
    }
    return STO_OK;
}

static sto_status resolve_namespace(sto_schema *schema, sto_text name, int32_t *number, sto_error *error) {
    if (sto_names_find_exact(&schema->names, name) < 0 && !sto_names_add(&schema->names, name)) {
        return STO_OUT_OF_MEMORY(error);
    }
    *number = sto_names_find_exact(&schema->names, name);
    return STO_OK;
}

/* The first option that was given although the format has no use for it, or null. */
static const char *misplaced_option(const sto_settings *s, sto_text_format format) {
    const bool libsvm = format == STO_FORMAT_LIBSVM;
    const struct {
        const char *name;
        bool given;
    } options[] = {{"label", s->label},   {"weight", s->weight},         {"offset", s->offset},
                   {"ignore", s->ignore}, {"numeric", s->numeric},       {"categorical", s->categorical},
                   {"text", s->text},     {"cross", libsvm && s->cross}, {"hash-bits", libsvm && s->hash_bits}};
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        if (options[i].given) return options[i].name;
    }
    return nullptr;
}

sto_status sto_learn_lines(const sto_sample *sample, sto_schema *schema, sto_error *error) {
    const sto_settings *settings = sample->settings;
    const char *option = misplaced_option(settings, schema->format);
    if (option) {
        return STO_FAIL(error, STO_ERROR_SETTING, "--%s does not apply to %s data; if this is a table, give --format",
                        option, sto_format_name(schema->format));
    }
    schema->text_labels = !sto_asks_for_regression(settings) && labels_are_words(sample->text, schema->format);
    return sto_add_crosses(schema, settings->cross, resolve_namespace, error);
}
