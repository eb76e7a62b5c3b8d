/* The rows that have been learned, kept in temporary files for the solves in hindsight. */
#ifndef CLI_ONLINE_SPOOL_H
#define CLI_ONLINE_SPOOL_H

#include "stochopt.h"

typedef struct spool spool;

spool *new_spool();
void free_spool(spool *rows);

/* Adds the labelled rows of a stream's block. */
void add_to_spool(spool *rows, const sto_data *block);

/* All the rows so far, until the next call. */
sto_data spooled_rows(spool *rows);

#endif
