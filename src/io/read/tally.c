#include "io/read/tally.h"

#include <math.h>

enum { MOST_NUMBERED_CLASSES = 100, ROWS_PER_CLASS = 3 };

static sto_key key_of(const double *label) { return (sto_key){0, {(const char *)label, (const char *)(label + 1)}}; }

static inline bool add_rows(sto_tally *tally, const double *label, int64_t rows) {
    int32_t id = sto_dictionary_find(&tally->values, key_of(label));
    if (id < 0) {
        id = sto_dictionary_add(&tally->values, key_of(label));
        if (id < 0 || !STO_PUSH(&tally->classes, sto_class_info, .value = *label)) return false;
        tally->fractions |= *label != floor(*label);
        tally->overflowed = id == MOST_NUMBERED_CLASSES && !tally->unlimited;
    }
    STO_ITEMS(tally->classes, sto_class_info)[id].rows += rows;
    tally->rows += rows;
    return true;
}

bool sto_tally_add(sto_tally *tally, const double *labels, int64_t count) {
    for (int64_t i = 0; i < count && !tally->overflowed; i++) {
        if (!isnan(labels[i]) && !add_rows(tally, &labels[i], 1)) return false;
    }
    return true;
}

bool sto_tally_merge(sto_tally *tally, const sto_class_info *classes, int64_t count) {
    for (int64_t i = 0; i < count && !tally->overflowed; i++) {
        if (!add_rows(tally, &classes[i].value, classes[i].rows)) return false;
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
