/* Whatever loads must also be safe to use. */
#include <stdio.h>
#include <stdlib.h>

#include "fuzz/fuzz.h"

enum { MOST_WEIGHTS = 4096, MOST_NAMES = 64 };

const fuzz_target *const fuzz_targets[] = {&libsvm_target, &table_target,  &vw_target,    &model_target,
                                           &resume_target, &online_target, &cache_target, nullptr};

bool succeeded(sto_status status, const sto_error *error) {
    promise(status == STO_OK || (error->status == status && *error->message), "a failure is described");
    return status == STO_OK;
}

/* Reads a text to its end, for the sanitizer to check. */
static void touch(const char *text) {
    for (const volatile char *next = text; next && *next;) next++;
}

static bool stop_soon(const sto_progress *, void *calls) { return ++*(int *)calls > 4; }

sto_model *fit_briefly(const sto_dataset *dataset, const sto_settings *settings, const sto_model *start) {
    const sto_dataset_info *info = sto_dataset_describe(dataset);
    if (info->data.x.columns > MOST_WEIGHTS / 8 || info->data.x.rows > MOST_WEIGHTS) return nullptr;
    sto_settings *own;
    promise(sto_settings_copy(settings, &own, nullptr) == STO_OK, "settings can be copied");
    int calls = 0;
    sto_settings_set_progress(own, stop_soon, &calls);
    sto_settings_set_start(own, start);
    sto_settings_set(own, "threads", "1", nullptr);
    sto_model *model;
    sto_error error = {};
    succeeded(sto_fit(&info->data, own, &model, &error), &error);
    if (model) promise(sto_model_attach(model, dataset, &error) == STO_OK, error.message);
    sto_settings_free(own);
    return model;
}

void inspect_dataset(const sto_dataset *dataset) {
    const sto_dataset_info *info = sto_dataset_describe(dataset);
    touch(info->format);
    touch(info->counts.first_skipped);
    for (int64_t i = 0; i < info->classes; i++) touch(info->class_info[i].name);
    for (const sto_column_info *column = info->column_info; column && column < info->column_info + info->columns;
         column++) {
        touch(column->name);
        touch(column->kind);
        touch(column->note);
    }
    for (int64_t row = 0; row < info->data.x.rows && row < MOST_NAMES; row++) {
        const char *source;
        int64_t line;
        sto_dataset_locate(dataset, row, &source, &line);
        touch(source);
    }
    sto_settings *scaled;
    sto_error error = {};
    promise(sto_settings_new(&scaled, nullptr) == STO_OK, "there is memory for settings");
    if (info->data.x.columns <= MOST_WEIGHTS) succeeded(sto_dataset_standardize(dataset, scaled, &error), &error);
    sto_settings_free(scaled);
}

static void inspect_model(const sto_model *model) {
    const sto_model_info *info = sto_model_describe(model);
    touch(info->engine);
    touch(sto_stop_name(info->stop));
    touch(sto_model_format(model));
    for (int64_t i = 0; i < info->classes; i++) touch(sto_model_class_name(model, info->class_values[i]));
    for (int64_t k = 0; k < info->outputs; k++) touch(sto_model_target_name(model, k));
    char name[32];
    for (int64_t j = 1; j <= info->features && j <= MOST_NAMES; j++)
        sto_model_feature_name(model, info->features - j, name, sizeof name);
}

static void check_model_reloads(const sto_model *model) {
    void *bytes;
    size_t size;
    sto_model *again;
    sto_error error = {};
    bool same;
    promise(sto_model_to_bytes(model, &bytes, &size, &error) == STO_OK, error.message);
    promise(sto_model_from_bytes(bytes, size, &again, &error) == STO_OK, error.message);
    promise(sto_model_same_preparation(model, again, &same, &error) == STO_OK && same, "a preparation is stored whole");
    sto_model_free(again);
    free(bytes);
}

static double *new_predictions(const sto_model *model, int64_t rows, sto_prediction kind) {
    double *out =
        malloc((size_t)(rows * sto_prediction_width(model, kind) + !sto_prediction_width(model, kind)) * sizeof *out);
    promise(out, "there is memory for predictions");
    return out;
}

