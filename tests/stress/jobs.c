#include "stress/jobs.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "support/memory.h"

/* Makes the call unless an earlier one has failed. */
#define THEN(call) (status = status == STO_OK ? (call) : status)

static sto_status add_model(const sto_model *model, double *answer) {
    const sto_model_info *info = sto_model_describe(model);
    for (int64_t i = 0; i < info->outputs * info->features; i++) *answer += info->coef[i] * (double)(1 + i % 7);
    *answer += info->intercept[0] + (double)info->features;
    return STO_OK;
}

static sto_status add_loss(const sto_model *model, const sto_data *data, double *answer, sto_error *error) {
    sto_setting_value threads;
    sto_metrics metrics;
    STO_TRY(sto_settings_get(sto_model_settings(model), "threads", &threads, error));
    STO_TRY(sto_evaluate(model, data, (int64_t)threads.number, &metrics, error));
    *answer += metrics.loss;
    return add_model(model, answer);
}

/* ---- Matrices ---- */

sto_status fit_job(const job_input *input, double *answer, sto_error *error) {
    sto_model *model;
    sto_status status = sto_fit(&input->data, input->settings, &model, error);
    THEN(add_loss(model, &input->data, answer, error));
    sto_model_free(model);
    return status;
}

static sto_status reload(sto_model **model, sto_error *error) {
    void *bytes;
    size_t size;
    STO_TRY(sto_model_to_bytes(*model, &bytes, &size, error));
    sto_model_free(*model);
    const sto_status status = sto_model_from_bytes(bytes, size, model, error);
    free(bytes);
    return status;
}

static sto_status refit(const sto_data *data, sto_settings *settings, sto_model **model, sto_error *error) {
    sto_model *start = *model;
    sto_settings_set_start(settings, start);
    const sto_status status = sto_fit(data, settings, model, error);
    sto_model_free(start);
    return status == STO_OK ? reload(model, error) : status;
}

sto_status resume_job(const job_input *input, double *answer, sto_error *error) {
    sto_settings *settings = nullptr;
    sto_model *model = nullptr;
    sto_status status = sto_settings_copy(input->settings, &settings, error);
    THEN(sto_settings_set(settings, "epochs", "1", error));
    THEN(refit(&input->data, settings, &model, error));
    THEN(sto_settings_set(settings, "keep_state", "true", error));
    THEN(refit(&input->data, settings, &model, error));
    THEN(sto_settings_set(settings, "epochs", "2", error));
    THEN(sto_settings_set(settings, "resume", "true", error));
    THEN(refit(&input->data, settings, &model, error));
    THEN(add_model(model, answer));
    sto_model_free(model);
    sto_settings_free(settings);
    return status;
}

sto_status path_job(const job_input *input, double *answer, sto_error *error) {
    enum { COUNT = 3 };
    sto_penalty penalties[COUNT];
    sto_model *models[COUNT];
    STO_TRY(sto_penalty_grid(&input->data, input->settings, 0.5, COUNT, penalties, error));
    STO_TRY(sto_fit_path(&input->data, input->settings, penalties, COUNT, models, error));
    for (int i = 0; i < COUNT; i++) {
        add_model(models[i], answer);
        sto_model_free(models[i]);
    }
    return STO_OK;
}

sto_status tune_job(const job_input *input, double *answer, sto_error *error) {
    sto_curve *curve;
    sto_model *model;
    STO_TRY(sto_tune(&input->data, input->settings, nullptr, 0, &curve, &model, error));
    for (int64_t i = 0; i < curve->count; i++) *answer += curve->points[i].held_out.loss;
    add_model(model, answer);
    sto_curve_free(curve);
    sto_model_free(model);
    return STO_OK;
}

sto_status compare_job(const job_input *input, double *answer, sto_error *error) {
    const sto_race race = {(const char *[]){"sgd", "sag:step=0.01"}, 2, .seeds = 1, .held_out = &input->data,
                           .map = true};
    sto_comparison *comparison;
    STO_TRY(sto_compare(&input->data, input->settings, &race, &comparison, error));
    for (const sto_run *run = comparison->runs; run < comparison->runs + comparison->count; run++)
        *answer += run->distance + run->held_out_loss + (double)(run->traces->count + run->path_count);
    sto_comparison_free(comparison);
    return STO_OK;
}

