#include "io/read/tally.h"

#include <math.h>

enum { MOST_NUMBERED_CLASSES = 100, ROWS_PER_CLASS = 3 };

static sto_key key_of(const double *label) { return (sto_key){0, {(const char *)label, (const char *)(label + 1)}}; }

bool sto_tally_add(sto_tally *tally, const double *labels, int64_t count) {
    for (const double *label = labels; label < labels + count && !tally->overflowed; label++) {
        if (isnan(*label)) continue;
        int32_t id = sto_dictionary_find(&tally->values, key_of(label));
        if (id < 0) {
            id = sto_dictionary_add(&tally->values, key_of(label));
            if (id < 0 || !STO_PUSH(&tally->classes, sto_class_info, .value = *label)) return false;
            tally->fractions |= *label != floor(*label);
            tally->overflowed = id == MOST_NUMBERED_CLASSES && !tally->unlimited;
        }
        STO_ITEMS(tally->classes, sto_class_info)[id].rows++;
        tally->rows++;
    }

    return true;
}

bool sto_tally_is_surprised(const sto_tally *tally, double label) {
    const int64_t classes = tally->values.count;
    const bool amounts = tally->overflowed || (tally->fractions && classes > 2);
    return !amounts && classes >= 2 && tally->rows >= ROWS_PER_CLASS * classes &&
           sto_dictionary_find(&tally->values, key_of(&label)) < 0;
}

void sto_tally_free(sto_tally *tally) {
    sto_dictionary_free(&tally->values);
    sto_buffer_free(&tally->classes);
}
