#include "optim/method.h"

#include "base/error.h"
#include "optim/rule.h"
#include "optim/sampler.h"
#include "optim/schedule.h"

enum {
    GD = 1 << STO_SOLVER_GD,
    MOMENTUM = 1 << STO_SOLVER_MOMENTUM,
    SAG = 1 << STO_SOLVER_SAG,
    ADAGRAD = 1 << STO_SOLVER_ADAGRAD,
    ADAM = 1 << STO_SOLVER_ADAM,
    SAMPLING = 1 << STO_SOLVER_SGD | MOMENTUM | SAG | 1 << STO_SOLVER_SAGA | 1 << STO_SOLVER_SVRG | ADAGRAD | ADAM,
    STEPPING = GD | SAMPLING
};

static bool varies_step(const sto_settings *s) {
    return s->schedule > STO_SCHEDULE_CONSTANT || s->own_schedule || s->warmup_steps > 0;
}

/* A setting left at its default is never refused, so that a binding may pass them all. */
static sto_status check_parameters(const sto_settings *s, sto_solver_id solver, sto_error *error) {
    static const char stepping[] = "gd, sgd, momentum, sag, saga, svrg, adagrad and adam";
    static const char sampling[] = "sgd, momentum, sag, saga, svrg, adagrad and adam";
    const sto_settings *usual = sto_settings_or_defaults(nullptr);
    const struct {
        const char *name, *users;
        bool changed;
        int solvers;
    } parameters[] = {
        {"step", stepping, s->given.step, STEPPING},
        {"a schedule", stepping, varies_step(s), STEPPING},
        {"average", stepping, sto_average_from(s) < INT64_MAX, STEPPING},
        {"constraint", "the gradient methods and auto", s->constraint != STO_CONSTRAINT_NONE,
         STEPPING | 1 << STO_SOLVER_AUTO},
        {"batch", sampling, s->batch != usual->batch, SAMPLING},
        {"sampling", sampling, s->sampling != usual->sampling, SAMPLING},
        {"epoch_steps", sampling, s->epoch_steps != usual->epoch_steps, SAMPLING},
        {"line_search", "gd and sag, whose steps can be tested", s->line_search, GD | SAG},
        {"count_seen", "sag", s->count_seen, SAG},
        {"momentum", "momentum", s->momentum != usual->momentum, MOMENTUM},
        {"momentum_form", "momentum", s->momentum_form != usual->momentum_form, MOMENTUM},
        {"nesterov", "momentum", s->nesterov, MOMENTUM},
        {"dampening", "momentum", s->dampening != 0, MOMENTUM},
        {"beta1", "adam", s->beta1 != usual->beta1, ADAM},
        {"beta2", "adam", s->beta2 != usual->beta2, ADAM},
        {"amsgrad", "adam", s->amsgrad, ADAM},
        {"epsilon", "adagrad and adam", s->given.epsilon, ADAGRAD | ADAM},
    };
    for (size_t i = 0; i < sizeof parameters / sizeof *parameters; i++) {
        if (!parameters[i].changed || parameters[i].solvers & 1 << solver) continue;
        return STO_FAIL(error, STO_ERROR_SETTING, "%s has no meaning with solver %s: it is for %s", parameters[i].name,
                        sto_choice_name("solver", (int)solver), parameters[i].users);
    }
    return STO_OK;
}

static const char *step_conflict(const sto_settings *s) {
    if (s->line_search && varies_step(s)) return "line_search chooses each step, so it cannot follow a schedule";
    if (s->own_schedule && s->schedule != STO_SCHEDULE_AUTO) return "give a schedule or a schedule callback, not both";
    if (s->given.decay_steps && s->schedule != STO_SCHEDULE_POWER && s->schedule != STO_SCHEDULE_COSINE) {
        return "decay_steps is for the power and cosine schedules";
    }
    if (s->decay_power != 1 && s->schedule != STO_SCHEDULE_POWER) return "decay_power is for the power schedule";
    if (s->schedule == STO_SCHEDULE_COSINE && s->decay_steps <= (double)s->warmup_steps) {
        return "decay_steps must be above warmup_steps, since the cosine starts after the warm-up";
    }
    return nullptr;
}

static const char *conflict(const sto_settings *s, sto_solver_id solver) {
    const int sets = (s->lower.count || s->upper.count) + (s->constraint != STO_CONSTRAINT_NONE) + !!s->own_projection;
    if (sets > 1) return "give only one of bounds, a constraint and a projection callback";
    if (s->radius != 1 && s->constraint == STO_CONSTRAINT_NONE) return "radius needs a constraint, such as l2_ball";
    if (s->dampening != 0 && s->momentum_form != STO_MOMENTUM_BUFFER) return "dampening needs momentum_form buffer";
    if (s->dampening != 0 && s->nesterov) return "nesterov needs the whole gradient, so dampening must be 0";
    if (solver == STO_SOLVER_SAG && s->sampling == STO_SAMPLING_SHUFFLE) {
        return "sag is unstable when it visits the samples in turn: sample with replacement, or use saga";
    }
    return step_conflict(s);
}

sto_status sto_check_method(const sto_settings *settings, sto_solver_id solver, sto_error *error) {
    STO_TRY(check_parameters(settings, solver, error));
    const char *reason = conflict(settings, solver);
    return reason ? STO_FAIL(error, STO_ERROR_SETTING, "%s", reason) : STO_OK;
}

sto_status sto_check_solving(const sto_settings *settings, sto_solver_id solver, sto_error *error) {
    if (settings->step == 0) return STO_FAIL(error, STO_ERROR_SETTING, "step must be above 0, except in an optimizer");
    if (settings->weight_decay != 0 && !(solver == STO_SOLVER_ADAM && settings->decoupled_decay)) {
        return STO_FAIL(
            error, STO_ERROR_SETTING,
            "weight_decay needs adam and decoupled_decay here: a plain L2 penalty belongs in the objective");
    }
    if (settings->gradient_scale == 1 && !settings->given.clip_norm && !settings->given.clip_value) return STO_OK;
    return STO_FAIL(error, STO_ERROR_SETTING, "gradient_scale, clip_norm and clip_value are for an optimizer only");
}

bool sto_uses_line_search(const sto_settings *settings, sto_solver_id solver) {
    if (settings->given.line_search) return settings->line_search;
    const bool free_to_choose =
        !settings->given.step && settings->schedule == STO_SCHEDULE_AUTO && !varies_step(settings);
    return free_to_choose && (solver == STO_SOLVER_GD || solver == STO_SOLVER_SAG);
}
