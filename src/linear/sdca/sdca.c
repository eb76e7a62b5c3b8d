/* The epochs of dual coordinate ascent. state.h explains the method. */
#include "base/error.h"
#include "base/random.h"
#include "linear/certificate.h"
#include "linear/choice.h"
#include "linear/sdca/state.h"

enum { MOST_ROUNDS = 16, ORDER_LENGTH = 2048, PROBED_ROWS = 2000 };

typedef sto_sdca sdca;
typedef sto_sdca_worker worker;
typedef sto_sdca_tally tally;

static void sweep_part(void *context, int part, int parts) {
    sdca *self = context;
    worker *own = &self->workers[part];
    const sto_problem *problem = self->problem;
    if (self->round == 0) {
        sto_route_deal(&own->route, problem, sto_random_key(problem->settings->seed, self->epochs), part, parts);
    }
    const int64_t work_per_row = (problem->entries / problem->rows.count + 1) * problem->outputs;
    const int64_t room = sto_imin(ORDER_LENGTH, (1 << 22) / work_per_row + STO_ROUTE_STREAMS);
    sto_route_cursor cursor = {sto_share(own->route.run_count, self->round, self->rounds), 0};
    while (!sto_watch_cancelled(problem->watch) &&
           (own->sweep.count = sto_route_next(&own->route, &cursor, own->order, room))) {
        self->kernels->run(&own->sweep);
    }
}

static void count_weight(tally *sums, const sto_problem *problem, int64_t j, double w, double pull) {
    const sto_term term = sto_term_of(&problem->penalties, j);
    sums->penalty += sto_term_value(term, w);
    if (sto_is_raw(problem, j)) return;
    if (term.l2 > 0) {
        sums->weights_mismatch += sto_term_mismatch(term, w, pull);
    } else if (term.l1 > 0) {
        const bool open = isinf(pull > 0 ? term.upper : term.lower);
        if (open) sums->overshoot = sto_max(sums->overshoot, 1 - term.l1 / fabs(pull));
        sums->weights_mismatch += open ? term.l1 * fabs(w) - pull * w : sto_term_mismatch(term, w, pull);
        sums->lasso += open ? pull * w : 0;
        sums->margin_cost += term.l1 * fabs(w) * sqrt(problem->columns[j].mass);
    }
}

/* Adds up the threads' changes to one feature, and moves its centres. */
static void merge_feature(sdca *self, int64_t j, tally *sums) {
    const sto_problem *problem = self->problem;
    const sto_cell *cell = sto_sdca_cell(self, 0, j);
    const sto_term term = sto_term_of(&problem->penalties, j);
    const double softness = self->softness[j], held = 1 - softness * term.l2, counted = softness / cell->step;
    for (int64_t k = 0, at = j * problem->outputs; k < problem->outputs; k++, at++) {
        double change = 0;
        for (int t = 0; t < self->threads; t++) change += sto_sdca_cell(self, t, j)->free[k] - self->free[at];
        const double free = self->free[at] + counted * change;
        const double w = self->weights[at] =
            sto_clamp(sto_soft_threshold(free, cell->threshold), term.lower, term.upper);
        if (sums) count_weight(sums, problem, j, w, (free - held * self->centres[at]) / softness);

        const double move = self->chase / self->rounds * (w - self->centres[at]);
        self->centres[at] += move;
        self->free[at] = free + held * move;
        for (int t = 0; t < self->threads; t++) sto_sdca_cell(self, t, j)->free[k] = self->free[at];
    }
}

static void merge_part(void *context, int part, int parts) {
    sdca *self = context;
    const sto_span span = sto_share(self->problem->features + 1, part, parts);
    tally sums = {0};
    for (int64_t j = span.begin; j < span.end; j++) {
        if (sto_sdca_cell(self, 0, j)->step > 0) merge_feature(self, j, self->round == self->rounds - 1 ? &sums : NULL);
    }
    self->workers[part].tally = sums;
}

