/* sto_compare and sto_retrace: set the problem, find its optimum, and share the runs among the threads. */
#include <stdlib.h>

#include "base/error.h"
#include "linear/assemble.h"
#include "linear/choice.h"
#include "linear/compare/contest.h"

enum { USUAL_EPOCHS = 40, USUAL_SEEDS = 3 };
static constexpr double USUAL_GOAL = 1e-6;
static constexpr double FINER = 100;
/* An optimum below this share of the first objective counts as zero. */
static constexpr double EXACT_FIT = 1e-12;

/* ---- The problem ---- */

static sto_status check_start(const sto_contest *self, sto_error *error) {
    const sto_problem *problem = &self->training.problem;
    const int64_t count = self->race.start_count, most = problem->features + problem->penalties.intercept;
    if (count == 0) return sto_check_start(&self->training, self->settings->start, error);
    if (self->settings->start) return STO_FAIL(error, STO_ERROR_SETTING, "give start or a starting model, not both");
    if (count != 1 && count != problem->features && count != most) {
        return STO_FAIL(error, STO_ERROR_SETTING, "start has %lld numbers, but there are %lld features%s",
                        (long long)count, (long long)problem->features,
                        problem->penalties.intercept ? " and an intercept" : "");
    }
    for (int64_t j = 0; j < count; j++) {
        if (!isfinite(self->race.start[j])) return STO_FAIL(error, STO_ERROR_SETTING, "start must be finite");
    }
    return STO_OK;
}

static void place_start(const sto_contest *self, int64_t part, double *weights) {
    const sto_problem *problem = &self->parts[part];
    const sto_race *race = &self->race;
    const int64_t given = race->start_count == 1 ? problem->features : race->start_count;
    for (int64_t at = 0; at < given * problem->outputs; at++)
        weights[at] = race->start[race->start_count == 1 ? 0 : at / problem->outputs];
    if (self->settings->start) sto_read_part(&self->training, part, &self->settings->start->info, weights);
    sto_first_weights(problem, weights, weights);
}

static sto_status set_problem(sto_contest *self, sto_error *error) {
    sto_training *training = &self->training;
    if (training->parts == 0) return STO_FAIL(error, STO_ERROR_DATA, "only one class has any weight");
    STO_TRY(check_start(self, error));
    const int64_t size = sto_weight_count(&training->problem);
    self->parts = STO_NEW(&training->arena, sto_problem, training->parts);
    self->start = STO_NEW(&training->arena, double, (training->parts * size));
    for (int64_t part = 0; part < training->parts; part++) {
        if (!self->parts || !self->start) return STO_OUT_OF_MEMORY(error);
        STO_TRY(sto_training_part(training, part, &training->arena, &self->parts[part], error));
        place_start(self, part, self->start + part * size);
        sto_passes *passes = sto_passes_new(&self->parts[part], &training->arena);
        if (!passes) return STO_OUT_OF_MEMORY(error);
        self->first_objective += sto_objective_at(&self->parts[part], passes, self->start + part * size);
    }
    if (isfinite(self->first_objective) || sto_watch_cancelled(&training->watch)) return STO_OK;
    return STO_FAIL(error, STO_ERROR_SETTING, "the objective is not finite at the start");
}

/* ---- Its optimum ---- */

static bool ask_to_cancel(const sto_progress *, void *watch) { return sto_watch_cancelled(watch); }

static sto_status copy_setting(const sto_settings *from, const char *name, sto_settings *to, sto_error *error) {
    sto_setting_value value;
    STO_TRY(sto_settings_get(from, name, &value, error));
    if (!value.given) return STO_OK;
    if (value.text) return sto_settings_set(to, name, value.text, error);
    return value.array ? sto_settings_set_array(to, name, value.array, value.count, error)
                       : sto_settings_set_number(to, name, value.number, error);
}

/* Takes the settings that state the problem, and none of a method's. */
static sto_status fit_optimum(sto_contest *self, const sto_model *near, sto_settings *settings, sto_error *error) {
    const sto_setting_info *info;
    for (int64_t i = 0; (info = sto_setting_at(i)); i++) {
        if (sto_states_problem(info)) STO_TRY(copy_setting(self->settings, info->name, settings, error));
    }
    settings->tol = sto_min(self->settings->tol, USUAL_GOAL) / FINER;
    settings->start = near;
    settings->blas = self->settings->blas;
    sto_settings_set_progress(settings, ask_to_cancel, &self->training.watch);
    return sto_fit(self->training.data, settings, &self->standings->optimum, error);
}

static sto_status find_optimum(sto_contest *self, const sto_model *near, sto_error *error) {
    sto_settings *settings;
    STO_TRY(sto_settings_new(&settings, error));
    const sto_status status = fit_optimum(self, near, settings, error);
    sto_settings_free(settings);
    STO_TRY(status);

    sto_comparison *shown = &self->standings->shown;
    shown->optimum = self->standings->optimum;
    const sto_model_info *best = &shown->optimum->info;
    shown->lower_bound = best->objective / (isfinite(best->gap) ? 1 + best->gap : 1);
    const bool usable =
        shown->lower_bound > EXACT_FIT * self->first_objective && best->stop != STO_STOP_NO_FINITE_OPTIMUM;
    shown->scale = usable ? shown->lower_bound : self->first_objective;
    if (shown->scale == 0) shown->scale = 1;
    sto_metrics metrics = {.loss = NAN};
    if (self->race.held_out)
        STO_TRY(sto_evaluate(shown->optimum, self->race.held_out, self->settings->threads, &metrics, error));
    shown->held_out_loss = metrics.loss;
    return STO_OK;
}