sto_status online_job(const job_input *input, double *answer, sto_error *error) {
    sto_online *first, *second = nullptr;
    sto_model *model = nullptr;
    sto_regret regret = {};
    void *bytes = nullptr;
    size_t size = 0;
    sto_status status = sto_online_new(input->settings, &first, error);
    THEN(sto_online_learn(first, &input->data, nullptr, nullptr, error));
    THEN(sto_online_regret(first, &input->data, nullptr, &regret, error));
    THEN(sto_online_to_bytes(first, &bytes, &size, error));
    THEN(sto_online_from_bytes(bytes, size, &second, error));
    THEN(sto_online_learn(second, &input->data, nullptr, nullptr, error));
    THEN(sto_online_model(second, &model, error));
    THEN(add_model(model, answer));
    *answer += regret.regret;
    free(bytes);
    sto_model_free(model);
    sto_online_free(second);
    sto_online_free(first);
    return status;
}

/* ---- Text ---- */

static sto_status predict_blocks(sto_reader *reader, const sto_model *model, double *answer, sto_error *error) {
    for (sto_block block;;) {
        STO_TRY(sto_reader_next(reader, &block, error));
        if (block.data.x.rows == 0) return STO_OK;
        double value;
        block.data.x.rows = 1;
        STO_TRY(sto_predict(model, &block.data.x, nullptr, STO_PREDICT_VALUES, 1, &value, error));
        *answer += value;
    }
}

static sto_status train_and_store(const job_input *input, const sto_dataset *dataset, sto_model **loaded,
                                  sto_error *error) {
    sto_settings *settings = nullptr;
    sto_model *model = nullptr;
    sto_status status = sto_settings_copy(input->settings, &settings, error);
    THEN(sto_dataset_standardize(dataset, settings, error));
    THEN(sto_fit(&sto_dataset_describe(dataset)->data, settings, &model, error));
    THEN(sto_model_attach(model, dataset, error));
    THEN(sto_model_save(model, input->path, error));
    THEN(sto_model_load(input->path, loaded, error));
    sto_model_free(model);
    sto_settings_free(settings);
    return status;
}

sto_status read_job(const job_input *input, double *answer, sto_error *error) {
    memory files[] = {memory_of(input->text, 0), memory_of(input->text, 0), memory_of(input->text, 0)};
    sto_source sources[3];
    for (int i = 0; i < 3; i++) sources[i] = (sto_source){"text", read_memory, &files[i]};
    sto_dataset *dataset, *again = nullptr;
    sto_model *model = nullptr;
    sto_reader *reader = nullptr;
    sto_status status = sto_dataset_read(&sources[0], 1, input->settings, nullptr, &dataset, error);
    THEN(train_and_store(input, dataset, &model, error));
    THEN(sto_dataset_read(&sources[1], 1, input->settings, model, &again, error));
    THEN(add_loss(model, &sto_dataset_describe(again)->data, answer, error));
    THEN(sto_reader_open(&sources[2], 1, input->settings, model, false, &reader, error));
    THEN(predict_blocks(reader, model, answer, error));
    sto_reader_free(reader);
    sto_dataset_free(again);
    sto_dataset_free(dataset);
    sto_model_free(model);
    return status;
}

sto_status cache_job(const job_input *input, double *answer, sto_error *error) {
    memory file = memory_of(input->text, 0);
    sto_dataset *dataset = nullptr, *again = nullptr;
    sto_model *model = nullptr;
    sto_status status =
        sto_cache_write(&(sto_source){"", read_memory, &file}, 1, input->settings, nullptr, input->path, error);
    THEN(sto_cache_open(input->path, nullptr, &dataset, error));
    THEN(sto_fit(&sto_dataset_describe(dataset)->data, input->settings, &model, error));
    THEN(sto_model_attach(model, dataset, error));
    THEN(sto_cache_open(input->path, model, &again, error));
    THEN(add_loss(model, &sto_dataset_describe(again)->data, answer, error));
    sto_dataset_free(again);
    sto_dataset_free(dataset);
    sto_model_free(model);
    return status;
}

static sto_status learn_blocks(sto_stream *stream, sto_online *online, sto_error *error) {
    for (sto_stream_block block;;) {
        STO_TRY(sto_stream_next(stream, INT64_MAX, &block, error));
        if (block.data.x.rows == 0) return STO_OK;
        STO_TRY(sto_online_learn(online, &block.data, nullptr, nullptr, error));
    }
}

/* With a model, goes on from its checkpoint. */
static sto_status stream_once(const job_input *input, const sto_model *model, sto_error *error) {
    memory file = memory_of(input->text, 0);
    const sto_source source = {"text", read_memory, &file};
    sto_stream *stream;
    sto_online *online = nullptr;
    sto_status status = sto_stream_open(&source, 1, input->settings, model, &stream, error);
    THEN(model ? sto_stream_restore(stream, input->path, false, &online, error)
               : sto_online_new(input->settings, &online, error));
    THEN(learn_blocks(stream, online, error));
    THEN(sto_stream_save(stream, online, input->path, error));
    sto_online_free(online);
    sto_stream_free(stream);
    return status;
}

