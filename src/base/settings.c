#include "base/settings.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/number.h"

typedef struct row {
    sto_setting_info info;
    size_t field, given; /* offsets in sto_settings */
} row;

enum {
    OPTIMIZER = STO_FOR_OPTIMIZER,
    MINIMIZE = STO_FOR_MINIMIZE,
    FIT = STO_FOR_FIT,
    TUNE = STO_FOR_TUNE,
    READ = STO_FOR_READ,
    ONLINE = STO_FOR_ONLINE
};

/* clang-format off */
#define EMPTY {nullptr, 0}
#define ANY .range = {-INFINITY, INFINITY, false, false}
#define AT_LEAST(low) .range = {(low), INFINITY, false, true}
#define ABOVE(low) .range = {(low), INFINITY, true, true}
#define BETWEEN(low, high) .range = {(low), (high), false, false}
#define INSIDE(low, high) .range = {(low), (high), true, true}
#define FROM_UP_TO(low, high) .range = {(low), (high), false, true}
#define ONE_OF(...) .choices = (const char *const[]){__VA_ARGS__, nullptr}
/* clang-format on */

static const row table[] = {
#define SETTING(type, key, initial, allowed, calls, text)                                                              \
    {{.name = #key, .kind = STO_SETTING_##type, .scope = (calls), .help = (text), allowed},                            \
     offsetof(sto_settings, key),                                                                                      \
     offsetof(sto_settings, given.key)},
#include "base/settings.def"
#undef SETTING
};

enum { ROWS = sizeof table / sizeof *table };

static const sto_settings defaults = {
#define SETTING(type, key, initial, ...) .key = initial, /* NOLINT(bugprone-macro-parentheses) */
#include "base/settings.def"
#undef SETTING
};

const sto_settings *sto_settings_or_defaults(const sto_settings *settings) { return settings ? settings : &defaults; }

const sto_setting_info *sto_setting_at(int64_t index) {
    return index >= 0 && index < ROWS ? &table[index].info : nullptr;
}

static void *field(const sto_settings *settings, size_t offset) { return (char *)settings + offset; }

static sto_status find(const char *name, const row **found, sto_error *error) {
    for (*found = table; *found < table + ROWS; ++*found) {
        if (strcmp((*found)->info.name, name) == 0) return STO_OK;
    }
    return STO_FAIL(error, STO_ERROR_SETTING, "there is no setting called '%s'", name);
}

const char *sto_choice_name(const char *setting, int choice) {
    const row *found;
    return find(setting, &found, nullptr) == STO_OK ? found->info.choices[choice] : nullptr;
}

static sto_status check_range(const sto_setting_info *info, double value, sto_error *error) {
    const sto_range range = info->range;
    if (isnan(value)) return STO_FAIL(error, STO_ERROR_SETTING, "%s must be a number, not NaN", info->name);
    if (value < range.low || (range.excludes_low && value == range.low)) {
        return STO_FAIL(error, STO_ERROR_SETTING, "%s must be %s %g, not %g", info->name,
                        range.excludes_low ? "above" : "at least", range.low, value);
    }
    if (value > range.high || (range.excludes_high && value == range.high)) {
        if (isinf(range.high)) return STO_FAIL(error, STO_ERROR_SETTING, "%s must be finite", info->name);
        return STO_FAIL(error, STO_ERROR_SETTING, "%s must be %s %g, not %g", info->name,
                        range.excludes_high ? "below" : "at most", range.high, value);
    }
    return STO_OK;
}

static sto_status store_number(void *target, const sto_setting_info *info, double value, sto_error *error) {
    STO_TRY(check_range(info, value, error));
    if (info->kind == STO_SETTING_REAL) {
        *(double *)target = value;
    } else if (info->kind == STO_SETTING_FLAG) {
        if (value != 0 && value != 1) return STO_FAIL(error, STO_ERROR_SETTING, "%s must be true or false", info->name);
        *(bool *)target = value != 0;
    } else if (value == floor(value) && fabs(value) < 0x1p53) {
        *(int64_t *)target = (int64_t)value;
    } else {
        return STO_FAIL(error, STO_ERROR_SETTING, "%s must be a whole number below 2^53, not %g", info->name, value);
    }
    return STO_OK;
}

static sto_status store_array(sto_array *target, const sto_setting_info *info, const double *values, int64_t count,
                              sto_error *error) {
    for (int64_t i = 0; i < count; i++) {
        sto_error cause;
        if (check_range(info, values[i], &cause) == STO_OK) continue;
        return STO_FAIL(error, STO_ERROR_SETTING, "%s (at index %lld)", cause.message, (long long)i);
    }
    double *copy = nullptr;
    if (count > 0) {
        copy = malloc((size_t)count * sizeof *copy);
        if (!copy) return STO_OUT_OF_MEMORY(error);
        memcpy(copy, values, (size_t)count * sizeof *copy);
    }
    free(target->values);
    *target = (sto_array){copy, copy ? count : 0};
    return STO_OK;
}

static sto_status store_text(char **target, const char *text, sto_error *error) {
    char *copy = strdup(text);
    if (!copy) return STO_OUT_OF_MEMORY(error);
    free(*target);
    *target = copy;
    return STO_OK;
}

static sto_status store_choice(int *target, const sto_setting_info *info, const char *text, sto_error *error) {
    char known[256] = "";
    for (int i = 0; info->choices[i]; i++) {
        if (strcmp(info->choices[i], text) == 0) {
            *target = i;
            return STO_OK;
        }
        const size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "", info->choices[i]);
    }
    return STO_FAIL(error, STO_ERROR_SETTING, "%s must be one of %s, not '%s'", info->name, known, text);
}

