/* Whole data sets, and messages that point into their files. */
#ifndef CLI_DATASET_H
#define CLI_DATASET_H

#include "command.h"

/* Reads labelled rows, prepared as `model`'s were unless it is null, and reports what was left out. */
sto_dataset *read_dataset(const char *const *paths, int count, const arguments *given, const sto_model *model);

/* The same for the command's DATA, of which each worker of a team gets its share. */
sto_dataset *read_training_set(const arguments *given, const sto_model *model);

/* Whether the data is a cache. Fails if one comes with other files. */
bool cache_among(const char *const *paths, int count);
sto_dataset *open_cache(const char *path, const arguments *given, const sto_model *model);

/* Warns if neither the model nor --first-index says where LIBSVM indices start. */
void warn_of_assumed_index(const sto_model *model, const arguments *given);

void report_left_out(const sto_read_counts *counts);

/* Fails with the message of a call on the data set's rows, after the file and, if one row is at fault, its line. */
[[noreturn]] void fail_on_dataset(const sto_dataset *dataset, const sto_error *error);

/* Scores `rows`, which are some or all of the data set's. */
sto_metrics evaluate(const sto_model *model, const sto_dataset *dataset, const sto_data *rows, int64_t threads);

#endif
