/* The default learner: AdaGrad on features that are divided by their largest size so far (Ross, Mineiro and Langford),
 * with implicit steps, which cannot overshoot. No one step size suits all data, so four run side by side in the lanes
 * of a vector, and the model is a blend of them that follows whichever have predicted best. */
#include "linear/online/learner.h"

typedef float paces __attribute__((vector_size(STO_PACES * sizeof(float))));

typedef struct cell {
    paces u;        /* the weights, times the feature's size */
    double squares; /* of the gradients of u */
    double inverse; /* 1 / size, or 0 until the feature has been seen */
    double stamp[]; /* under a penalty: the total row weight when it was last applied */
} cell;

static const double STEPS[STO_PACES] = {0.125, 0.5, 2, 8};
static constexpr double EARLY_ROWS = 300; /* steps start twice as large, and lose half of that lead in this many rows */
static constexpr double MOST_GROWTH = 8;
static constexpr double LEAST_SHARE = 0.01;

/* These keep the floats finite, whatever the labels and features. */
static constexpr double LARGEST_MOVE = 1e25;
static constexpr double SMALLEST_SIZE = 1e-150;

static size_t cell_size(const sto_online *online) { return sizeof(cell) + (online->settles ? sizeof(paces) : 0); }

static double origin_of(const sto_online *online, const sto_plane *plane, int64_t slot) {
    return slot < online->origins ? ((const double *)plane->origin.items)[slot] : 0;
}

static bool has_units(const sto_loss *loss) { return !loss->classifies && loss->family != STO_POISSON; }

/* What STEPS are multiplied by: the unit of a score, over the root of a typical row's norm. */
static double step_unit(const sto_online *online, const sto_plane *plane, int64_t rows) {
    const double unit = has_units(&online->loss) ? plane->totals.spread : 1;
    const double early = 1 + EARLY_ROWS / (EARLY_ROWS + (double)rows);
    return online->totals.norm > 0 ? early * unit * sqrt((double)rows / online->totals.norm) : 0;
}

/* Each feature starts as if it had met one typical gradient, so that a small first one moves it little; and as
 * if it had met many, when the weights come from a fitted model. */
static double prior_squares(const sto_online *online, const sto_plane *plane, int64_t rows) {
    return (online->origins > 1 ? 32 : 1) * plane->totals.squares / (double)rows;
}

/* ---- Weights ---- */

/* Each pace's weight, after one proximal step for all the rows since the feature was last seen. */
static void settled_weights(const sto_online *online, const sto_plane *plane, int64_t slot, double *w) {
    const cell *c = sto_cell_at(online, plane, slot);
    const sto_totals *totals = &online->totals;
    for (int p = 0; p < STO_PACES; p++) w[p] = origin_of(online, plane, slot) + c->u[p] * c->inverse;
    if (!online->settles) return;
    const sto_term term = sto_slot_term(online, slot);
    double step = 0;
    if (c->squares > 0) {
        const double idle = (1 - *c->stamp / totals->weight) * (double)totals->rows;
        const double root = sqrt(c->squares + prior_squares(online, plane, totals->rows));
        step = sto_min(idle * step_unit(online, plane, totals->rows) / root * c->inverse * c->inverse, 1e200);
    }
    for (int p = 0; p < STO_PACES; p++) {
        const sto_term taken = {STEPS[p] * step * term.l2, STEPS[p] * step * term.l1, term.lower, term.upper};
        w[p] = sto_term_minimiser(taken, 1, w[p]);
    }
}

static double blend(const sto_online *online, const double *by_pace, int64_t stride) {
    const double *share = online->totals.share;
    return (share[0] * by_pace[0] + share[1] * by_pace[stride]) +
           (share[2] * by_pace[2 * stride] + share[3] * by_pace[3 * stride]);
}

static double weight(const sto_online *online, const sto_plane *plane, int64_t slot) {
    double w[STO_PACES];
    settled_weights(online, plane, slot, w);
    /* Rounding must not take the blend outside its parts, and so past a bound. */
    return sto_clamp(blend(online, w, 1), sto_min(sto_min(w[0], w[1]), sto_min(w[2], w[3])),
                     sto_max(sto_max(w[0], w[1]), sto_max(w[2], w[3])));
}

static void set_weight(sto_online *, sto_plane *plane, int64_t slot, double w) {
    ((double *)plane->origin.items)[slot] = w;
}

static void scale(sto_online *online, sto_plane *plane, double factor) {
    for (int64_t slot = 0; slot < online->slots; slot++) ((cell *)sto_cell_at(online, plane, slot))->u *= (float)factor;
    for (int64_t slot = 0; slot < online->origins; slot++) ((double *)plane->origin.items)[slot] *= factor;
}

/* ---- Scoring ---- */

/* Raises a feature's size to take x, and returns x over it. u stays, so the weight shrinks. The rise is limited, so
 * that one wild value does not silence a feature for good. */
static inline double resize(cell *c, double x) {
    if (x != 0) c->inverse = sto_max(1 / sto_max(fabs(x), SMALLEST_SIZE), c->inverse / MOST_GROWTH);
    return sto_clamp(x * c->inverse, -1, 1);
}

