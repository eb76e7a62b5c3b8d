#include "ranking.h"

#include <math.h>

#include "message.h"

static int larger_first(const void *left, const void *right) {
    const ranked *a = left, *b = right;
    if (a->size != b->size) return a->size > b->size ? -1 : 1;
    return a->feature < b->feature ? -1 : 1;
}

ranked *measure_features(const sto_model_info *info) {
    ranked *features = allocate(info->features, sizeof *features);
    for (int64_t j = 0; j < info->features; j++) {
        features[j].feature = j;
        for (int64_t k = 0; k < info->outputs; k++) {
            features[j].size = fmax(features[j].size, fabs(info->coef[k * info->features + j]));
        }
    }
    return features;
}

void put_largest_first(ranked *features, int64_t count) {
    qsort(features, (size_t)count, sizeof *features, larger_first);
}
