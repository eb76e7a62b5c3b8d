/* What the reader does at the start of each source. */
#include "io/read/reader.h"

/* The same for any number of threads, so that they all learn one schema. */
enum { SAMPLE_BYTES = 4 << 20 };

/* A dictionary would grow for as long as a stream runs. */
enum { STREAM_HASH_BITS = 20 };

sto_status sto_fail_in(const char *source_name, int64_t line, const sto_error *cause, sto_error *error) {
    const sto_error copy = *cause;
    if (line == 0) return STO_FAIL(error, copy.status, "%s: %s", source_name, copy.message);
    return STO_FAIL(error, copy.status, "%s, line %lld: %s", source_name, (long long)line, copy.message);
}

static bool is_blank(sto_text text) {
    while (!sto_is_empty(text) && (sto_is_blank(*text.begin) || *text.begin == '\n')) text.begin++;
    return sto_is_empty(text);
}

/* The rows of a whole table are sorted once, at the end, unless repeats must be added up first. */
static bool may_repeat(const sto_schema *schema) {
    bool words = false;
    for (int32_t c = 0; c < schema->columns; c++) words |= schema->column[c].role == STO_ROLE_TEXT;
    return words || schema->format != STO_FORMAT_TABLE || schema->hashed_slots;
}

static sto_status learn(sto_reader *reader, const sto_sample *sample, const char **body, sto_error *error) {
    sto_schema *schema = reader->learned;
    schema->format = sto_detect_format(sample);
    const bool must_hash = reader->plan.streaming && schema->format != STO_FORMAT_LIBSVM;
    const int64_t bits =
        must_hash && !reader->settings->given.hash_bits ? STREAM_HASH_BITS : reader->settings->hash_bits;
    schema->hashed_slots = bits ? 1 << bits : 0;
    STO_TRY(schema->format == STO_FORMAT_TABLE ? sto_table_learn(sample, schema, &reader->layout, body, error)
                                               : sto_learn_lines(sample, schema, error));
    reader->plan.unsorted |= !may_repeat(schema);
    reader->format_known = true;
    return STO_OK;
}

static void count_extra_columns(const sto_layout *layout, sto_read_counts *counts) {
    for (int32_t c = 0; c < layout->names.exact.count; c++) {
        if (layout->binding[c].column >= 0 || counts->extra_columns++ > 0) continue;
        const sto_text name = sto_clip(sto_name_at(&layout->names, c), sizeof counts->first_extra - 1);
        memcpy(counts->first_extra, name.begin, (size_t)sto_length(name));
    }
}

static sto_status match(sto_reader *reader, const sto_sample *sample, const char **body, sto_error *error) {
    const sto_text_format format = reader->plan.schema->format;
    if (sample->settings->format != STO_ASKED_AUTO && sto_detect_format(sample) != format) {
        return STO_FAIL(error, STO_ERROR_SETTING, "--format differs from the model's, which is %s",
                        sto_format_name(format));
    }
    if (format != STO_FORMAT_TABLE) return STO_OK;
    STO_TRY(sto_table_match(sample, &reader->plan, &reader->layout, body, error));
    if (reader->learned) count_extra_columns(&reader->layout, &reader->counts);
    return STO_OK;
}

static sto_status choose_kept(sto_reader *reader, sto_error *error) {
    const sto_text_format format = reader->plan.schema->format;
    const char *keep = reader->settings->keep;
    if (format != STO_FORMAT_TABLE) {
        reader->options.kept = format == STO_FORMAT_VW;
        return keep ? STO_FAIL(error, STO_ERROR_SETTING, "--keep does not apply to %s data", sto_format_name(format))
                    : STO_OK;
    }
    STO_TRY(sto_table_keep(keep, &reader->layout, error));
    if (reader->options.kept == 0) reader->options.kept = reader->layout.kept;
    if (reader->options.kept == reader->layout.kept) return STO_OK;
    return STO_FAIL(error, STO_ERROR_DATA, "--keep names another number of columns than in the file before");
}

/* A stream's learner needs each number's indicator before any is missing. */
static sto_status add_indicators(sto_schema *schema, sto_error *error) {
    for (int32_t c = 0; c < schema->columns; c++) {
        if (schema->column[c].role != STO_ROLE_NUMBER) continue;
        if (sto_dictionary_add(&schema->keys, sto_missing_key(c)) < 0) return STO_OUT_OF_MEMORY(error);
    }
    return STO_OK;
}

