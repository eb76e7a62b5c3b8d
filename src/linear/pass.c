#include "linear/pass.h"

/* A block stays in the cache between its scores and its gradient. */
enum { BLOCK_ENTRIES = 4096, MOST_BLOCK_ROWS = 256, WORK_PER_THREAD = 60000 };

typedef struct part {
    double *gradient, *scores, *slopes;
    sto_loss_sums sums;
} part;

struct sto_passes {
    const sto_problem *problem;
    sto_pass pass;
    int64_t block_rows;
    int64_t pitch; /* nonzero if weights and gradients are held by output */
    double *weights_by_output;
    int64_t count;
    int part_count;
    part *parts;
};

sto_passes *sto_passes_new(const sto_problem *problem, sto_arena *arena) {
    const int64_t outputs = problem->outputs, rows = problem->rows.count;
    const double work = (double)(problem->entries + 8 * rows) * (double)outputs;
    const int count = sto_pool_parts(problem->pool, work, (double)(WORK_PER_THREAD + 2 * sto_weight_count(problem)));
    sto_passes *passes = STO_NEW(arena, sto_passes, 1);
    part *parts = STO_NEW(arena, part, count);
    if (arena->failed) return nullptr;

    *passes = (sto_passes){.problem = problem, .part_count = count, .parts = parts};
    passes->block_rows = sto_imin(MOST_BLOCK_ROWS, (BLOCK_ENTRIES / sto_entries_per_row(problem) / 4 + 1) * 4);
    if (outputs > 1 && sto_is_dense(problem->rows.format)) {
        passes->pitch = (problem->features + 8) / 8 * 8;
        passes->weights_by_output = STO_NEW(arena, double, passes->pitch *outputs);
    }
    for (int p = 0; p < count; p++) {
        parts[p].gradient = STO_NEW(arena, double, (problem->features + 8) * outputs);
        parts[p].scores = STO_NEW(arena, double, passes->block_rows *outputs);
        parts[p].slopes = STO_NEW(arena, double, passes->block_rows *outputs);
    }
    return arena->failed ? nullptr : passes;
}

/* Where the weight of feature j and output k lies in the pass's own arrays. */
static int64_t place(const sto_passes *passes, int64_t j, int64_t k) {
    return passes->pitch ? k * passes->pitch + j : j * passes->problem->outputs + k;
}

static void score_block(const sto_passes *passes, sto_span block, double *z) {
    const sto_problem *problem = passes->problem;
    const int64_t outputs = problem->outputs, count = block.end - block.begin;
    const double *offsets = passes->pass.product_only ? nullptr : problem->offsets;
    for (int64_t k = 0; k < outputs; k++) {
        const double intercept = passes->pass.weights[problem->features * outputs + k];
        for (int64_t i = 0; i < count; i++) z[i * outputs + k] = intercept + (offsets ? offsets[block.begin + i] : 0);
    }
    if (passes->pitch) {
        problem->row_kernels->scores_by_output(&problem->rows, block, passes->weights_by_output, outputs, passes->pitch,
                                               z);
    } else {
        problem->row_kernels->scores(&problem->rows, block, passes->pass.weights, outputs, z);
    }
}

static sto_loss_sums block_losses(const sto_passes *passes, sto_span block, const double *z, double *slopes) {
    const sto_problem *problem = passes->problem;
    const sto_loss_block rows = {.count = block.end - block.begin,
                                 .y = problem->y + block.begin,
                                 .share = problem->share + block.begin,
                                 .z = z,
                                 .anchors = passes->pass.anchors ? passes->pass.anchors + block.begin : nullptr,
                                 .smoothing = passes->pass.smoothing,
                                 .slopes = slopes};
    return problem->loss_kernels->evaluate(&problem->loss, &rows);
}

static void accumulate_block(const sto_passes *passes, part *self, sto_span block, const double *slopes) {
    const sto_problem *problem = passes->problem;
    const int64_t outputs = problem->outputs;
    double *weighted = self->slopes;
    for (int64_t k = 0; k < outputs; k++) {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t i = 0; i < block.end - block.begin; i++) {
            weighted[i * outputs + k] = problem->share[block.begin + i] * slopes[i * outputs + k];
            sum += weighted[i * outputs + k];
        }
        self->gradient[place(passes, problem->features, k)] += sum;
    }
    if (passes->pitch) {
        problem->row_kernels->accumulate_by_output(&problem->rows, block, weighted, outputs, passes->pitch,
                                                   self->gradient);
    } else {
        problem->row_kernels->accumulate(&problem->rows, block, weighted, outputs, self->gradient);
    }
}

