/* The epochs of dual coordinate ascent. state.h explains the method. */
#include "base/error.h"
#include "base/random.h"

#include "linear/choice.h"
#include "linear/sdca/state.h"

enum { MOST_ROUNDS = 16, ORDER_LENGTH = 2048, FEWEST_PROBED = 100, MOST_PROBED = 2000 };

typedef sto_sdca sdca;
typedef sto_sdca_worker worker;
typedef sto_sdca_tally tally;

static const sto_problem *swept(const sdca *self) {
    return self->screen.in_use ? &self->screen.problem : self->problem;
}

static void sweep_part(void *context, int part, int parts) {
    sdca *self = context;
    worker *own = &self->workers[part];
    const sto_problem *problem = self->problem;
    if (self->round == 0) {
        sto_route_deal(&own->route, problem, sto_random_key(problem->settings->seed, self->epochs), part, parts);
    }
    const int64_t work_per_row = sto_entries_per_row(problem) * problem->outputs;
    const int64_t room = sto_imin(ORDER_LENGTH, (1 << 22) / work_per_row + STO_ROUTE_STREAMS);
    own->sweep.problem = swept(self);
    sto_route_cursor cursor = {sto_share(own->route.run_count, self->round, self->rounds), 0};
    while (!sto_watch_cancelled(problem->watch) &&
           (own->sweep.count = sto_route_next(&own->route, &cursor, own->order, room))) {
        self->kernels->run(&own->sweep);
    }
}

static void merge_part(void *context, int part, int parts) {
    sdca *self = context;
    const sto_span span = sto_share(self->problem->features + 1, part, parts);
    self->feature_kernels->merge(self, span);
    if (self->round == self->rounds - 1) self->workers[part].tally = self->feature_kernels->tally(self, span);
}

/* Measures evenly spaced rows. */
static void probe_part(void *context, int part, int parts) {
    sdca *self = context;
    const sto_problem *problem = swept(self);
    const int64_t rows = problem->rows.count, outputs = problem->outputs,
                  probed = sto_imax(sto_imin(MOST_PROBED, sto_imax(FEWEST_PROBED, rows / 8)), rows / 100),
                  stride = parts * (rows / probed | 1);
    double *z = self->workers[part].sweep.scratch;
    tally *sums = &self->workers[part].tally;
    for (int64_t i = stride / parts * part; i < rows && !sto_watch_cancelled(problem->watch); i += stride) {
        sto_row_prefetch(problem->rows.format,
                         sto_row_at(problem->rows.format, &problem->rows, sto_imin(i + 4 * stride, rows - 1)));
        for (int64_t k = 0; k < outputs; k++)
            z[k] = self->weights[problem->features * outputs + k] + (problem->offsets ? problem->offsets[i] : 0);
        problem->row_kernels->scores(&problem->rows, (sto_span){i, i + 1}, self->weights, outputs, z);
        sums->rows_mismatch +=
            problem->share[i] * sto_loss_mismatch(&problem->loss, problem->y[i], z, self->slopes + i * outputs, 1);
        sums->loss += problem->share[i] * sto_loss_row(&problem->loss, problem->y[i], z, z + outputs);
        sums->probed += problem->share[i];
    }
}

static tally take_stock(sdca *self) {
    sto_pool_run(self->problem->pool, self->threads, probe_part, self);
    tally total = {};
    for (int t = 0; t < self->threads; t++) {
        sto_sdca_add_tally(&total, self->workers[t].tally);
        self->workers[t].tally = (tally){};
    }
    if (self->exchange) sto_exchange_tally(self->exchange, &total);
    total.loss /= total.probed;
    total.rows_mismatch /= total.probed;

    /* On separable rows the loss can fall a thousandfold in an epoch. A hold that followed it would let the slopes,
     * which lag, throw the weights far past the optimum. */
    self->tuning.curvature = sto_max(sto_typical_curvature(self->problem, total.loss), 0.7 * self->tuning.curvature);
    return total;
}

/* A warm start takes its slopes from the weights. Weights with no column go straight to where their penalty is least.
 */
static void start_cold_or_warm(sdca *self) {
    const sto_problem *problem = self->problem;
    for (int64_t at = 0; self->warm && at < problem->features * problem->outputs; at++) {
        const int64_t j = at / problem->outputs;
        if (problem->columns[j].mass == 0)
            self->weights[at] = sto_term_minimiser(sto_term_of(&problem->penalties, j), 1, 0);
    }
    if (self->warm)
        sto_passes_run(self->passes,
                       (sto_pass){.weights = self->weights, .slopes = self->slopes, .gradient = self->free});
    if (!self->warm) sto_guess_intercepts(problem, self->weights);
    take_stock(self);
}

