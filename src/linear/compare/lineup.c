/* From the names of runs to their settings. */
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "linear/compare/runner.h"
#include "optim/method.h"

/* adam updates every weight at every step, so a batch should hold at least this share of as many entries. */
static constexpr double ENTRIES_PER_WEIGHT = 1.0 / 32;

static const char *usual_spelling(const char *word) {
    static const char *const aliases[][2] = {{"beta", "momentum"}, {"1/t", "inverse"}, {"1/sqrt(t)", "inverse_sqrt"}};
    for (size_t i = 0; i < sizeof aliases / sizeof *aliases; i++) {
        if (strcmp(word, aliases[i][0]) == 0) return aliases[i][1];
    }
    return word;
}

static bool among(const char *name, const char *const *names) {
    while (*names && strcmp(name, *names) != 0) names++;
    return *names;
}

bool sto_states_problem(const sto_setting_info *info) {
    if (among(info->name, (const char *[]){"threads", "lower", "upper", "constraint", "radius", nullptr})) return true;
    return !(info->scope & STO_FOR_MINIMIZE) && !among(info->name, (const char *[]){"keep_state", "resume", nullptr});
}

static bool is_shared(const char *name) {
    const sto_setting_info *info;
    for (int64_t i = 0; (info = sto_setting_at(i)); i++) {
        if (strcmp(name, info->name) == 0 && sto_states_problem(info)) return true;
    }
    return among(name, (const char *[]){"solver", "tol", "epochs", "keep_state", "resume", nullptr});
}

/* NAME=VALUE, or a bare flag. */
static sto_status apply_item(sto_settings *settings, char *item, sto_error *error) {
    char *value = strchr(item, '=');
    if (value) *value++ = '\0';
    for (char *dash = item; (dash = strchr(dash, '-'));) *dash = '_';
    if (is_shared(item)) return STO_FAIL(error, STO_ERROR_SETTING, "%s cannot differ from run to run", item);
    return sto_settings_set(settings, usual_spelling(item), value ? usual_spelling(value) : "true", error);
}

static sto_status apply_name(sto_settings *settings, char *name, sto_error *error) {
    char *items = strchr(name, ':'), *rest;
    if (items) *items++ = '\0';
    STO_TRY(sto_settings_set(settings, "solver", name, error));
    for (char *item = items ? strtok_r(items, ", ", &rest) : nullptr; item; item = strtok_r(nullptr, ", ", &rest))
        STO_TRY(apply_item(settings, item, error));
    return STO_OK;
}

/* A solver raises its objections when it is made. Any step spares it the search for one. */
static sto_status check_suits(const sto_contest *contest, sto_settings settings, sto_error *error) {
    STO_TRY(sto_check_method(&settings, settings.solver, error));
    if (!settings.given.step) settings.step = 1, settings.given.step = true;
    sto_runner runner = {.contest = contest, .settings = &settings};
    const sto_status status = sto_runner_open(&runner, error);
    sto_runner_close(&runner);
    return status;
}

static char *kept_text(sto_arena *arena, const char *text) {
    char *copy = STO_NEW(arena, char, (int64_t)strlen(text) + 1);
    return copy ? memcpy(copy, text, strlen(text) + 1) : nullptr;
}

static sto_status enter(sto_contest *contest, const char *name, sto_error *error) {
    sto_standings *standings = contest->standings;
    sto_entry *entry = &contest->entries[standings->shown.count];
    entry->run->name = kept_text(&standings->arena, name);
    char *scratch = kept_text(&standings->arena, name);
    if (!scratch || !entry->run->name) return STO_OUT_OF_MEMORY(error);
    sto_settings_free(entry->settings);
    STO_TRY(sto_settings_copy(contest->settings, &entry->settings, error));
    sto_error cause;
    sto_status status = apply_name(entry->settings, scratch, &cause);
    if (status == STO_OK) status = check_suits(contest, *entry->settings, &cause);
    if (status != STO_OK) return STO_FAIL(error, status, "run '%.100s': %s", name, cause.message);
    standings->shown.count++;
    return STO_OK;
}

static sto_status enter_if_it_applies(sto_contest *contest, sto_solver_id solver, sto_error *error) {
    const sto_problem *problem = contest->parts;
    const double row_entries = (double)problem->entries / (double)problem->rows.count + 1;
    const double batch = exp2(ceil(log2(ENTRIES_PER_WEIGHT * (double)problem->features / row_entries)));
    const bool batched = solver == STO_SOLVER_ADAM && batch > 1 && !contest->settings->given.batch;
    char name[48];
    snprintf(name, sizeof name, batched ? "%s:batch=%.0f" : "%s", sto_choice_name("solver", (int)solver), batch);
    const sto_status status = enter(contest, name, error);
    return status == STO_ERROR_SETTING ? STO_OK : status;
}

sto_status sto_line_up(sto_contest *contest, sto_error *error) {
    const sto_race *race = &contest->race;
    for (int64_t i = 0; i < race->run_count; i++) STO_TRY(enter(contest, race->runs[i], error));
    if (race->run_count > 0) return STO_OK;
    if (contest->retracing || contest->settings->given.solver)
        return enter(contest, sto_choice_name("solver", contest->settings->solver), error);
    for (int solver = STO_SOLVER_AUTO; solver <= STO_SOLVER_CD; solver++)
        STO_TRY(enter_if_it_applies(contest, solver, error));
    return contest->standings->shown.count > 0 ? STO_OK : STO_ERROR_SETTING; /* with the last refusal */
}
