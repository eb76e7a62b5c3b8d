/* Stochastic dual coordinate ascent. Each row holds a slope a, and with G = Σ share·xᵀ·a the weights are
 *
 *     wⱼ = argmin  Gⱼ·w + termⱼ(w) + (holdⱼ/2)·(w - centreⱼ)².
 *
 * Plain SDCA has no hold, so it crawls when the penalty is weak beside a column's curvature, and cannot do without L2.
 * The hold shortens the steps of such features, and moving the centres after the weights undoes its bias. A hold near
 * the geometric mean of curvature and penalty makes the primal and the dual converge alike.
 *
 * Threads sweep their own rows with their own copies of the weights, and add up their changes after each round. Where
 * several could make the same correction in one round, each counts its own change several times over, and so makes
 * only its share. Nothing races, and a run can be repeated exactly. */
#include "base/error.h"
#include "base/random.h"
#include "linear/choice.h"
#include "linear/sdca/route.h"
#include "linear/sdca/sweep.h"
#include <stdio.h>
#include <stdlib.h>

enum { MOST_THREADS = 4, MOST_ROUNDS = 16, ORDER_LENGTH = 2048, PROBED_ROWS = 2000 };
static double P(const char *name, double value) {
    const char *s = getenv(name);
    return s ? atof(s) : value;
}

/* What the features and a sample of the rows say about the objective and the gap. */
typedef struct tally {
    double penalty, weights_mismatch;
    double overshoot, lasso; /* under L1 alone: the largest share by which a pull exceeds it, and Σ pull·w */
    double loss, rows_mismatch, probed;
} tally;

typedef struct worker {
    sto_route route;
    sto_sweep sweep;
    int64_t *order;
    tally tally;
} worker;

typedef struct sdca {
    sto_solver base;
    const sto_problem *problem;
    sto_passes *passes;
    bool preconditioned, warm;
    int threads, rounds, round;
    worker workers[MOST_THREADS];
    int64_t epochs;

    double *slopes;
    double *softness; /* per feature, 1 / (l2 + hold) */
    double *weights, *free, *centres;
    double pace; /* the share of the way to the weights that the centres go after this round */

    double curvature, boldness, hold, chase;
    int64_t record_epoch;
    double record, stepped_curvature, stepped_l2;
    sto_penalties unit;
    const sto_sweep_kernels *kernels;
} sdca;

/* A column's part in the hold: its typical squared entry, times the root of how often it occurs. */
static double bulk_of(sto_column column) { return column.mass > 0 ? sto_mean_square(column) / sqrt(column.mass) : 0; }

/* How far, on average, a change of a row's slope moves its own score. */
static double mean_reach(const sto_problem *problem, double hold) {
    const int64_t stride = problem->features / 10000 | 1;
    double sum = 0;
    for (int64_t j = 0; j < problem->features; j += stride) {
        const sto_column column = problem->columns[j];
        if (column.mass > 0)
            sum += sto_mean_square(column) / sto_max(sto_term_of(&problem->penalties, j).l2, hold * bulk_of(column));
    }
    return sum * (double)stride / (double)problem->rows.count;
}

/* The hold at which reach times curvature is the boldness. */
static double choose_hold(const sdca *self) {
    double hold = 1e30;
    for (int round = 0; round < 6; round++) hold *= mean_reach(self->problem, hold) * self->curvature / self->boldness;
    return sto_max(hold, 1e-6 * self->curvature / (double)self->problem->rows.count);
}

static double stiffness_of(const sdca *self, int64_t j, sto_term term) {
    const sto_problem *problem = self->problem;
    if (j == problem->features) return sto_max(self->hold, 30 * self->curvature / (double)problem->rows.count);
    return sto_max(term.l2, self->preconditioned || term.l2 == 0 ? self->hold * bulk_of(problem->columns[j]) : 0);
}

/* Sets a feature's steps. They are rounded to float32 first, and the hold follows from them, so nothing is inexact. */
static void set_steps(sdca *self, int64_t j, sto_term term) {
    double softness = sto_clamp(1 / stiffness_of(self, j, term), 1e-36, 1e36);
    const float threshold = (float)(term.l1 * softness);
    if (threshold > 0 && isfinite(threshold)) softness = threshold / term.l1;
    const double corrected =
        self->curvature * sto_mean_square(self->problem->columns[j]) * softness / (self->threads * self->rounds);
    const float step = (float)(softness * (1 + (self->threads - 1) * sto_min(1, sqrt(corrected))));
    self->softness[j] = softness;
    for (int t = 0; t < self->threads; t++) {
        sto_cell *cell = sto_cell_at(self->workers[t].sweep.cells, self->problem->outputs, j);
        cell->step = term.lower < term.upper ? step : 0;
        cell->threshold = threshold;
    }
}

