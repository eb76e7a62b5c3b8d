#include "dataset.h"

#include <string.h>

#include "input.h"
#include "message.h"

static const char *plural(int64_t count) { return count == 1 ? "" : "s"; }

void report_left_out(const sto_read_counts *counts) {
    if (counts->skipped > 0) {
        warn("skipped %lld bad row%s; the first: %s", (long long)counts->skipped, plural(counts->skipped),
             counts->first_skipped);
    }
    if (counts->unlabelled > 0) {
        warn("left out %lld row%s with no label", (long long)counts->unlabelled, plural(counts->unlabelled));
    }
    if (counts->unseen > 0) {
        note("Ignored %lld value%s that the model has no feature for", (long long)counts->unseen,
             plural(counts->unseen));
    }
}

sto_dataset *read_dataset(const char *const *paths, int count, const arguments *given, const sto_model *model) {
    sto_source *sources = open_sources(paths, count, given->encoding);
    sto_dataset *dataset;
    MUST(sto_dataset_read(sources, count, given->settings, model, &dataset, &error));
    close_sources(sources, count);
    report_left_out(&sto_dataset_describe(dataset)->counts);
    return dataset;
}

void fail_on_dataset(const sto_dataset *dataset, const sto_error *error) {
    const int64_t rows = sto_dataset_describe(dataset)->data.x.rows;
    if (error->status != STO_ERROR_DATA || rows == 0) fail_with(error);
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
