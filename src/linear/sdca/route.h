/* The order in which one thread visits its rows. Memory, and a disk still more, is fastest in sequence, so the order is
 * made of runs of neighbours. Several runs are read by turns, so that sorted data still comes mixed. */
#ifndef STO_LINEAR_SDCA_ROUTE_H
#define STO_LINEAR_SDCA_ROUTE_H

#include "linear/problem.h"

typedef struct sto_route {
    int64_t *runs; /* the first row of each; or, complemented, one extra visit to a heavy row */
    int64_t run_count, run_length, rows;
} sto_route;

/* Marks the arena as failed if memory is short. */
sto_route sto_route_new(const sto_problem *problem, sto_arena *arena);

/* Gives the route its thread's share of the rows. Threads that kept the same rows would be slow to even out what each
 * contributes to a common feature, so every epoch has a new key. */
void sto_route_deal(sto_route *route, const sto_problem *problem, uint64_t key, int thread, int threads);

/* A position on a route: set `runs` to a span of its runs, and the rest to zero. */
typedef struct sto_route_cursor {
    sto_span runs;
    int64_t depth;
} sto_route_cursor;

/* Writes the next rows, at most `room`, and returns how many. `room` must be at least STO_ROUTE_STREAMS. */
enum { STO_ROUTE_STREAMS = 4 };
int64_t sto_route_next(const sto_route *route, sto_route_cursor *cursor, int64_t *order, int64_t room);

#endif
