/* Sets up a named method. */
#include "base/error.h"
#include "linear/methods/cell_kernels.h"
#include "linear/methods/stepping.h"
#include "optim/method.h"
#include "optim/step_search.h"
#include "optim/vector.h"

enum { ENTRIES_PER_CHUNK = 1 << 20, MOST_CHUNK_STEPS = 4096, NORM_GRAIN = 1 << 16 };

static sto_solver_id solver_for(const sto_problem *problem) {
    if (problem->settings->solver != STO_SOLVER_AUTO) return problem->settings->solver;
    return sto_loss_has_kink(&problem->loss) ? STO_SOLVER_ADAGRAD : STO_SOLVER_SAGA;
}

static const char *objection(const sto_problem *problem, sto_solver_id id) {
    const sto_settings *settings = problem->settings;
    if (sto_loss_has_kink(&problem->loss) && (sto_reduces_variance(id) || id == STO_SOLVER_GD)) {
        return "needs a smooth loss: for hinge and quantile use auto, sdca, sgd, momentum, adagrad or adam";
    }
    if (id == STO_SOLVER_SAG && problem->penalties.l1 > 0) return "has no proximal step for l1: use saga";
    if (settings->own_projection) {
        return "holds a linear model in a box, a ball or a simplex; a set of your own is for minimising your own "
               "objective";
    }
    return nullptr;
}

static void measure_norms(void *context, int part, int parts) {
    const sto_method *m = context;
    const sto_problem *problem = m->problem;
    const sto_cell_kernels *kernels = STO_PICK_ISA(sto_cell_kernels);
    const sto_span span = sto_share(problem->rows.count, part, parts);
    for (int64_t i = span.begin; i < span.end; i++) {
        if (i % 256 == 0 && sto_watch_cancelled(problem->watch)) return;
        m->norms[i] = kernels->squared_norm(&problem->rows, i) + problem->penalties.intercept;
    }
}

/* Each row's smoothness plus the mean, so that no row is left unvisited for long. */
static const double *sampling_weights(const sto_method *m, sto_arena *arena) {
    const int64_t n = m->problem->rows.count;
    double *weights = STO_NEW(arena, double, n), mean = DBL_MIN;
    if (!weights) return nullptr;
    for (int64_t i = 0; i < n; i++) mean += m->problem->share[i] * m->norms[i];
    for (int64_t i = 0; i < n; i++) weights[i] = sto_row_weight(m->problem, i) * m->norms[i] + mean;
    return weights;
}

static sto_status plan_sampling(sto_method *m, sto_arena *arena, sto_error *error) {
    const sto_problem *problem = m->problem;
    const sto_settings *settings = problem->settings;
    const bool weighted = settings->sampling == STO_SAMPLING_WEIGHTED;
    if (weighted || (sto_reduces_variance(m->id) && (m->searching || !settings->given.step))) {
        m->norms = STO_NEW(arena, double, problem->rows.count);
        if (!m->norms) return STO_OUT_OF_MEMORY(error);
        sto_pool_run(problem->pool, sto_pool_parts(problem->pool, (double)problem->entries, NORM_GRAIN), measure_norms,
                     m);
    }
    const double *weights = weighted ? sampling_weights(m, arena) : nullptr;
    if (arena->failed) return STO_OUT_OF_MEMORY(error);
    m->sampler = sto_sampler_of(settings, m->id, problem->rows.count, weights, arena);
    m->schedule = sto_schedule_of(settings, m->id, m->sampler.epoch_steps);
    return STO_OK;
}

typedef sto_engine *(*engine_maker)(const sto_method *method, sto_arena *arena);

static engine_maker engine_for(const sto_method *m) {
    const sto_penalties *penalties = &m->problem->penalties;
    const bool plain_l2 = sto_penalises_evenly(penalties) && !sto_penalties_kink(penalties);
    if (m->id == STO_SOLVER_GD || m->id == STO_SOLVER_ADAM || m->ball.id != STO_CONSTRAINT_NONE)
        return sto_dense_engine_new;
    if (m->rule.id == STO_RULE_SGD && plain_l2) return sto_scaled_engine_new;
    const bool level = sto_schedule_is_level(&m->schedule) && !m->searching && !m->seen;
    const bool lazy = level && !sto_is_dense(m->problem->rows.format) && (plain_l2 || m->id != STO_SOLVER_MOMENTUM);
    return lazy ? sto_stamped_engine_new : sto_dense_engine_new;
}

