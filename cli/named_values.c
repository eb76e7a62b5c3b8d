#include "named_values.h"

#include <math.h>
#include <string.h>

#include "message.h"
#include "names.h"
#include "text.h"

typedef struct item {
    const char *name; /* null stands for every name */
    double value;
    bool used;
} item;

typedef struct array_option {
    const char *setting, *text;
    bool of_classes;
    double otherwise;
} array_option;

static bool parse_item(char *text, item *parsed) {
    char *equals = strrchr(text, '=');
    if (!parse_number(equals ? equals + 1 : text, &parsed->value)) return false;
    if (equals) *equals = '\0';
    parsed->name = equals ? text : nullptr;
    return true;
}

/* Names may hold commas and equals signs, so an item ends only at a comma that follows a value. Cuts `text` up. */
static int64_t parse_items(const array_option *option, char *text, item *items) {
    int64_t count = 0;
    for (char *end = text;; end++) {
        end += strcspn(end, ",");
        const bool last = !*end;
        *end = '\0';
        text += strspn(text, " ");
        if (parse_item(text, &items[count])) {
            count++;
            text = end + 1;
        } else if (last) {
            fail(EXIT_USAGE, "%s needs NAME=NUMBER, not '%s'", option->setting, text);
        } else {
            *end = ',';
        }
        if (last) return count;
    }
}

/* A column's name stands for all of its features, such as colour for colour=red. */
static bool names_feature(const char *typed, const char *name) {
    const size_t length = strlen(typed);
    return strncmp(typed, name, length) == 0 && (!name[length] || name[length] == '=');
}

static bool names_class(const char *typed, const sto_model *model, int64_t index) {
    const double value = sto_model_describe(model)->class_values[index];
    const char *name = sto_model_class_name(model, value);
    double number;
    return name ? strcmp(typed, name) == 0 : parse_number(typed, &number) && number == value;
}

/* The last item that applies counts. */
static double value_at(const array_option *option, const sto_model *model, int64_t index, item *items, int64_t count) {
    char *name = option->of_classes ? nullptr : feature_name(model, index);
    double value = option->otherwise;
    for (item *each = items; each < items + count; each++) {
        if (each->name && !(name ? names_feature(each->name, name) : names_class(each->name, model, index))) continue;
        each->used = true;
        value = each->value;
    }
    free(name);
    return value;
}

static void set_by_name(const array_option *option, const sto_model *model, sto_settings *settings) {
    char *text = formatted("%s", option->text);
    item *items = allocate((int64_t)strlen(text), sizeof *items);
    const int64_t count = parse_items(option, text, items);
    const sto_model_info *info = sto_model_describe(model);
    const int64_t size = option->of_classes ? info->classes : info->features;
    double *values = allocate(size, sizeof *values);
    for (int64_t i = 0; i < size; i++) values[i] = value_at(option, model, i, items, count);
    for (const item *each = items; each < items + count; each++) {
        if (each->used || !each->name) continue;
        fail(EXIT_USAGE, "%s: the data has no %s '%s'", option->setting, option->of_classes ? "class" : "feature",
             each->name);
    }
    MUST(sto_settings_set_array(settings, option->setting, values, size, &error));
    free(values);
    free(items);
    free(text);
}

bool has_named_values(const arguments *given) {
    return given->lower || given->upper || given->penalty_factors || given->class_weights;
}

void set_named_values(const arguments *given, const sto_model *model) {
    const array_option options[] = {
        {"lower", given->lower, false, -INFINITY},
        {"upper", given->upper, false, INFINITY},
        {"penalty_factors", given->penalty_factors, false, 1},
        {"class_weights", given->class_weights, true, 1},
    };
    for (const array_option *each = options; each < options + sizeof options / sizeof *options; each++) {
        if (!each->text) continue;
        if (strchr(each->text, '=')) {
            set_by_name(each, model, given->settings);
        } else {
            MUST(sto_settings_set(given->settings, each->setting, each->text, &error));
        }
    }
}
