#include "linear/newton/gram.h"

#include "base/random.h"
#include "linear/newton/cholesky.h"
#include "linear/newton/gram_kernels.h"

struct sto_gram {
    const sto_local *local;
    sto_gram_shape shape;
    double *levels, *total;
    bool filled;
    sto_gram_weights weights;
    int part_count;
    sto_gram_part *parts;
};

static double mean_entries(const sto_problem *problem, const int64_t *features, int64_t count) {
    double entries = 0;
    for (int64_t c = 0; c < count; c++) entries += problem->columns[features[c]].mass;
    return entries;
}

bool sto_gram_packs(const sto_problem *problem, const int64_t *features, int64_t count) {
    return sto_is_dense(problem->rows.format) || mean_entries(problem, features, count) > 0.2 * (double)count;
}

static sto_gram_shape shape_of(const sto_local *local, const int64_t *features, int64_t count, bool narrow,
                               sto_arena *arena) {
    const sto_problem *problem = local->problem;
    int32_t *place = STO_NEW(arena, int32_t, problem->features + 1);
    double *centres = STO_NEW(arena, double, count);
    for (int64_t c = 0; c < count && !arena->failed; c++) {
        place[features[c]] = (int32_t)c + 1;
        centres[c] = sto_centre(problem, features[c]);
    }
    const sto_gram_way way = !sto_gram_packs(problem, features, count) ? STO_BY_ENTRIES
                             : count < STO_LARGE_FOR_BLAS              ? STO_BY_TILES
                             : narrow                                  ? STO_BY_SSYRK
                                                                       : STO_BY_DSYRK;
    return (sto_gram_shape){.way = way,
                            .blas = local->blas,
                            .features = features,
                            .count = count,
                            .real_count = count - (count > 0 && features[count - 1] == problem->features),
                            .pitch = count + (way == STO_BY_TILES ? -count & (STO_GRAM_TILE - 1) : 0),
                            .place = place,
                            .centres = centres};
}

static size_t number_size(const sto_gram *self) {
    return self->shape.way == STO_BY_SSYRK ? sizeof(float) : sizeof(double);
}

sto_gram *sto_gram_new(const sto_local *local, const int64_t *features, int64_t count, double rows_used, bool narrow,
                       sto_arena *arena) {
    const sto_problem *problem = local->problem;
    sto_gram *self = STO_NEW(arena, sto_gram, 1);
    if (!self) return nullptr;
    *self = (sto_gram){.local = local, .shape = shape_of(local, features, count, narrow, arena)};
    const sto_gram_way way = self->shape.way;
    const double width = way == STO_BY_ENTRIES ? mean_entries(problem, features, count) : (double)count / 5;
    self->part_count =
        sto_pool_parts(problem->pool, rows_used * (width + 4) * (width + 4) + 4 * (double)problem->rows.count,
                       1e5 + 4 * (double)(count * count));
    self->parts = STO_NEW(arena, sto_gram_part, self->part_count);
    self->levels = STO_NEW(arena, double, sto_score_count(problem));
    const int64_t pitch = self->shape.pitch, packed = sto_imin(sto_gram_packed_rows(way), problem->rows.count);
    for (int p = 0; p < self->part_count && !arena->failed; p++) {
        self->parts[p] = (sto_gram_part){.sums = sto_arena_alloc(arena, pitch * pitch, number_size(self)),
                                         .packed = sto_arena_alloc(arena, packed * pitch, number_size(self)),
                                         .values = STO_NEW(arena, double, count),
                                         .places = STO_NEW(arena, int32_t, count)};
    }
    if (arena->failed) return nullptr;
    self->total = way == STO_BY_SSYRK ? STO_NEW(arena, double, count *count) : self->parts[0].sums;
    return self->total ? self : nullptr;
}

/* A pair's weights are products of two of these rows, and a single output's are one of them. */
static void fill_levels(const sto_gram *self, sto_span span, bool pairs) {
    const sto_local local = *self->local;
    const sto_problem problem = *local.problem;
    for (int64_t i = span.begin; i < span.end; i++) {
        const double share = pairs ? sqrt(problem.share[i]) : problem.share[i];
        for (int64_t k = 0; k < problem.outputs; k++) {
            self->levels[k * problem.rows.count + i] =
                share * (pairs ? sto_probability_at(&local, i, k)
                               : sto_curvature_at(&problem, local.slopes, local.smoothing, i, k));
        }
    }
}

typedef struct picker {
    sto_span rows;
    double owed; /* the weight of light rows still to pass before the next is taken */
} picker;

/* Takes a light row about once per unit of weight. Uneven intervals keep it out of step with periodic data. */
static void pick_rows(const sto_gram *self, picker *next, sto_gram_batch *batch) {
    const sto_gram_weights rule = self->weights;
    const double *first = self->levels + rule.first * self->local->problem->rows.count;
    const double *second = self->levels + rule.second * self->local->problem->rows.count;
    int64_t i = next->rows.begin;
    int count = 0;
    double owed = next->owed;
    for (; i < next->rows.end && count < STO_GRAM_BATCH; i++) {
        const double weight = first == second ? first[i] : first[i] * second[i];
        if (!(weight > 0)) continue;
        if (weight < rule.unit) {
            owed -= weight;
            if (owed > 0) continue;
            owed += rule.unit * (0.5 + sto_random_unit(rule.key, i));
        }
        batch->rows[count] = i;
        batch->weights[count++] = sto_max(weight, rule.unit);
    }
    next->rows.begin = i;
    next->owed = owed;
    batch->count = count;
}

static void compute_part(void *context, int index, int count) {
    const sto_gram *self = context;
    const sto_problem *problem = self->local->problem;
    const sto_gram_kernels *kernels = STO_PICK_ISA(sto_gram_kernels);
    memset(self->parts[index].sums, 0, (size_t)(self->shape.pitch * self->shape.pitch) * number_size(self));
    const sto_span span = sto_share(problem->rows.count, index, count);
    if (!self->filled) fill_levels(self, span, self->weights.first != self->weights.second);
    picker next = {span, self->weights.unit * sto_random_unit(self->weights.key, ~span.begin)};
    sto_gram_batch batch;
    while (next.rows.begin < span.end && !sto_watch_cancelled(problem->watch)) {
        pick_rows(self, &next, &batch);
        kernels->add(&problem->rows, &batch, &self->shape, self->parts[index]);
    }
}

/* The total may lie over the first part's sums, each of which is read before anything is written there. */
static void add_up_column(const sto_gram *self, int64_t column) {
    const int64_t count = self->shape.count, from = column * self->shape.pitch;
    double *total = self->total + column * count;
    for (int p = 0; p < self->part_count; p++) {
        const void *sums = self->parts[p].sums;
        for (int64_t row = column; row < count; row++) {
            const double sum = self->shape.way == STO_BY_SSYRK ? ((const float *)sums)[from + row]
                                                               : ((const double *)sums)[from + row];
            total[row] = (p ? total[row] : 0) + sum;
        }
    }
}

const double *sto_gram_compute(sto_gram *gram, sto_gram_weights weights) {
    gram->weights = weights;
    sto_pool_run(gram->local->problem->pool, gram->part_count, compute_part, gram);
    gram->filled = true;
    for (int64_t column = 0; column < gram->shape.count; column++) add_up_column(gram, column);
    sto_mirror(gram->total, gram->shape.count);
    return gram->total;
}
