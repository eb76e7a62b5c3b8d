/* Where one worker's text ends and the next one's begins. */
#ifndef STO_IO_SHARD_CUTS_H
#define STO_IO_SHARD_CUTS_H

#include "io/read/reader.h"

/* A worker has the records that begin from its cut up to the next worker's. */
typedef struct sto_cut {
    int64_t source, offset;
} sto_cut;

/* Shares the bytes out evenly, as far as the sources can be divided. Rank `size` gives the end of them all. */
sto_cut sto_cut_at(const sto_shared_source *sources, int64_t count, int64_t rank, int64_t size);

/* These act on the reader's open source. This one goes to a byte at which a record is known to begin. */
void sto_go_to(sto_reader *reader, const sto_shared_source *source, int64_t offset);

/* Passes over the records that begin before `stop`, and counts their lines. */
sto_status sto_skim(sto_reader *reader, int64_t stop, sto_error *error);

/* Goes to the first record from `offset` on. Only reading from the start would prove that it is not inside quotes. */
sto_status sto_guess_start(sto_reader *reader, const sto_shared_source *source, int64_t offset, sto_error *error);

#endif
