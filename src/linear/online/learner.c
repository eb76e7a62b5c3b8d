/* Making a learner from settings, and what it tells of itself. */
#include "linear/online/learner.h"

#include <stdlib.h>

#include "base/error.h"
#include "linear/model.h"
#include "optim/method.h"

static const char *conflict(const sto_settings *s) {
    const sto_solver_id id = s->solver;
    if (id != STO_SOLVER_AUTO && id != STO_SOLVER_SGD && sto_rule_of(s, id).id == STO_RULE_SGD) {
        return "that solver needs all the rows at once; a stream takes auto, sgd, momentum, adagrad or adam";
    }
    if (s->batch != 1 || s->sampling || s->epoch_steps) {
        return "a stream is learned one row at a time, in order, so batch, sampling and epoch_steps have no meaning";
    }
    if (sto_average_from(s) < INT64_MAX) return "a stream is predicted with the latest weights, so it cannot average";
    if (s->balanced) return "balanced needs all the rows at once; for a stream, give class_weights";
    if ((s->schedule == STO_SCHEDULE_POWER || s->schedule == STO_SCHEDULE_COSINE) && !s->given.decay_steps) {
        return "a stream has no epochs, so the power and cosine schedules need decay_steps";
    }
    if (!sto_loss_classifies(s->loss) && (s->classes.count || s->class_weights.count))
        return "this loss has no classes";
    if (s->class_weights.count && s->class_weights.count != s->classes.count) {
        return "on a stream, class_weights needs one value for each of the setting classes";
    }
    for (int64_t i = 1; i < s->classes.count; i++) {
        if (s->classes.values[i] <= s->classes.values[i - 1]) return "classes must be distinct and in rising order";
    }
    return nullptr;
}

/* Left to itself, adagrad takes steps of about the size of its set; sgd's and momentum's are divided by a row's norm.
 */
static double usual_step(const sto_online *online) {
    switch (online->rule.id) {
    case STO_RULE_SGD: return 1;
    case STO_RULE_MOMENTUM: return 1 - online->rule.momentum;
    case STO_RULE_ADAGRAD: return online->ball.radius / 2;
    default: return 1e-3;
    }
}

static void choose_method(sto_online *online) {
    const sto_settings *s = online->settings;
    online->ball = sto_set_of(s);
    if (online->ball.id == STO_CONSTRAINT_BOX) online->ball.id = STO_CONSTRAINT_NONE;
    const bool blends = s->solver == STO_SOLVER_AUTO && online->ball.id == STO_CONSTRAINT_NONE;
    const sto_solver_id solver = s->solver == STO_SOLVER_AUTO ? STO_SOLVER_ADAGRAD : s->solver;
    online->engine = blends ? STO_PICK_ISA(sto_blend_engine) : &sto_named_engine;
    online->rule = sto_rule_of(s, solver);
    online->schedule = sto_schedule_of(s, solver, 0);
    if (s->given.step) return;
    online->schedule.step = usual_step(online);
    if (s->schedule == STO_SCHEDULE_AUTO && !s->own_schedule && !sto_rule_has_metric(&online->rule)) {
        online->schedule.id = STO_SCHEDULE_INVERSE_SQRT;
    }
}

static sto_status set_up(sto_online *online, const sto_settings *given, sto_error *error) {
    STO_TRY(sto_settings_copy(given, &online->settings, error));
    sto_settings *s = online->settings;
    s->start = nullptr;
    STO_TRY(sto_check_method(s, s->solver, error));
    if (conflict(s)) return STO_FAIL(error, STO_ERROR_SETTING, "%s", conflict(s));
    STO_TRY(sto_pool_new(s->threads, &online->pool, error));
    online->loss = sto_loss_of(s, 1);
    online->penalties = (sto_penalties){isnan(s->l2) ? 0 : s->l2, s->l1,       s->penalty_factors,
                                        s->penalty_scales,        s->lower,    s->upper,
                                        STO_INTERCEPT_FEATURE,    s->intercept};
    online->settles = online->penalties.l2 > 0 || sto_penalties_kink(&online->penalties);
    choose_method(online);
    online->cell_size = online->engine->cell_size(online);
    online->totals = (sto_totals){.favours = 1, .kept = 1, .share = {0.25, 0.75}};
    STO_TRY(sto_online_reserve_slots(online, 64, error));
    *(int32_t *)online->feature_of.items = STO_INTERCEPT_FEATURE;
    online->slots = online->origins = 1;
    sto_online_summarise(online);
    return STO_OK;
}