/* ---- The runs ---- */

static sto_status make_room(sto_contest *self, sto_error *error) {
    sto_arena *arena = &self->standings->arena;
    self->trace_room = 2;
    for (int64_t epoch = 1; epoch < self->epochs; epoch = sto_next_traced(epoch)) self->trace_room++;
    for (sto_entry *entry = self->entries; entry < self->entries + self->standings->shown.count; entry++) {
        entry->run->traces = entry->traces = STO_NEW(arena, sto_trace, self->race.seeds);
        entry->points = STO_NEW(arena, sto_trace_point, (self->race.seeds * self->trace_room));
        if (self->race.map) entry->path = sto_arena_alloc(arena, STO_PATH_POINTS, sizeof *entry->path);
    }
    return arena->failed ? STO_OUT_OF_MEMORY(error) : STO_OK;
}

static void run_entries(void *context, int thread, int threads) {
    sto_contest *self = context;
    const int64_t count = self->standings->shown.count;
    sto_pool *pool = threads == 1 && self->retracing ? self->training.problem.pool : nullptr;
    for (int64_t i; (i = atomic_fetch_add(&self->next_entry, 1)) < count;) {
        if (thread == 0) self->training.watch.latest.part = i, self->training.watch.latest.parts = count;
        self->entries[i].error.status = sto_run_entry(self, &self->entries[i], pool);
    }
}

static sto_status hold(sto_contest *self, const sto_model *near, sto_error *error) {
    sto_comparison *shown = &self->standings->shown;
    sto_run *runs = STO_NEW(&self->standings->arena, sto_run, STO_MOST_RUNS);
    if (!runs) return STO_OUT_OF_MEMORY(error);
    for (int i = 0; i < STO_MOST_RUNS; i++) self->entries[i].run = &runs[i];
    *shown = (sto_comparison){.seeds = self->race.seeds, .runs = runs};
    STO_TRY(set_problem(self, error));
    self->race.map = self->race.map && sto_find_axes(self);
    STO_TRY(sto_line_up(self, error));
    STO_TRY(make_room(self, error));
    STO_TRY(find_optimum(self, near, error));
    sto_pool *pool = self->training.problem.pool;
    sto_pool_run(pool, (int)sto_imin(sto_pool_size(pool), shown->count), run_entries, self);
    for (const sto_entry *entry = self->entries; entry < self->entries + shown->count; entry++) {
        const sto_error *cause = &entry->error;
        if (cause->status != STO_OK) return STO_FAIL(error, cause->status, "%s", cause->message);
    }
    return self->race.map ? sto_survey_map(self, error) : STO_OK;
}

/* Frees the contest's settings. */
static sto_status compare(sto_contest *self, const sto_data *data, const sto_model *near, sto_comparison **comparison,
                          sto_error *error) {
    sto_status status = sto_training_open(&self->training, data, self->settings, error);
    self->standings = calloc(1, sizeof *self->standings);
    if (status == STO_OK) status = self->standings ? hold(self, near, error) : STO_OUT_OF_MEMORY(error);
    if (sto_watch_cancelled(&self->training.watch)) status = STO_CANCELLED(error);
    sto_training_close(&self->training);
    for (int i = 0; i < STO_MOST_RUNS; i++) sto_settings_free(self->entries[i].settings);
    sto_settings_free(self->settings);
    sto_comparison *result = (sto_comparison *)self->standings;
    if (status == STO_OK) {
        *comparison = result;
    } else {
        sto_comparison_free(result);
    }
    return status;
}

static sto_status check_count(const char *name, int64_t count, int most, sto_error *error) {
    if (count >= 0 && count <= most) return STO_OK;
    return STO_FAIL(error, STO_ERROR_SETTING, "a comparison takes 1 to %d %s, not %lld", most, name, (long long)count);
}

sto_status sto_compare(const sto_data *data, const sto_settings *settings, const sto_race *race,
                       sto_comparison **comparison, sto_error *error) {
    *comparison = nullptr;
    sto_contest contest = {.race = race ? *race : (sto_race){}};
    STO_TRY(check_count("runs", contest.race.run_count, STO_MOST_RUNS, error));
    STO_TRY(check_count("seeds", contest.race.seeds, STO_MOST_SEEDS, error));
    STO_TRY(sto_settings_copy(settings, &contest.settings, error));
    if (contest.race.seeds == 0) contest.race.seeds = USUAL_SEEDS;
    if (!contest.settings->given.epochs) contest.settings->epochs = USUAL_EPOCHS;
    if (!contest.settings->given.tol) contest.settings->tol = USUAL_GOAL;
    contest.epochs = contest.settings->epochs;
    contest.goal = contest.settings->tol;
    return compare(&contest, data, nullptr, comparison, error);
}

sto_status sto_retrace(const sto_data *data, const sto_settings *settings, const sto_model *model, bool map,
                       sto_comparison **comparison, sto_error *error) {
    *comparison = nullptr;
    sto_contest contest = {
        .race = {.seeds = 1, .map = map}, .epochs = model->info.epochs, .goal = -1, .retracing = true};
    STO_TRY(sto_settings_copy(settings, &contest.settings, error));
    return compare(&contest, data, model, comparison, error);
}

void sto_comparison_free(sto_comparison *comparison) {
    sto_standings *standings = (sto_standings *)comparison;
    if (!standings) return;
    sto_model_free(standings->optimum);
    sto_arena_free(&standings->arena);
    free(standings);
}