static sto_status store_numbers(void *target, const sto_setting_info *info, const double *values, int64_t count,
                                sto_error *error) {
    if (info->kind == STO_SETTING_ARRAY) return store_array(target, info, values, count, error);
    if (info->kind == STO_SETTING_CHOICE || info->kind == STO_SETTING_TEXT) {
        return STO_FAIL(error, STO_ERROR_SETTING, "%s takes text, not a number", info->name);
    }
    if (count != 1) return STO_FAIL(error, STO_ERROR_SETTING, "%s takes one number, not a list", info->name);
    return store_number(target, info, values[0], error);
}

/* Returns how many numbers stand between the commas, or -1 if something else does. */
static int64_t parse_numbers(const char *text, double *values) {
    for (int64_t count = 1;; count++) {
        char *end;
        values[count - 1] = sto_strtod(text, &end);
        if (end == text || (*end && *end != ',')) return -1;
        if (!*end) return count;
        text = end + 1;
    }
}

static sto_status store_parsed(void *target, const sto_setting_info *info, const char *text, sto_error *error) {
    if (info->kind == STO_SETTING_CHOICE) return store_choice(target, info, text, error);
    if (info->kind == STO_SETTING_TEXT) return store_text(target, text, error);
    if (info->kind == STO_SETTING_FLAG) {
        const bool on = strcmp(text, "true") == 0 || strcmp(text, "1") == 0;
        const bool off = strcmp(text, "false") == 0 || strcmp(text, "0") == 0;
        return store_number(target, info, on || off ? on : -1, error);
    }
    double *values = malloc((strlen(text) / 2 + 1) * sizeof *values);
    if (!values) return STO_OUT_OF_MEMORY(error);
    const int64_t count = parse_numbers(text, values);
    const sto_status status =
        count < 0 ? STO_FAIL(error, STO_ERROR_SETTING, "%s must be a number, not '%s'", info->name, text)
                  : store_numbers(target, info, values, count, error);
    free(values);
    return status;
}

sto_status sto_settings_set(sto_settings *settings, const char *name, const char *text, sto_error *error) {
    const row *found;
    STO_TRY(find(name, &found, error));
    STO_TRY(store_parsed(field(settings, found->field), &found->info, text, error));
    *(bool *)field(settings, found->given) = true;
    return STO_OK;
}

