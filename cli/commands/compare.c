#include <math.h>
#include <string.h>
#include <unistd.h>

#include "message.h"
#include "options.h"
#include "plot/views.h"
#include "progress.h"
#include "text.h"

enum { FEWEST_TO_HOLD_OUT = 100 };
static constexpr double USUAL_HOLDOUT = 0.2;
static const char *const LEVEL_NAMES[STO_LEVELS] = {"1e-2", "1e-4", "1e-6"};

/* ---- The command line ---- */

static bool is_run(const char *word) {
    const size_t length = strspn(word, "abcdefghijklmnopqrstuvwxyz");
    return length > 0 && (!word[length] || word[length] == ':') && access(word, F_OK) != 0;
}

/* Moves the runs from the operands to `runs`. The first operand is always DATA. */
static int take_runs(arguments *given, const char **runs) {
    int files = 1, count = 0;
    for (int i = 1; i < given->data_count; i++) {
        if (is_run(given->data[i])) {
            runs[count++] = given->data[i];
        } else {
            given->data[files++] = given->data[i];
        }
    }
    given->data_count = files;
    return count;
}

/* The caller frees it. */
static double *parse_start(const char *text, int64_t *count) {
    double *values = allocate(text ? (int64_t)strlen(text) + 1 : 1, sizeof *values);
    for (const char *at = text; at;) {
        char *end;
        values[(*count)++] = strtod(at, &end);
        if (end == at || (*end && *end != ',')) fail(EXIT_USAGE, "--start must be numbers and commas, not '%s'", text);
        at = *end ? end + 1 : nullptr;
    }
    return values;
}

/* NaN leaves it to the number of rows. */
static double holdout_share(const arguments *given) {
    double share = given->valid ? 0 : NAN;
    if (given->holdout && given->valid) fail(EXIT_USAGE, "give --holdout or --valid, not both");
    if (given->holdout && !(parse_number(given->holdout, &share) && share >= 0 && share < 1))
        fail(EXIT_USAGE, "--holdout must be at least 0 and below 1, such as 0.2, not '%s'", given->holdout);
    return share;
}

/* ---- The result ---- */

static json_t *by_level(const double *values) {
    json_t *report = json_object();
    for (int level = 0; level < STO_LEVELS; level++) put(report, LEVEL_NAMES[level], number(values[level]));
    return report;
}

static json_t *run_report(const sto_run *run) {
    return json_pack("{ss so sI so so so so}", "run", run->name, "step", number(run->step), "diverged",
                     (json_int_t)run->diverged, "passes", by_level(run->passes), "seconds", by_level(run->seconds),
                     "distance", number(run->distance), "held_out_loss", number(run->held_out_loss));
}

static json_t *comparison_report(const sto_comparison *comparison, bool with_runs) {
    json_t *report = fit_report(comparison->optimum);
    static const char *const of_the_fit[] = {"solver", "engine", "step", "epochs"};
    for (size_t i = 0; i < sizeof of_the_fit / sizeof *of_the_fit; i++) json_object_del(report, of_the_fit[i]);
    if (!isnan(comparison->held_out_loss)) put(report, "held_out_loss", number(comparison->held_out_loss));
    put(report, "seeds", json_integer(comparison->seeds));
    if (!with_runs) return report;
    json_t *runs = json_array();
    for (int64_t i = 0; i < comparison->count; i++) append(runs, run_report(&comparison->runs[i]));
    put(report, "runs", runs);
    return report;
}

static void print_cell(double value, int width, int digits) {
    if (isfinite(value)) {
        printf(" %*.*g", width, digits, value);
    } else {
        printf(" %*s", width, "-");
    }
}

static void print_run(const sto_run *run, int64_t seeds, int name_width) {
    put_plain(run->name, stdout);
    printf("%*s", name_width - (int)strlen(run->name), "");
    print_cell(run->step, 9, 3);
    if (run->diverged < seeds) {
        for (int level = 0; level < STO_LEVELS; level++) print_cell(run->passes[level], 6, 4);
        for (int level = 0; level < STO_LEVELS; level++) print_cell(run->seconds[level], 8, 2);
        print_cell(run->distance, 9, 2);
        print_cell(run->held_out_loss, 10, 6);
    }
    if (run->diverged > 0) fputs("   diverged", stdout);
    if (run->diverged > 0 && run->diverged < seeds)
        printf(" with %lld of %lld seeds", (long long)run->diverged, (long long)seeds);
    putchar('\n');
}

