/* What can be told from the start of a source. */
#ifndef STO_IO_FORMATS_FORMATS_H
#define STO_IO_FORMATS_FORMATS_H

#include "base/settings.h"
#include "io/schema/schema.h"

/* The choices of the `format` setting. */
enum { STO_ASKED_AUTO, STO_ASKED_LIBSVM, STO_ASKED_CSV, STO_ASKED_TSV, STO_ASKED_VW };

typedef struct sto_sample {
    sto_text text; /* whole lines */
    bool whole;    /* nothing follows them */
    const sto_settings *settings;
} sto_sample;

/* The format that the settings name, or else the one that the lines look like. */
sto_text_format sto_detect_format(const sto_sample *sample);

/* Starts the schema of LIBSVM or Vowpal Wabbit text. */
sto_status sto_learn_lines(const sto_sample *sample, sto_schema *schema, sto_error *error);

/* A record's label, which is empty if it has none. */
sto_text sto_libsvm_label(sto_text record);
sto_text sto_vw_label(sto_text record);

/* Whether the settings say that the labels are amounts. */
bool sto_asks_for_regression(const sto_settings *settings);

/* Adds the crosses of a list such as "a:b,a:c". `resolve` gives the number of each side. */
typedef sto_status (*sto_resolve_fn)(sto_schema *schema, sto_text name, int32_t *number, sto_error *error);
sto_status sto_add_crosses(sto_schema *schema, const char *list, sto_resolve_fn resolve, sto_error *error);

#endif
