/* A team of threads that lives as long as the call or handle that owns it. */
#ifndef STO_BASE_POOL_H
#define STO_BASE_POOL_H

#include "base/watch.h"

typedef struct sto_pool sto_pool;

/* `threads` counts the caller's; 0 means one per core. No thread starts until there is work for it. */
sto_status sto_pool_new(int64_t threads, sto_pool **pool, sto_error *error);
void sto_pool_free(sto_pool *pool);

/* Lets the caller cancel while its thread only waits for the others. */
void sto_pool_set_watch(sto_pool *pool, sto_watch *watch);

/* Uses the lender's threads in place of its own. Part 0 may then run on any of them. */
void sto_pool_borrow_threads(sto_pool *pool, sto_parallel_fn lender, void *user);

/* A null pool is the caller's thread alone. */
int sto_pool_size(const sto_pool *pool);

/* How many parts to split a job into, so that each has at least `grain` of its `work`. */
int sto_pool_parts(const sto_pool *pool, double work, double grain);

/* Calls task(context, part, parts) for every part, and waits. Part 0 runs on the caller's thread, and the others on
 * whichever is free, so more parts than threads even out the load. Parts must not wait for each other: if threads are
 * slow to wake, refused, or lost in a fork, the caller's thread runs them in turn. Not re-entrant. */
typedef void (*sto_task)(void *context, int part, int parts);
void sto_pool_run(sto_pool *pool, int parts, sto_task task, void *context);

/* Likewise, and adds up what the parts return, in order. */
enum { STO_MOST_SUMMED_PARTS = 64 };
typedef double (*sto_summand)(void *context, int part, int parts);
double sto_pool_sum(sto_pool *pool, int parts, sto_summand summand, void *context);

typedef struct sto_span {
    int64_t begin, end;
} sto_span;

/* One part's even share of 0 … count - 1. */
static inline sto_span sto_share(int64_t count, int part, int parts) {
    return (sto_span){count * part / parts, count * (part + 1) / parts};
}

#endif
