/* Stochastic dual coordinate ascent. Each row holds a slope a, and with G = Σ share·xᵀ·a the weights are
 *
 *     wⱼ = argmin  Gⱼ·w + termⱼ(w) + (holdⱼ/2)·(w - centreⱼ)².
 *
 * Plain SDCA has no hold, so it crawls when the penalty is weak beside a column's curvature, and cannot do without L2.
 * The hold shortens the steps of such features, and moving the centres to the weights after each epoch undoes its
 * bias. A hold near the geometric mean of curvature and penalty makes the primal and the dual converge alike. */
#include "base/error.h"
#include "base/random.h"
#include "linear/choice.h"
#include "linear/sdca/sweep.h"
#include <stdio.h>
#include <stdlib.h>

enum { RUN_LENGTH = 8, ENTRIES_PER_CHECK = 1 << 19, PROBED_ROWS = 4000 };
static double P(const char *name, double value) {
    const char *s = getenv(name);
    return s ? atof(s) : value;
}

typedef struct sdca {
    sto_solver base;
    const sto_problem *problem;
    sto_passes *passes;
    bool preconditioned, warm, begun;
    double tol;
    sto_sweep sweep;
    int64_t *runs, epochs;
    double *weights, *centres, *gradient;
    double *previous; /* the weights an epoch earlier */
    double loss, momentum;
    double history[8];
} sdca;

static double *state_of(const sdca *self, int64_t j) { return self->sweep.state + j * (self->problem->outputs + 1); }

/* A column's weight in the metric: its typical squared entry, times the root of how often it occurs. */
static double bulk_of(sto_column column) { return column.mass > 0 ? sto_mean_square(column) / sqrt(column.mass) : 0; }

/* The mean over rows of how far a change of slope moves the row's own score. */
static double mean_reach(const sto_problem *problem, double hold, int64_t stride) {
    double sum = 0;
    for (int64_t j = 0; j < problem->features; j += stride) {
        const sto_column column = problem->columns[j];
        if (column.mass > 0)
            sum += sto_mean_square(column) / sto_max(sto_term_of(&problem->penalties, j).l2, hold * bulk_of(column));
    }
    return (sum * (double)stride + 1 / hold) / (double)problem->rows.count;
}

static double choose_hold(const sdca *self) {
    const sto_problem *problem = self->problem;
    const double target = P("Q", 0.5) / sto_typical_curvature(problem, self->loss);
    const int64_t stride = problem->features / 20000 | 1;
    double hold = 1e30;
    for (int round = 0; round < 6; round++) hold *= mean_reach(problem, hold, stride) / target;
    return hold;
}

/* Sets the steps for the current penalty, and the state from G and the centres. */
static void set_steps(sdca *self) {
    const sto_problem *problem = self->problem;
    const double hold = choose_hold(self), intercept_hold = sto_max(hold, sto_typical_curvature(problem, self->loss) /
                                                                              (double)problem->rows.count * 30);
    for (int64_t j = 0; j <= problem->features; j++) {
        const sto_term term = sto_term_of(&problem->penalties, j);
        const bool held = self->preconditioned || term.l2 == 0;
        const double stiffness =
            j == problem->features ? intercept_hold : sto_max(term.l2, held ? hold * bulk_of(problem->columns[j]) : 0);
        double *state = state_of(self, j);
        state[0] = stiffness > 0 && term.lower < term.upper ? 1 / stiffness : 0;
        for (int64_t k = 0, at = j * problem->outputs; k < problem->outputs; k++, at++) {
            self->centres[at] = self->previous[at] = self->weights[at];
            state[k + 1] = state[0] * ((stiffness - term.l2) * self->centres[at] - self->gradient[at]);
        }
    }
}