static void run_block(const sto_passes *passes, part *self, sto_span block, sto_loss_sums *sums) {
    const sto_pass *pass = &passes->pass;
    const int64_t at = block.begin * passes->problem->outputs;
    double *z = pass->scores ? pass->scores + at : self->scores;
    double *slopes = pass->slopes ? pass->slopes + at : self->slopes;
    if (pass->weights) score_block(passes, block, z);
    if ((pass->weights || pass->scores) && !pass->product_only) {
        const sto_loss_sums found = block_losses(passes, block, z, slopes);
        sums->exact += found.exact;
        sums->smoothed += found.smoothed;
    }
    if (pass->gradient) accumulate_block(passes, self, block, pass->dual ? pass->dual + at : slopes);
}

static void run_part(void *context, int index, int count) {
    const sto_passes *passes = context;
    const sto_problem *problem = passes->problem;
    part *self = &passes->parts[index];
    if (passes->pass.gradient) {
        memset(self->gradient, 0, (size_t)((problem->features + 8) * problem->outputs) * sizeof(double));
    }
    sto_loss_sums sums = {};
    const sto_span span = sto_share(problem->rows.count, index, count);
    for (int64_t begin = span.begin; begin < span.end; begin += passes->block_rows) {
        if (sto_watch_cancelled(problem->watch)) break;
        run_block(passes, self, (sto_span){begin, sto_imin(begin + passes->block_rows, span.end)}, &sums);
    }
    self->sums = sums;
}

static void gather_gradient(void *context, int index, int count) {
    const sto_passes *passes = context;
    const int64_t outputs = passes->problem->outputs;
    const sto_span span = sto_share(passes->problem->features + 1, index, count);
    for (int64_t j = span.begin; j < span.end; j++) {
        for (int64_t k = 0; k < outputs; k++) {
            double sum = 0;
            for (int p = 0; p < passes->part_count; p++) sum += passes->parts[p].gradient[place(passes, j, k)];
            passes->pass.gradient[j * outputs + k] = sum;
        }
    }
}

static sto_loss_sums sum_over_team(const sto_problem *problem, sto_pass pass, sto_loss_sums own) {
    double losses[] = {own.exact, own.smoothed};
    if (pass.gradient) sto_link_sum(problem->link, pass.gradient, sto_weight_count(problem));
    if (!pass.product_only) sto_link_sum(problem->link, losses, 2);
    return sto_watch_cancelled(problem->watch) ? (sto_loss_sums){NAN, NAN} : (sto_loss_sums){losses[0], losses[1]};
}

sto_loss_sums sto_passes_run(sto_passes *passes, sto_pass pass) {
    const sto_problem *problem = passes->problem;
    passes->pass = pass;
    passes->count++;
    for (int64_t k = 0; passes->pitch && pass.weights && k < problem->outputs; k++) {
        for (int64_t j = 0; j < problem->features; j++) {
            passes->weights_by_output[place(passes, j, k)] = pass.weights[j * problem->outputs + k];
        }
    }
    sto_pool_run(problem->pool, passes->part_count, run_part, passes);
    if (sto_watch_cancelled(problem->watch)) return (sto_loss_sums){NAN, NAN};
    if (pass.gradient) {
        const int count = sto_pool_parts(problem->pool, (double)sto_weight_count(problem), WORK_PER_THREAD);
        sto_pool_run(problem->pool, count, gather_gradient, passes);
    }
    sto_loss_sums total = {};
    for (int p = 0; p < passes->part_count; p++) {
        total.exact += passes->parts[p].sums.exact;
        total.smoothed += passes->parts[p].sums.smoothed;
    }
    return sum_over_team(problem, pass, total);
}

int64_t sto_passes_count(const sto_passes *passes) { return passes->count; }

double sto_penalty_value(const sto_problem *problem, const double *weights) {
    double sum = 0;
    for (int64_t j = 0; j < problem->features; j++) {
        const sto_term term = sto_term_of(&problem->penalties, j);
        for (int64_t k = 0; k < problem->outputs; k++) sum += sto_term_value(term, weights[j * problem->outputs + k]);
    }
    return sum;
}