/* Takes over the certificate's slopes, since G is known for them in every feature, and leaves G in `free`. */
static void take_certified(sdca *self) {
    const sto_problem *problem = self->problem;
    if (!self->certified.slopes) {
        sto_passes_run(self->passes, (sto_pass){.dual = self->slopes, .gradient = self->free});
        return;
    }
    memcpy(self->slopes, self->certified.slopes, (size_t)sto_score_count(problem) * sizeof *self->slopes);
    memcpy(self->free, self->certified.gradient, (size_t)sto_weight_count(problem) * sizeof *self->free);
}

/* A merge goes through every feature, so there must be many entries per feature between merges. */
static void plan_rounds(sdca *self) {
    const sto_problem *problem = self->problem;
    const bool screened = self->screen.in_use;
    const double entries = (double)(screened ? swept(self)->rows.x.entries : problem->entries);
    const double rounds = entries / self->threads / (2e4 + 6 * ((double)problem->features + 1));
    self->rounds = (int)sto_clamp(rounds, screened ? 2 : 1, MOST_ROUNDS);
    /* At a kink nothing damps the centres, and a faster chase sets them circling. */
    if (!sto_loss_has_kink(&problem->loss)) self->chase = sto_min(screened ? M_SQRT2 : 2, sqrt(self->rounds));
}

static void screen(sdca *self) {
    if (!self->holds || self->exchange) return;
    sto_screen_choose(&self->screen, self->problem, self->weights, self->free);
    plan_rounds(self);
}

static void begin(sdca *self) {
    const sto_problem *problem = self->problem;
    if (self->epochs == 0) {
        start_cold_or_warm(self);
    } else {
        take_certified(self);
        sto_sdca_path_step(&self->path, problem, self->passes,
                           (sto_sdca_point){self->weights, self->slopes, self->free}, self->centres);
        screen(self);
    }
    self->path.strengths[1] = self->path.strengths[0];
    self->path.strengths[0] = problem->penalties.l1 + problem->penalties.l2;
    sto_sdca_tune(self);
}

static bool adopt(sto_solver *solver, const double *slopes, const double *gradient) {
    sdca *self = (sdca *)solver;
    self->certified = (sto_dual_point){.slopes = slopes, .gradient = gradient};
    return sto_screen_is_breached(&self->screen, gradient);
}

static void mend_screen(sdca *self) {
    if (!self->certified.slopes || !sto_screen_is_breached(&self->screen, self->certified.gradient)) return;
    take_certified(self);
    screen(self);
    sto_sdca_restep(self);
}

/* Kinks make progress slow and uneven, but Newton's method does no better on them, so they are given longer: until
 * the gap, falling with the square of the epochs, is too far from the tolerance. On a kinked loss it needs an exact
 * Hessian. */
static bool has_stalled(sdca *self, double epoch, double excess, double objective) {
    sto_sdca_tuning *tuning = &self->tuning;
    if (epoch <= 3 || excess < tuning->record / 2) {
        tuning->record = excess;
        tuning->record_epoch = epoch;
    }
    /* On dense data there is a budget, which can be seen early to be too small. */
    const double halvings_left = log2(excess / (self->tol * objective));
    if (epoch > 6 && epoch + halvings_left * (epoch - tuning->record_epoch) > 2 * self->budget) return true;
    const bool too_large = sto_imin(self->problem->all_rows, self->problem->features + 1) > STO_MOST_UNKNOWNS;
    if (sto_loss_has_kink(&self->problem->loss) && too_large) return !isfinite(excess);
    const bool kinked = sto_loss_has_kink(&self->problem->loss) || self->problem->penalties.l2 == 0;
    const bool out_of_reach = epoch > 100 && epoch * sqrt(tuning->record / (self->tol * objective)) > 600;
    return (kinked && out_of_reach) || epoch - tuning->record_epoch > (kinked ? sto_max(40, epoch / 2) : 10) ||
           !isfinite(excess);
}

static sto_status run_epoch(sto_solver *solver, int64_t epoch, sto_offer *offer, sto_error *) {
    sdca *self = (sdca *)solver;
    epoch == 1 ? begin(self) : mend_screen(self);
    self->certified = (sto_dual_point){};
    self->epochs++;
    for (self->round = 0; self->round < self->rounds && !sto_watch_cancelled(self->problem->watch); self->round++) {
        if (self->exchange) sto_exchange_begin_round(self->exchange, epoch);
        sto_pool_run(self->problem->pool, self->threads, sweep_part, self);
        if (self->exchange) sto_exchange_end_round(self->exchange);
        sto_pool_run(self->problem->pool, self->threads, merge_part, self);
    }
    const tally found = take_stock(self);

    offer->weights = self->weights;
    offer->objective = found.loss + found.penalty;
    offer->excess = found.rows_mismatch + found.weights_mismatch + found.overshoot * found.lasso;
    offer->stalled = self->preconditioned && has_stalled(self, (double)epoch, offer->excess, offer->objective);
    if (!sto_watch_cancelled(self->problem->watch)) sto_sdca_retune(self, epoch, found);
    return STO_OK;
}

