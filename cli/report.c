#include "report.h"

#include <math.h>
#include <string.h>

#include "message.h"
#include "text.h"

enum { KEY_WIDTH = 18 };

void put(json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) != 0) fail(EXIT_FAILURE, "cannot write %s as JSON", key);
}

void append(json_t *array, json_t *value) {
    if (json_array_append_new(array, value) != 0) fail(EXIT_FAILURE, "cannot write a list as JSON");
}

json_t *number(double value) { return isfinite(value) ? json_real(value) : json_null(); }

json_t *numbers(const double *values, int64_t count) {
    json_t *array = json_array();
    for (int64_t i = 0; i < count; i++) append(array, number(values[i]));
    return array;
}

static void put_if_known(json_t *object, const char *key, double value) {
    if (!isnan(value)) put(object, key, number(value));
}

json_t *fit_report(const sto_model *model) {
    const sto_model_info *info = sto_model_describe(model);
    json_t *report = json_object();
    put(report, "loss", json_string(info->loss));
    put(report, "l2", number(info->penalty.l2));
    put(report, "l1", number(info->penalty.l1));
    put(report, "solver", json_string(info->solver));
    put(report, "engine", json_string(info->engine));
    put_if_known(report, "step", info->step);
    put(report, "rows", json_integer(info->rows));
    put(report, "features", json_integer(info->features));
    put(report, "objective", number(info->objective));
    put(report, "gap", number(info->gap));
    put(report, "epochs", json_integer(info->epochs));
    put(report, "stop", json_string(sto_stop_name(info->stop)));
    return report;
}

json_t *metrics_report(const sto_metrics *metrics) {
    json_t *report = json_object();
    put(report, "loss", number(metrics->loss));
    put_if_known(report, "accuracy", metrics->accuracy);
    put_if_known(report, "auc", metrics->auc);
    put_if_known(report, "rmse", metrics->rmse);
    put_if_known(report, "mae", metrics->mae);
    put_if_known(report, "r2", metrics->r2);
    put_if_known(report, "coverage", metrics->coverage);
    return report;
}

json_t *held_out_report(const sto_metrics *metrics, const sto_metrics *constant) {
    json_t *report = metrics_report(metrics);
    put(report, "constant", metrics_report(constant));
    return report;
}

static void print_value(const json_t *value, int digits) {
    if (json_is_string(value)) put_plain(json_string_value(value), stdout);
    if (json_is_integer(value)) printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (json_is_real(value)) printf("%.*g", digits, json_real_value(value));
    if (json_is_boolean(value)) fputs(json_is_true(value) ? "true" : "false", stdout);
    if (json_is_null(value)) fputs("not finite", stdout);
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (i > 0) fputs(", ", stdout);
        print_value(json_array_get(value, i), digits);
    }
}

static int digits_for(const char *key) {
    if (strcmp(key, "objective") == 0) return 12;
    return strcmp(key, "gap") == 0 || strcmp(key, "seconds") == 0 ? 3 : 6;
}

/* The lines of an inner object start with its key. */
static void print_lines(json_t *object, const char *prefix) {
    const json_t *constant = json_object_get(object, "constant");
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        if (json_is_object(value)) {
            if (value != constant) print_lines(value, key);
            continue;
        }
        const int width = printf("%s%s%s", prefix, *prefix ? " " : "", key);
        printf("%*s ", width < KEY_WIDTH ? KEY_WIDTH - width : 0, "");
        print_value(value, digits_for(key));
        const json_t *beside = json_object_get(constant, key);
        if (json_is_real(beside)) printf("  (a constant model: %.*g)", digits_for(key), json_real_value(beside));
        putchar('\n');
    }
}

void print_report(json_t *report, bool as_json) {
    clear_status();
    if (as_json) {
        json_dumpf(report, stdout, 0);
        putchar('\n');
    } else {
        print_lines(report, "");
    }
    json_decref(report);
}
