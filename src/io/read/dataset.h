/* A data set in memory. */
#ifndef STO_IO_READ_DATASET_H
#define STO_IO_READ_DATASET_H

#include "base/arena.h"
#include "io/read/gather.h"
#include "io/read/reader.h"

typedef struct sto_place {
    int64_t row, source, line;
} sto_place;

struct sto_dataset {
    sto_dataset_info info;
    sto_gathered all;
    sto_schema *schema; /* null if it was read with a model that has none */
    sto_buffer places;  /* where each run of rows on consecutive lines begins */
    int64_t first_row;  /* as `places` counts, in a shard of a cache */
    const char **source_names;
    int32_t lowest; /* -1 if LIBSVM's index 0 turned up where features were counted from 1 */
    sto_class_info *classes;
    sto_column_info *columns;
    sto_error first_skipped;
    sto_arena arena;
    void *mapping; /* a cache, into which the buffers point; or null */
    size_t mapped_bytes;
};

/* sto_dataset_read into a zeroed data set, whose buffers may have been given files. */
sto_status sto_dataset_fill(sto_dataset *dataset, const sto_source *sources, int64_t count,
                            const sto_settings *settings, const sto_model *model, sto_error *error);

/* The steps of that: one, then the second until no parts are ready, then the third. */
sto_status sto_dataset_begin(sto_dataset *dataset, const sto_reader *reader, const sto_model *model, sto_error *error);
sto_status sto_dataset_advance(sto_dataset *dataset, sto_reader *reader, sto_error *error);
sto_status sto_dataset_finish(sto_dataset *dataset, sto_reader *reader, sto_error *error);

/* Fills dataset->columns, but for the counts of missing cells. */
void sto_describe_columns(sto_dataset *dataset, const sto_schema *schema);

/* Completes a schema that was learned from the rows: puts its features and labels in order, and finds the means. */
sto_status sto_complete_schema(sto_dataset *dataset, sto_reader *reader, sto_error *error);

/* Stores the mean of each number column, and puts it where a number is missing. Returns false if memory is short. */
bool sto_fill_missing(sto_dataset *dataset, sto_pool *pool, sto_link *link);

/* Refuses labels that differ only in letter case. They must still be numbered in the order of their arrival. */
sto_status sto_check_label_case(const sto_dataset *dataset, sto_error *error);

/* Fills in all but the counts. */
void sto_describe_column(const sto_schema *schema, int32_t column, sto_column_info *info);

#endif
