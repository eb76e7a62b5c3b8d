#include "io/stream/stream.h"

#include <stdlib.h>

#include "linear/model.h"
#include "linear/online/learner.h"

static sto_status new_stream(const sto_settings *settings, sto_stream **stream, sto_error *error) {
    *stream = calloc(1, sizeof **stream);
    if (!*stream) return STO_OUT_OF_MEMORY(error);
    (*stream)->loss = settings->loss;
    (*stream)->skip_bad_rows = settings->skip_bad_rows;
    return STO_OK;
}

/* Returns false if memory is short. */
static bool recall_classes(sto_stream *stream, const sto_model *model) {
    for (int64_t k = 0; sto_minds_label_case(stream->schema) && k < model->info.classes; k++) {
        const char *name = sto_model_class_name(model, model->info.class_values[k]);
        if (name && sto_label_cases_add(&stream->label_cases, sto_text_of(name), nullptr) == STO_ERROR_MEMORY)
            return false;
    }
    return true;
}

sto_status sto_stream_open(const sto_source *sources, int64_t count, const sto_settings *settings,
                           const sto_model *model, sto_stream **stream, sto_error *error) {
    *stream = nullptr;

    sto_reader *reader;
    STO_TRY(sto_reader_new(sources, count, settings, model, STO_READ_STREAM, &reader, error));
    if (new_stream(reader->settings, stream, error) != STO_OK) {
        sto_reader_free(reader);
        return STO_ERROR_MEMORY;
    }
    (*stream)->reader = reader;
    (*stream)->schema = reader->learned;
    (*stream)->second_label_is_new = reader->learned->labels.count < 2;
    (*stream)->earlier_weight = model ? (double)sto_imax(model->info.rows, 1) : 0;
    if (!model || recall_classes(*stream, model)) return STO_OK;
    sto_stream_free(*stream);
    *stream = nullptr;
    return STO_OUT_OF_MEMORY(error);
}

sto_status sto_stream_of(const sto_dataset *dataset, const sto_settings *settings, sto_stream **stream,
                         sto_error *error) {
    STO_TRY(new_stream(sto_settings_or_defaults(settings), stream, error));
    (*stream)->dataset = dataset;
    (*stream)->schema = dataset->schema;
    return STO_OK;
}

void sto_stream_free(sto_stream *stream) {
    if (!stream) return;
    for (sto_stream_batch *batch = stream->batches; batch < stream->batches + 2; batch++) {
        sto_gathered_free(&batch->rows);
        sto_buffer_free(&batch->lines);
        sto_buffer_free(&batch->skipped);
        sto_buffer_free(&batch->tag_text);
        sto_buffer_free(&batch->tags);
    }
    sto_label_cases_free(&stream->label_cases);
    sto_buffer_free(&stream->columns);
    sto_buffer_free(&stream->sums);
    sto_reader_free(stream->reader);
    free(stream);
}

/* ---- Rows ---- */

static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Hashes all of the first row, and of the others what is cheap: the length, the label unless its number depends on the
 * order of arrival, and the last entry unless it would have to come from a disk. */
static void mark_row(const sto_stream *stream, const sto_data *data, int64_t row, sto_bookmark *mark) {
    const sto_matrix *x = &data->x;
    const int64_t *starts = x->row_starts;
    const int64_t begin = starts ? starts[row] : row * x->columns, end = starts ? starts[row + 1] : begin + x->columns;
    const int width = !x->values ? STO_ALL_ONES : x->type == STO_FLOAT32 ? STO_FLOATS : STO_DOUBLES;
    uint64_t hash = (uint64_t)(end - begin) ^
                    (stream->reader && stream->schema->text_labels ? 0 : bits_of(data->y[row * data->targets]));
    for (int64_t e = mark->position == 0 ? begin : sto_imax(begin, end - (stream->reader != nullptr)); e < end; e++) {
        hash = sto_mix(hash + (starts ? (uint64_t)((const int32_t *)x->indices)[e] : 0)) ^
               bits_of(sto_value_at(x->values, width, e));
    }
    if (mark->position++ == 0) mark->first_row = hash;
    mark->all_rows = sto_mix(mark->all_rows + hash);
}

/* Puts the mean so far in place of each missing number, and then counts the row towards the means. */
static void fill_missing(sto_stream *stream, sto_gathered *rows, int64_t row, double weight) {
    const int64_t *starts = rows->starts.data, keys = STO_COUNT(stream->sums, sto_running_sum);
    sto_running_sum *sums = stream->sums.data;
    double *doubles = rows->values.data;
    for (int64_t e = starts[row]; e < starts[row + 1]; e++) {
        const int64_t key = STO_ITEMS(rows->indices, int32_t)[e] - stream->schema->hashed_slots;
        const double value = sto_value_at(rows->values.data, rows->value_width, e);
        const bool counted = key >= 0 && key < keys;
        if (isnan(value)) doubles[e] = counted ? sto_running_mean(stream, key) : 0; /* NaN is never narrowed */
        if (counted && isnan(value)) sums[key].missing_weight += weight;
        if (counted && !isnan(value)) sums[key].values += weight * value;
    }
    stream->total_weight += weight;
}

