#include "progress.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>

#include "message.h"

static const double SECONDS_BETWEEN_DRAWS = 0.1;

static atomic_bool interrupted; /* any thread may take the signal */

static void on_interrupt(int signal_number) {
    (void)signal_number;
    interrupted = true;
}

void stop_if_interrupted(void) {
    if (!interrupted) return;
    note("Interrupted; no model was saved");
    clear_status();
    raise(SIGINT);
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

static bool on_progress(const sto_progress *progress, void *user) {
    watcher *watching = user;
    char line[256];
    describe(watching, progress, line, sizeof line);
    sto_metrics metrics;
    if (watching->valid && progress->epoch_ended && progress->model && !interrupted &&
        sto_evaluate(progress->model, watching->valid, watching->threads, &metrics, NULL) == STO_OK) {
        note("%s  valid loss %.6g", line, metrics.loss);
    } else if (progress->seconds - watching->drawn >= SECONDS_BETWEEN_DRAWS) {
        show_status("%s", line);
        watching->drawn = progress->seconds;
    }
    return interrupted;
}

void watch_fits(sto_settings *settings, watcher *watching) {
    watching->drawn = -INFINITY;
    sto_settings_set_progress(settings, on_progress, watching);
    struct sigaction action;
    sigaction(SIGINT, NULL, &action);
    if (action.sa_handler == SIG_IGN || interrupted) return; /* a shell has background jobs ignore it */
    action = (struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
}
