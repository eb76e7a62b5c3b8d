#include "linear/newton/secants.h"

void sto_secants_init(sto_secants *secants, int64_t size, sto_arena *arena) {
    *secants = (sto_secants){.size = size, .capacity = size > 500000 ? 6 : STO_MOST_SECANTS};
    secants->scratch = STO_NEW(arena, double, size);
    secants->steps = STO_NEW(arena, double, size * secants->capacity);
    secants->changes = STO_NEW(arena, double, size * secants->capacity);
}

void sto_secants_add(sto_secants *secants, const sto_local *before, const double *weights, const double *gradient) {
    const sto_problem *problem = before->problem;
    const int64_t slot = secants->count++ % secants->capacity;
    double *step = secants->steps + slot * secants->size, *change = secants->changes + slot * secants->size;
    for (int64_t j = 0; j <= problem->features; j++) {
        const double l2 = sto_term_of(&problem->penalties, j).l2;
        for (int64_t at = j * problem->outputs; at < (j + 1) * problem->outputs; at++) {
            step[at] = weights[at] - before->weights[at];
            change[at] = gradient[at] - before->gradient[at] + l2 * step[at];
        }
    }
    secants->products[slot] = sto_vector_dot(step, change, secants->size);
    if (!(secants->products[slot] > 0)) sto_secants_clear(secants);
}

void sto_secants_shift(sto_secants *secants, const sto_problem *problem, double rise) {
    sto_penalties added = problem->penalties;
    added.l2 = rise;
    for (int64_t slot = 0; rise != 0 && slot < sto_imin(secants->count, secants->capacity); slot++) {
        double *step = secants->steps + slot * secants->size, *change = secants->changes + slot * secants->size;
        for (int64_t at = 0; at < secants->size; at++)
            change[at] += sto_term_of(&added, at / problem->outputs).l2 * step[at];
        secants->products[slot] = sto_vector_dot(step, change, secants->size);
        if (!(secants->products[slot] > 0)) sto_secants_clear(secants);
    }
}

/* The multiple of the inverse that best explains the last step. */
static double scale_of_inverse(const sto_secants *secants, sto_inverse inverse, void *context, const sto_local *local) {
    const int64_t slot = (secants->count - 1) % secants->capacity;
    const double *change = secants->changes + slot * secants->size;
    inverse(context, local, memcpy(secants->scratch, change, (size_t)secants->size * sizeof *change));
    const double product = sto_vector_dot(change, secants->scratch, secants->size);
    return product > 0 ? secants->products[slot] / product : 1;
}

void sto_secants_apply(const sto_secants *secants, sto_inverse inverse, void *context, const sto_local *local,
                       double *vector) {
    const int64_t size = secants->size, oldest = sto_imax(0, secants->count - secants->capacity);
    double along[STO_MOST_SECANTS] = {};
    for (int64_t pair = secants->count - 1; pair >= oldest; pair--) {
        const int64_t slot = pair % secants->capacity;
        along[slot] = sto_vector_dot(secants->steps + slot * size, vector, size) / secants->products[slot];
        sto_vector_add(vector, -along[slot], secants->changes + slot * size, size);
    }
    inverse(context, local, vector);
    const double scale = secants->count ? scale_of_inverse(secants, inverse, context, local) : 1;
    for (int64_t at = 0; at < size; at++) vector[at] *= scale;
    for (int64_t pair = oldest; pair < secants->count; pair++) {
        const int64_t slot = pair % secants->capacity;
        const double back = sto_vector_dot(secants->changes + slot * size, vector, size) / secants->products[slot];
        sto_vector_add(vector, along[slot] - back, secants->steps + slot * size, size);
    }
}

void sto_secants_keep(sto_secants *secants, sto_keeper *keeper) {
    secants->count = sto_keep_count(keeper, secants->count, INT64_MAX / 2);
    const int64_t held = sto_imin(secants->count, secants->capacity);
    STO_KEEP_ARRAY(keeper, secants->products, held);
    STO_KEEP_ARRAY(keeper, secants->steps, held * secants->size);
    STO_KEEP_ARRAY(keeper, secants->changes, held * secants->size);
}
