/* sto_fit against a Newton solve on seeded random problems. STOCHOPT_SEEDS=FIRST:COUNT runs other seeds. */
#include <stdio.h>

#include "support/reference.h"
#include "support/team.h"

typedef enum shape { SMALL, FAT, TALL, SPARSE } shape;

static recipe draw_recipe(uint64_t seed, shape kind) {
    seed_draws(seed * 4 + kind);
    recipe plan = {.seed = seed, .loss = (loss_kind)(seed % LOSS_KINDS)};
    plan.outputs = draw_chance(0.2) ? 3 : 1;
    plan.rows = (int64_t[]){20, 8, 3000, 1500}[kind] + draw_below((int64_t[]){300, 30, 500, 500}[kind]);
    plan.columns = (int64_t[]){1, 40, 19, 3000}[kind] + draw_below((int64_t[]){12, 20, 6, 2000}[kind]);
    if (kind == SPARSE && is_kinked(plan.loss)) plan.rows /= 4; /* for the Newton solve */
    if (kind == SPARSE || draw_chance(0.3)) {
        plan.per_row = 3 + draw_below(6);
        plan.binary = draw_chance(0.3);
    }
    return plan;
}

static void draw_columns(sample *problem, bool filled_rows) {
    const double range = draw_chance(0.5) ? 1 : 1e3;
    const bool shifted = filled_rows && draw_chance(0.3);
    for (int64_t j = 0; j < problem->columns && j < 60; j++) {
        const double scale = draw_magnitude(1 / range, range), shift = shifted ? 30 * scale * draw_normal() : 0;
        transform_column(problem, j, draw_chance(0.05) ? 0 : scale, shift);
    }
    if (!filled_rows || problem->columns < 3 || !draw_chance(0.2)) return;
    for (int64_t i = 0; i < problem->rows; i++)
        problem->values[problem->starts[i] + 2] = problem->values[problem->starts[i] + 1];
}

static void draw_rows(sample *problem) {
    if (draw_chance(0.4)) {
        const double range = draw_chance(0.5) ? 3 : 100;
        problem->weights = filled(problem->rows, 0);
        for (int64_t i = 0; i < problem->rows; i++) {
            if (i < 3 || draw_chance(0.9)) problem->weights[i] = draw_magnitude(1 / range, range);
        }
    }
    if (draw_chance(problem->loss == POISSON ? 0.5 : 0.15)) {
        problem->offsets = filled(problem->rows, 0);
        for (int64_t i = 0; i < problem->rows; i++) problem->offsets[i] = draw_uniform(-1, 1);
    }
}

/* Weights go unpenalised only where the rows are too many to be separated. */
static void draw_penalty(sample *problem, bool may_be_free) {
    const int64_t kind = draw_below(may_be_free ? 5 : 4);
    if (kind == 1 || kind == 3) problem->l2 = draw_magnitude(1e-5, 1);
    if (kind == 2 || kind == 3) problem->l1 = draw_magnitude(1e-4, 0.1);
    if (kind == 4) problem->l2 = 0;
    if (!draw_chance(0.25)) return;
    problem->factors = filled(problem->columns, 0);
    for (int64_t j = 0; j < problem->columns; j++) {
        if (!may_be_free || j > 1 || draw_chance(0.5)) problem->factors[j] = draw_magnitude(0.1, 10);
    }
}

static void draw_bounds(sample *problem) {
    if (!draw_chance(0.25)) return;
    const bool only_signs = draw_chance(0.5);
    problem->lower = filled(problem->columns, only_signs ? 0 : -INFINITY);
    if (only_signs) return;
    problem->upper = filled(problem->columns, INFINITY);
    for (int64_t j = 0; j < problem->columns; j++) {
        if (draw_chance(0.5)) problem->lower[j] = draw_uniform(-0.3, 0);
        if (draw_chance(0.5)) problem->upper[j] = draw_uniform(0, 0.3);
    }
}

static sample draw_problem(uint64_t seed, shape kind, unsigned *layout) {
    const recipe plan = draw_recipe(seed, kind);
    sample problem = sample_of(plan);
    if (!plan.binary) draw_columns(&problem, !plan.per_row);
    draw_rows(&problem);
    draw_penalty(&problem, plan.rows > 200 && (kind == TALL || (kind == SMALL && !plan.per_row)));
    draw_bounds(&problem);
    problem.intercept = draw_chance(0.75);
    problem.quantile = draw_uniform(0.05, 0.95);
    problem.threshold = draw_magnitude(0.3, 3);
    *layout = (unsigned)draw_below(LAYOUTS) & ~(kind == SPARSE ? DENSE : 0U);
    if (*layout & FLOAT32) round_to_float32(&problem);
    return problem;
}

static void describe(const sample *problem, unsigned layout) {
    print_error("    %s, %lld x %lld x %lld, %lld entries, layout %u, l2 %.3g, l1 %.3g%s%s%s%s%s\n",
                loss_names[problem->loss], (long long)problem->rows, (long long)problem->columns,
                (long long)problem->outputs, (long long)problem->starts[problem->rows], layout, l2_of(problem),
                problem->l1, problem->intercept ? "" : ", no intercept", problem->weights ? ", weights" : "",
                problem->offsets ? ", offsets" : "", problem->factors ? ", factors" : "",
                problem->lower ? ", bounds" : "");
}