static void allocate_state(sto_method *m, sto_arena *arena) {
    const sto_problem *problem = m->problem;
    const int64_t size = sto_weight_count(problem);
    m->weights = STO_NEW(arena, double, size);
    m->drift = STO_NEW(arena, double, size);
    m->sum = STO_NEW(arena, double, size);
    m->answer = STO_NEW(arena, double, size);
    m->checkpoint = STO_NEW(arena, double, size);
    for (int s = 0; s < m->rule.states; s++) m->state[s] = STO_NEW(arena, double, size);
    if (sto_reduces_variance(m->id)) m->table = STO_NEW(arena, double, sto_score_count(problem));
    if (problem->settings->count_seen) m->seen = STO_NEW(arena, uint8_t, problem->rows.count);
}

static void allocate_engine(sto_method *m, sto_arena *arena) {
    const sto_problem *problem = m->problem;
    const engine_maker make = engine_for(m);
    const int64_t outputs = problem->outputs, batch = m->id == STO_SOLVER_GD ? 1 : m->sampler.batch;
    const int64_t entries =
        batch * (problem->entries / problem->rows.count + 1) + (make == sto_dense_engine_new ? problem->features : 0);
    m->engine = make(m, arena);
    m->chunk_steps = sto_imin(ENTRIES_PER_CHUNK / sto_imax(entries * outputs, 1) + 1, MOST_CHUNK_STEPS);
    m->drawn = STO_NEW(arena, int64_t, (m->chunk_steps * batch));
    m->sizes = STO_NEW(arena, double, m->chunk_steps);
    m->scores = STO_NEW(arena, double, 2 * outputs);
    m->slopes = STO_NEW(arena, double, 2 * outputs);
    m->push = STO_NEW(arena, double, (batch * outputs));
    m->learn = STO_NEW(arena, double, (batch * outputs));
}

static sto_status begin(sto_method *m, const sto_solver_setup *setup, sto_error *error) {
    const sto_problem *problem = m->problem;
    double *start = STO_NEW(setup->arena, double, sto_weight_count(problem));
    if (setup->arena->failed) return STO_OUT_OF_MEMORY(error);
    sto_vector_copy(start, setup->start, sto_weight_count(problem));
    STO_TRY(sto_project(&m->ball, start, nullptr, sto_feature_weights(problem), error));
    sto_vector_copy(m->weights, start, sto_weight_count(problem));
    return problem->settings->given.step ? STO_OK : sto_method_choose_step(m, start, error);
}

sto_status sto_method_new(const sto_solver_setup *setup, sto_solver **solver, sto_error *error) {
    const sto_problem *problem = setup->problem;
    const sto_settings *settings = problem->settings;
    const sto_solver_id id = solver_for(problem);
    const char *name = sto_choice_name("solver", (int)id), *reason = objection(problem, id);
    if (reason) return STO_FAIL(error, STO_ERROR_SETTING, "solver %s %s", name, reason);
    STO_TRY(sto_check_solving(settings, id, error));
    sto_method *m = STO_NEW(setup->arena, sto_method, 1);
    if (!m) return STO_OUT_OF_MEMORY(error);
    *m = (sto_method){.name = name,
                      .problem = problem,
                      .passes = setup->passes,
                      .id = id,
                      .loops = &STO_PICK_ISA(sto_rule_kernels)->of[STO_FLOAT64],
                      .rule = sto_rule_of(settings, id),
                      .ball = {.id = settings->constraint, .radius = settings->radius},
                      .searching = sto_uses_line_search(settings, id),
                      .curvature_bound = sto_loss_curvature_bound(&problem->loss),
                      .regrowth = sto_sag_regrowth(problem->rows.count),
                      .average_from = sto_average_from(settings)};
    m->pace = sto_pace_of(&m->rule);
    for (int64_t j = 0; j < problem->features; j++) m->l2 = sto_max(m->l2, sto_term_of(&problem->penalties, j).l2);
    STO_TRY(plan_sampling(m, setup->arena, error));
    allocate_state(m, setup->arena);
    allocate_engine(m, setup->arena);
    STO_TRY(begin(m, setup, error));
    m->observer = setup->observer;
    *solver = sto_review_new(m, setup->arena);
    return *solver ? STO_OK : STO_OUT_OF_MEMORY(error);
}
