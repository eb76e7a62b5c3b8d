#include "support/sample.h"

const char *const loss_names[] = {"logistic", "hinge", "squared_hinge", "squared", "huber", "quantile", "poisson"};

/* ---- Memory ---- */

typedef struct kept {
    struct kept *previous;
    void *memory;
    sto_settings *settings;
    sto_model *model;
} kept;

static kept *last_kept;

static void keep(kept item) {
    item.previous = last_kept;
    last_kept = malloc(sizeof item);
    require(last_kept, "out of memory");
    *last_kept = item;
}

void *scratch(int64_t count, size_t size) {
    void *memory = calloc(count ? (size_t)count : 1, size);
    require(memory, "out of memory");
    keep((kept){.memory = memory});
    return memory;
}

double *filled(int64_t count, double value) {
    double *values = SCRATCH(double, count);
    for (int64_t i = 0; i < count; i++) values[i] = value;
    return values;
}

const sto_model *keep_model(sto_model *model) {
    keep((kept){.model = model});
    return model;
}

int release_samples(void **) {
    while (last_kept) {
        kept *item = last_kept;
        last_kept = item->previous;
        free(item->memory);
        sto_settings_free(item->settings);
        sto_model_free(item->model);
        free(item);
    }
    return 0;
}

/* ---- Random numbers ---- */

static uint64_t draws;

/* Knuth's MMIX multiplier; the high bits are the good ones. */
double draw_uniform(double low, double high) {
    draws = draws * 6364136223846793005U + 1442695040888963407U;
    return low + (high - low) * ((double)(draws >> 12) + 0.5) * 0x1p-52;
}

void seed_draws(uint64_t seed) {
    draws = seed;
    for (int round = 0; round < 4; round++) {
        draw_uniform(0, 1);
        draws ^= draws >> 29;
    }
}

double draw_normal() {
    const double radius = sqrt(-2 * log(draw_uniform(0, 1)));
    return radius * cos(draw_uniform(0, 2 * M_PI));
}

int64_t draw_below(int64_t bound) { return (int64_t)draw_uniform(0, (double)bound); }

static double draw_poisson(double mean) {
    int count = 0;
    double time = -log(draw_uniform(0, 1));
    for (; time < mean; count++) time -= log(draw_uniform(0, 1));
    return count;
}

static double draw_gumbel() { return -log(-log(draw_uniform(0, 1))); }

/* ---- Problems ---- */

static int compare_indices(const void *a, const void *b) { return (int)(*(const int64_t *)a - *(const int64_t *)b); }

static int64_t draw_indices(const recipe *plan, int64_t *indices) {
    if (!plan->per_row) {
        for (int64_t j = 0; j < plan->columns; j++) indices[j] = j;
        return plan->columns;
    }
    const int64_t drawn = draw_below(2 * plan->per_row + 1);
    for (int64_t e = 0; e < drawn; e++) indices[e] = (int64_t)(pow(draw_uniform(0, 1), 3) * (double)plan->columns);
    qsort(indices, (size_t)drawn, sizeof *indices, compare_indices);
    int64_t distinct = 0;
    for (int64_t e = 0; e < drawn; e++) {
        if (distinct == 0 || indices[e] != indices[distinct - 1]) indices[distinct++] = indices[e];
    }
    return distinct;
}

static double draw_class(const double *scores, int64_t outputs) {
    int64_t label = 0;
    double best = outputs == 1 ? draw_gumbel() : -INFINITY;
    for (int64_t k = 0; k < outputs; k++) {
        const double utility = scores[k] + draw_gumbel();
        if (utility > best) label = outputs == 1 ? 1 : k;
        best = fmax(best, utility);
    }
    return (double)label;
}

static double draw_amount(loss_kind loss, double score) {
    if (loss == POISSON) return draw_poisson(exp(fmin(0.5 + 0.4 * score, 5)));
    const double spread = loss != SQUARED && draw_chance(0.05) ? 20 : 1;
    return 2 + score + spread * draw_normal();
}

