#include "linear/newton/woodbury.h"

#include "base/error.h"
#include "linear/newton/cholesky.h"

/* Rows whose products with all earlier rows are taken in one sweep. */
enum { GROUP = 10 };

typedef struct multiplying {
    const sto_woodbury *woodbury;
    const sto_problem *problem;
    double **buffers; /* per thread: GROUP rows as weights, then their scores */
} multiplying;

/* Writes Λ⁻¹ times a centred row, or zeros in its place, and returns what centring takes from its products. */
static double scatter_row(const multiplying *job, int64_t i, double scale, double *weights) {
    const sto_rows *rows = &job->problem->rows;
    const sto_row row = sto_row_at(rows->format, rows, i);
    double shift = 0;
    for (int64_t e = 0; e < row.count; e++) {
        const int64_t j = sto_row_index(rows->format, row, e);
        const double centre = sto_centre(job->problem, j);
        weights[j] = scale * job->woodbury->softness[j] * (sto_row_value(rows->format, row, e) - centre);
        shift += centre * weights[j];
    }
    return shift;
}

static void multiply_rows(void *context, int part, int parts) {
    const multiplying *job = context;
    const sto_problem *problem = job->problem;
    const int64_t count = problem->rows.count, pitch = problem->features;
    double *weights = job->buffers[part], *scores = weights + GROUP * pitch, shifts[GROUP];
    for (int64_t first = part * GROUP; first < count && !sto_watch_cancelled(problem->watch); first += parts * GROUP) {
        const int64_t width = sto_imin(GROUP, count - first);
        for (int64_t r = 0; r < width; r++) shifts[r] = scatter_row(job, first + r, 1, weights + r * pitch);
        memset(scores, 0, (size_t)(count * width) * sizeof *scores);
        problem->row_kernels->scores_by_output(&problem->rows, (sto_span){first, count}, weights, width, pitch, scores);
        for (int64_t r = 0; r < width; r++) {
            for (int64_t i = first; i < count; i++)
                job->woodbury->products[(first + r) * count + i] = scores[(i - first) * width + r] - shifts[r];
            if (!sto_is_dense(problem->rows.format)) scatter_row(job, first + r, 0, weights + r * pitch);
        }
    }
}

/* The formula cancels badly where the penalty is next to nothing, so there it is given a little more. */
static sto_status find_products(sto_woodbury *self, const sto_local *local, sto_error *error) {
    const sto_problem *problem = local->problem;
    for (int64_t c = 0; c < local->count && local->chosen[c] < problem->features; c++) {
        const int64_t j = local->chosen[c];
        const double l2 = sto_term_of(&problem->penalties, j).l2;
        const double size =
            problem->penalties.intercept ? sto_spread(problem, j) : sto_mean_square(problem->columns[j]);
        self->softness[j] =
            1 / sto_max(l2, (l2 > 0 ? 1e-12 : 1e-9) * sto_min(local->totals[0] + local->damping, 1) * size);
    }
    const int parts = sto_pool_parts(problem->pool, (double)problem->entries * (double)problem->rows.count, 1e6);
    sto_arena scratch = {};
    multiplying job = {self, problem, STO_NEW(&scratch, double *, parts)};
    for (int p = 0; p < parts && !scratch.failed; p++)
        job.buffers[p] = STO_NEW(&scratch, double, GROUP *(problem->features + problem->rows.count));
    const bool failed = scratch.failed;
    if (!failed) sto_pool_run(problem->pool, parts, multiply_rows, &job);
    sto_arena_free(&scratch);
    self->l2 = problem->penalties.l2;
    return failed ? STO_OUT_OF_MEMORY(error) : STO_OK;
}

/* A row's curvature is B·Bᵀ, where for softmax  B = diag(√p) - p·√pᵀ.  This is entry (k, l) of Bᵢᵀ·Bⱼ. */
static double coupling(const double *left, const double *right, int64_t outputs, double overlap, int64_t k, int64_t l) {
    if (outputs == 1) return *left * *right;
    return left[k] * right[l] * ((k == l) - sto_square(right[k]) - sto_square(left[l]) + overlap);
}

static void fill_matrix(const sto_woodbury *self, const sto_problem *problem) {
    const int64_t count = problem->rows.count, outputs = problem->outputs, size = count * outputs;
    for (int64_t j = 0; j < count; j++) {
        for (int64_t i = j; i < count; i++) {
            const double *left = self->roots + i * outputs, *right = self->roots + j * outputs;
            const double product = (self->products[j * count + i] + self->softness[problem->features]) *
                                   sqrt(problem->share[i] * problem->share[j]);
            double overlap = 0;
            for (int64_t k = 0; k < outputs; k++) overlap += sto_square(left[k] * right[k]);
            for (int64_t l = 0; l < outputs; l++) {
                for (int64_t k = 0; k < outputs; k++) {
                    self->factor[(j * outputs + l) * size + i * outputs + k] =
                        (i == j && k == l) + product * coupling(left, right, outputs, overlap, k, l);
                }
            }
        }
    }
    sto_mirror(self->factor, size);
}