static void print_table(const sto_comparison *comparison) {
    int width = 3;
    for (int64_t i = 0; i < comparison->count; i++) width = (int)fmax(width, (double)strlen(comparison->runs[i].name));
    printf("\n%*s %20s %26s %9s %10s\n", width + 10, "", "passes to reach", "seconds to reach", "last", "held-out");
    printf("%-*s %9s", width, "run", "step");
    for (int i = 0; i < 2 * STO_LEVELS; i++) printf(" %*s", i < STO_LEVELS ? 6 : 8, LEVEL_NAMES[i % STO_LEVELS]);
    printf(" %9s %10s\n", "distance", "loss");
    for (int64_t i = 0; i < comparison->count; i++) print_run(&comparison->runs[i], comparison->seeds, width);
}

static void report(const training *job, const sto_comparison *comparison) {
    const sto_model_info *best = sto_model_describe(comparison->optimum);
    print_report(comparison_report(comparison, job->given->json), job->given->json);
    if (!job->given->json) print_table(comparison);
    if (best->stop == STO_STOP_NO_FINITE_OPTIMUM) {
        warn("there is no finite optimum, so distances are shares of the first objective; add a penalty with --l2");
    } else if (comparison->scale != comparison->lower_bound) {
        note("The optimum is about zero, so distances are shares of the first objective");
    } else if (!(best->gap <= 1e-7)) {
        warn("the optimum is known only to within %.1e, so smaller distances cannot show", best->gap);
    }
    show_comparison(job, comparison);
}

/* ---- The race ---- */

static void race_on(const training *job, sto_race race, double share) {
    sto_settings *settings = job->given->settings;
    sto_model *constant = job->given->valid ? constant_model(job) : nullptr;
    sto_dataset *valid = constant ? read_valid(job, constant) : nullptr;
    int64_t *rows = allocate(job->data->x.rows, sizeof *rows);
    sto_split split = {.training = *job->data};
    if (isnan(share)) share = job->data->x.rows >= FEWEST_TO_HOLD_OUT ? USUAL_HOLDOUT : 0;
    if (share > 0) MUST_TRAIN(job, sto_holdout(job->data, settings, share, rows, &split, &error));
    if (share > 0) note("Holding out %lld rows; --holdout 0 keeps them in", (long long)split.held_out.subset_size);
    race.held_out = valid ? &sto_dataset_describe(valid)->data : share > 0 ? &split.held_out : nullptr;

    watcher watching = {.stage = "comparing  "};
    watch_fits(settings, &watching);
    sto_comparison *comparison;
    MUST_TRAIN(job, sto_compare(&split.training, settings, &race, &comparison, &error));
    report(job, comparison);
    sto_comparison_free(comparison);
    sto_dataset_free(valid);
    sto_model_free(constant);
    free(rows);
}

static int compare(const arguments *typed) {
    arguments given = *typed;
    const char **runs = (const char **)allocate(given.data_count, sizeof *runs);
    sto_race race = {.runs = runs,
                     .run_count = take_runs(&given, runs),
                     .seeds = given.seeds ? whole_number("--seeds", given.seeds, 1) : 0,
                     .map = given.plot};
    double *start = parse_start(given.start, &race.start_count);
    race.start = start;
    const double share = holdout_share(&given);
    training job = begin_training(&given);
    race_on(&job, race, share);
    end_training(&job);
    free(start);
    free((void *)runs);
    return EXIT_SUCCESS;
}

const command compare_command = {
    .name = "compare",
    .summary = "Race solvers, or runs such as sgd:step=0.1, on one problem",
    .takes_data = true,
    .scope = STO_FOR_FIT | STO_FOR_READ,
    .also = "holdout ordered valid init start seeds standardize trace plot encoding json quiet",
    .except = "keep",
    .run = compare,
};