static void draw_labels(sample *problem, double size) {
    const int64_t outputs = problem->outputs;
    double *truth = SCRATCH(double, problem->columns *outputs), *scores = SCRATCH(double, outputs);
    for (int64_t j = 0; j < problem->columns * outputs; j++) truth[j] = size * draw_normal();
    for (int64_t i = 0; i < problem->rows; i++) {
        for (int64_t k = 0; k < outputs; k++) {
            scores[k] = 0;
            for (int64_t e = problem->starts[i]; e < problem->starts[i + 1]; e++) {
                scores[k] += problem->values[e] * truth[problem->indices[e] * outputs + k];
            }
            if (!classifies(problem->loss)) problem->y[i * outputs + k] = draw_amount(problem->loss, scores[k]);
        }
        /* The first rows see to it that every class occurs. */
        if (classifies(problem->loss))
            problem->y[i] = i < outputs + (outputs == 1) ? (double)i : draw_class(scores, outputs);
    }
}

sample sample_of(recipe plan) {
    seed_draws(plan.seed);
    const int64_t outputs = plan.outputs ? plan.outputs : 1, longest = plan.per_row ? 2 * plan.per_row : plan.columns;
    sample problem = {.rows = plan.rows,
                      .columns = plan.columns,
                      .outputs = outputs,
                      .starts = SCRATCH(int64_t, plan.rows + 1),
                      .indices = SCRATCH(int64_t, plan.rows *longest),
                      .values = SCRATCH(double, plan.rows *longest),
                      .y = SCRATCH(double, plan.rows *outputs),
                      .loss = plan.loss,
                      .threshold = 1.35,
                      .quantile = 0.5,
                      .l2 = NAN,
                      .intercept = true};
    for (int64_t i = 0; i < plan.rows; i++) {
        problem.starts[i + 1] = problem.starts[i] + draw_indices(&plan, problem.indices + problem.starts[i]);
    }
    for (int64_t e = 0; e < problem.starts[plan.rows]; e++) problem.values[e] = plan.binary ? 1 : draw_normal();
    draw_labels(&problem, 2 / sqrt((double)longest + 1));
    return problem;
}

void transform_column(sample *problem, int64_t column, double scale, double shift) {
    for (int64_t e = 0; e < problem->starts[problem->rows]; e++) {
        if (problem->indices[e] == column) problem->values[e] = scale * problem->values[e] + shift;
    }
}

void round_to_float32(sample *problem) {
    for (int64_t e = 0; e < problem->starts[problem->rows]; e++) problem->values[e] = (float)problem->values[e];
}

static double *pick(const double *values, int64_t width, const int64_t *rows, int64_t count) {
    if (!values) return nullptr;
    double *picked = SCRATCH(double, count *width);
    for (int64_t i = 0; i < count * width; i++) picked[i] = values[rows[i / width] * width + i % width];
    return picked;
}

sample sample_rows(const sample *problem, const int64_t *rows, int64_t count) {
    sample part = *problem;
    part.rows = count;
    part.y = pick(problem->y, classifies(problem->loss) ? 1 : problem->outputs, rows, count);
    part.weights = pick(problem->weights, 1, rows, count);
    part.offsets = pick(problem->offsets, 1, rows, count);
    part.starts = SCRATCH(int64_t, count + 1);
    for (int64_t i = 0; i < count; i++) {
        part.starts[i + 1] = part.starts[i] + problem->starts[rows[i] + 1] - problem->starts[rows[i]];
    }
    part.indices = SCRATCH(int64_t, part.starts[count]);
    part.values = SCRATCH(double, part.starts[count]);
    for (int64_t i = 0; i < count; i++) {
        for (int64_t to = part.starts[i], from = problem->starts[rows[i]]; to < part.starts[i + 1]; to++, from++) {
            part.indices[to] = problem->indices[from];
            part.values[to] = problem->values[from];
        }
    }
    return part;
}

/* ---- Layouts ---- */

static const void *values_as(sto_type type, const double *values, int64_t count) {
    if (type == STO_FLOAT64) return values;
    float *narrow = SCRATCH(float, count);
    for (int64_t e = 0; e < count; e++) narrow[e] = (float)values[e];
    return narrow;
}

