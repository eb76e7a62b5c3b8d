/* One worker's share of the data. */
#ifndef CLI_SHARD_H
#define CLI_SHARD_H

#include "command.h"

/* Like sto_dataset_read on the files at `paths`. */
sto_status read_shard(const char *const *paths, int count, const char *encoding, const sto_settings *settings,
                      const sto_model *model, sto_dataset **dataset, sto_error *error);

#endif