/* What the learner would refuse is found here, so that it can be skipped, or stop the stream at a whole row. */
static sto_status check_row(sto_stream *stream, sto_stream_batch *batch, int64_t row, sto_error *error) {
    sto_error cause;
    if (!sto_teaches(&batch->data, row)) return STO_OK;
    if (sto_check_labels(&batch->data, &(sto_rows){.subset = &row, .count = 1}, stream->loss, &cause) == STO_OK)
        return STO_OK;
    memmove(cause.message, cause.message + cause.cause, sizeof cause.message - (size_t)cause.cause);
    const int64_t line = STO_ITEMS(batch->lines, int64_t)[row];
    if (!stream->skip_bad_rows) return sto_fail_in(batch->source, line, &cause, error);
    if (stream->skipped++ == 0) sto_fail_in(batch->source, line, &cause, &stream->first_skipped);
    STO_ITEMS(batch->skipped, bool)[row] = true;
    STO_ITEMS(batch->rows.y, double)[row * batch->data.targets] = NAN;
    return STO_OK;
}

/* A label that casts doubt on the earlier ones stops the stream, even if bad rows are skipped. */
static sto_status check_class(sto_stream *stream, double label, sto_error *error) {
    if (!stream->reader || isnan(label)) return STO_OK;
    if (sto_minds_label_case(stream->schema)) {
        return sto_label_cases_add(&stream->label_cases,
                                   sto_dictionary_key(&stream->schema->labels, (int64_t)label).name, error);
    }
    const sto_class_info *first = stream->reader->tally.classes.data;
    if (!stream->two_classes || label == first[0].value || label == first[1].value) return STO_OK;
    return STO_FAIL(error, STO_ERROR_DATA,
                    "the first labels looked like two classes, but %.15g is a third; give --loss squared for amounts, "
                    "or --loss logistic for classes",
                    label);
}

static sto_status deliver_row(sto_stream *stream, sto_stream_batch *batch, sto_error *error) {
    const int64_t row = stream->delivered;
    sto_bookmark mark = stream->bookmark;
    mark_row(stream, &batch->data, row, &mark);
    sto_error cause;
    if (check_class(stream, batch->data.y[row * batch->data.targets], &cause) != STO_OK) {
        return sto_fail_in(batch->source, STO_ITEMS(batch->lines, int64_t)[row], &cause, error);
    }
    STO_TRY(check_row(stream, batch, row, error));
    if (stream->reader && stream->sums.size > 0) {
        fill_missing(stream, &batch->rows, row, sto_teaches(&batch->data, row) ? sto_weight_at(&batch->rows, row) : 0);
    }
    double *y = batch->rows.y.data;
    if (stream->second_label_is_first && y[row] == 1) y[row] = -1;
    stream->bookmark = mark;
    stream->delivered++;
    return STO_OK;
}

sto_status sto_stream_next(sto_stream *stream, int64_t most_rows, sto_stream_block *block, sto_error *error) {
    *block = (sto_stream_block){};
    if (most_rows < 1) return STO_FAIL(error, STO_ERROR_SETTING, "a block needs room for at least one row");
    STO_TRY(sto_stream_refill(stream, error));
    sto_stream_batch *batch = &stream->batches[stream->current];
    const int64_t first = stream->delivered, count = sto_imin(batch->data.x.rows - first, most_rows);
    sto_status status = STO_OK;
    while (status == STO_OK && stream->delivered < first + count) status = deliver_row(stream, batch, error);
    if (stream->delivered == first) return status;
    *block = (sto_stream_block){.data = sto_some_rows(batch->data, first, stream->delivered - first),
                                .skipped = STO_ITEMS(batch->skipped, bool) + first,
                                .source = batch->source,
                                .lines = STO_ITEMS(batch->lines, int64_t) + first,
                                .tags = batch->tags.size ? STO_ITEMS(batch->tags, const char *) + first : nullptr};
    return STO_OK;
}

sto_status sto_stream_seek(sto_stream *stream, sto_bookmark mark, sto_error *error) {
    while (stream->bookmark.position < mark.position) {
        STO_TRY(sto_stream_refill(stream, error));
        const sto_data *data = &stream->batches[stream->current].data;
        if (data->x.rows == 0) break;
        sto_bookmark next = stream->bookmark;
        mark_row(stream, data, stream->delivered, &next);
        if (next.first_row != mark.first_row) return STO_OK;
        stream->bookmark = next;
        stream->delivered++;
    }
    if (stream->bookmark.position == mark.position && stream->bookmark.all_rows == mark.all_rows) return STO_OK;
    return STO_FAIL(error, STO_ERROR_DATA,
                    "the data begins as the checkpoint's did, but differs within the %lld rows that it had read; to "
                    "learn from all of it, use --init in place of --resume",
                    (long long)mark.position);
}

/* ---- What is known so far ---- */

sto_stream_info sto_stream_describe(const sto_stream *stream) {
    const sto_reader *reader = stream->reader;
    sto_stream_info info = {.position = stream->bookmark.position,
                            .counts = reader ? reader->counts : stream->dataset->info.counts,
                            .task =
                                reader ? sto_stream_task(stream->schema, &reader->tally) : stream->dataset->info.task,
                            .labels = stream->schema ? stream->schema->labels.count : 0,
                            .columns = STO_COUNT(stream->columns, sto_column_info),
                            .column_info = stream->columns.data};
    if (info.counts.skipped == 0 && stream->skipped > 0) info.counts.first_skipped = stream->first_skipped.message;
    info.counts.skipped += stream->skipped;
    return info;
}

const char *sto_stream_label(const sto_stream *stream, double class_value) {
    const bool swapped = stream->second_label_is_first && fabs(class_value) == 1;
    return sto_model_class_name(&(sto_model){.schema = stream->schema}, swapped ? -class_value : class_value);
}
