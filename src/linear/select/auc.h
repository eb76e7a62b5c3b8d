/* The area under the ROC curve. */
#ifndef STO_LINEAR_SELECT_AUC_H
#define STO_LINEAR_SELECT_AUC_H

#include <stdint.h>

typedef struct sto_ranked {
    double score;
    double weight; /* negated for the earlier class */
} sto_ranked;

/* The weighted share of pairs in which the later class scores higher; a tie counts half. NaN if a class is absent.
 * `items` has room for 2·count, and is reordered. */
double sto_auc(sto_ranked *items, int64_t count);

#endif
