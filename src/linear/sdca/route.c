#include "linear/sdca/route.h"
#include "base/random.h"

enum { FEWEST_RUNS = 2048, FEWEST_RUNS_ON_DISK = 256, RUN_ENTRIES = 1 << 13, RUN_ENTRIES_ON_DISK = 1 << 19 };

static int64_t run_length(const sto_problem *problem) {
    const bool on_disk = problem->settings->on_disk;
    const int64_t rows = problem->rows.count, per_row = sto_entries_per_row(problem);

    return sto_imax(1, sto_imin((on_disk ? RUN_ENTRIES_ON_DISK : RUN_ENTRIES) / per_row,
                                rows / (on_disk ? FEWEST_RUNS_ON_DISK : FEWEST_RUNS)));
}

/* A heavy row is visited about half as often as its copies would be, which at most adds half as many visits again. */
static int64_t extra_visits(const sto_problem *problem, int64_t i) {
    return problem->equal_shares ? 0 : sto_imax((int64_t)(problem->share[i] * (double)problem->all_rows / 2) - 1, 0);
}

sto_route sto_route_new(const sto_problem *problem, sto_arena *arena) {
    sto_route route = {.run_length = run_length(problem), .rows = problem->rows.count};
    int64_t room = route.rows / route.run_length + 1;
    for (int64_t i = 0; !problem->equal_shares && i < route.rows; i++) room += extra_visits(problem, i);
    route.runs = STO_NEW(arena, int64_t, room);
    return route;
}

void sto_route_deal(sto_route *route, const sto_problem *problem, uint64_t key, int thread, int threads) {
    const int64_t length = route->run_length;
    route->run_count = 0;
    for (int64_t hand = 0; hand < route->rows; hand += threads * length) {
        const int64_t first = hand + (thread + sto_random_below(key, hand, threads)) % threads * length;
        if (first < route->rows) route->runs[route->run_count++] = first;
        for (int64_t i = first; !problem->equal_shares && i < sto_imin(first + length, route->rows); i++) {
            for (int64_t extra = extra_visits(problem, i); extra > 0; extra--) route->runs[route->run_count++] = ~i;
        }
    }
    sto_shuffle(sto_random(~key, (uint64_t)thread), route->runs, route->run_count);
}

int64_t sto_route_next(const sto_route *route, sto_route_cursor *cursor, int64_t *order, int64_t room) {
    int64_t count = 0;

    while (cursor->runs.begin < cursor->runs.end && count + STO_ROUTE_STREAMS <= room) {
        const int64_t end = sto_imin(cursor->runs.begin + STO_ROUTE_STREAMS, cursor->runs.end), before = count;
        for (int64_t r = cursor->runs.begin; r < end; r++) {
            const int64_t first = route->runs[r];
            if (first >= 0 && first + cursor->depth < route->rows) order[count++] = first + cursor->depth;
            if (first < 0 && cursor->depth == 0) order[count++] = ~first;
        }
        if (++cursor->depth == route->run_length || count == before)
            *cursor = (sto_route_cursor){{end, cursor->runs.end}, 0};
    }
    return count;
}
