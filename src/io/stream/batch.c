/* Refilling a stream, from its reader or its data set. */
#include <math.h>

#include "base/numeric.h"
#include "io/stream/stream.h"

enum { DATASET_STRETCH = 1 << 17, ROWS_TO_TRUST_TWO_LABELS = 20 };

sto_data sto_some_rows(sto_data data, int64_t first, int64_t count) {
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
    batch->data = sto_some_rows(*all, stream->batched, count);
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
        sto_running_sum *sums = stream->sums.data;
        sums[key] =
            (sto_running_sum){known ? column->mean * stream->earlier_weight : 0, known ? 0 : stream->earlier_weight};
    }
    return true;
}

sto_task_hint sto_stream_task(const sto_schema *schema, const sto_tally *tally) {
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
            !stream->schema->text_labels && sto_stream_task(stream->schema, &reader->tally) == STO_TASK_CLASSES;
    }
    const sto_dictionary *labels = &stream->schema->labels;
    if (stream->second_label_is_new && labels->count >= 2) {
        stream->second_label_is_first =
            strcmp(sto_dictionary_key(labels, 1).name.begin, sto_dictionary_key(labels, 0).name.begin) < 0;
    }
    return stream->sums.size > 0 || stream->schema->columns == 0 || start_sums(stream) ? STO_OK
                                                                                       : STO_OUT_OF_MEMORY(error);
}

sto_status sto_stream_refill(sto_stream *stream, sto_error *error) {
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