/* Measures evenly spaced rows. */
static void probe_part(void *context, int part, int parts) {
    sdca *self = context;
    const sto_problem *problem = self->problem;
    const int64_t rows = problem->rows.count, outputs = problem->outputs,
                  stride = parts * (rows / sto_imax(PROBED_ROWS, rows / 100) | 1);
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
    tally total = {0};
    for (int t = 0; t < self->threads; t++) {
        tally *own = &self->workers[t].tally;
        total = (tally){total.penalty + own->penalty,
                        total.weights_mismatch + own->weights_mismatch,
                        sto_max(total.overshoot, own->overshoot),
                        total.lasso + own->lasso,
                        total.margin_cost + own->margin_cost,
                        total.loss + own->loss,
                        total.rows_mismatch + own->rows_mismatch,
                        total.probed + own->probed};
        *own = (tally){0};
    }
    total.loss /= total.probed;
    total.rows_mismatch /= total.probed;

    self->tuning.curvature = sto_typical_curvature(self->problem, total.loss);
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

static void extend(double *now, double *earlier, double reach) {
    const double last = *now;
    *now += reach * (last - *earlier);
    *earlier = last;
}

/* Solutions move almost in a straight line along a path, so the next one is sought ahead of the last two. */
static void step_along_path(sdca *self) {
    const sto_problem *problem = self->problem;
    const double strength = problem->penalties.l1 + problem->penalties.l2, *before = self->strengths;
    const double reach =
        before[1] != before[0] && before[1] > 0 ? sto_clamp((strength - before[0]) / (before[0] - before[1]), 0, 1) : 0;
    for (int64_t at = 0; at < sto_weight_count(problem); at++) {
        const sto_term term = sto_term_of(&problem->penalties, at / problem->outputs);
        extend(&self->weights[at], &self->earlier_weights[at], reach);
        const bool crossed = term.l1 > 0 && self->weights[at] * self->earlier_weights[at] <= 0;
        self->weights[at] = sto_clamp(crossed ? 0 : self->weights[at], term.lower, term.upper);
    }
    for (int64_t at = 0; at < sto_score_count(problem); at++)
        extend(&self->slopes[at], &self->earlier_slopes[at], reach);
    if (reach == 0) return;
    sto_make_dual_feasible(problem, self->slopes, self->workers[0].sweep.scratch);
    sto_passes_run(self->passes, (sto_pass){.dual = self->slopes, .gradient = self->free});
    memset(self->softness, 0, (size_t)(problem->features + 1) * sizeof *self->softness);
}

static void begin(sdca *self) {
    if (self->epochs == 0) start_cold_or_warm(self);
    if (self->epochs > 0) step_along_path(self);
    self->strengths[1] = self->strengths[0];
    self->strengths[0] = self->problem->penalties.l1 + self->problem->penalties.l2;
    sto_sdca_tune(self);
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
    const bool too_large = sto_imin(self->problem->rows.count, self->problem->features + 1) > STO_MOST_UNKNOWNS;
    if (sto_loss_has_kink(&self->problem->loss) && too_large) return !isfinite(excess);
    const bool kinked = sto_loss_has_kink(&self->problem->loss) || self->problem->penalties.l2 == 0;
    const bool out_of_reach = epoch > 100 && epoch * sqrt(tuning->record / (self->tol * objective)) > 600;
    return (kinked && out_of_reach) || epoch - tuning->record_epoch > (kinked ? sto_max(40, epoch / 2) : 10) ||
           !isfinite(excess);
}

static sto_status run_epoch(sto_solver *solver, int64_t epoch, sto_offer *offer,
                            __attribute__((unused)) sto_error *error) {
    sdca *self = (sdca *)solver;
    if (epoch == 1) begin(self);
    self->epochs++;
    for (self->round = 0; self->round < self->rounds && !sto_watch_cancelled(self->problem->watch); self->round++) {
        sto_pool_run(self->problem->pool, self->threads, sweep_part, self);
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

/* A merge goes through every feature, so there must be many entries per feature between merges. */
static void plan_threads(sdca *self) {
    const sto_problem *problem = self->problem;
    const double entries = (double)problem->entries, features = (double)problem->features + 1;
    self->threads = (int)sto_imin(STO_SDCA_THREADS, sto_pool_parts(problem->pool, entries, 2e5 + 4 * features));
    if (entries < 200 * features) self->threads = (int)sto_imin(self->threads, 2);
    self->rounds = (int)sto_clamp(entries / self->threads / (2e4 + 6 * features), 1, MOST_ROUNDS);
    /* At a kink nothing damps the centres, and a faster chase sets them circling. */
    if (!sto_loss_has_kink(&problem->loss)) self->chase = sto_min(2, sqrt(self->rounds));
}

static sto_status make(const sto_solver_setup *setup, bool preconditioned, sto_solver **solver, sto_error *error) {
    const sto_problem *problem = setup->problem;
    const int64_t size = sto_weight_count(problem);
    sto_arena *arena = setup->arena;
    sdca *self = STO_NEW(arena, sdca, 1);
    if (!self) return STO_OUT_OF_MEMORY(error);
    *self = (sdca){.base = {.name = "sdca", .epoch = run_epoch, .dual = write_dual, .keep = keep, .resumes = true},
                   .problem = problem,
                   .passes = setup->passes,
                   .kernels = STO_PICK_ISA(sto_sweep_kernels),
                   .preconditioned = preconditioned,
                   .warm = setup->warm,
                   .tol = setup->tol,
                   .budget = sto_epochs_worth_trying(problem),
                   .threads = 1,
                   .rounds = 1,
                   .chase = 1,

                   .slopes = STO_NEW(arena, double, sto_score_count(problem)),
                   .softness = STO_NEW(arena, double, problem->features + 1),
                   .weights = STO_NEW(arena, double, size),
                   .earlier_weights = STO_NEW(arena, double, size),
                   .earlier_slopes = STO_NEW(arena, double, sto_score_count(problem)),
                   .free = STO_NEW(arena, double, size),
                   .centres = STO_NEW(arena, double, size)};

    if (preconditioned) plan_threads(self);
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