/* Reads the weights and G off the state, and returns the penalty's value and mismatch. */
static sto_interval read_state(sdca *self) {
    const sto_problem *problem = self->problem;
    double value = 0, mismatch = 0, scale = 1, size = 0;
    for (int64_t j = 0; j <= problem->features; j++) {
        const sto_term term = sto_term_of(&problem->penalties, j);
        const double *state = state_of(self, j);
        const double stiffness = state[0] > 0 ? 1 / state[0] : term.l2;
        for (int64_t k = 0, at = j * problem->outputs; k < problem->outputs; k++, at++) {
            const double w = self->weights[at] = sto_swept_weight(term, state[0], state[k + 1]);
            const double pull = stiffness * state[k + 1] - (stiffness - term.l2) * self->centres[at];
            self->gradient[at] = -pull;
            value += sto_term_value(term, w);
            if (term.l2 > 0) mismatch += sto_term_mismatch(term, w, pull);
            if (term.l2 > 0 || term.l1 == 0) continue;
            if (isinf(sto_term_minimiser(term, 0, pull))) scale = sto_min(scale, term.l1 / fabs(pull));
            mismatch += term.l1 * fabs(w) - pull * w;
            size += pull * w;
        }
    }
    return (sto_interval){value, mismatch + (1 - scale) * size};
}

static void move_centres(sdca *self) {
    const sto_problem *problem = self->problem;
    for (int64_t j = 0; j <= problem->features; j++) {
        double *state = state_of(self, j);
        const double held = state[0] > 0 ? 1 - state[0] * sto_term_of(&problem->penalties, j).l2 : 0;
        for (int64_t k = 0, at = j * problem->outputs; k < problem->outputs; k++, at++) {
            const double centre = self->weights[at] + self->momentum * (self->weights[at] - self->previous[at]);
            state[k + 1] += held * (centre - self->centres[at]);
            self->centres[at] = centre;
            self->previous[at] = self->weights[at];
        }
    }
}

/* Estimates the mean loss and the rows' mismatch from evenly spaced rows. */
static double probe_rows(sdca *self) {
    const sto_problem *problem = self->problem;
    const int64_t outputs = problem->outputs,
                  stride = problem->rows.count / sto_imax(PROBED_ROWS, problem->rows.count / 64) | 1;
    double *z = self->sweep.scratch, loss = 0, mismatch = 0, seen = 0;
    for (int64_t i = 0; i < problem->rows.count; i += stride) {
        const int64_t ahead = sto_imin(i + 4 * stride, problem->rows.count - 1);
        sto_row_prefetch(problem->rows.format, sto_row_at(problem->rows.format, &problem->rows, ahead));
        for (int64_t k = 0; k < outputs; k++)
            z[k] = self->weights[problem->features * outputs + k] + (problem->offsets ? problem->offsets[i] : 0);
        problem->row_kernels->scores(&problem->rows, (sto_span){i, i + 1}, self->weights, outputs, z);
        mismatch += problem->share[i] *
                    sto_loss_mismatch(&problem->loss, problem->y[i], z, self->sweep.slopes + i * outputs, 1);
        loss += problem->share[i] * sto_loss_row(&problem->loss, problem->y[i], z, z + outputs);
        seen += problem->share[i];
    }
    self->loss = loss / seen;
    return mismatch / seen;
}

static void sweep_rows(sdca *self) {
    const sto_problem *problem = self->problem;
    sto_shuffle(sto_random_key(problem->settings->seed, ++self->epochs), self->runs, self->sweep.run_count);
    const int64_t per_run = (problem->entries / problem->rows.count + 8) * problem->outputs * self->sweep.run_length;
    const int64_t stride = ENTRIES_PER_CHECK / per_run + 1;
    sto_sweep piece = self->sweep;
    for (int64_t r = 0; r < self->sweep.run_count && !sto_watch_cancelled(problem->watch); r += stride) {
        piece.runs = self->runs + r;
        piece.run_count = sto_imin(stride, self->sweep.run_count - r);
        STO_PICK_ISA(sto_sweep_kernels)->run(&piece);
    }
}