static void set_free(sdca *self, int64_t j, int64_t k, double free) {
    self->free[j * self->problem->outputs + k] = free;
    for (int t = 0; t < self->threads; t++)
        sto_cell_at(self->workers[t].sweep.cells, self->problem->outputs, j)->free[k] = free;
}

/* Sets new steps, keeping G, and centres the hold on the weights. Before the first steps, `free` holds G. */
static void restep_part(void *context, int part, int parts) {
    sdca *self = context;
    const sto_problem *problem = self->problem;
    const sto_span span = sto_share(problem->features + 1, part, parts);
    for (int64_t j = span.begin; j < span.end; j++) {
        const sto_term term = sto_term_of(&problem->penalties, j);
        const double before = self->softness[j];
        if (problem->columns[j].mass > 0) set_steps(self, j, term);
        for (int64_t k = 0, at = j * problem->outputs; k < problem->outputs; k++, at++) {
            if (problem->columns[j].mass == 0) self->weights[at] = sto_term_minimiser(term, 1, 0);
            if (problem->columns[j].mass == 0) continue;
            const double gradient = before > 0
                                        ? (self->centres[at] - self->free[at]) / before -
                                              self->stepped_l2 * sto_term_of(&self->unit, j).l2 * self->centres[at]
                                        : self->free[at];
            const double w = self->centres[at] = self->weights[at];
            set_free(self, j, k, term.lower < term.upper ? w - self->softness[j] * (gradient + term.l2 * w) : w);
        }
    }
}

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

static void count_weight(tally *sums, sto_term term, double w, double pull, bool raw) {
    sums->penalty += sto_term_value(term, w);
    if (raw) return;
    if (term.l2 > 0) {
        sums->weights_mismatch += sto_term_mismatch(term, w, pull);
    } else if (term.l1 > 0) {
        const bool open = isinf(pull > 0 ? term.upper : term.lower);
        if (open) sums->overshoot = sto_max(sums->overshoot, 1 - term.l1 / fabs(pull));
        sums->weights_mismatch += open ? term.l1 * fabs(w) - pull * w : sto_term_mismatch(term, w, pull);
        sums->lasso += open ? pull * w : 0;
    }
}

/* Adds up the threads' changes, and moves the centres. */
static void merge_part(void *context, int part, int parts) {
    sdca *self = context;
    const sto_problem *problem = self->problem;
    const sto_span span = sto_share(problem->features + 1, part, parts);
    const bool last = self->round == self->rounds - 1;
    tally sums = {0};
    for (int64_t j = span.begin; j < span.end; j++) {
        const sto_cell *cell = sto_cell_at(self->workers[0].sweep.cells, problem->outputs, j);
        if (cell->step == 0) continue;
        const sto_term term = sto_term_of(&problem->penalties, j);
        const double softness = self->softness[j], held = 1 - softness * term.l2, counted = softness / cell->step;
        for (int64_t k = 0, at = j * problem->outputs; k < problem->outputs; k++, at++) {
            double change = 0;
            for (int t = 0; t < self->threads; t++)
                change += sto_cell_at(self->workers[t].sweep.cells, problem->outputs, j)->free[k] - self->free[at];
            const double free = self->free[at] + counted * change;
            const double w = self->weights[at] =
                sto_clamp(sto_soft_threshold(free, cell->threshold), term.lower, term.upper);
            if (last)
                count_weight(&sums, term, w, (free - held * self->centres[at]) / softness, sto_is_raw(problem, j));
            const double move = self->chase / self->rounds * (w - self->centres[at]);
            self->centres[at] += move;
            set_free(self, j, k, free + held * move);
        }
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
                        total.loss + own->loss,
                        total.rows_mismatch + own->rows_mismatch,
                        total.probed + own->probed};
        *own = (tally){0};
    }
    total.loss /= total.probed;
    total.rows_mismatch /= total.probed;

    self->curvature = sto_typical_curvature(self->problem, total.loss);
    return total;
}

static void restep(sdca *self) {
    self->hold = choose_hold(self);
    sto_pool_run(self->problem->pool, self->threads, restep_part, self);
    self->stepped_curvature = self->curvature;
    self->stepped_l2 = self->problem->penalties.l2;
}

static void begin(sdca *self) {
    if (self->epochs == 0 && self->warm) {
        sto_passes_run(self->passes,
                       (sto_pass){.weights = self->weights, .slopes = self->slopes, .gradient = self->free});
    }
    if (self->epochs == 0) take_stock(self);
    const double plain = self->problem->penalties.l2 > 0 ? self->curvature * mean_reach(self->problem, 0) : 3;
    self->boldness =
        sto_clamp(P("Q", 0.42) * sqrt(plain), 0.6, 2) / self->chase / sqrt(sto_max(self->threads / 2.0, 1));
    restep(self);
}