typedef struct attempt {
    const char *words;
    bool must_succeed;
} attempt;

/* A named solver may run out of epochs, or decline a problem outside its method, but its gap must still hold. */
static const attempt attempts[] = {{"", true},
                                   {"tol=0.1 seed=1", true},
                                   {"tol=1e-8 threads=2", true},
                                   {"epochs=2", false},
                                   {"solver=sdca tol=1e-2 epochs=30", false},
                                   {"solver=sdca tol=1e-8 epochs=60", false},
                                   {"solver=cd tol=1e-2 epochs=30", false},
                                   {"solver=cd tol=1e-8 epochs=60", false}};

static bool may_decline(const sample *problem, const char *words) {
    return strstr(words, "=sdca") ? l2_of(problem) == 0 : strstr(words, "=cd") && is_kinked(problem->loss);
}

static const char *fault_or_shortfall(const sto_model *model, const sample *problem, bool must_succeed, double best) {
    static char text[256];
    const sto_model_info *info = sto_model_describe(model);
    const char *fault = fault_in(model, problem, best);
    if (fault || !must_succeed || succeeded(info->stop)) return fault;
    snprintf(text, sizeof text, "%s by %s; gap %.3g, true %.3g", sto_stop_name(info->stop), info->engine, info->gap,
             info->objective / best - 1);
    return text;
}

/* Lowers *lowest to the model's objective. */
static const char *try_fit(const sample *problem, const sto_data *data, attempt how, double best, double *lowest) {
    static sto_error error;
    sto_model *model;
    const sto_status status = sto_fit(data, settings_for(problem, how.words), &model, &error);
    if (status == STO_ERROR_SETTING && may_decline(problem, how.words)) return nullptr;
    if (status != STO_OK) return error.message;
    *lowest = fmin(*lowest, sto_model_describe(keep_model(model))->objective);
    return fault_or_shortfall(model, problem, how.must_succeed, best);
}

/* The shards are uneven, some are empty, and half the time they are sorted by label. */
static const char *try_team(const sample *problem, unsigned layout, double best) {
    const int count = 2 + (int)draw_below(3);
    double sizes[MOST_WORKERS];
    for (int rank = 0; rank < count; rank++) sizes[rank] = rank != 1 && draw_chance(0.2) ? 0 : draw_magnitude(0.05, 1);
    shard *shards = shards_of(problem, layout, "", draw_chance(0.5) ? BY_LABEL : AS_GIVEN, sizes, count);
    fit_shards(shards, count);
    for (int rank = 0; rank < count; rank++) {
        if (shards[rank].status != STO_OK) return shards[rank].error.message;
        assert_same_bits(shards[rank].model, shards->model);
    }
    return fault_or_shortfall(shards->model, problem, true, best);
}

static bool passes(uint64_t seed, shape kind, int *loose_references) {
    unsigned layout;
    const sample problem = draw_problem(seed, kind, &layout);
    const sto_data data = data_of(&problem, layout);
    const double best = newton_optimum(&problem).objective;
    double lowest = best;
    bool sound = true;
    for (size_t a = 0; a < sizeof attempts / sizeof *attempts; a++) {
        const char *fault = try_fit(&problem, &data, attempts[a], best, &lowest);
        if (fault) print_error("seed %llu [%s] %s\n", (unsigned long long)seed, attempts[a].words, fault);
        sound &= !fault;
    }
    const char *fault = is_kinked(problem.loss) ? nullptr : try_team(&problem, layout, best);
    if (fault) print_error("seed %llu [in a team] %s\n", (unsigned long long)seed, fault);
    sound &= !fault;
    *loose_references += lowest < best * (1 - 1e-7);
    if (!sound) describe(&problem, layout);
    release_samples(nullptr);
    return sound;
}

static void check_seeds(shape kind, uint64_t count) {
    char *text = getenv("STOCHOPT_SEEDS");
    const uint64_t first = text ? strtoull(text, &text, 10) : 0;
    if (text) count = *text == ':' ? strtoull(text + 1, nullptr, 10) : 1;
    int failures = 0, loose_references = 0;
    for (uint64_t seed = first; seed < first + count; seed++) failures += !passes(seed, kind, &loose_references);
    require(failures == 0, "%d of %d problems failed", failures, (int)count);
    require(loose_references <= (int)count / 7, "%d Newton solves were too loose to judge by", loose_references);
}

TEST(small_problems) { check_seeds(SMALL, 56); }
TEST(more_features_than_rows) { check_seeds(FAT, 21); }
TEST(tall_problems_too_large_to_polish) { check_seeds(TALL, 7); }
TEST(sparse_problems_with_thousands_of_features) { check_seeds(SPARSE, 7); }

int main(int count, char **arguments) {
    if (count > 1) cmocka_set_test_filter(arguments[1]);
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(small_problems),
        SAMPLE_TEST(more_features_than_rows),
        SAMPLE_TEST(tall_problems_too_large_to_polish),
        SAMPLE_TEST(sparse_problems_with_thousands_of_features),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