static bool reserve(sto_woodbury *self, const sto_problem *problem) {
    const int64_t size = sto_score_count(problem);
    self->softness = STO_NEW(&self->arena, double, problem->features + 1);
    self->products = STO_NEW(&self->arena, double, problem->rows.count * problem->rows.count);
    self->roots = STO_NEW(&self->arena, double, size);
    self->factor = STO_NEW(&self->arena, double, size *size);
    self->scores = STO_NEW(&self->arena, double, size);
    self->gradient = STO_NEW(&self->arena, double, sto_weight_count(problem));
    return !self->arena.failed;
}

void sto_woodbury_keep(sto_woodbury *woodbury, const sto_problem *problem, sto_keeper *keeper) {
    if (keeper->loading && !reserve(woodbury, problem)) keeper->failed = true;
    STO_KEEP(keeper, woodbury->l2);
    STO_KEEP_ARRAY(keeper, woodbury->softness, problem->features + 1);
    STO_KEEP_ARRAY(keeper, woodbury->products, problem->rows.count * problem->rows.count);
    STO_KEEP_ARRAY(keeper, woodbury->roots, sto_score_count(problem));
    STO_KEEP_ARRAY(keeper, woodbury->factor, sto_score_count(problem) * sto_score_count(problem));
}

sto_status sto_woodbury_factor(sto_woodbury *woodbury, const sto_local *local, sto_error *error) {
    const sto_problem *problem = local->problem;
    const int64_t size = sto_score_count(problem);
    const bool fresh = !woodbury->products;
    if (fresh && !reserve(woodbury, problem)) return STO_OUT_OF_MEMORY(error);
    if (fresh || woodbury->l2 != problem->penalties.l2) STO_TRY(find_products(woodbury, local, error));
    if (problem->penalties.intercept)
        woodbury->softness[problem->features] = 1 / (1e-8 * local->totals[0] + local->damping);
    for (int64_t at = 0; at < size; at++) {
        const int64_t i = at / problem->outputs, k = at % problem->outputs;
        woodbury->roots[at] =
            sqrt(problem->outputs > 1 ? sto_probability_at(local, i, k)
                                      : sto_curvature_at(problem, local->slopes, local->smoothing, i, 0));
    }
    if (sto_watch_cancelled(problem->watch)) return STO_OK;
    fill_matrix(woodbury, problem);
    if (!sto_watch_cancelled(problem->watch))
        sto_cholesky(local->blas, woodbury->factor, size, 2e-15, woodbury->scores);
    return STO_OK;
}

static void soften(const sto_woodbury *self, const sto_problem *problem, double *vector) {
    for (int64_t j = 0; j <= problem->features; j++) {
        for (int64_t k = 0; k < problem->outputs; k++) {
            vector[j * problem->outputs + k] = self->softness[j] * sto_centred_gradient(problem, vector, j, k);
        }
    }
    sto_uncentre(problem, vector);
}

/* Multiplies each row's scores by √share·Bᵀ on the way in, and by B/√share on the way out. */
static void apply_roots(const sto_woodbury *self, const sto_problem *problem, bool inwards) {
    const int64_t outputs = problem->outputs;
    for (int64_t i = 0; i < problem->rows.count; i++) {
        const double *root = self->roots + i * outputs,
                     scale = inwards ? sqrt(problem->share[i]) : 1 / sqrt(problem->share[i]);
        double *z = self->scores + i * outputs, mean = 0;
        for (int64_t k = 0; outputs > 1 && k < outputs; k++) mean += root[k] * (inwards ? root[k] : 1) * z[k];
        for (int64_t k = 0; k < outputs; k++) z[k] = scale * root[k] * (z[k] - (inwards ? 1 : root[k]) * mean);
    }
}

void sto_woodbury_solve(const sto_woodbury *woodbury, const sto_local *local, double *vector) {
    const sto_problem *problem = local->problem;
    soften(woodbury, problem, vector);
    sto_passes_run(local->passes, (sto_pass){.weights = vector, .scores = woodbury->scores, .product_only = true});
    apply_roots(woodbury, problem, true);
    sto_cholesky_solve(local->blas, woodbury->factor, sto_score_count(problem), woodbury->scores);
    apply_roots(woodbury, problem, false);
    sto_passes_run(local->passes, (sto_pass){.dual = woodbury->scores, .gradient = woodbury->gradient});
    soften(woodbury, problem, woodbury->gradient);
    sto_vector_add(vector, -1, woodbury->gradient, sto_weight_count(problem));
}
