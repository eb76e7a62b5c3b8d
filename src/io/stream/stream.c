#include "io/stream/stream.h"

#include <stdlib.h>

#include "linear/model.h"
#include "linear/online/learner.h"

enum { DATASET_STRETCH = 1 << 17, ROWS_TO_TRUST_TWO_LABELS = 20 };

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
        if (name && sto_label_cases_add(&stream->label_cases, sto_text_of(name), NULL) == STO_ERROR_MEMORY)
            return false;
    }
    return true;
}

sto_status sto_stream_open(const sto_source *sources, int64_t count, const sto_settings *settings,
                           const sto_model *model, sto_stream **stream, sto_error *error) {
    *stream = NULL;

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
    *stream = NULL;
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

/* ---- Batches ---- */

static sto_data rows_of(sto_data data, int64_t first, int64_t count) {
    data.x.rows = count;
    if (data.x.row_starts) {
        data.x.row_starts = (const int64_t *)data.x.row_starts + first;
    } else {
        data.x.values = (const char *)data.x.values + first * data.x.columns * (data.x.type == STO_FLOAT32 ? 4 : 8);
    }
    data.y += first * data.targets;
    if (data.weights) data.weights += first;
    if (data.offsets) data.offsets += first;
    return data;
}

/* The labels are copied, since a bad one is struck out. */
static bool take_stretch(sto_stream *stream, sto_stream_batch *batch) {
    const sto_data *all = &stream->dataset->info.data;
    int64_t count = 0;
    for (; count < sto_imin(all->x.rows - stream->batched, DATASET_STRETCH); count++) {
        const char *source;
        int64_t line;
        sto_dataset_locate(stream->dataset, stream->batched + count, &source, &line);
        if (count > 0 && source != batch->source) break;
        batch->source = source;
        if (!STO_PUSH(&batch->lines, int64_t, line) || !STO_PUSH(&batch->skipped, bool, false)) return false;
    }
    batch->data = rows_of(*all, stream->batched, count);
    stream->batched += count;
    const bool copied =
        sto_buffer_append(&batch->rows.y, batch->data.y, count * all->targets * (int64_t)sizeof(double));
    batch->data.y = batch->rows.y.data;
    return copied;
}

/* They are copied, since a block outlives the reader's parts. */
static bool take_tags(const sto_reader *reader, sto_stream_batch *batch) {
    batch->tag_text.size = batch->tags.size = 0;
    for (const sto_part *part = reader->parts; part < reader->parts + reader->ready; part++) {
        if (!sto_buffer_append(&batch->tag_text, part->kept_text.data, part->kept_text.size)) return false;
    }
    const char *tag = batch->tag_text.data;
    for (int64_t row = 0; row < batch->rows.rows; row++, tag += strlen(tag) + 1) {
        if (!STO_PUSH(&batch->tags, const char *, tag)) return false;
    }
    return true;
}

static bool take_parts(const sto_reader *reader, sto_stream_batch *batch) {
    for (const sto_part *part = reader->parts; part < reader->parts + reader->ready; part++) {
        if (!sto_buffer_append(&batch->skipped, part->skipped.data, part->rows)) return false;
        for (int64_t i = 0; i < part->rows; i++) {
            if (!STO_PUSH(&batch->lines, int64_t, part->first_line + STO_ITEMS(part->lines, int64_t)[i])) return false;
        }
    }
    if (!sto_gather(&batch->rows, reader->parts, reader->ready, reader->pool)) return false;
    batch->data = sto_gathered_data(&batch->rows, reader->learned->features, reader->learned->targets);
    batch->source = reader->sources[reader->source].name;
    return reader->learned->format != STO_FORMAT_VW || take_tags(reader, batch);
}

/* A fitted model's means count as if they came from as many rows as it had. */
static bool start_sums(sto_stream *stream) {
    const sto_schema *schema = stream->schema;
    stream->total_weight = stream->earlier_weight;
    for (const sto_table_column *column = schema->column; column < schema->column + schema->columns; column++) {
        if (column->role != STO_ROLE_NUMBER) continue;
        const int64_t key = column->slot - schema->hashed_slots;
        while (STO_COUNT(stream->sums, sto_running_sum) <= key) {
            if (!STO_PUSH(&stream->sums, sto_running_sum, 0)) return false;
        }
        const bool known = stream->earlier_weight > 0 && isfinite(column->mean);
        STO_ITEMS(stream->sums, sto_running_sum)
        [key] =
            (sto_running_sum){known ? column->mean * stream->earlier_weight : 0, known ? 0 : stream->earlier_weight};
    }
    return true;
}

static sto_task_hint task_of(const sto_schema *schema, const sto_tally *tally) {
    if (schema->text_labels) return STO_TASK_CLASSES;
    const int64_t distinct = tally->values.count;
    bool signs = distinct == 2;
    for (int64_t i = 0; signs && i < distinct; i++)
        signs = fabs(STO_ITEMS(tally->classes, sto_class_info)[i].value) <= 1;
    if ((signs && !tally->fractions) || (distinct == 2 && tally->rows >= ROWS_TO_TRUST_TWO_LABELS))
        return STO_TASK_CLASSES;
    return tally->overflowed || tally->fractions ? STO_TASK_AMOUNTS : STO_TASK_AMBIGUOUS;
}

static bool describe_columns(sto_stream *stream) {
    for (int32_t c = (int32_t)STO_COUNT(stream->columns, sto_column_info); c < stream->schema->columns; c++) {
        if (!STO_PUSH(&stream->columns, sto_column_info, 0)) return false;
        sto_describe_column(stream->schema, c, &STO_ITEMS(stream->columns, sto_column_info)[c]);
    }
    return true;
}

static sto_status read_batch(sto_stream *stream, sto_stream_batch *batch, sto_error *error) {
    sto_reader *reader = stream->reader;
    while (batch->rows.rows == 0) {
        STO_TRY(sto_reader_advance(reader, error));
        if (!take_parts(reader, batch)) return STO_OUT_OF_MEMORY(error);
        if (reader->ready == 0) break;
    }
    if (!describe_columns(stream)) return STO_OUT_OF_MEMORY(error);
    if (stream->bookmark.position == 0 && !reader->settings->given.loss && !reader->extends) {
        stream->two_classes =
            !stream->schema->text_labels && task_of(stream->schema, &reader->tally) == STO_TASK_CLASSES;
    }
    const sto_dictionary *labels = &stream->schema->labels;
    if (stream->second_label_is_new && labels->count >= 2) {
        stream->second_label_is_first =
            strcmp(sto_dictionary_key(labels, 1).name.begin, sto_dictionary_key(labels, 0).name.begin) < 0;
    }
    return stream->sums.size > 0 || stream->schema->columns == 0 || start_sums(stream) ? STO_OK
                                                                                       : STO_OUT_OF_MEMORY(error);
}

/* Makes sure that the current batch has rows left, unless the input has ended. */
static sto_status refill(sto_stream *stream, sto_error *error) {
    if (stream->delivered < stream->batches[stream->current].data.x.rows) return STO_OK;
    stream->current ^= 1;
    stream->delivered = 0;
    sto_stream_batch *batch = &stream->batches[stream->current];
    sto_gathered *rows = &batch->rows;
    batch->data.x.rows = rows->rows = rows->entries = 0;
    batch->lines.size = batch->skipped.size = rows->y.size = rows->weights.size = rows->offsets.size = 0;
    if (stream->reader) return read_batch(stream, batch, error);
    return take_stretch(stream, batch) ? STO_OK : STO_OUT_OF_MEMORY(error);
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
    for (int64_t e = mark->position == 0 ? begin : sto_imax(begin, end - (stream->reader != NULL)); e < end; e++) {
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
    for (int64_t e = starts[row]; e < starts[row + 1]; e++) {
        const int64_t key = STO_ITEMS(rows->indices, int32_t)[e] - stream->schema->hashed_slots;
        const double value = sto_value_at(rows->values.data, rows->value_width, e);
        const bool counted = key >= 0 && key < keys;
        if (isnan(value)) STO_ITEMS(rows->values, double)
        [e] = counted ? sto_running_mean(stream, key) : 0; /* NaN is never narrowed */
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
    *block = (sto_stream_block){0};
    if (most_rows < 1) return STO_FAIL(error, STO_ERROR_SETTING, "a block needs room for at least one row");
    STO_TRY(refill(stream, error));
    sto_stream_batch *batch = &stream->batches[stream->current];
    const int64_t first = stream->delivered, count = sto_imin(batch->data.x.rows - first, most_rows);
    sto_status status = STO_OK;
    while (status == STO_OK && stream->delivered < first + count) status = deliver_row(stream, batch, error);
    if (stream->delivered == first) return status;
    *block = (sto_stream_block){.data = rows_of(batch->data, first, stream->delivered - first),
                                .skipped = STO_ITEMS(batch->skipped, bool) + first,
                                .source = batch->source,
                                .lines = STO_ITEMS(batch->lines, int64_t) + first,
                                .tags = batch->tags.size ? STO_ITEMS(batch->tags, const char *) + first : NULL};
    return STO_OK;
}

sto_status sto_stream_seek(sto_stream *stream, sto_bookmark mark, sto_error *error) {
    while (stream->bookmark.position < mark.position) {
        STO_TRY(refill(stream, error));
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
                            .task = reader ? task_of(stream->schema, &reader->tally) : stream->dataset->info.task,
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
