#include "linear/newton/gram.h"

#include "base/random.h"
#include "linear/newton/cholesky.h"

enum { BATCH = 256, PICKED = 1024, ROWS_AHEAD = 4 };

typedef struct part {
    double *sums;
    float *narrow_sums;
    void *packed; /* BATCH rows for the BLAS */
    int waiting;
    double *values;  /* one row's chosen entries ... */
    int32_t *places; /* ... and where they go */
} part;

struct sto_gram {
    const sto_local *local;
    const int64_t *features;
    int64_t count, real_count; /* with and without the intercept */
    int32_t *place;            /* of each feature among the chosen, plus 1 */
    double *centres, *levels;
    bool packs, narrow, filled;
    sto_gram_weights weights;
    int part_count;
    part *parts;
};

static double mean_entries(const sto_problem *problem, const int64_t *features, int64_t count) {
    double entries = 0;
    for (int64_t c = 0; c < count; c++) entries += problem->columns[features[c]].mass;
    return entries;
}

bool sto_gram_packs(const sto_problem *problem, const int64_t *features, int64_t count) {
    return sto_is_dense(problem->rows.format) || mean_entries(problem, features, count) > 0.2 * (double)count;
}

sto_gram *sto_gram_new(const sto_local *local, const int64_t *features, int64_t count, double rows_used, bool narrow,
                       sto_arena *arena) {
    const sto_problem *problem = local->problem;
    sto_gram *self = STO_NEW(arena, sto_gram, 1);
    if (!self) return NULL;
    *self = (sto_gram){.local = local, .features = features, .count = count};
    self->real_count = count - (count > 0 && features[count - 1] == problem->features);
    self->packs = sto_gram_packs(problem, features, count);
    self->narrow = narrow && self->packs;
    const double width = self->packs ? (double)count / 5 : mean_entries(problem, features, count);
    self->part_count =
        sto_pool_parts(problem->pool, rows_used * (width + 4) * (width + 4) + 4 * (double)problem->rows.count,
                       1e5 + 4 * (double)(count * count));
    self->parts = STO_NEW(arena, part, self->part_count);
    self->place = STO_NEW(arena, int32_t, problem->features + 1);
    self->levels = STO_NEW(arena, double, sto_score_count(problem));
    self->centres = STO_NEW(arena, double, count);
    for (int p = 0; p < self->part_count && !arena->failed; p++) {
        self->parts[p] =
            (part){.sums = STO_NEW(arena, double, p == 0 || !self->narrow ? count * count : 0),
                   .narrow_sums = STO_NEW(arena, float, self->narrow ? count *count : 0),
                   .packed = STO_NEW(arena, double, self->packs ? sto_imin(BATCH, problem->rows.count) * count : 0),
                   .values = STO_NEW(arena, double, count),
                   .places = STO_NEW(arena, int32_t, count)};
    }
    if (arena->failed) return NULL;
    for (int64_t c = 0; c < count; c++) {
        self->place[features[c]] = (int32_t)c + 1;
        self->centres[c] = sto_centre(problem, features[c]);
    }
    return self;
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

/* Rows chosen ahead of use, so that they can be prefetched. */
typedef struct picker {
    sto_span rows;
    double owed; /* the weight of light rows still to pass before the next is taken */
    int64_t count, picked[PICKED];
    double weights[PICKED];
} picker;

/* Takes a light row about once per unit of weight. Uneven intervals keep it out of step with periodic data. */
static void pick_rows(const sto_gram *self, picker *next) {
    const sto_gram_weights rule = self->weights;
    const double *first = self->levels + rule.first * self->local->problem->rows.count;
    const double *second = self->levels + rule.second * self->local->problem->rows.count;
    int64_t i = next->rows.begin, count = 0;
    double owed = next->owed;
    for (; i < next->rows.end && count < PICKED; i++) {
        const double weight = first == second ? first[i] : first[i] * second[i];
        if (!(weight > 0)) continue;
        if (weight < rule.unit) {
            if ((owed -= weight) > 0) continue;
            owed += rule.unit * (0.5 + sto_random_unit(rule.key, i));
        }
        next->picked[count] = i;
        next->weights[count++] = sto_max(weight, rule.unit);
    }
    next->rows.begin = i;
    next->owed = owed;
    next->count = count;
}

/* Writes scale times the row's chosen entries, centred, and returns how many there are. Dense rows write no places. */
STO_INLINE int64_t select_entries(sto_format format, const sto_gram *self, int64_t i, double scale,
                                  double *restrict values, int32_t *restrict places) {
    const sto_row row = sto_row_at(format, &self->local->problem->rows, i);
    int64_t count = sto_is_dense(format) ? self->real_count : 0;
    if (count == row.count) {
        for (int64_t c = 0; c < count; c++) values[c] = scale * (sto_row_value(format, row, c) - self->centres[c]);
    } else if (sto_is_dense(format)) {
        for (int64_t c = 0; c < count; c++)
            values[c] = scale * (sto_row_value(format, row, self->features[c]) - self->centres[c]);
    }
    for (int64_t e = 0; !sto_is_dense(format) && e < row.count; e++) {
        const int32_t place = self->place[sto_row_index(format, row, e)] - 1;
        if (place < 0) continue;
        places[count] = place;
        values[count++] = scale * (sto_row_value(format, row, e) - self->centres[place]);
    }
    if (self->real_count == self->count) return count;
    places[count] = (int32_t)self->real_count;
    values[count] = scale;
    return count + 1;
}

static void flush(const sto_gram *self, part *own) {
    const int size = (int)self->count;
    if (own->waiting && self->narrow) {
        self->local->blas->ssyrk("L", "N", &size, &own->waiting, &(float){1}, own->packed, &size, &(float){1},
                                 own->narrow_sums, &size);
    } else if (own->waiting) {
        self->local->blas->dsyrk("L", "N", &size, &own->waiting, &(double){1}, own->packed, &size, &(double){1},
                                 own->sums, &size);
    }
    own->waiting = 0;
}

/* Spreads selected entries out to their places, from the back so that none is overwritten. */
static void spread_out(double *values, const int32_t *places, int64_t entries, int64_t size) {
    for (int64_t e = entries - 1, end = size; e >= -1; e--) {
        const int64_t place = e >= 0 ? places[e] : -1;
        if (e >= 0) values[place] = values[e];
        memset(values + place + 1, 0, (size_t)(end - place - 1) * sizeof *values);
        end = place;
    }
}

static void add_row(const sto_gram *self, part *own, int64_t i, double weight) {
    const sto_format format = self->local->problem->rows.format;
    const int64_t size = self->count;
    double *values = self->packs && !self->narrow ? (double *)own->packed + own->waiting * size : own->values;
    const int64_t entries = STO_BY_FORMAT(format, select_entries, self, i, sqrt(weight), values, own->places);
    if (!self->packs) {
        for (int64_t e = 0; e < entries; e++) {
            double *column = own->sums + own->places[e] * size;
            const double value = values[e];
            for (int64_t other = e; other < entries; other++) column[own->places[other]] += value * values[other];
        }
        return;
    }
    if (entries < size) spread_out(values, own->places, entries, size);
    float *narrowed = (float *)own->packed + own->waiting * size;
    for (int64_t c = 0; self->narrow && c < size; c++) narrowed[c] = (float)values[c];
    if (++own->waiting == BATCH) flush(self, own);
}

static void compute_part(void *context, int index, int count) {
    const sto_gram *self = context;
    const sto_problem *problem = self->local->problem;
    part *own = &self->parts[index];
    memset(self->narrow ? (void *)own->narrow_sums : (void *)own->sums, 0,
           (size_t)(self->count * self->count) * (self->narrow ? sizeof(float) : sizeof(double)));
    own->waiting = 0;
    const sto_span span = sto_share(problem->rows.count, index, count);
    if (!self->filled) fill_levels(self, span, self->weights.first != self->weights.second);
    picker next;
    next.rows = span;
    next.owed = self->weights.unit * sto_random_unit(self->weights.key, ~span.begin);
    while (next.rows.begin < span.end) {
        pick_rows(self, &next);
        for (int64_t r = 0; r < next.count; r++) {
            if (r % BATCH == 0 && sto_watch_cancelled(problem->watch)) return;
            const int64_t ahead = next.picked[sto_imin(r + ROWS_AHEAD, next.count - 1)];
            sto_row_prefetch(problem->rows.format, sto_row_at(problem->rows.format, &problem->rows, ahead));
            add_row(self, own, next.picked[r], next.weights[r]);
        }
    }
    flush(self, own);
}

const double *sto_gram_compute(sto_gram *gram, sto_gram_weights weights) {
    gram->weights = weights;
    sto_pool_run(gram->local->problem->pool, gram->part_count, compute_part, gram);
    gram->filled = true;
    double *total = gram->parts[0].sums;
    for (int64_t column = 0; column < gram->count; column++) {
        const int64_t begin = column * (gram->count + 1), end = (column + 1) * gram->count;
        for (int p = 0; p < gram->part_count; p++) {
            const part *own = &gram->parts[p];
            for (int64_t at = begin; gram->narrow && at < end; at++)
                total[at] = (p ? total[at] : 0) + own->narrow_sums[at];
            for (int64_t at = begin; !gram->narrow && p && at < end; at++) total[at] += own->sums[at];
        }
    }
    sto_mirror(total, gram->count);
    return total;
}
