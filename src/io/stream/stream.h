/* Raw rows for a learner. The reader runs a batch ahead, but everything here is exact as of the last row delivered,
 * so that a checkpoint can be taken after any row. */
#ifndef STO_IO_STREAM_STREAM_H
#define STO_IO_STREAM_STREAM_H

#include "io/read/dataset.h"
#include "io/read/label_case.h"

/* How far the input has been read, and enough to know that input again. A checkpoint holds it as it is. */
typedef struct sto_bookmark {
    int64_t position;
    uint64_t first_row, all_rows; /* hashes */
} sto_bookmark;

/* Of a table's number, under the row weights. A checkpoint holds it as it is. */
typedef struct sto_running_sum {
    double values, missing_weight;
} sto_running_sum;

/* A batch of the reader's, or a stretch of a data set. */
typedef struct sto_stream_batch {
    sto_data data;
    sto_gathered rows; /* for a data set, only y */
    sto_buffer lines, skipped, tag_text, tags;
    const char *source;
} sto_stream_batch;

struct sto_stream {
    sto_reader *reader;         /* or */
    const sto_dataset *dataset; /* of which this many rows have been batched: */
    int64_t batched;
    sto_schema *schema;
    sto_loss_id loss;
    bool skip_bad_rows;

    sto_stream_batch batches[2];
    int current;
    int64_t delivered; /* of the current batch's rows */
    sto_bookmark bookmark;

    /* The second text label has the value -1 if it sorts before the first, so that values order as the labels do. */
    bool second_label_is_new, second_label_is_first;

    bool two_classes; /* no loss was given, and the first labels were two numbers that suggest classes */
    sto_label_cases label_cases;
    sto_buffer columns; /* sto_column_info */

    double total_weight, earlier_weight; /* the second stands behind the means of a model that was fitted */
    sto_buffer sums;                     /* sto_running_sum, by key, up to the last number's */

    int64_t skipped;
    sto_error first_skipped;
};

static inline double sto_running_mean(const sto_stream *stream, int64_t key) {
    const sto_running_sum sum = STO_ITEMS(stream->sums, sto_running_sum)[key];
    const double mean = sum.values / (stream->total_weight - sum.missing_weight);
    return __builtin_isfinite(mean) ? mean : 0;
}

/* Makes sure that the current batch has rows left, unless the input has ended. In batch.c, as are the next two. */
sto_status sto_stream_refill(sto_stream *stream, sto_error *error);

/* Neighbouring rows of a batch or a data set. */
sto_data sto_some_rows(sto_data data, int64_t first, int64_t count);

/* What the labels so far suggest. */
sto_task_hint sto_stream_task(const sto_schema *schema, const sto_tally *tally);

/* Passes over the rows up to `mark`, if the input begins as the marked one did. */
sto_status sto_stream_seek(sto_stream *stream, sto_bookmark mark, sto_error *error);

#endif
