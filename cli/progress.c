#include "progress.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

#include "message.h"

static constexpr double SECONDS_BETWEEN_DRAWS = 0.1;

static atomic_int interrupted; /* the signal's number; any thread may take it */

static void on_interrupt(int signal_number) { interrupted = signal_number; }

void stop_if_interrupted() {
    if (!interrupted) return;
    note("Interrupted; no model was saved");
    clear_status();
    raise(interrupted);
}

static void describe(const watcher *watching, const sto_progress *progress, char *line, size_t size) {
    char part[64] = "", objective[48] = "", gap[32] = "";
    if (progress->parts > 1) {
        snprintf(part, sizeof part, "fit %lld of %lld  ", (long long)progress->part + 1, (long long)progress->parts);
    }
    if (isfinite(progress->objective)) snprintf(objective, sizeof objective, "  objective %.8g", progress->objective);
    if (isfinite(progress->gap)) snprintf(gap, sizeof gap, "  gap %.1e", progress->gap);
    snprintf(line, size, "%s%sepoch %lld%s%s  %.1f s", watching->stage, part, (long long)progress->epoch, objective,
             gap, progress->seconds);
}

static void save_checkpoint(const watcher *watching, const sto_model *so_far) {
    /* The fit's own model, which gets the same preparation at the end. The fit does not read that part. */
    MUST(sto_model_attach((sto_model *)so_far, watching->dataset, &error));
    sto_error error;
    if (sto_model_save(so_far, watching->checkpoint, &error) != STO_OK) warn("no checkpoint: %s", error.message);
}

static bool on_progress(const sto_progress *progress, void *user) {
    watcher *watching = user;
    if (progress->epoch_ended && watching->checkpoint_every &&
        ++watching->epochs_ended % watching->checkpoint_every == 0) {
        save_checkpoint(watching, progress->model);
    }
    char line[256];
    describe(watching, progress, line, sizeof line);
    sto_metrics metrics;
    if (watching->valid && progress->epoch_ended && progress->model && !interrupted &&
        sto_evaluate(progress->model, watching->valid, watching->threads, &metrics, nullptr) == STO_OK) {
        note("%s  valid loss %.6g", line, metrics.loss);
    } else if (progress->seconds - watching->drawn >= SECONDS_BETWEEN_DRAWS) {
        show_status("%s", line);
        watching->drawn = progress->seconds;
    }
    return interrupted != 0;
}

void catch_stop_signals(void (*handler)(int)) {
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESETHAND | SA_RESTART};
    struct sigaction inherited;
    sigaction(SIGINT, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN)
        sigaction(SIGINT, &action, nullptr); /* a shell has background jobs ignore it */
    sigaction(SIGTERM, &action, nullptr);
}

void watch_fits(sto_settings *settings, watcher *watching) {
    watching->drawn = -INFINITY;
    sto_settings_set_progress(settings, on_progress, watching);
    if (!interrupted) catch_stop_signals(on_interrupt);
}
