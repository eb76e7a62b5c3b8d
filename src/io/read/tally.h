/* How many rows have each label. */
#ifndef STO_IO_READ_TALLY_H
#define STO_IO_READ_TALLY_H

#include "io/text/dictionary.h"

/* Starts zeroed. */
typedef struct sto_tally {
    bool unlimited;  /* the labels are known to be classes */
    bool overflowed; /* there are too many numbers for them to be classes, and counting has stopped */
    bool fractions;
    int64_t rows;
    sto_dictionary values;
    sto_buffer classes; /* sto_class_info, in the order of arrival */
} sto_tally;

/* Both return false if memory is short. */
bool sto_tally_merge(sto_tally *tally, const sto_class_info *classes, int64_t count);
bool sto_tally_add(sto_tally *tally, const double *labels, int64_t count);

/* Whether `label` is new, although the labels so far look like a full set of classes. */
bool sto_tally_is_surprised(const sto_tally *tally, double label);
void sto_tally_free(sto_tally *tally);

#endif
