/* Making what each worker has learned from its rows into what one reader would have learned from them all. */
#ifndef STO_IO_SHARD_AGREE_H
#define STO_IO_SHARD_AGREE_H

#include "io/read/dataset.h"

/* Adds up the counts, and refuses data that has no rows on any worker. */
sto_status sto_agree_on_counts(sto_reader *reader, sto_error *error);

/* Gives all the workers one dictionary of features, and renumbers their rows. `key_sources` has the source in which
 * this worker met each key, or is null. */
sto_status sto_agree_on_keys(sto_dataset *dataset, sto_reader *reader, const int32_t *key_sources, sto_error *error);

/* Likewise for the labels, and their tally. `open_ends` lists the rows that end a source with no line break. */
sto_status sto_agree_on_labels(sto_dataset *dataset, sto_reader *reader, const sto_buffer *open_ends, sto_error *error);

/* Sets each bit that any worker has set. */
sto_status sto_agree_on_bits(sto_link *link, uint64_t *words, int64_t count, sto_error *error);

#endif