sto_status stream_job(const job_input *input, double *answer, sto_error *error) {
    sto_model *first = nullptr, *second = nullptr;
    sto_status status = stream_once(input, nullptr, error);
    THEN(sto_model_load(input->path, &first, error));
    THEN(stream_once(input, first, error));
    THEN(sto_model_load(input->path, &second, error));
    THEN(add_model(second, answer));
    sto_model_free(second);
    sto_model_free(first);
    return status;
}

/* ---- The caller's own parameters ---- */

static double *ramp(int64_t count) {
    double *values = malloc((size_t)count * sizeof *values);
    for (int64_t i = 0; values && i < count; i++) values[i] = (double)(1 + i % 5);
    return values;
}

sto_status optimizer_job(const job_input *input, double *answer, sto_error *error) {
    const int64_t size = input->data.x.columns;
    double *values = ramp(2 * size);
    if (!values) return STO_OUT_OF_MEMORY(error);
    sto_tensor tensors[] = {{.size = 1, .values = values, .gradient = values + size},
                            {.size = size - 1, .values = values + 1, .gradient = values + size + 1}};
    sto_optimizer *optimizer;
    sto_status status = sto_optimizer_new(input->settings, &optimizer, error);
    for (int step = 0; step < 2; step++) THEN(sto_optimizer_step(optimizer, tensors, 2, nullptr, error));
    for (int64_t i = 0; i < size; i++) *answer += values[i];
    sto_optimizer_free(optimizer);
    free(values);
    return status;
}

static int distance_to_sample(const double *x, const int64_t *samples, int64_t count, double *value, double *gradient,
                              void *dimension) {
    double mean = 0;
    for (int64_t i = 0; i < count; i++) mean += (double)samples[i] / (double)count;
    for (int64_t j = 0; j < *(const int64_t *)dimension; j++) {
        gradient[j] = x[j] - mean;
        *value += gradient[j] * gradient[j] / 2;
    }
    return 0;
}

sto_status minimize_job(const job_input *input, double *answer, sto_error *error) {
    sto_setting_value sampling;
    STO_TRY(sto_settings_get(input->settings, "sampling", &sampling, error));
    int64_t size = input->data.x.columns;
    double *x = ramp(size);
    if (!x) return STO_OUT_OF_MEMORY(error);
    const sto_objective objective = {size, 4, distance_to_sample, &size,
                                     sampling.given ? (double[]){1, 2, 3, 4} : nullptr};
    const sto_status status = sto_minimize(&objective, input->settings, x, nullptr, error);
    for (int64_t i = 0; i < size; i++) *answer += x[i];
    free(x);
    return status;
}

/* ---- Inputs ---- */

job_input matrix_input(recipe plan, unsigned layout) {
    const sample problem = sample_of(plan);
    return (job_input){.data = data_of(&problem, layout)};
}

enum { LONGEST_ROW = 96 };

static char *text_of(const char *header, int rows, int (*print_row)(char *, int)) {
    char *text = malloc((size_t)(rows + 1) * LONGEST_ROW), *end = text;
    if (!text) abort();
    end += snprintf(end, LONGEST_ROW, "%s", header);
    for (int i = 0; i < rows; i++) end += print_row(end, i);
    return text;
}

static int print_table_row(char *out, int i) {
    return snprintf(out, LONGEST_ROW, "%s,%d.25,c%d,2024-0%d-15,w%d and w%d,%d,%s\n", i % 5 ? "1.5e-40" : "NA", i % 17,
                    i % 4, 1 + i % 9, i % 6, i % 7, 1 + i % 2, i % 3 ? i % 4 ? "yes" : "maybe" : "no");
}

static int print_libsvm_row(char *out, int i) {
    return snprintf(out, LONGEST_ROW, "%d %d:0.1 2:%d 2000000000:1\n", i % 3 == 0, 3 + i % 9, i % 5);
}

static int print_vw_row(char *out, int i) {
    return snprintf(out, LONGEST_ROW, "%d 1.5 'tag |a u%d x:0.%d |b v%d\n", i % 3 == 0, i % 5, i % 9, i % 2);
}

char *table_text(int rows) { return text_of("gaps,size,city,day,note,w,y\n", rows, print_table_row); }
char *libsvm_text(int rows) { return text_of("", rows, print_libsvm_row); }
char *vw_text(int rows) { return text_of("", rows, print_vw_row); }

int make_scratch_file(void **path) {
    static char name[] = P_tmpdir "/stochopt-test-XXXXXX";
    *path = name;
    return close(mkstemp(name));
}

int remove_scratch_file(void **path) { return unlink(*path); }