static sto_status prepare(sto_reader *reader, const sto_sample *sample, const char **body, sto_error *error) {
    STO_TRY((reader->format_known ? match : learn)(reader, sample, body, error));
    const sto_schema *schema = reader->plan.schema;
    reader->plan.layout = schema->format == STO_FORMAT_TABLE ? &reader->layout : nullptr;
    reader->plan.earlier_keys = schema->keys.count;
    reader->tally.unlimited = schema->text_labels;
    reader->tally.overflowed |= schema->targets > 1;
    if (reader->plan.streaming) STO_TRY(add_indicators(reader->learned, error));
    return reader->prompt ? choose_kept(reader, error) : STO_OK;
}

/* Text in another encoding is the likeliest cause of whatever else seems wrong with it. */
static sto_status check_encoding(sto_reader *reader, sto_text text, bool failed, sto_error *error) {
    const char *bad = sto_find_bad_utf8(text);
    if (bad == text.end || (!failed && *bad != '\0' && reader->plan.schema->format != STO_FORMAT_TABLE)) return STO_OK;
    sto_error cause;
    sto_refuse_encoding(bad, &cause);
    const int64_t line = 1 + sto_count_byte((sto_text){text.begin, bad}, '\n');
    return sto_fail_in(reader->input.source->name, line, &cause, error);
}

static sto_status check_not_archive(const sto_input *input, sto_error *error) {
    enum { TAR_MAGIC_AT = 257 };
    sto_text text = input->unread;
    const bool tar = sto_length(text) > TAR_MAGIC_AT + 5 && text.begin[TAR_MAGIC_AT - 1] == '\0' &&
                     memcmp(text.begin + TAR_MAGIC_AT, "ustar", 5) == 0;
    if (!tar && !sto_take_prefix(&text, "PK\3\4")) return STO_OK;
    return STO_FAIL(error, STO_ERROR_DATA, "%s: this is a %s", input->source->name,
                    tar ? "tar archive; unpack it first" : "zip archive or a workbook; unpack it, or save it as CSV");
}

static sto_status examine(sto_reader *reader, sto_error *error) {
    sto_input *input = &reader->input;
    STO_TRY(check_not_archive(input, error));
    const sto_sample sample = {sto_input_lines(input), input->ended, reader->settings};
    const char *body = sample.text.begin;
    sto_error cause;
    const sto_status status = prepare(reader, &sample, &body, &cause);
    const sto_text head = {sample.text.begin, body > sample.text.begin ? body : sto_find(sample.text, '\n')};
    STO_TRY(check_encoding(reader, status == STO_OK ? head : sample.text, status != STO_OK, error));
    if (status != STO_OK) return sto_fail_in(input->source->name, 0, &cause, error);

    reader->line += sto_count_byte((sto_text){sample.text.begin, body}, '\n');
    input->unread.begin = body;
    return STO_OK;
}

/* Reads at least one line that is not blank, if there is one; and more, if a prompt reader is called again. */
static sto_status read_sample(sto_input *input, sto_error *error) {
    do {
        const int64_t length = sto_length(input->unread);
        if (length >= STO_LONGEST_RECORD) {
            return STO_FAIL(error, STO_ERROR_LIMIT, "%s, line 1: the line is longer than the limit of %d MiB",
                            input->source->name, STO_LONGEST_RECORD >> 20);
        }
        STO_TRY(sto_input_fill(input, length < SAMPLE_BYTES ? SAMPLE_BYTES : 2 * length, error));
    } while (!input->ended && is_blank(sto_input_lines(input)));
    return STO_OK;
}

/* Whether a pipe has brought fewer than `lines` lines, and may bring more. */
static bool is_early(const sto_reader *reader, int64_t lines) {
    const sto_input *input = &reader->input;
    return reader->prompt && !input->ended && sto_length(input->unread) < STO_CHUNK_BYTES &&
           sto_count_byte(input->unread, '\n') < lines;
}

/* A table's types cannot be learned from its header alone. */
static bool lacks_a_row(const sto_reader *reader) {
    const sto_sample sample = {sto_input_lines(&reader->input), false, reader->settings};
    const bool headerless = reader->settings->given.header && !reader->settings->header;
    return !reader->format_known && !headerless && is_early(reader, 2) &&
           sto_detect_format(&sample) == STO_FORMAT_TABLE;
}

sto_status sto_reader_start_source(sto_reader *reader, sto_error *error) {
    sto_input_open(&reader->input, &reader->sources[reader->source], reader->prompt);
    reader->line = 1;
    for (;;) {
        STO_TRY(read_sample(&reader->input, error));
        if (is_blank(reader->input.unread)) return STO_OK;
        if (lacks_a_row(reader)) continue;
        const sto_status status = examine(reader, error);
        reader->source_open = status == STO_OK;
        /* What has arrived so far may be only a title. */
        if (status != STO_ERROR_DATA || !reader->format_known || !is_early(reader, STO_TITLE_RECORDS)) return status;
    }
}
