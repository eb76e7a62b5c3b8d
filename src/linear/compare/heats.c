/* One entry's heats: trials for its step, a trace for each seed, and its path. */
#include <stdlib.h>

#include "base/error.h"
#include "linear/assemble.h"
#include "linear/compare/runner.h"
#include "optim/method.h"
#include "optim/step_search.h"

/* A trial runs for the whole race if that visits no more entries than this, and for no less than an eighth of it. */
static constexpr double TRIAL_ENTRIES = 8e6;
static constexpr double LEAST_TRIAL_SHARE = 1.0 / 8;
static const double LEVELS[STO_LEVELS] = {1e-2, 1e-4, 1e-6};

static sto_runner runner_of(const sto_contest *contest, const sto_settings *settings) {
    return (sto_runner){.contest = contest, .settings = settings};
}

static bool is_over(const sto_runner *runner, int64_t epochs, const sto_trace_point *last) {
    return runner->epoch == epochs || runner->finished || last->distance <= runner->contest->goal;
}

/* ---- The step ---- */

typedef struct search {
    const sto_contest *contest;
    sto_settings settings;
    int64_t epochs;
    double best_step, best_score;
} search;

/* The distance at the end; or for a trial that reaches the goal, a negative number that is lower the sooner it does. */
static sto_status score_trial(const search *s, sto_runner *runner, double *score, sto_error *error) {
    sto_trace_point last = {.distance = INFINITY};
    STO_TRY(sto_runner_open(runner, error));
    while (!is_over(runner, s->epochs, &last)) {
        STO_TRY(sto_runner_advance(runner, error));
        STO_TRY(sto_runner_measure(runner, &last, error));
    }
    *score = last.distance <= s->contest->goal ? -1 / last.passes : last.distance;
    return STO_OK;
}

static sto_status try_step(void *context, double step, double *score, sto_error *error) {
    search *s = context;
    s->settings.step = step;
    s->settings.given.step = true;
    sto_runner runner = runner_of(s->contest, &s->settings);
    const sto_status status = score_trial(s, &runner, score, error);
    sto_runner_close(&runner);
    if (status == STO_OK && *score < s->best_score) s->best_step = step, s->best_score = *score;
    return status;
}

/* The step that a fit would take. */
static sto_status own_step(const sto_contest *contest, const sto_settings *settings, double *step, sto_error *error) {
    sto_runner runner = runner_of(contest, settings);
    sto_status status = sto_runner_open(&runner, error);
    if (status == STO_OK) status = sto_runner_advance(&runner, error);
    *step = status == STO_OK ? runner.lanes->offer.step : 1;
    sto_runner_close(&runner);
    return status == STO_ERROR_DIVERGED ? STO_OK : status;
}

static sto_status find_step(const sto_contest *contest, sto_settings *settings, sto_error *error) {
    const sto_problem *problem = contest->parts;
    const double work =
        (double)(problem->entries + 8 * problem->rows.count + problem->features) * (double)contest->training.outputs;
    const double whole = (double)contest->epochs;
    search s = {.contest = contest,
                .settings = *settings,
                .epochs = (int64_t)ceil(sto_clamp(TRIAL_ENTRIES / work, LEAST_TRIAL_SHARE * whole, whole)),
                .best_score = INFINITY};
    s.settings.epochs = s.epochs; /* so that a cosine fits the trial */
    STO_TRY(own_step(contest, settings, &s.best_step, error));
    double cautious;
    STO_TRY(sto_find_step(try_step, &s, s.best_step, INFINITY, &cautious, error));
    return sto_settings_set_number(settings, "step", s.best_step, error);
}

static bool needs_step(const sto_contest *contest, const sto_settings *settings) {
    const bool steps = settings->solver >= STO_SOLVER_GD && settings->solver <= STO_SOLVER_ADAM;
    return steps && !contest->retracing && !settings->given.step && !sto_uses_line_search(settings, settings->solver);
}

/* ---- Traces ---- */

static sto_status follow(sto_runner *runner, sto_trace *trace, sto_trace_point *points, sto_error *error) {
    const sto_contest *contest = runner->contest;
    *points = (sto_trace_point){.objective = contest->first_objective,
                                .distance = sto_distance_of(contest, contest->first_objective)};
    trace->points = points;
    trace->count = 1;
    STO_TRY(sto_runner_open(runner, error));
    while (!is_over(runner, contest->epochs, &points[trace->count - 1])) {
        const int64_t due = sto_imin(sto_next_traced(runner->epoch), contest->epochs);
        while (runner->epoch < due && !runner->finished) STO_TRY(sto_runner_advance(runner, error));
        STO_TRY(sto_runner_measure(runner, &points[trace->count], error));
        trace->count++;
    }
    return STO_OK;
}