static const void *indices_as(sto_index_type type, const int64_t *indices, int64_t count) {
    if (type == STO_INT64) return indices;
    int32_t *narrow = SCRATCH(int32_t, count);
    for (int64_t e = 0; e < count; e++) narrow[e] = (int32_t)indices[e];
    return narrow;
}

static sample scrambled(const sample *tidy) {
    sample result = *tidy;
    result.starts = SCRATCH(int64_t, tidy->rows + 1);
    result.indices = SCRATCH(int64_t, tidy->starts[tidy->rows] + tidy->rows);
    result.values = SCRATCH(double, tidy->starts[tidy->rows] + tidy->rows);
    for (int64_t i = 0, to = 0; i < tidy->rows; result.starts[++i] = to) {
        const int64_t first = tidy->starts[i], end = tidy->starts[i + 1];
        for (int64_t e = end; e >= first && first < end; e--, to++) {
            const int64_t from = e == end ? first : e;
            result.indices[to] = tidy->indices[from];
            result.values[to] = tidy->values[from] * (from == first ? 0.5 : 1);
        }
    }
    return result;
}

static void lay_out_csr(const sample *problem, unsigned layout, sto_matrix *x) {
    x->entries = problem->starts[problem->rows];
    x->start_type = layout & WIDE_STARTS ? STO_INT64 : STO_INT32;
    x->index_type = layout & WIDE_INDICES ? STO_INT64 : STO_INT32;
    x->row_starts = indices_as(x->start_type, problem->starts, problem->rows + 1);
    x->indices = indices_as(x->index_type, problem->indices, x->entries);
    x->values = values_as(x->type, problem->values, x->entries);
}

static void lay_out_dense(const sample *problem, int64_t padding, sto_matrix *x) {
    const int64_t stride = problem->columns + padding;
    double *values = SCRATCH(double, problem->rows *stride);
    for (int64_t i = 0; i < problem->rows; i++) {
        double *row = values + i * stride;
        for (int64_t j = problem->columns; j < stride; j++) row[j] = NAN;
        for (int64_t e = problem->starts[i]; e < problem->starts[i + 1]; e++)
            row[problem->indices[e]] = problem->values[e];
    }
    x->stride = padding ? stride : 0;
    x->values = values_as(x->type, values, problem->rows * stride);
}

sto_data data_of(const sample *problem, unsigned layout) {
    sto_matrix x = {problem->rows, problem->columns, .type = layout & FLOAT32 ? STO_FLOAT32 : STO_FLOAT64};
    if (layout & DENSE) {
        lay_out_dense(problem, layout & UNTIDY ? 3 : 0, &x);
    } else {
        const sample source = layout & UNTIDY ? scrambled(problem) : *problem;
        lay_out_csr(&source, layout, &x);
    }
    return (sto_data){.x = x,
                      .y = problem->y,
                      .targets = classifies(problem->loss) ? 1 : problem->outputs,
                      .weights = problem->weights,
                      .offsets = problem->offsets};
}

/* ---- Fitting ---- */

static void set_if(bool wanted, sto_settings *settings, const char *name, const double *values, int64_t count) {
    if (wanted) assert_ok(sto_settings_set_array(settings, name, values, count, &error));
}

sto_settings *settings_for(const sample *problem, const char *words) {
    sto_settings *settings = settings_of(words);
    keep((kept){.settings = settings});
    assert_ok(sto_settings_set(settings, "loss", loss_names[problem->loss], &error));
    set_if(!problem->intercept, settings, "intercept", &(double){}, 1);
    set_if(!isnan(problem->l2), settings, "l2", &problem->l2, 1);
    set_if(problem->l1 > 0, settings, "l1", &problem->l1, 1);
    set_if(problem->loss == HUBER, settings, "huber_threshold", &problem->threshold, 1);
    set_if(problem->loss == QUANTILE, settings, "quantile", &problem->quantile, 1);
    set_if(problem->factors, settings, "penalty_factors", problem->factors, problem->columns);
    set_if(problem->lower, settings, "lower", problem->lower, problem->columns);
    set_if(problem->upper, settings, "upper", problem->upper, problem->columns);
    return settings;
}
