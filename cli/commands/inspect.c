#include <math.h>
#include <string.h>

#include "message.h"
#include "names.h"
#include "options.h"
#include "plot/views.h"
#include "ranking.h"
#include "report.h"
#include "text.h"

enum { WEIGHT_WIDTH = 14, LONGEST_ARRAY_SHOWN = 30 };

static json_t *setting_report(const sto_setting_info *info, const sto_setting_value *value, bool as_json) {
    if (value->text) return json_string(value->text);
    if (info->kind == STO_SETTING_FLAG) return json_boolean(value->number != 0);
    if (info->kind == STO_SETTING_INTEGER) return json_integer((json_int_t)value->number);
    if (info->kind == STO_SETTING_REAL) return number(value->number);
    if (as_json || value->count <= LONGEST_ARRAY_SHOWN) return numbers(value->array, value->count);
    return json_sprintf("%lld values", (long long)value->count);
}

static json_t *given_settings(const sto_model *model, bool as_json) {
    json_t *report = json_object();
    const sto_setting_info *info;
    for (int64_t i = 0; (info = sto_setting_at(i)); i++) {
        const sto_setting_value value = setting_of(sto_model_settings(model), info->name);
        if (value.given) put(report, info->name, setting_report(info, &value, as_json));
    }
    return report;
}

static json_t *class_report(const sto_model *model, double value) {
    const char *name = sto_model_class_name(model, value);
    if (name) return json_string(name);
    return value == floor(value) && fabs(value) < 0x1p53 ? json_integer((json_int_t)value) : number(value);
}

static json_t *model_report(const sto_model *model, bool as_json) {
    const sto_model_info *info = sto_model_describe(model);
    json_t *report = fit_report(model), *classes = json_array();
    for (int64_t i = 0; i < info->classes; i++) append(classes, class_report(model, info->class_values[i]));
    put(report, "classes", classes);
    if (!as_json && info->classes == 0) json_object_del(report, "classes");
    put(report, "settings", given_settings(model, as_json));
    return report;
}

static void put_weights(json_t *report, const sto_model *model, const ranked *shown, int64_t count) {
    const sto_model_info *info = sto_model_describe(model);
    json_t *names = json_array(), *coef = json_array();
    for (int64_t i = 0; i < count; i++) {
        char *name = feature_name(model, shown[i].feature);
        append(names, json_string(name));
        free(name);
    }
    for (int64_t k = 0; k < info->outputs; k++) {
        json_t *weights = json_array();
        for (int64_t i = 0; i < count; i++) append(weights, number(info->coef[k * info->features + shown[i].feature]));
        append(coef, weights);
    }
    put(report, "features", names);
    put(report, "coef", coef);
    put(report, "intercept", numbers(info->intercept, info->outputs));
}

/* The name comes last, so that no length of it upsets the columns. */
static void print_weight_row(const double *weights, int64_t outputs, int64_t stride, const char *name) {
    for (int64_t k = 0; k < outputs; k++) printf(" %*.7g", WEIGHT_WIDTH, weights[k * stride]);
    fputs("  ", stdout);
    put_plain(name, stdout);
    putchar('\n');
}

static void print_weights(const sto_model *model, const ranked *shown, int64_t count) {
    const sto_model_info *info = sto_model_describe(model);
    putchar('\n');
    for (int64_t k = 0; k < info->outputs; k++) {
        char *name = output_name(model, k), *title = formatted(" for %s", name);
        const int length = (int)strlen(title);
        printf("%*s", length <= WEIGHT_WIDTH ? WEIGHT_WIDTH + 1 - length : 0, "");
        put_plain(title, stdout);
        free(title);
        free(name);
    }
    putchar('\n');
    print_weight_row(info->intercept, info->outputs, 1, "(intercept)");
    int64_t zeros = 0;
    for (const ranked *each = shown; each < shown + count; each++) {
        zeros += each->size == 0;
        if (each->size == 0) continue;
        char *name = feature_name(model, each->feature);
        print_weight_row(info->coef + each->feature, info->outputs, info->features, name);
        free(name);
    }
    if (zeros > 0) printf("and %lld more with a weight of zero\n", (long long)zeros);
}

static int inspect(const arguments *given) {
    const int64_t top = given->top ? whole_number("--top", given->top, 0) : INT64_MAX;
    sto_model *model;
    MUST(sto_model_load(given->model, &model, &error));
    const sto_model_info *info = sto_model_describe(model);
    ranked *shown = measure_features(info);
    if (given->top) put_largest_first(shown, info->features);
    const int64_t count = top < info->features ? top : info->features;

    json_t *report = model_report(model, given->json);
    if (given->json) put_weights(report, model, shown, count);
    print_report(report, given->json);
    if (!given->json) print_weights(model, shown, count);
    show_weights(given, model, count);
    free(shown);
    sto_model_free(model);
    return EXIT_SUCCESS;
}

const command inspect_command = {
    .name = "inspect",
    .summary = "Show a model's settings and named weights",
    .takes_model = true,
    .also = "top trace plot json",
    .run = inspect,
};
