/* Sources to parts, a batch at a time. Whole data sets and blocks are both read this way. */
#ifndef STO_IO_READ_READER_H
#define STO_IO_READ_READER_H

#include "base/link.h"
#include "base/pool.h"
#include "io/formats/table/table.h"
#include "io/read/part.h"
#include "io/text/input.h"

typedef enum sto_purpose {
    STO_READ_WHOLE,      /* labelled rows, in full batches that are read ahead */
    STO_READ_LABELLED,   /* labelled rows, as they arrive */
    STO_READ_UNLABELLED, /* every row as it arrives, without its label */
    STO_READ_STREAM      /* every row as it arrives, unsorted and with NaN for what is missing; the schema grows */
} sto_purpose;

struct sto_reader {
    sto_settings *settings;
    sto_pool *pool;
    bool prompt;
    sto_link *link; /* for a shard, whose owner opens each source, and judges the rows as a whole; or null */

    const sto_source *sources;
    int64_t source_count, source; /* `source` is the one being read, or -1 before the first */
    bool source_open;
    sto_input input;
    int64_t line; /* of the next record that is to be parsed */

    sto_plan plan;
    sto_part_options options;
    sto_schema *learned; /* null if a model's schema is used as it is */
    bool extends;        /* `learned` began as a copy of a model's */
    sto_schema spare;
    bool format_known;
    sto_layout layout;

    /* While threads parse one batch, the caller's thread may read the other. */
    sto_batch batches[2];
    int batch;
    bool read_ahead;
    sto_status ahead_status;
    sto_error ahead_error;
    atomic_int next_chunk;

    sto_part *parts;
    int ready, delivered;

    sto_tally tally;
    sto_read_counts counts;
    sto_error first_skipped;
    sto_status status; /* of the failure that follows the parts that are ready */
    sto_error failure;
};

/* With a null `model` the reader learns a schema. */
sto_status sto_reader_new(const sto_source *sources, int64_t count, const sto_settings *settings,
                          const sto_model *model, sto_purpose purpose, sto_reader **reader, sto_error *error);

/* Parses the next batch into the first `ready` parts. None are ready at the end. */
sto_status sto_reader_advance(sto_reader *reader, sto_error *error);

/* Whether the batch is a last line that a download may have cut short, and so must not bring a new class. */
bool sto_may_be_cut(const sto_reader *reader, const sto_batch *batch);

/* Both fail: with the input's last error, and if no row has been read. */
sto_status sto_reader_input_failure(const sto_reader *reader, sto_error *error);
sto_status sto_reader_check_not_empty(const sto_reader *reader, sto_error *error);

/* Opens the current source, and finds its format and layout. */
sto_status sto_reader_start_source(sto_reader *reader, sto_error *error);

/* Fills `error` with the source's name, the line unless it is 0, and `cause`. */
sto_status sto_fail_in(const char *source_name, int64_t line, const sto_error *cause, sto_error *error);

#endif
