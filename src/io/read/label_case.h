/* Labels that differ only in letter case: "yes" and "Yes" would quietly make a third class. */
#ifndef STO_IO_READ_LABEL_CASE_H
#define STO_IO_READ_LABEL_CASE_H

#include "io/schema/schema.h"

/* The labels so far, under the same numbers in both. Starts zeroed. */
typedef struct sto_label_cases {
    sto_dictionary exact, lowered;
} sto_label_cases;

static inline bool sto_minds_label_case(const sto_schema *schema) {
    return schema->format == STO_FORMAT_TABLE && schema->text_labels && !schema->literal_labels;
}

/* Fails, and changes nothing, if an earlier label is this one in another case. */
sto_status sto_label_cases_add(sto_label_cases *cases, sto_text label, sto_error *error);
void sto_label_cases_free(sto_label_cases *cases);

#endif