static sto_status run_epoch(sto_solver *solver, int64_t epoch, sto_offer *offer,
                            __attribute__((unused)) sto_error *error) {
    sdca *self = (sdca *)solver;
    offer->weights = self->weights;
    if (!self->begun && self->warm) {
        sto_passes_run(self->passes,
                       (sto_pass){.weights = self->weights, .slopes = self->sweep.slopes, .gradient = self->gradient});
    }
    if (!self->begun) probe_rows(self);
    self->begun = true;
    self->momentum = epoch > P("M0", 2) && self->preconditioned ? P("M", 0) : 0;
    if (epoch == 1 || epoch == P("R", 0))
        set_steps(self);
    else
        move_centres(self);
    sweep_rows(self);
    const sto_interval penalty = read_state(self);
    const double mismatch = probe_rows(self);
    offer->objective = self->loss + penalty.low;
    offer->excess = mismatch + penalty.high;
    if (getenv("V"))
        fprintf(stderr, "%d t=%.3f F=%.6g rows=%.2e pen=%.2e\n", (int)epoch, sto_watch_seconds(self->problem->watch),
                offer->objective, mismatch / offer->objective, penalty.high / offer->objective);

    const double earlier = self->history[epoch % 8];
    self->history[epoch % 8] = offer->excess;
    offer->stalled =
        self->preconditioned && ((epoch > 16 && !(offer->excess < earlier / 2)) || !isfinite(offer->excess));
    return STO_OK;
}

static void write_dual(sto_solver *solver, double *slopes) {
    const sdca *self = (const sdca *)solver;
    memcpy(slopes, self->sweep.slopes, (size_t)sto_score_count(self->problem) * sizeof *slopes);
}

/* A heavy row is visited about as often as its copies would be, up to a point. */
static int64_t list_runs(const sto_problem *problem, int64_t length, int64_t *runs) {
    int64_t count = 0;
    for (int64_t first = 0; first < problem->rows.count; first += length) {
        const int64_t visits = 1 + (int64_t)(problem->share[first] * (double)problem->rows.count / 2);
        for (int64_t visit = 0; visit < visits; visit++, count++) {
            if (runs) runs[count] = first;
        }
    }
    return count;
}

sto_status sto_preconditioned_sdca_new(const sto_solver_setup *setup, sto_solver **solver, sto_error *error) {
    const sto_problem *problem = setup->problem;
    const int64_t size = sto_weight_count(problem);
    const int64_t length = problem->equal_shares && problem->rows.count > 50000 ? (int64_t)P("RL", RUN_LENGTH) : 1,
                  run_count = list_runs(problem, length, NULL);
    sdca *self = STO_NEW(setup->arena, sdca, 1);
    if (!self) return STO_OUT_OF_MEMORY(error);
    *self = (sdca){.base = {.name = "sdca", .epoch = run_epoch, .dual = write_dual, .resumes = true},
                   .problem = problem,
                   .passes = setup->passes,
                   .preconditioned = true,
                   .warm = setup->warm,
                   .tol = setup->tol,
                   .sweep = {.problem = problem,
                             .run_count = run_count,
                             .run_length = length,
                             .slopes = STO_NEW(setup->arena, double, sto_score_count(problem)),
                             .state = STO_NEW(setup->arena, double, size + problem->features + 1),
                             .scratch = STO_NEW(setup->arena, double, 2 * problem->outputs)},
                   .runs = STO_NEW(setup->arena, int64_t, run_count),
                   .weights = STO_NEW(setup->arena, double, size),
                   .centres = STO_NEW(setup->arena, double, size),
                   .previous = STO_NEW(setup->arena, double, size),
                   .gradient = STO_NEW(setup->arena, double, size)};
    if (setup->arena->failed) return STO_OUT_OF_MEMORY(error);
    list_runs(problem, length, self->runs);
    memcpy(self->weights, setup->start, (size_t)size * sizeof *self->weights);
    if (!setup->warm) sto_guess_intercepts(problem, self->weights);
    *solver = &self->base;
    return STO_OK;
}

sto_status sto_sdca_new(const sto_solver_setup *setup, sto_solver **solver, sto_error *error) {
    if (setup->problem->penalties.l2 == 0)
        return STO_FAIL(error, STO_ERROR_SETTING, "sdca needs l2 above 0: use auto or cd");
    STO_TRY(sto_preconditioned_sdca_new(setup, solver, error));
    ((sdca *)*solver)->preconditioned = false;
    return STO_OK;
}
