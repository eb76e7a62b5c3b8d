#include "base/watch.h"

#include <math.h>
#include <time.h>

#include "base/settings.h"

static constexpr double SECONDS_BETWEEN_CALLS = 0.05;

double sto_now() {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void sto_watch_start(sto_watch *watch, const sto_settings *settings) {
    watch->callback = settings->progress;
    watch->user = settings->progress_user;
    watch->owner = pthread_self();
    watch->started = watch->last_call = sto_now();
    watch->latest = (sto_progress){.objective = NAN, .gap = NAN, .parts = 1};
    atomic_init(&watch->cancelled, false);
    watch->wants_to_cancel = watch->cancels_at_roll_call = false;
}

double sto_watch_seconds(const sto_watch *watch) { return sto_now() - watch->started; }

static bool may_call(const sto_watch *watch) { return watch->callback && pthread_equal(watch->owner, pthread_self()); }

static void call(sto_watch *watch, sto_progress progress) {
    progress.seconds = sto_watch_seconds(watch);
    watch->wants_to_cancel |= watch->callback(&progress, watch->user);
    if (watch->wants_to_cancel && !watch->cancels_at_roll_call) atomic_store(&watch->cancelled, true);
    watch->last_call = sto_now();
}

void sto_watch_report(sto_watch *watch, sto_progress progress) {
    if (!may_call(watch)) return;
    progress.epoch_ended = true;
    call(watch, progress);
    watch->latest = progress;
    watch->latest.epoch_ended = false;
    watch->latest.model = nullptr;
}

bool sto_watch_cancelled(sto_watch *watch) {
    if (atomic_load(&watch->cancelled)) return true;
    if (may_call(watch) && sto_now() - watch->last_call >= SECONDS_BETWEEN_CALLS) call(watch, watch->latest);
    return atomic_load(&watch->cancelled);
}