/* Too much hold leaves the weights lagging behind the slopes, which shows in where the gap lies. Under L1 alone most of
 * the gap lies with the weights in any case. */
static void retune(sdca *self, int64_t epoch, tally found) {
    const double lag = (found.weights_mismatch + found.overshoot * found.lasso) / found.rows_mismatch;
    const double usual = self->problem->penalties.l2 > 0 ? 2 : P("L", 300);
    const bool lagging = self->preconditioned && epoch > 2 && lag > 3 * usual && self->boldness < 8;
    if (lagging) self->boldness *= sto_min(pow(lag / usual, P("A", 0.2)), 2);
    const bool noisy =
        self->preconditioned && sto_loss_has_kink(&self->problem->loss) && lag < 0.03 && self->boldness > P("N", 0.15);
    if (noisy) self->boldness /= P("F", 1.4);
    if (lagging || noisy || fabs(log(self->curvature / self->stepped_curvature)) > 1) restep(self);
}

/* Kinks make progress slow and uneven, but Newton's method does no better on them, so they are given longer. */
static bool has_stalled(sdca *self, int64_t epoch, double excess) {
    const bool kinked = sto_loss_has_kink(&self->problem->loss) || self->problem->penalties.l2 == 0;
    const int64_t window = kinked ? sto_imax(40, epoch / 2) : 10;
    if (epoch <= 3 || excess < self->record / 2) {
        self->record = excess;
        self->record_epoch = epoch;
    }
    return epoch - self->record_epoch > window || !isfinite(excess);
}

static sto_status run_epoch(sto_solver *solver, int64_t epoch, sto_offer *offer,
                            __attribute__((unused)) sto_error *error) {
    sdca *self = (sdca *)solver;
    offer->weights = self->weights;
    if (epoch == 1) begin(self);

    self->epochs++;
    for (self->round = 0; self->round < self->rounds; self->round++) {

        sto_pool_run(self->problem->pool, self->threads, sweep_part, self);
        sto_pool_run(self->problem->pool, self->threads, merge_part, self);
    }
    const tally found = take_stock(self);
    offer->objective = found.loss + found.penalty;
    offer->excess = found.rows_mismatch + found.weights_mismatch + found.overshoot * found.lasso;
    retune(self, epoch, found);
    if (getenv("V"))
        fprintf(stderr, "%d t=%.3f F=%.6g rows=%.2e pen=%.2e Q=%.2f\n", (int)epoch,
                sto_watch_seconds(self->problem->watch), offer->objective, found.rows_mismatch / offer->objective,
                (offer->excess - found.rows_mismatch) / offer->objective, self->boldness);

    offer->stalled = self->preconditioned && has_stalled(self, epoch, offer->excess);
    return STO_OK;
}

static void write_dual(sto_solver *solver, double *slopes) {
    const sdca *self = (const sdca *)solver;
    memcpy(slopes, self->slopes, (size_t)sto_score_count(self->problem) * sizeof *slopes);
}

/* A merge goes through every feature, so there must be many entries per feature between merges. */
static void plan_threads(sdca *self) {
    const sto_problem *problem = self->problem;
    const double entries = (double)problem->entries, features = (double)problem->features + 1;
    self->threads = (int)sto_imin(MOST_THREADS, sto_pool_parts(problem->pool, entries, 2e5 + 4 * features));
    if (entries < 200 * features) self->threads = (int)sto_imin(self->threads, 2);
    self->rounds = (int)sto_clamp(entries / self->threads / (2e4 + P("RD", 6) * features), 1, MOST_ROUNDS);
    self->chase = sto_min(2, sqrt(self->rounds));
}

static sto_status make(const sto_solver_setup *setup, bool preconditioned, sto_solver **solver, sto_error *error) {
    const sto_problem *problem = setup->problem;
    const int64_t size = sto_weight_count(problem);
    sto_arena *arena = setup->arena;
    sdca *self = STO_NEW(arena, sdca, 1);
    if (!self) return STO_OUT_OF_MEMORY(error);
    *self = (sdca){.base = {.name = "sdca", .epoch = run_epoch, .dual = write_dual, .resumes = true},
                   .problem = problem,
                   .passes = setup->passes,
                   .kernels = STO_PICK_ISA(sto_sweep_kernels),
                   .preconditioned = preconditioned,
                   .warm = setup->warm,
                   .threads = 1,
                   .rounds = 1,
                   .chase = 1,
                   .unit = problem->penalties,
                   .slopes = STO_NEW(arena, double, sto_score_count(problem)),
                   .softness = STO_NEW(arena, double, problem->features + 1),
                   .weights = STO_NEW(arena, double, size),
                   .free = STO_NEW(arena, double, size),
                   .centres = STO_NEW(arena, double, size)};
    self->unit.l2 = 1;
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
    if (!setup->warm) sto_guess_intercepts(problem, self->weights);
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