sto_status sto_settings_set_array(sto_settings *settings, const char *name, const double *values, int64_t count,
                                  sto_error *error) {
    const row *found;
    STO_TRY(find(name, &found, error));
    STO_TRY(store_numbers(field(settings, found->field), &found->info, values, count, error));
    *(bool *)field(settings, found->given) = count > 0;
    return STO_OK;
}

sto_status sto_settings_set_number(sto_settings *settings, const char *name, double value, sto_error *error) {
    return sto_settings_set_array(settings, name, &value, 1, error);
}

sto_status sto_settings_get(const sto_settings *settings, const char *name, sto_setting_value *value,
                            sto_error *error) {
    const row *found;
    STO_TRY(find(name, &found, error));
    settings = sto_settings_or_defaults(settings);
    const void *source = field(settings, found->field);
    *value = (sto_setting_value){.given = *(bool *)field(settings, found->given), .number = NAN};
    switch (found->info.kind) {
    case STO_SETTING_REAL: value->number = *(const double *)source; break;
    case STO_SETTING_INTEGER: value->number = (double)*(const int64_t *)source; break;
    case STO_SETTING_FLAG: value->number = *(const bool *)source; break;
    case STO_SETTING_CHOICE: value->text = found->info.choices[*(const int *)source]; break;
    case STO_SETTING_TEXT: value->text = *(char *const *)source; break;
    case STO_SETTING_ARRAY:
        value->array = ((const sto_array *)source)->values;
        value->count = ((const sto_array *)source)->count;
        break;
    }
    return STO_OK;
}

/* Replaces a field that points into another sto_settings by a copy, or by nothing if memory is short. */
static sto_status unshare_field(sto_settings *settings, const row *setting, sto_error *error) {
    void *target = field(settings, setting->field);
    if (setting->info.kind == STO_SETTING_ARRAY) {
        const sto_array shared = *(sto_array *)target;
        *(sto_array *)target = (sto_array){};
        return store_array(target, &setting->info, shared.values, shared.count, error);
    }
    if (setting->info.kind != STO_SETTING_TEXT) return STO_OK;
    const char *shared = *(char **)target;
    *(char **)target = nullptr;
    return shared ? store_text(target, shared, error) : STO_OK;
}

sto_status sto_settings_copy(const sto_settings *settings, sto_settings **copy, sto_error *error) {
    *copy = malloc(sizeof **copy);
    if (!*copy) return STO_OUT_OF_MEMORY(error);
    **copy = *sto_settings_or_defaults(settings);
    bool whole = true;
    for (int i = 0; i < ROWS; i++) whole &= unshare_field(*copy, &table[i], error) == STO_OK;
    if (whole) return STO_OK;
    sto_settings_free(*copy);
    *copy = nullptr;
    return STO_ERROR_MEMORY;
}

sto_status sto_settings_new(sto_settings **settings, sto_error *error) {
    return sto_settings_copy(nullptr, settings, error);
}

void sto_settings_free(sto_settings *settings) {
    for (int i = 0; settings && i < ROWS; i++) {
        void *target = field(settings, table[i].field);
        if (table[i].info.kind == STO_SETTING_ARRAY) free(((sto_array *)target)->values);
        if (table[i].info.kind == STO_SETTING_TEXT) free(*(char **)target);
    }
    free(settings);
}

void sto_settings_set_progress(sto_settings *settings, sto_progress_fn callback, void *user) {
    settings->progress = callback;
    settings->progress_user = user;
}

void sto_settings_set_start(sto_settings *settings, const sto_model *model) { settings->start = model; }

void sto_settings_set_blas(sto_settings *settings, const sto_blas *blas) { settings->blas = blas; }

void sto_settings_set_team(sto_settings *settings, const sto_team *team) { settings->team = team; }