static void predict_block(const sto_model *model, const sto_block *block) {
    for (int64_t i = 0; i < block->data.x.rows * block->kept_columns; i++) touch(block->kept[i]);
    for (sto_prediction kind = STO_PREDICT_VALUES; kind <= STO_PREDICT_PROBABILITIES; kind++) {
        double *out = new_predictions(model, block->data.x.rows, kind);
        sto_error error = {};
        succeeded(sto_predict(model, &block->data.x, block->data.offsets, kind, 1, out, &error), &error);
        free(out);
    }
}

static void predict_file(const sto_model *model, const sto_settings *settings, memory text) {
    text.step = 1 + (text.end - text.next) % 61; /* as a pipe would cut it */
    const sto_source source = {"later", read_memory, &text};
    sto_reader *reader;
    sto_block block;
    sto_error error = {};
    if (!succeeded(sto_reader_open(&source, 1, settings, model, false, &reader, &error), &error)) return;
    while (succeeded(sto_reader_next(reader, &block, &error), &error) && block.data.x.rows > 0)
        predict_block(model, &block);
    touch(sto_reader_counts(reader)->first_skipped);
    sto_reader_free(reader);
}

/* Each line is served whole, and as the cell of each column that the seeds have. */
static void serve_lines(const sto_model *model, memory text) {
    char *lines = strndup(text.next, (size_t)(text.end - text.next)), *rest;
    double *out = new_predictions(model, 1, STO_PREDICT_VALUES);
    for (const char *line = strtok_r(lines, "\n", &rest); line; line = strtok_r(nullptr, "\n", &rest)) {
        const sto_field fields[] = {{"age", nullptr}, {"city", line}, {"joined", ""}, {"note", line},
                                    {"x", line},      {"z", line},    {line, "1"}};
        sto_error error = {};
        succeeded(sto_predict_line(model, line, STO_PREDICT_VALUES, out, &error), &error);
        succeeded(sto_predict_fields(model, fields, sizeof fields / sizeof *fields, STO_PREDICT_VALUES, out, &error),
                  &error);
    }
    free(out);
    free(lines);
}

static void evaluate_and_refit(const sto_model *model, const sto_settings *settings, memory text) {
    const sto_source source = {"later", read_memory, &text};
    sto_dataset *dataset;
    sto_metrics metrics;
    sto_error error = {};
    if (!succeeded(sto_dataset_read(&source, 1, settings, model, &dataset, &error), &error)) return;
    inspect_dataset(dataset);
    succeeded(sto_evaluate(model, &sto_dataset_describe(dataset)->data, 1, &metrics, &error), &error);
    sto_model *refitted = fit_briefly(dataset, sto_model_settings(model), model);
    if (refitted) check_model_reloads(refitted);
    sto_model_free(refitted);
    sto_dataset_free(dataset);
}

void use_model(const sto_model *model, const sto_settings *settings, memory text) {
    inspect_model(model);
    check_model_reloads(model);
    predict_file(model, settings, text);
    serve_lines(model, text);
    evaluate_and_refit(model, settings, text);
}

void check_learner_reloads(const sto_online *online) {
    void *bytes;
    size_t size;
    sto_online *again;
    sto_error error = {};
    if (!succeeded(sto_online_to_bytes(online, &bytes, &size, &error), &error)) return;
    promise(sto_online_from_bytes(bytes, size, &again, &error) == STO_OK, error.message);
    sto_online_free(again);
    free(bytes);
}

void learn_stream(sto_stream *stream, sto_online *online) {
    sto_stream_block block;
    sto_error error = {};
    while (succeeded(sto_stream_next(stream, 3, &block, &error), &error) && block.data.x.rows > 0) {
        for (int64_t row = 0; block.tags && row < block.data.x.rows; row++) touch(block.tags[row]);
        if (block.data.x.columns > MOST_WEIGHTS) return;
        if (!succeeded(sto_online_learn(online, &block.data, nullptr, nullptr, &error), &error)) return;
    }
    sto_model *model;
    if (!succeeded(sto_stream_model(stream, online, &model, &error), &error)) return;
    inspect_model(model);
    check_model_reloads(model);
    check_learner_reloads(online);
    sto_model_free(model);
}
