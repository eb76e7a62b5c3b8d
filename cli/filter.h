/* A source that decodes another. */
#ifndef CLI_FILTER_H
#define CLI_FILTER_H

#include "stochopt.h"

typedef struct filter filter;

/* Undoes whichever compression the first bytes show, and passes anything else through. */
filter *new_decompressor(sto_source from);
filter *new_converter(sto_source from, const char *encoding);
void free_filter(filter *stage);

/* The `read` of a source whose `user` is a filter. */
int64_t read_filter(void *user, void *buffer, int64_t size, sto_error *error);

/* Fills `error` for a source's `read`, and returns -1. */
int64_t read_failure(sto_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
