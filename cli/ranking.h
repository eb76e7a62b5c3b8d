/* Features by the size of their weights. */
#ifndef CLI_RANKING_H
#define CLI_RANKING_H

#include "stochopt.h"

typedef struct ranked {
    int64_t feature;
    double size; /* of its largest weight */
} ranked;

/* Every feature, in order. The caller frees them. */
ranked *measure_features(const sto_model_info *info);
void put_largest_first(ranked *features, int64_t count);

#endif