static inline double normalised(cell *c, double x) {
    const double scaled = x * c->inverse;
    return __builtin_expect(c->inverse == 0 || fabs(scaled) > 1 + 1e-9, 0) ? resize(c, x) : scaled;
}

static void settle(sto_online *online, const sto_plane *plane, const sto_example *row) {
    for (int64_t e = 0; e < row->count; e++) {
        const int64_t slot = row->slots[e];
        cell *c = sto_cell_at(online, plane, slot);
        double w[STO_PACES];
        normalised(c, row->x[e]);
        settled_weights(online, plane, slot, w);
        for (int p = 0; p < STO_PACES; p++) {
            c->u[p] = (float)sto_clamp((w[p] - origin_of(online, plane, slot)) / c->inverse, -1e30, 1e30);
        }
        *c->stamp = online->totals.weight;
    }
}

/* What one output's update needs of each entry, side by side so that vectors can work on it. */
typedef struct gathered {
    int64_t count;
    double *restrict x, *restrict squares;
    float *restrict rates;
} gathered;

static gathered gathered_for(const sto_online *online, const sto_example *row, int64_t output) {
    const int64_t count = sto_padded_count(row);
    double *first = (double *)online->by_entry.items + 3 * count * output;
    return (gathered){count, first, first + count, (float *)(first + 2 * count)};
}

static paces dot(char *cells, size_t size, const sto_example *row, gathered out) {
    const int32_t *slots = row->slots;
    const double *x = row->x;
    memset(out.x + out.count - 8, 0, 8 * sizeof(double));
    memset(out.squares + out.count - 8, 0, 8 * sizeof(double));
    paces sum = {}, other = {};
    const int64_t count = row->count;
#pragma GCC unroll 2
    for (int64_t e = 0; e < count; e++) {
        cell *c = (cell *)(cells + (size_t)slots[e] * size);
        __builtin_prefetch(cells + (size_t)slots[e + STO_LOOK_AHEAD] * size, 1);
        const double scaled = normalised(c, x[e]);
        const paces next = other + c->u * (float)scaled;
        other = sum; /* two sums take turns, so that neither waits for its last addition */
        sum = next;
        out.squares[e] = c->squares;
        out.x[e] = scaled;
    }
    return sum + other;
}

static double origin_score(const sto_online *online, const sto_plane *plane, const sto_example *row) {
    if (online->origins == 1) return origin_of(online, plane, STO_INTERCEPT_SLOT);
    double z = 0;
    for (int64_t e = 0; e < row->count; e++) z += origin_of(online, plane, row->slots[e]) * row->x[e];
    return sto_clamp(z, -1e100, 1e100);
}

/* The paces' scores follow the blend's, one pace after another. */
static void score(sto_online *online, const sto_example *row) {
    const int64_t outputs = online->outputs;
    for (int64_t k = 0; k < outputs; k++) {
        const sto_plane *plane = sto_plane_at(online, k);
        if (online->settles) settle(online, plane, row);
        const paces sums = dot(plane->cells.items, online->cell_size, row, gathered_for(online, row, k));
        const double shift = row->offset + origin_score(online, plane, row);
        double *z = online->scores + outputs + k;
        for (int p = 0; p < STO_PACES; p++) z[p * outputs] = shift + sums[p];
        online->scores[k] = blend(online, z, outputs);
    }
}

/* ---- Learning ---- */

/* A regression's steps follow the spread of its labels, and its intercept starts from the first. A label far from the
 * rest counts as less far. */
static void measure_label(sto_online *online, sto_plane *plane, const sto_example *row, int64_t k) {
    sto_plane_totals *labels = &plane->totals;
    const double y = online->origins > 1 ? row->y[k] - online->scores[k] : row->y[k] - row->offset;
    const double share = row->weight / (online->totals.weight + row->weight);
    if (online->totals.rows == 0 && online->origins == 1 && online->penalties.intercept) {
        labels->centre = y;
        set_weight(online, plane, STO_INTERCEPT_SLOT, y);
        for (int p = 1; p <= STO_PACES; p++) online->scores[p * online->outputs + k] = row->y[k];
    }
    const double far = labels->spread > 0 ? 100 * labels->spread : INFINITY;
    const double deviation = sto_clamp(y - labels->centre, -far, far);
    if (online->penalties.intercept) labels->centre += share * deviation;
    labels->spread += share * (fabs(deviation) - labels->spread);
}

/* The shares follow each pace's lead over the blend, in the loss as its slopes see it: Gaillard, Stoltz and van Erven's
 * polynomial weights, except that no pace falls behind by more than nothing, so that it can return after a drift. */
static void reweigh(sto_online *online, double importance) {
    sto_totals *totals = &online->totals;
    const int64_t outputs = online->outputs;
    double gain[STO_PACES] = {}, claim[STO_PACES], sum = 0;
    for (int64_t k = 0; k < outputs; k++) {
        const double slope = importance * sto_clamp(online->slopes[k], -1e60, 1e60), *z = online->scores + k;
        for (int p = 0; p < STO_PACES; p++) gain[p] += slope * (*z - z[(1 + p) * outputs]);
    }
    for (int p = 0; p < STO_PACES; p++) {
        totals->lead[p] = sto_max(totals->lead[p] + gain[p], 0);
        totals->noise[p] += gain[p] * gain[p];
        claim[p] = totals->lead[p] / (totals->noise[p] + 1e-300);
        sum += claim[p];
    }
    if (sum == 0) return;
    for (int p = 0; p < STO_PACES; p++) totals->share[p] = claim[p] / sum;
}