static sto_status score_held_out(const sto_runner *runner, double *loss, sto_error *error) {
    const sto_contest *contest = runner->contest;
    sto_model *model;
    STO_TRY(sto_blank_model(&contest->training, contest->standings->optimum->info.penalty, &model, error));
    for (int64_t part = 0; part < contest->training.parts; part++)
        sto_write_part(&contest->training, part, runner->lanes[part].offer.weights, model);
    sto_metrics metrics = {.loss = NAN};
    const sto_status status = sto_evaluate(model, contest->race.held_out, 1, &metrics, error);
    *loss = metrics.loss;
    sto_model_free(model);
    return status;
}

static sto_status trace_seed(const sto_contest *contest, sto_entry *entry, int64_t index, sto_pool *pool) {
    sto_settings settings = *entry->settings;
    settings.seed += index;
    sto_trace *trace = &entry->traces[index];
    *trace = (sto_trace){.seed = settings.seed, .held_out_loss = NAN};
    sto_runner runner = {.contest = contest, .settings = &settings, .pool = pool};
    sto_status status = follow(&runner, trace, entry->points + index * contest->trace_room, &entry->error);
    trace->diverged = status == STO_ERROR_DIVERGED;
    if (status == STO_OK && contest->race.held_out)
        status = score_held_out(&runner, &trace->held_out_loss, &entry->error);
    sto_runner_close(&runner);
    return trace->diverged ? STO_OK : status;
}

/* ---- The path, from a run of its own so that watching each step spoils no timing ---- */

typedef struct trail {
    const int64_t *axes;
    sto_entry *entry;
} trail;

/* Once the path is full, its last point moves on. */
static bool mark(void *context, const double *weights) {
    const trail *self = context;
    const double here[2] = {weights[self->axes[0]], weights[self->axes[1]]};
    int64_t *count = &self->entry->run->path_count;
    const double *last = self->entry->path[sto_imax(*count - 1, 0)];
    if (!isfinite(here[0] + here[1])) return false;
    if (*count == 0 || here[0] != last[0] || here[1] != last[1]) *count = sto_imin(*count + 1, STO_PATH_POINTS);
    memcpy(self->entry->path[*count - 1], here, sizeof here);
    return *count <= STO_PATH_STEPS;
}

static sto_status walk_path(const sto_contest *contest, sto_entry *entry) {
    trail path = {contest->axes, entry};
    const sto_trace *first = entry->traces;
    const int64_t epochs = (int64_t)first->points[first->count - 1].epoch + first->diverged;
    sto_runner runner = {.contest = contest, .settings = entry->settings, .observer = {mark, &path}};
    mark(&path, contest->start);
    sto_status status = sto_runner_open(&runner, &entry->error);
    while (status == STO_OK && runner.epoch < epochs) {
        status = sto_runner_advance(&runner, &entry->error);
        if (status == STO_OK) mark(&path, runner.lanes->offer.weights);
    }
    sto_runner_close(&runner);
    entry->run->path = (const double (*)[2])entry->path;
    return status == STO_ERROR_DIVERGED ? STO_OK : status;
}

/* ---- The summary ---- */

static double median(double *values, int64_t count) {
    qsort(values, (size_t)count, sizeof *values, sto_compare_doubles);
    return values[count / 2];
}

static sto_trace_point first_within(const sto_trace *trace, double level) {
    for (int64_t i = 0; i < trace->count && !trace->diverged; i++) {
        if (trace->points[i].distance <= level) return trace->points[i];
    }
    return (sto_trace_point){.passes = INFINITY, .seconds = INFINITY};
}

static void sum_up(sto_run *run, int64_t seeds, bool held_out) {
    double first[STO_MOST_SEEDS], second[STO_MOST_SEEDS];
    for (int level = 0; level < STO_LEVELS; level++) {
        for (int64_t s = 0; s < seeds; s++) {
            const sto_trace_point reached = first_within(&run->traces[s], LEVELS[level]);
            first[s] = reached.passes, second[s] = reached.seconds;
        }
        run->passes[level] = median(first, seeds);
        run->seconds[level] = median(second, seeds);
    }
    for (int64_t s = 0; s < seeds; s++) {
        const sto_trace *trace = &run->traces[s];
        run->diverged += trace->diverged;
        first[s] = trace->diverged ? INFINITY : trace->points[trace->count - 1].distance;
        second[s] = trace->diverged ? INFINITY : trace->held_out_loss;
    }
    run->distance = median(first, seeds);
    run->held_out_loss = held_out ? median(second, seeds) : NAN;
}

sto_status sto_run_entry(sto_contest *contest, sto_entry *entry, sto_pool *pool) {
    sto_settings *settings = entry->settings;
    if (needs_step(contest, settings)) STO_TRY(find_step(contest, settings, &entry->error));
    entry->run->step = sto_uses_line_search(settings, settings->solver) ? NAN : settings->step;
    for (int64_t s = 0; s < contest->race.seeds; s++) STO_TRY(trace_seed(contest, entry, s, pool));
    sum_up(entry->run, contest->race.seeds, contest->race.held_out);
    return contest->race.map ? walk_path(contest, entry) : STO_OK;
}
