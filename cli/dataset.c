#include "dataset.h"

#include <string.h>

#include "input.h"
#include "memory.h"
#include "message.h"
#include "options.h"
#include "shard.h"
#include "team.h"
#include "text.h"

extern const command convert_command;

static const char *plural(int64_t count) { return count == 1 ? "" : "s"; }

void warn_of_assumed_index(const sto_model *model, const arguments *given) {
    const char *format = sto_model_format(model);
    if (sto_model_first_index(model) >= 0 || (format && strcmp(format, "libsvm") != 0)) return;
    if (setting_of(given->settings, "first_index").given || cache_among(given->data, given->data_count)) return;
    warn("the model was fitted to arrays, so index 1 is assumed to be its first column; give --first-index 1, or "
         "--first-index 0 if the file counts from 0, as scikit-learn writes it");
}

void report_left_out(const sto_read_counts *counts) {
    if (counts->skipped > 0) {
        warn("skipped %lld bad row%s; the first: %s", (long long)counts->skipped, plural(counts->skipped),
             counts->first_skipped);
    }
    if (counts->unlabelled > 0) {
        warn("left out %lld row%s with no label", (long long)counts->unlabelled, plural(counts->unlabelled));
    }
    if (counts->extra_columns > 0) {
        warn("left out the column '%s'%s, which the first file or the earlier model does not have", counts->first_extra,
             counts->extra_columns > 1 ? " and others" : "");
    }
    if (counts->unseen > 0) {
        note("Ignored %lld value%s that the model has no feature for", (long long)counts->unseen,
             plural(counts->unseen));
    }
}

bool cache_among(const char *const *paths, int count) {
    for (int i = 0; i < count; i++) {
        if (is_standard_input(paths[i]) || !sto_is_cache(paths[i])) continue;
        if (count > 1)
            fail(EXIT_USAGE, "%s is a cache, so it must be the only DATA; convert the files together", paths[i]);
        return true;
    }
    return false;
}

static void refuse_preparing(const char *path, const arguments *given, const char *setting) {
    if (!setting_of(given->settings, setting).given) return;
    fail(EXIT_USAGE, "%s is a cache, whose rows are prepared already; give %s to 'stochopt convert'", path, setting);
}

static sto_dataset *open_cached(const char *path, const arguments *given, const sto_model *model, bool shared) {
    for (const char *const *name = preparation_settings; !model && *name; name++) refuse_preparing(path, given, *name);
    if (!model) refuse_preparing(path, given, "first_index");
    sto_dataset *dataset;
    MUST(shared ? sto_cache_open_shard(path, given->settings, model, &dataset, &error)
                : sto_cache_open(path, model, &dataset, &error));
    return dataset;
}

sto_dataset *open_cache(const char *path, const arguments *given, const sto_model *model) {
    return open_cached(path, given, model, false);
}

static void print_option(const char *name, const char *value) {
    fputs(" --", stderr);
    for (; *name; name++) fputc(*name == '_' ? '-' : *name, stderr);
    fputc('=', stderr);
    put_shell_word(value, stderr);
}

[[noreturn]] static void advise_converting(const char *const *paths, int count, const arguments *given,
                                           const sto_error *error) {
    claim_failure(FAILED, EXIT_FAILURE);
    warn("%s", error->message);
    fputs("Make a cache, which is used from disk, and give that as DATA:\n  stochopt convert", stderr);
    for (int i = 0; i < count; i++) {
        fputc(' ', stderr);
        put_shell_word(paths[i], stderr);
    }
    const sto_setting_info *info;
    for (int64_t i = 0; (info = sto_setting_at(i)); i++) {
        const sto_setting_value value = setting_of(given->settings, info->name);
        if (!value.given || info->scope != STO_FOR_READ || !takes_option(&convert_command, info->name, info->scope))
            continue;
        print_option(info->name, value.text ? value.text : short_numeral(value.number).text);
    }
    if (given->encoding) print_option("encoding", given->encoding);
    if (given->init || given->model) print_option("init", given->init ? given->init : given->model);
    fputs(" -o data.cache\n", stderr);
    quit(EXIT_FAILURE);
}

static sto_dataset *read_text(const char *const *paths, int count, const arguments *given, const sto_model *model,
                              bool shared) {
    sto_settings *settings; /* a copy, so that this machine's limit is not stored in the model */
    MUST(sto_settings_copy(given->settings, &settings, &error));
    MUST(sto_settings_set_number(settings, "memory_limit", (double)memory_limit(settings), &error));
    sto_source *sources = shared ? nullptr : open_sources(paths, count, given->encoding);
    sto_dataset *dataset;
    sto_error failure;
    const sto_status status = shared ? read_shard(paths, count, given->encoding, settings, model, &dataset, &failure)
                                     : sto_dataset_read(sources, count, settings, model, &dataset, &failure);
    if (status == STO_ERROR_MEMORY && !shared) advise_converting(paths, count, given, &failure);
    if (status != STO_OK) fail_with(&failure);
    if (sources) close_sources(sources, count);
    sto_settings_free(settings);
    return dataset;
}

static sto_dataset *read_rows(const char *const *paths, int count, const arguments *given, const sto_model *model,
                              bool shared) {
    sto_dataset *dataset = cache_among(paths, count) ? open_cached(*paths, given, model, shared)
                                                     : read_text(paths, count, given, model, shared);
    report_left_out(&sto_dataset_describe(dataset)->counts);
    return dataset;
}

sto_dataset *read_dataset(const char *const *paths, int count, const arguments *given, const sto_model *model) {
    return read_rows(paths, count, given, model, false);
}

sto_dataset *read_training_set(const arguments *given, const sto_model *model) {
    check_on_team();
    return read_rows(given->data, given->data_count, given, model, team() != nullptr);
}

void fail_on_dataset(const sto_dataset *dataset, const sto_error *error) {
    const int64_t rows = sto_dataset_describe(dataset)->data.x.rows;
    if (error->status != STO_ERROR_DATA || rows == 0 || is_hearsay(error)) fail_with(error);
    const char *file, *last_file;
    int64_t line;
    sto_dataset_locate(dataset, rows - 1, &last_file, &line);
    sto_dataset_locate(dataset, error->row < 0 ? 0 : error->row, &file, &line);
    if (error->row >= 0) fail(EXIT_FAILURE, "%s, line %lld: %s", file, (long long)line, error->message + error->cause);
    fail(EXIT_FAILURE, "%s%s: %s", file, strcmp(file, last_file) == 0 ? "" : " and the other files", error->message);
}

sto_metrics evaluate(const sto_model *model, const sto_dataset *dataset, const sto_data *rows, int64_t threads) {
    sto_metrics metrics;
    sto_error error;
    if (sto_evaluate(model, rows, threads, &metrics, &error) != STO_OK) fail_on_dataset(dataset, &error);
    return metrics;
}
