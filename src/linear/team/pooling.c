#include "linear/team/pooling.h"

#include "base/error.h"

static void choose_leader(sto_link *link, double share) {
    const double *each = sto_link_each(link, share);
    for (int64_t rank = 0; rank < sto_link_size(link); rank++) {
        if (each[rank] > each[link->leader]) link->leader = rank;
    }
}

/* Sums are taken about the leader's means, so that an offset does not swamp the spread and a constant stays one. */
static void pool(sto_link *link, double share, sto_column *columns, int64_t count, double *shifts) {
    for (int64_t j = 0; j < count; j++) shifts[j] = columns[j].mean;
    sto_link_adopt(link, shifts, count);
    for (int64_t j = 0; j < count; j++) {
        const double away = columns[j].mean - shifts[j];
        columns[j] = (sto_column){share * away, share * (columns[j].variance + away * away), share * columns[j].mass};
    }
    sto_link_sum(link, (double *)columns, count * (int64_t)(sizeof *columns / sizeof(double)));
    for (int64_t j = 0; j < count; j++) {
        const double sum = columns[j].mean, squares = columns[j].variance, mass = columns[j].mass;
        columns[j] =
            (sto_column){shifts[j] + sum, sto_max(squares - sum * sum, 1e-15 * squares), mass > 1 - 1e-9 ? 1 : mass};
    }
}

sto_status sto_pool_columns(sto_link *link, double share, sto_column *columns, int64_t count, sto_error *error) {
    if (!link) return STO_OK;
    sto_arena arena = {};
    double *shifts = STO_NEW(&arena, double, count);
    if (!shifts) return STO_OUT_OF_MEMORY(error);
    choose_leader(link, share);
    pool(link, share, columns, count, shifts);
    sto_arena_free(&arena);
    return sto_link_status(link, error);
}
