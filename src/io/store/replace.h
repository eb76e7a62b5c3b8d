/* Writing a file so that a crash or a full disk leaves the earlier one whole. */
#ifndef STO_IO_STORE_REPLACE_H
#define STO_IO_STORE_REPLACE_H

#include "stochopt.h"

typedef struct sto_piece {
    const void *bytes;
    size_t size;
} sto_piece;

/* Follows a symbolic link and keeps the earlier file's permissions. A device or a pipe is simply written to. */
sto_status sto_replace_file(const char *path, const sto_piece *pieces, int count, sto_error *error);

#endif