static void find_slopes(sto_online *online, const sto_example *row) {
    const int64_t outputs = online->outputs;
    const double *z = online->scores + outputs;
    double *slopes = online->slopes + outputs;
    if (online->loss.family == STO_LOGISTIC) {
#pragma omp simd
        for (int p = 0; p < STO_PACES; p++) slopes[p] = sto_logistic_slope(*row->y, z[p]);
        return;
    }
    for (int p = 0; p < STO_PACES; p++) sto_example_loss(online, row, z + p * outputs, slopes + p * outputs);
}

/* The slope to step along, when a slope of 1 would lower the score by q. It takes the loss's largest curvature on the
 * way, so the score stops short of the loss's minimum. */
STO_INLINE double implicit_slope(const sto_loss *loss, double y, double z, double slope, double q) {
    if (loss->family == STO_PIECEWISE) return sto_loss_dual_step(loss, y, z, 0, q);
    if (loss->family == STO_POISSON) return sto_loss_dual_step(loss, y, sto_min(z, 100), 0, q);
    const double steepest = sto_min(fabs(slope), 0.5);
    return slope / (1 + q * steepest * (1 - steepest));
}

static float sum_of_eight(const float *v) { return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7])); }

typedef struct reach {
    double norm; /* Σ x², of the normalised features */
    double gain; /* Σ x·rate */
} reach;

/* The row's squared gradient is `square` times x². Leaves that in `squares`, and in `rates` x over the root of the new
 * sum, which is taken in units of `square` so that floats can hold it. */
static reach find_rates(gathered row, double square, double prior) {
    const double unit = 1 / square;
    float norms[8] = {}, gains[8] = {};
    for (int64_t first = 0; first < row.count; first += 8) {
#pragma omp simd
        for (int i = 0; i < 8; i++) {
            const int64_t e = first + i;
            const double x = row.x[e];
            row.rates[e] = (float)x / sqrtf((float)((row.squares[e] + prior) * unit + x * x));
            row.squares[e] = square * x * x;
            norms[i] += (float)x * (float)x;
            gains[i] += (float)x * row.rates[e];
        }
    }
    return (reach){sum_of_eight(norms), sum_of_eight(gains)};
}

static void add(char *cells, size_t size, const sto_example *row, gathered in, paces move) {
    const int32_t *slots = row->slots;
    for (int64_t e = 0, count = row->count; e < count; e++) {
        cell *c = (cell *)(cells + (size_t)slots[e] * size);
        c->u += move * in.rates[e];
        c->squares += in.squares[e];
    }
}

static void update_plane(sto_online *online, const sto_example *row, int64_t k, double importance) {
    sto_plane *plane = sto_plane_at(online, k);
    const int64_t outputs = online->outputs, rows = online->totals.rows + 1;
    const double *z = online->scores + outputs + k, *slopes = online->slopes + outputs + k;
    double square = 0; /* the paces share one sum, in which even those out of favour count a little */
    for (int p = 0; p < STO_PACES; p++) {
        square += (online->totals.share[p] + LEAST_SHARE) * sto_min(sto_square(slopes[p * outputs]), 1e200);
    }
    square *= importance;
    if (square < 1e-200) return;
    plane->totals.squares += square;
    const gathered entries = gathered_for(online, row, k);
    const reach sums = find_rates(entries, square, prior_squares(online, plane, rows));
    if (k == 0) online->totals.norm += sums.norm;
    const double unit = importance * step_unit(online, plane, rows) / sqrt(square);
    const double y = row->y[online->loss.family == STO_SOFTMAX ? 0 : k];
    paces move;
    for (int p = 0; p < STO_PACES; p++) {
        const double step = STEPS[p] * unit;
        const double slope = implicit_slope(&online->loss, y, z[p * outputs], slopes[p * outputs], step * sums.gain);
        move[p] = (float)sto_clamp(-step * slope, -LARGEST_MOVE, LARGEST_MOVE);
    }
    add(plane->cells.items, online->cell_size, row, entries, move);
}

static sto_status update(sto_online *online, const sto_example *row, sto_error *) {
    const sto_totals *totals = &online->totals;
    const double importance = row->weight / (totals->weight + row->weight) * (double)(totals->rows + 1);
    reweigh(online, importance);
    for (int64_t k = 0; has_units(&online->loss) && k < online->outputs; k++) {
        measure_label(online, sto_plane_at(online, k), row, k);
    }
    find_slopes(online, row);
    for (int64_t k = 0; k < online->outputs; k++) update_plane(online, row, k, importance);
    return STO_OK;
}

const sto_online_engine STO_PER_ISA(sto_blend_engine) = {cell_size, weight, set_weight, scale, score, update};
