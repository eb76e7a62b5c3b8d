/* Optima that other solvers agree on, for files of the LIBSVM collection and of NIST's reference data sets. */
#include <stdio.h>

#include "support/reference.h"

typedef struct known {
    const char *file, *loss;
    double optimum; /* at the default penalty, to 12 digits */
} known;

static const known FILES[] = {
    {"libsvm/a9a", "logistic", 0.323349173261},          {"libsvm/heart_scale", "logistic", 0.350574904509},
    {"libsvm/german.numer", "logistic", 0.470664359581}, {"libsvm/mushrooms", "logistic", 0.014470999757},
    {"libsvm/svmguide1", "logistic", 0.125143354849},    {"libsvm/abalone_scale", "squared", 2.46293838833},
    {"libsvm/cpusmall", "squared", 48.1831503896},       {"libsvm/dna.scale", "logistic", 0.0796152228309},
    {"libsvm/letter.scale", "logistic", 1.0508531022}};

static FILE *open_data(const char *name) {
    FILE *file = fopen(test_data(name), "rb");
    require(file, "cannot open %s", name);
    return file;
}

static void assert_reached(const sto_data *data, known expected, double tol) {
    char words[64];
    snprintf(words, sizeof words, "loss=%s tol=%g threads=2", expected.loss, tol);
    sto_settings *settings = settings_of(words);
    const sto_model_info *info = sto_model_describe(fit_data(data, settings));
    sto_settings_free(settings);
    const double excess = info->objective / expected.optimum - 1, digits = 1e-10;
    require(succeeded(info->stop) && info->gap <= tol && excess <= info->gap + digits && excess >= -digits,
            "%s: %s with gap %g, but %g above the optimum", expected.file, sto_stop_name(info->stop), info->gap,
            excess);
}

TEST(libsvm_files_reach_their_optima) {
    for (size_t f = 0; f < sizeof FILES / sizeof *FILES; f++) {
        const sto_source source = {FILES[f].file, sto_read_stdio, open_data(FILES[f].file)};
        sto_dataset *dataset;
        assert_ok(sto_dataset_read(&source, 1, nullptr, nullptr, &dataset, &error));
        fclose(source.user);
        assert_reached(&sto_dataset_describe(dataset)->data, FILES[f], 1e-4);
        assert_reached(&sto_dataset_describe(dataset)->data, FILES[f], 1e-8);
        sto_dataset_free(dataset);
    }
}

/* The certified values are on lines such as "B1 1.002 0.0004". From line 61, y comes first. */
static void assert_certified(const char *name, int variables, int degree, bool intercept) {
    enum { MOST_ROWS = 64, MOST_COLUMNS = 8 };
    double x[MOST_ROWS * MOST_COLUMNS], y[MOST_ROWS], certified[MOST_COLUMNS] = {};
    sto_data data = {{0, variables * degree, .values = x}, .y = y};
    FILE *file = open_data(name);
    char line[256];
    for (int number = 1; fgets(line, sizeof line, file); number++) {
        char *text = line + strspn(line, " \r\n");
        if (text[0] == 'B' && text[1] >= '0' && text[1] < '0' + MOST_COLUMNS)
            certified[text[1] - '0'] = strtod(text + 2, nullptr);
        if (number < 61 || !*text) continue;
        double *row = x + data.x.rows * data.x.columns;
        y[data.x.rows++] = strtod(text, &text);
        for (int j = 0; j < data.x.columns; j++) row[j] = j < variables ? strtod(text, &text) : row[j - 1] * row[0];
    }
    fclose(file);
    const sample unpenalised = {.loss = SQUARED, .l2 = 0, .intercept = intercept};
    const sto_model_info *info = sto_model_describe(fit_data(&data, settings_for(&unpenalised, "")));
    require(succeeded(info->stop), "%s: %s", name, sto_stop_name(info->stop));
    assert_near(info->intercept[0], certified[0], 1e-8 * fabs(certified[0]));
    for (int j = 0; j < data.x.columns; j++)
        assert_near(info->coef[j], certified[j + 1], 1e-8 * fabs(certified[j + 1]));
}

TEST(nist_regressions_give_eight_certified_digits) {
    assert_certified("nist/Norris.dat", 1, 1, true);
    assert_certified("nist/NoInt1.dat", 1, 1, false);
    assert_certified("nist/Pontius.dat", 1, 2, true);
    assert_certified("nist/Longley.dat", 6, 1, true);
    assert_certified("nist/Wampler1.dat", 1, 5, true);
}

static const sto_model_info *fit_without_optimum(const char *name, const char *options) {
    const sto_source source = {name, sto_read_stdio, open_data(name)};
    sto_settings *settings = settings_of(options);
    sto_dataset *dataset;
    assert_ok(sto_dataset_read(&source, 1, settings, nullptr, &dataset, &error));
    const sto_model_info *info = sto_model_describe(fit_data(&sto_dataset_describe(dataset)->data, settings));
    assert_string_equal(sto_stop_name(info->stop), "no_finite_optimum");
    sto_dataset_free(dataset);
    sto_settings_free(settings);
    fclose(source.user);
    return info;
}

/* Its one-hot columns add up to the intercept's, and a few rare categories hold one class only. */
TEST(adult_without_a_penalty_is_separable_and_its_weights_stay_modest) {
    const sto_model_info *info = fit_without_optimum("tables/adult.csv", "label=target l2=0");
    for (int64_t j = 0; j < info->features; j++) assert_true(fabs(info->coef[j]) < 1e3);
}

TEST(separation_is_seen_with_a_sampled_or_partial_hessian) {
    fit_without_optimum("libsvm/mushrooms", "l2=0");
    fit_without_optimum("tables/sms.tsv", "label=1 l2=0 epochs=100");
}

int main() {
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(libsvm_files_reach_their_optima),
        SAMPLE_TEST(adult_without_a_penalty_is_separable_and_its_weights_stay_modest),
        SAMPLE_TEST(separation_is_seen_with_a_sampled_or_partial_hessian),
        SAMPLE_TEST(nist_regressions_give_eight_certified_digits),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
