#include <string.h>

#include "dataset.h"
#include "input.h"
#include "message.h"
#include "names.h"
#include "options.h"
#include "text.h"

/* Some columns of the output: one kind of prediction, for the rows of one block. */
typedef struct columns {
    sto_prediction kind;
    int64_t width; /* 0 if they were not asked for */
    double *values;
} columns;

typedef struct table {
    const sto_model *model;
    char **class_names; /* null for a regression */
    columns answer, detail;
    bool fixed_width; /* otherwise a row has a cell for its tag only if it has a tag */
} table;

static columns columns_of(const sto_model *model, sto_prediction kind) {
    return (columns){kind, sto_prediction_width(model, kind), nullptr};
}

static table new_table(const sto_model *model, const arguments *given) {
    const sto_model_info *info = sto_model_describe(model);
    if (given->proba && given->scores) fail(EXIT_USAGE, "give --proba or --scores, not both");
    if (given->proba && strcmp(info->loss, "logistic") != 0) {
        fail(EXIT_USAGE, "--proba needs a logistic model, and %s has the %s loss; try --scores", given->model,
             info->loss);
    }
    table out = {model,
                 .answer = columns_of(model, info->classes > 0 ? STO_PREDICT_CLASS_INDICES : STO_PREDICT_VALUES)};
    if (given->proba) out.detail = columns_of(model, STO_PREDICT_PROBABILITIES);
    if (given->scores) out.detail = columns_of(model, STO_PREDICT_SCORES);
    out.fixed_width = out.detail.width > 0 || setting_of(given->settings, "keep").given;
    if (info->classes > 0) out.class_names = allocate(info->classes, sizeof *out.class_names);
    for (int64_t i = 0; i < info->classes; i++) out.class_names[i] = class_name(model, i);
    return out;
}

static void free_table(table *out) {
    for (int64_t i = 0; out->class_names && i < sto_model_describe(out->model)->classes; i++) free(out->class_names[i]);
    free(out->class_names);
    free(out->answer.values);
    free(out->detail.values);
}

static void print_next_cell(const char *text) {
    putchar_unlocked(',');
    put_cell(text, stdout);
}

static void print_header(const table *out, const sto_block *block) {
    for (int64_t i = 0; i < out->answer.width; i++) {
        char *name = out->answer.width > 1 ? output_name(out->model, i) : nullptr;
        char *title = name ? formatted("prediction of %s", name) : formatted("prediction");
        if (i > 0) putchar_unlocked(',');
        put_cell(title, stdout);
        free(title);
        free(name);
    }
    for (int64_t i = 0; i < out->detail.width; i++) {
        char *name =
            out->detail.kind == STO_PREDICT_PROBABILITIES ? class_name(out->model, i) : output_name(out->model, i);
        print_next_cell(name);
        free(name);
    }
    for (int64_t i = 0; i < block->kept_columns; i++) print_next_cell(block->kept_names[i]);
    putchar_unlocked('\n');
}

static void print_values(const table *out, const columns *part, int64_t row, bool skipped) {
    for (int64_t i = 0; i < part->width; i++) {
        if (i > 0 || part == &out->detail) putchar_unlocked(',');
        if (skipped) continue;
        const double value = part->values[row * part->width + i];
        if (out->class_names && part == &out->answer) {
            put_cell(out->class_names[(int64_t)value], stdout);
        } else {
            put_number(value, stdout);
        }
    }
}

static void print_row(const table *out, const sto_block *block, int64_t row) {
    print_values(out, &out->answer, row, block->skipped[row]);
    print_values(out, &out->detail, row, block->skipped[row]);
    for (int64_t i = 0; i < block->kept_columns; i++) {
        const char *text = block->kept[row * block->kept_columns + i];
        if (*text || out->fixed_width) print_next_cell(text);
    }
    putchar_unlocked('\n');
}

static void compute(columns *part, const sto_model *model, const sto_data *data, int64_t threads) {
    if (part->width == 0) return;
    free(part->values);
    part->values = allocate(data->x.rows * part->width, sizeof *part->values);
    MUST(sto_predict(model, &data->x, data->offsets, part->kind, threads, part->values, &error));
}

static void print_block(table *out, const sto_block *block, int64_t threads) {
    compute(&out->answer, out->model, &block->data, threads);
    compute(&out->detail, out->model, &block->data, threads);
    for (int64_t row = 0; row < block->data.x.rows; row++) print_row(out, block, row);
    flush_output(); /* a program at the other end of a pipe may be waiting for these rows */
}

static void print_predictions(table *out, sto_reader *reader, int64_t threads) {
    sto_block block;
    MUST(sto_reader_next(reader, &block, &error));
    if (out->detail.width > 0) print_header(out, &block);
    while (block.data.x.rows > 0) {
        print_block(out, &block, threads);
        MUST(sto_reader_next(reader, &block, &error));
    }
}

static void predict_text(table *out, const arguments *given) {
    sto_source *sources = open_sources(given->data, given->data_count, given->encoding);
    sto_reader *reader;
    MUST(sto_reader_open(sources, given->data_count, given->settings, out->model, false, &reader, &error));
    print_predictions(out, reader, threads_of(given));
    report_left_out(sto_reader_counts(reader));
    sto_reader_free(reader);
    close_sources(sources, given->data_count);
}

static void predict_cache(table *out, const arguments *given) {
    if (setting_of(given->settings, "keep").given) fail(EXIT_USAGE, "--keep needs the table itself, not its cache");
    sto_dataset *cache = read_dataset(given->data, 1, given, out->model);
    sto_stream *stream;
    MUST(sto_stream_of(cache, nullptr, &stream, &error));
    if (out->detail.width > 0) print_header(out, &(sto_block){});
    for (sto_stream_block rows;;) {
        MUST(sto_stream_next(stream, INT64_MAX, &rows, &error));
        if (rows.data.x.rows == 0) break;
        print_block(out, &(sto_block){.data = rows.data, .skipped = rows.skipped}, threads_of(given));
    }
    sto_stream_free(stream);
    sto_dataset_free(cache);
}

static int predict(const arguments *given) {
    sto_model *model;
    MUST(sto_model_load(given->model, &model, &error));
    warn_of_assumed_index(model, given);
    table out = new_table(model, given);
    (cache_among(given->data, given->data_count) ? predict_cache : predict_text)(&out, given);
    free_table(&out);
    sto_model_free(model);
    return EXIT_SUCCESS;
}

const command predict_command = {
    .name = "predict",
    .summary = "Write one prediction for each row",
    .takes_model = true,
    .takes_data = true,
    .also = LAYOUT_OPTIONS " first_index threads keep proba scores quiet",
    .run = predict,
};
