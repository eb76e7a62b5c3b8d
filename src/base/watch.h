/* The clock, progress reports and cancellation of one long call. */
#ifndef STO_BASE_WATCH_H
#define STO_BASE_WATCH_H

#include <pthread.h>
#include <stdatomic.h>

#include "stochopt.h"

typedef struct sto_watch {
    sto_progress_fn callback;
    void *user;
    pthread_t owner; /* the only thread that calls the callback */
    double started, last_call;
    sto_progress latest;
    atomic_bool cancelled;
    bool wants_to_cancel, cancels_at_roll_call; /* the workers of a team must all stop at one point */
} sto_watch;

/* Seconds on a clock that never goes back. */
double sto_now();

void sto_watch_start(sto_watch *watch, const sto_settings *settings);
double sto_watch_seconds(const sto_watch *watch);

/* Tells the caller that an epoch has ended. Fills in the time. */
void sto_watch_report(sto_watch *watch, sto_progress progress);

/* Whether the caller has cancelled. Any thread may ask; long loops do so every few milliseconds. */
bool sto_watch_cancelled(sto_watch *watch);

#endif
