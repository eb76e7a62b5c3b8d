/* label [qid:n] index:value ... [# comment] */
#include <math.h>

#include "base/numeric.h"
#include "io/formats/encoder.h"
#include "io/formats/formats.h"

enum { LARGEST_INDEX = INT32_MAX - 1 };

static sto_text without_comment(sto_text record) { return (sto_text){record.begin, sto_find(record, '#')}; }

static sto_text take_label(sto_text *rest) {
    const sto_text token = sto_take_token(rest);
    if (!sto_contains(token, ':')) return token;
    rest->begin = token.begin;
    return (sto_text){token.begin, token.begin};
}

sto_text sto_libsvm_label(sto_text record) {
    record = without_comment(record);
    return take_label(&record);
}

static bool is_digits(sto_text text) {
    uint64_t ignored = 0;
    return !sto_is_empty(text) && sto_scan_digits(text.begin, text.end, &ignored) == text.end;
}

/* Passes a query id, and explains any other token that is not a plain index:value. */
static sto_status check_odd_token(sto_encoder *encoder, sto_text token) {
    sto_text value = token;
    const sto_text index = sto_take_until(&value, ':');
    double number;
    if (sto_text_equal(index, sto_text_of("qid")) && sto_plain_number(value, '.', &number)) return STO_OK;
    if (index.end == token.end || sto_is_empty(value)) {
        return STO_BAD_ROW(encoder, "expected index:value, not '%.*s'", STO_QUOTE(token));
    }
    if (!is_digits(index)) {
        return STO_BAD_ROW(encoder, "the index in '%.*s' is not a whole number from 0", STO_QUOTE(token));
    }
    STO_TRY(sto_read_number(encoder, "the value", value, &number));
    return STO_FAIL(encoder->error, STO_ERROR_LIMIT, "the index %.*s is above the limit of %d", STO_QUOTE(index),
                    LARGEST_INDEX);
}

/* Returns the end of the index:value at `p`, or null. */
static inline const char *scan_pair(const char *p, const char *end, uint64_t *index, double *value) {
    const char *colon = sto_scan_digits(p, end, index);
    if (colon == p || colon - p > 19 || colon == end || *colon != ':' || *index > LARGEST_INDEX) return nullptr;
    if (end - colon > 2 && memcmp(colon + 1, "1 ", 2) == 0) {
        *value = 1;
        return colon + 2;
    }
    p = sto_scan_number(colon + 1, end, '.', value);
    return p && (p == end || sto_is_blank(*p)) && isfinite(*value) ? p : nullptr;
}

/* Turns each of the row's indices into the schema's feature, or drops it as unseen. */
static sto_status look_up(sto_encoder *encoder) {
    const sto_plan *plan = encoder->plan;
    const int64_t end = encoder->entries;
    encoder->entries = encoder->row_start;
    for (int64_t i = encoder->row_start; i < end; i++) {
        const int32_t feature = encoder->indices[i];
        uint32_t storage;
        if (plan->schema->keys.count > 0) {
            const sto_key key = sto_index_key((uint32_t)(feature + plan->first_index), &storage);
            STO_TRY(sto_emit_exact(encoder, key, encoder->values[i]));
        } else if (feature >= 0 && feature < plan->schema->features) {
            STO_TRY(sto_emit(encoder, feature, encoder->values[i]));
        } else {
            encoder->unseen++;
        }
    }
    return STO_OK;
}

static sto_status finish(sto_encoder *encoder, int32_t lowest, int32_t highest) {
    const sto_plan *plan = encoder->plan;
    if (plan->schema->keys.count > 0) return look_up(encoder);
    if (lowest < 0 && plan->refuses_index_0) {
        return STO_BAD_ROW(encoder, "index 0 is used, but features are counted from 1; see --first-index");
    }
    if (plan->doubts_huge_index && highest + plan->first_index > STO_HUGE_INDEX) {
        return STO_BAD_ROW(encoder,
                           "the index %d is above a stream's limit of %d; if there are so many features, give "
                           "--first-index",
                           highest + plan->first_index, STO_HUGE_INDEX);
    }
    encoder->lowest = (int32_t)sto_imin(encoder->lowest, lowest);
    encoder->highest = (int32_t)sto_imax(encoder->highest, highest);
    return plan->model && (lowest < 0 || highest >= plan->schema->features) ? look_up(encoder) : STO_OK;
}

/* Prediction passes over labels, but a lone word that cannot be one is a line of some other format. */
static sto_status check_lone_label(sto_encoder *encoder, sto_text label) {
    double number;
    if (sto_plain_number(label, '.', &number) || sto_is_missing(label) ||
        sto_dictionary_find(&encoder->plan->schema->labels, (sto_key){0, label}) >= 0) {
        return STO_OK;
    }
    return STO_BAD_ROW(encoder, "the model reads LIBSVM, so it expected index:value, not '%.*s'", STO_QUOTE(label));
}

sto_status sto_encode_libsvm(sto_encoder *encoder, sto_text record) {
    sto_text rest = without_comment(record);
    const sto_text label = take_label(&rest);
    STO_TRY(sto_read_label(encoder, label));
    if (!encoder->plan->labelled && sto_is_empty(sto_trim(rest))) STO_TRY(check_lone_label(encoder, label));
    const int32_t first_index = encoder->plan->first_index;
    int32_t lowest = 0, highest = -1;
    for (const char *p = rest.begin; (p = sto_skip_blanks(p, rest.end)) < rest.end;) {
        uint64_t index = 0;
        double value;
        const char *next = scan_pair(p, rest.end, &index, &value);
        if (next) {
            const int32_t feature = (int32_t)index - first_index;
            lowest = feature < lowest ? feature : lowest;
            highest = feature > highest ? feature : highest;
            STO_TRY(sto_emit(encoder, feature, value));
            p = next + (next < rest.end);
        } else {
            sto_text odd = {p, rest.end};
            STO_TRY(check_odd_token(encoder, sto_take_token(&odd)));
            p = odd.begin;
        }
    }
    return finish(encoder, lowest, highest);
}