static sto_status free_on_failure(sto_status status, sto_online **online) {
    if (status == STO_OK) return status;
    sto_online_free(*online);
    *online = nullptr;
    return status;
}

sto_status sto_online_blank(const sto_settings *settings, sto_online **online, sto_error *error) {
    *online = calloc(1, sizeof **online);
    return *online ? free_on_failure(set_up(*online, settings, error), online) : STO_OUT_OF_MEMORY(error);
}

static sto_status begin(sto_online *online, const sto_model *start, sto_error *error) {
    if (start) STO_TRY(sto_online_start_from(online, start, error));
    if (!start && online->loss.classifies) STO_TRY(sto_online_add_outputs(online, 1, error));
    const sto_array classes = online->settings->classes;
    for (int64_t i = 0; i < classes.count; i++) {
        if (sto_find_seen_class(online, classes.values[i]) < 0)
            STO_TRY(sto_online_add_class(online, classes.values[i], error));
    }
    return sto_online_project(online, online->slots, error);
}

sto_status sto_online_new(const sto_settings *settings, sto_online **online, sto_error *error) {
    STO_TRY(sto_online_blank(settings, online, error));
    return free_on_failure(begin(*online, settings ? settings->start : nullptr, error), online);
}

void sto_online_free(sto_online *online) {
    if (!online) return;
    for (int64_t k = 0; k < online->planes.capacity; k++) {
        sto_arena_free(&sto_plane_at(online, k)->cells.arena);
        sto_arena_free(&sto_plane_at(online, k)->origin.arena);
    }
    sto_room *rooms[] = {
        &online->slot_of,           &online->feature_of,         &online->planes,           &online->classes,
        &online->by_output,         &online->by_entry,           &online->by_weight,        &online->chunks[0].examples,
        &online->chunks[0].entries, &online->chunks[1].examples, &online->chunks[1].entries};
    for (size_t i = 0; i < sizeof rooms / sizeof(sto_room *); i++) sto_arena_free(&rooms[i]->arena);
    sto_pool_free(online->pool);
    sto_settings_free(online->settings);
    free(online);
}

/* Amounts are sorted if they hardly ever turn back; classes, if they change far less often than shuffled ones would. */
static bool labels_are_sorted(const sto_online *online) {
    const sto_totals *totals = &online->totals;
    const double changes = (double)(totals->rises + totals->falls), rows = (double)totals->rows;
    if (!online->loss.classifies) {
        const bool few_runs = changes >= 2 && changes < rows / 50 && !(totals->rises && totals->falls);
        return few_runs || (changes >= 20 && (double)sto_imin(totals->rises, totals->falls) <= changes / 100);
    }
    double if_shuffled = rows;
    for (int64_t i = 0; rows > 0 && i < online->info.classes; i++) {
        if_shuffled -= sto_square((double)sto_class_at(online, i)->rows) / rows;
    }
    return changes > 0 && changes < if_shuffled / 20;
}

void sto_online_summarise(sto_online *online) {
    const sto_totals *totals = &online->totals;
    online->info = (sto_online_info){.rows = totals->rows,
                                     .weight = totals->weight,
                                     .progressive_loss = totals->rows ? totals->loss / totals->weight : NAN,
                                     .suffered = totals->loss + totals->penalty,
                                     .classes = online->info.classes,
                                     .sorted_labels = labels_are_sorted(online)};
}

const sto_online_info *sto_online_describe(const sto_online *online) { return &online->info; }

const sto_settings *sto_online_settings(const sto_online *online) { return online->settings; }
