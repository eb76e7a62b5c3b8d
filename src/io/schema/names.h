/* The names of a table's columns. */
#ifndef STO_IO_SCHEMA_NAMES_H
#define STO_IO_SCHEMA_NAMES_H

#include "io/text/dictionary.h"

/* Starts zeroed. */
typedef struct sto_names {
    sto_dictionary exact, loose;
    sto_buffer owners; /* int32_t: the column of each loose name, or -1 if several share it */
} sto_names;

static inline sto_text sto_name_at(const sto_names *names, int64_t column) {
    return sto_dictionary_key(&names->exact, column).name;
}

/* Names the next column. The name must be new. Returns false if memory is short. */
bool sto_names_add(sto_names *names, sto_text name);

static inline int32_t sto_names_find_exact(const sto_names *names, sto_text name) {
    return sto_dictionary_find(&names->exact, (sto_key){0, name});
}

/* The column with that name; or else the only one whose name differs just in letter case and in the use of spaces,
 * dots, hyphens and underscores; or -1. */
int32_t sto_names_find(const sto_names *names, sto_text name);
void sto_names_free(sto_names *names);

#endif
