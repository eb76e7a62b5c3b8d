/* [label [importance [base]]] [tag]|[namespace[:scale]] name[:value] ... |... */
#include <math.h>

#include "base/numeric.h"
#include "io/formats/encoder.h"
#include "io/formats/formats.h"

/* Takes the tag off the text before the first bar: its last word, if that touches the bar or begins with '. */
static sto_text take_tag(sto_text *head) {
    const char *end = head->end;
    while (end > head->begin && sto_is_blank(end[-1])) end--;
    sto_text tag = {end, end};
    while (tag.begin > head->begin && !sto_is_blank(tag.begin[-1])) tag.begin--;
    const char *start = tag.begin;
    if (!sto_take_prefix(&tag, "'") && end < head->end) return (sto_text){end, end};
    head->end = start;
    return tag;
}

sto_text sto_vw_label(sto_text record) {
    sto_text head = sto_take_until(&record, '|');
    take_tag(&head);
    return sto_take_token(&head);
}

static sto_status read_head(sto_encoder *encoder, sto_text head) {
    const sto_text tag = take_tag(&head), label = sto_take_token(&head);
    const sto_text importance = sto_take_token(&head), base = sto_take_token(&head), extra = sto_take_token(&head);
    if (encoder->kept) encoder->kept[0] = (sto_cell){.text = tag};
    if (sto_contains(label, ':')) {
        return STO_BAD_ROW(encoder, "'%.*s' is not a simple or multiclass label", STO_QUOTE(label));
    }
    if (!sto_is_empty(extra)) {
        return STO_BAD_ROW(encoder, "'%.*s' follows the label, importance and base; a tag must touch the bar",
                           STO_QUOTE(extra));
    }
    STO_TRY(sto_read_label(encoder, label));
    if (!sto_is_empty(base)) STO_TRY(sto_read_number(encoder, "the base", base, &encoder->offset));
    if (sto_is_empty(importance)) return STO_OK;
    double weight;
    STO_TRY(sto_read_number(encoder, "the importance", importance, &weight));
    return sto_set_weight(encoder, importance, weight);
}

/* Builds each feature's name, "namespace^name", in one buffer. */
typedef struct name_space {
    double scale;
    int64_t unnamed; /* features so far that had only a value */
    char *after_prefix;
    char key[STO_LONGEST_NAME];
} name_space;

static char *append(name_space *space, char *at, sto_text text) {
    text = sto_clip(text, space->key + sizeof space->key - at);
    memcpy(at, text.begin, (size_t)sto_length(text));
    return at + sto_length(text);
}

/* A name of digits is a number, so 07 is 7; a feature with no name is numbered by its place among those. */
static char *append_name(name_space *space, sto_text name) {
    char digits[20];
    if (sto_is_empty(name)) {
        char *p = digits + sizeof digits;
        for (int64_t n = space->unnamed++; n > 0 || p == digits + sizeof digits; n /= 10) *--p = (char)('0' + n % 10);
        name = (sto_text){p, digits + sizeof digits};
    }
    uint64_t ignored = 0;
    if (*name.begin == '0' && sto_scan_digits(name.begin, name.end, &ignored) == name.end) {
        while (sto_length(name) > 1 && *name.begin == '0') name.begin++;
    }
    return append(space, space->after_prefix, name);
}

/* Each such amount would become a feature of its own. A model that has the feature already may keep it. */
static sto_status check_not_decimal_comma(sto_encoder *encoder, sto_text word, sto_text name) {
    double value;
    if (!sto_plain_number(word, ',', &value)) return STO_OK;
    if (sto_dictionary_find(&encoder->plan->schema->keys, (sto_key){0, name}) >= 0) return STO_OK;
    return STO_BAD_ROW(encoder,
                       "the value '%.*s' has a comma; write a number with a point, or a category as name=value",
                       STO_QUOTE(word));
}

/* Takes what follows a colon. A number is the value; anything else lengthens the name, and the value is 1. */
static sto_status take_value(sto_encoder *encoder, name_space *space, sto_text *rest, char **key_end, double *value) {
    rest->begin = sto_skip_blanks(rest->begin + 1, rest->end);
    const char *end = sto_scan_number(rest->begin, rest->end, '.', value);
    if (end && (end == rest->end || sto_is_blank(*end))) {
        const sto_text text = {rest->begin, end};
        rest->begin = end;
        *value *= space->scale;
        return isfinite(*value) ? STO_OK : STO_BAD_ROW(encoder, "the value '%.*s' is too large", STO_QUOTE(text));
    }
    const sto_text word = sto_take_token(rest);
    if (sto_is_empty(word) || sto_is_not_finite(word)) return sto_read_number(encoder, "the value", word, value);
    *key_end = append(space, append(space, *key_end, sto_text_of(":")), word);
    *value = 1;
    return check_not_decimal_comma(encoder, word, (sto_text){space->key, *key_end});
}

