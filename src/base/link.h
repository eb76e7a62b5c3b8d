/* One call's link with the other workers of a team. A null link is a worker alone, for whom these do nothing.
 *
 * Every worker must make the same calls in the same order, so a branch that leads to one may depend only on what they
 * all share. Each begins with a roll call, at which a cancellation takes effect and a failure becomes known. After a
 * failure the link is broken: sums stay local, and the watch is cancelled so that the call winds up. */
#ifndef STO_BASE_LINK_H
#define STO_BASE_LINK_H

#include "base/arena.h"
#include "base/watch.h"

typedef struct sto_link {
    const sto_team *team;
    sto_watch *watch; /* or null */
    int64_t leader;   /* whose values sto_link_adopt takes */
    bool broken;
    sto_error failure;
    double *slots; /* one per worker, as is `sizes` */
    int64_t *sizes;
    sto_arena arena;
} sto_link;

/* Points `*link` at `storage`, or at nothing if there is no team. Needs sto_link_close whether it succeeds or not. */
sto_status sto_link_open(const sto_team *team, sto_link *storage, sto_link **link, sto_error *error);

/* Returns `status`; or, if that is STO_OK or only follows from it, another worker's failure. */
sto_status sto_link_close(sto_link *link, sto_status status, sto_error *error);

/* From now on a cancellation waits for a roll call. */
void sto_link_watch(sto_link *link, sto_watch *watch);

/* Fails if the link is broken. The second holds a roll call first. */
sto_status sto_link_status(const sto_link *link, sto_error *error);
sto_status sto_link_check(sto_link *link, sto_error *error);

void sto_link_sum(sto_link *link, double *values, int64_t count);
double sto_link_total(sto_link *link, double value);
double sto_link_most(sto_link *link, double value);
bool sto_link_any(sto_link *link, bool flag);

/* Returns every worker's value, by rank. They last until the next call. */
const double *sto_link_each(sto_link *link, double value);

/* Fails on all the workers, saying that two "differ in `what`", unless they have the same value. */
sto_status sto_link_check_same(sto_link *link, const char *what, double value, sto_error *error);

/* Replaces the values by the leader's. */
void sto_link_adopt(sto_link *link, double *values, int64_t count);

typedef struct sto_bytes {
    const void *data;
    int64_t size;
} sto_bytes;

/* Replaces each worker's bytes by those of all, in the order of their ranks. */
sto_status sto_link_gather(sto_link *link, sto_bytes *bytes, sto_arena *arena, sto_error *error);

static inline int64_t sto_link_rank(const sto_link *link) { return link ? link->team->rank : 0; }
static inline int64_t sto_link_size(const sto_link *link) { return link ? link->team->size : 1; }

#endif