static void keep(sto_solver *solver, sto_keeper *keeper) {
    sdca *self = (sdca *)solver;
    const sto_problem *problem = self->problem;
    const size_t cell_bytes = (size_t)(problem->features + 1) * sto_cell_size(problem->outputs);
    self->epochs = sto_keep_count(keeper, self->epochs, INT64_MAX / 2);
    STO_KEEP(keeper, self->tuning);
    STO_KEEP_ARRAY(keeper, self->slopes, sto_score_count(problem));
    STO_KEEP_ARRAY(keeper, self->softness, problem->features + 1);
    STO_KEEP_ARRAY(keeper, self->weights, sto_weight_count(problem));
    STO_KEEP_ARRAY(keeper, self->free, sto_weight_count(problem));
    STO_KEEP_ARRAY(keeper, self->centres, sto_weight_count(problem));
    sto_keep_bytes(keeper, self->workers[0].sweep.cells, cell_bytes);
    for (int t = 1; keeper->loading && t < self->threads; t++)
        memcpy(self->workers[t].sweep.cells, self->workers[0].sweep.cells, cell_bytes);
}

static void write_dual(sto_solver *solver, double *slopes) {
    const sdca *self = (const sdca *)solver;
    memcpy(slopes, self->slopes, (size_t)sto_score_count(self->problem) * sizeof *slopes);
}

static void release(sto_solver *solver) { sto_arena_free(&((sdca *)solver)->screen.arena); }

static void plan_threads(sdca *self) {
    const sto_problem *problem = self->problem;
    const double entries = (double)problem->entries, features = (double)problem->features + 1;
    self->threads = (int)sto_imin(STO_SDCA_THREADS, sto_pool_parts(problem->pool, entries, 2e5 + 4 * features));
    if (entries < 200 * features) self->threads = (int)sto_imin(self->threads, 2);
    plan_rounds(self);
}

static sto_status make(const sto_solver_setup *setup, bool preconditioned, sto_solver **solver, sto_error *error) {
    const sto_problem *problem = setup->problem;
    const int64_t size = sto_weight_count(problem);
    sto_arena *arena = setup->arena;
    sdca *self = STO_NEW(arena, sdca, 1);
    if (!self) return STO_OUT_OF_MEMORY(error);
    *self = (sdca){.base = {.name = "sdca",
                            .epoch = run_epoch,
                            .dual = write_dual,
                            .adopt = adopt,
                            .release = release,
                            .keep = keep,
                            .resumes = true},
                   .problem = problem,
                   .passes = setup->passes,
                   .kernels = STO_PICK_ISA(sto_sweep_kernels),
                   .feature_kernels = STO_PICK_ISA(sto_feature_kernels),
                   .preconditioned = preconditioned,
                   .holds = preconditioned && !sto_is_dense_and_wide(problem),
                   .warm = setup->warm,
                   .tol = setup->tol,
                   .budget = sto_epochs_worth_trying(problem),
                   .threads = 1,
                   .rounds = 1,
                   .chase = 1,

                   .slopes = STO_NEW(arena, double, sto_score_count(problem)),
                   .softness = STO_NEW(arena, double, problem->features + 1),
                   .weights = STO_NEW(arena, double, size),

                   .free = STO_NEW(arena, double, size),
                   .centres = STO_NEW(arena, double, size)};

    if (self->holds) plan_threads(self);
    self->crowd = self->own_crowd = self->threads;
    self->least_counted = sto_max(1, self->threads / 2.0);
    if (problem->link) self->exchange = sto_exchange_new(self, arena);
    for (int t = 0; t < self->threads; t++) {
        worker *own = &self->workers[t];
        own->route = sto_route_new(problem, arena);
        own->order = STO_NEW(arena, int64_t, ORDER_LENGTH);
        own->sweep =
            (sto_sweep){.problem = problem,
                        .order = own->order,
                        .slopes = self->slopes,
                        .cells = sto_arena_alloc(arena, problem->features + 1, sto_cell_size(problem->outputs)),
                        .scratch = STO_NEW(arena, double, 2 * problem->outputs)};
    }
    self->path = sto_sdca_path_new(problem, arena);
    if (arena->failed) return STO_OUT_OF_MEMORY(error);
    memcpy(self->weights, setup->start, (size_t)size * sizeof *self->weights);

    *solver = &self->base;
    return STO_OK;
}

sto_status sto_preconditioned_sdca_new(const sto_solver_setup *setup, sto_solver **solver, sto_error *error) {
    return make(setup, true, solver, error);
}

sto_status sto_sdca_new(const sto_solver_setup *setup, sto_solver **solver, sto_error *error) {
    if (setup->problem->penalties.l2 == 0)
        return STO_FAIL(error, STO_ERROR_SETTING, "sdca needs l2 above 0: use auto or cd");
    return make(setup, false, solver, error);
}