static sto_text take_name(sto_text *rest) {
    const char *begin = rest->begin, *p = begin;
    while (p < rest->end && *p != ':' && !sto_is_blank(*p)) p++;
    rest->begin = p;
    return (sto_text){begin, p};
}

static bool at_colon(sto_text rest) { return !sto_is_empty(rest) && *rest.begin == ':'; }

/* The usual feature, name or name:number with an ordinary name. Takes nothing if it is any other. */
STO_INLINE bool take_plain(sto_text *rest, sto_text *name, double *value) {
    sto_text after = *rest;
    *name = take_name(&after);
    if (sto_is_empty(*name) || *name->begin == '0' || sto_length(*name) > STO_LONGEST_WORD) return false;
    *value = 1;
    const char *end = at_colon(after) ? sto_scan_number(after.begin + 1, after.end, '.', value) : after.begin;
    if (!end || (end < after.end && !sto_is_blank(*end)) || !isfinite(*value)) return false;
    rest->begin = end + (end < after.end);
    return true;
}

/* Visits the features between one bar and the next. */
STO_INLINE sto_status visit_space(sto_encoder *encoder, sto_text rest, sto_term_fn visit, void *context) {
    name_space space;
    space.scale = 1;
    space.unnamed = 0;
    const sto_text name = take_name(&rest);
    space.after_prefix = append(&space, space.key, sto_clip(name, STO_LONGEST_WORD));
    if (!sto_is_empty(name)) *space.after_prefix++ = '^';
    if (at_colon(rest)) {
        rest.begin++;
        STO_TRY(sto_read_number(encoder, "the namespace's scale", sto_take_token(&rest), &space.scale));
    }
    for (sto_text left = rest; (left.begin = sto_skip_blanks(left.begin, left.end)) < left.end;) {
        sto_text key;
        double plain;
        if (space.scale == 1 && take_plain(&left, &key, &plain)) {
            if (!sto_is_empty(name)) key = (sto_text){space.key, append(&space, space.after_prefix, key)};
            STO_TRY(visit(context, key, plain));
            continue;
        }
        rest = left;
        char *key_end = append_name(&space, take_name(&rest));
        double value = space.scale;
        if (at_colon(rest)) STO_TRY(take_value(encoder, &space, &rest, &key_end, &value));
        left.begin = rest.begin;
        STO_TRY(visit(context, (sto_text){space.key, key_end}, value));
    }
    return STO_OK;
}

static sto_status emit_term(void *encoder, sto_text name, double value) {
    return sto_emit_key(encoder, (sto_key){0, name}, value);
}

/* The namespaces of a record that one side of a cross names. */
typedef struct selection {
    sto_text spaces, name;
} selection;

/* One letter stands for every namespace that begins with it, as in Vowpal Wabbit's -q. */
static bool selects(sto_text wanted, sto_text name) {
    return sto_text_equal(wanted, sto_length(wanted) == 1 ? sto_clip(name, 1) : name);
}

static sto_status visit_selection(sto_encoder *encoder, const void *source, sto_term_fn visit, void *context) {
    const selection *chosen = source;
    for (sto_text rest = chosen->spaces; !sto_is_empty(rest);) {
        const sto_text features = sto_take_until(&rest, '|');
        sto_text start = features;
        if (selects(chosen->name, take_name(&start))) STO_TRY(visit_space(encoder, features, visit, context));
    }
    return STO_OK;
}

static sto_status emit_crosses(sto_encoder *encoder, sto_text spaces) {
    const sto_schema *schema = encoder->plan->schema;
    for (int32_t i = 0; i < schema->crosses; i++) {
        const sto_cross cross = schema->cross[i];
        const selection left = {spaces, sto_name_at(&schema->names, cross.left)};
        const selection right = {spaces, sto_name_at(&schema->names, cross.right)};
        STO_TRY(sto_emit_cross(encoder, 1 + i, visit_selection, &left, cross.left == cross.right ? &left : &right));
    }
    return STO_OK;
}

sto_status sto_encode_vw(sto_encoder *encoder, sto_text record) {
    sto_text spaces = record;
    const sto_text head = sto_take_until(&spaces, '|');
    if (head.end == record.end) return STO_BAD_ROW(encoder, "there is no | in '%.*s'", STO_QUOTE(record));
    STO_TRY(read_head(encoder, head));
    for (sto_text rest = spaces; !sto_is_empty(rest);) {
        STO_TRY(visit_space(encoder, sto_take_until(&rest, '|'), emit_term, encoder));
    }
    return emit_crosses(encoder, spaces);
}
