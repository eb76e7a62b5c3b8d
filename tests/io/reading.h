/* Reads text in memory, and writes what came of it in a form that a test can spell out. */
#ifndef TESTS_IO_READING_H
#define TESTS_IO_READING_H

#include <stdarg.h>
#include <stdio.h>

#include "support/check.h"
#include "support/memory.h"

/* Text that grows. The owner frees `text`. */
typedef struct page {
    char *text;
    size_t size, capacity;
} page;

__attribute__((format(printf, 2, 3))) static inline void print(page *out, const char *format, ...) {
    enum { LONGEST = 8192 };
    if (out->size + LONGEST > out->capacity) {
        out->capacity = 2 * out->capacity + LONGEST;
        char *grown = realloc(out->text, out->capacity);
        require(grown, "out of memory");
        out->text = grown;
    }
    va_list arguments;
    va_start(arguments, format);
    out->size += (size_t)vsnprintf(out->text + out->size, LONGEST, format, arguments);
    va_end(arguments);
}

/* A form feed separates one file from the next. */
static inline sto_status read_text(const char *text, const char *words, const sto_model *model, sto_dataset **dataset,
                                   sto_error *error) {
    const char *feed = strchr(text, '\f');
    memory files[] = {memory_of(text, 0), memory_of(feed ? feed + 1 : "", 0)};
    if (feed) files[0].end = feed;
    const sto_source sources[] = {{"first", read_memory, &files[0]}, {"second", read_memory, &files[1]}};
    sto_settings *settings = settings_of(words);
    const sto_status status = sto_dataset_read(sources, feed ? 2 : 1, settings, model, dataset, error);
    sto_settings_free(settings);
    return status;
}

static inline sto_dataset *dataset_of(const char *text, const char *words, const sto_model *model) {
    sto_dataset *dataset;
    assert_ok(read_text(text, words, model, &dataset, &error));
    return dataset;
}

/* A model of zeros with the data set's preparation. */
static inline sto_model *blank_model(const sto_dataset *dataset) {
    const sto_dataset_info *read = sto_dataset_describe(dataset);
    const bool classes = read->task == STO_TASK_CLASSES && read->classes == 2;
    const double values[] = {classes ? read->class_info[0].value : 0, classes ? read->class_info[1].value : 0};
    const sto_model_info info = {.features = read->data.x.columns,
                                 .outputs = read->data.targets,
                                 .classes = classes ? 2 : 0,
                                 .class_values = values};
    sto_settings *settings = settings_of(classes ? "" : "loss=squared");
    sto_model *model;
    assert_ok(sto_model_new(&info, settings, &model, &error));
    assert_ok(sto_model_attach(model, dataset, &error));
    sto_settings_free(settings);
    return model;
}

static inline sto_model *model_of(const char *text, const char *words) {
    sto_dataset *dataset = dataset_of(text, words, nullptr);
    sto_model *model = blank_model(dataset);
    sto_dataset_free(dataset);
    return model;
}

static inline void print_features(page *out, const sto_model *model, const sto_matrix *x, int64_t row) {
    const int64_t *starts = x->row_starts;
    const int64_t begin = starts ? starts[row] : row * x->columns, end = starts ? starts[row + 1] : begin + x->columns;
    for (int64_t i = begin; i < end; i++) {
        const double value = !x->values               ? 1
                             : x->type == STO_FLOAT32 ? ((const float *)x->values)[i]
                                                      : ((const double *)x->values)[i];
        char name[4096];
        sto_model_feature_name(model, starts ? ((const int32_t *)x->indices)[i] : i - begin, name, sizeof name);
        if (value != 0) print(out, value == 1 ? " %s" : " %s:%.15g", name, value);
    }
}

/* Writes each row as "label *weight +offset name:value name;". */
static inline void print_row(page *out, const sto_model *model, const sto_data *data, int64_t row) {
    for (int64_t k = 0; data->y && k < data->targets; k++) {
        const double y = data->y[row * data->targets + k];
        const char *name = sto_model_class_name(model, y);
        name ? print(out, "%s", name) : print(out, k ? ",%g" : "%g", y);
    }
    if (data->weights && data->weights[row] != 1) print(out, " *%g", data->weights[row]);
    if (data->offsets && data->offsets[row] != 0) print(out, " +%g", data->offsets[row]);
    print_features(out, model, &data->x, row);
    print(out, ";");
}

static inline void print_counts(page *out, const sto_read_counts *counts) {
    if (counts->skipped) print(out, " skipped %lld", (long long)counts->skipped);
    if (counts->unlabelled) print(out, " unlabelled %lld", (long long)counts->unlabelled);
    if (counts->unseen) print(out, " unseen %lld", (long long)counts->unseen);
}

/* The rows and counts, or "!" and the message. */
static inline char *show_whole(const char *text, const char *words, const sto_model *model) {
    page out = {};
    sto_dataset *dataset;
    sto_error failure;
    if (read_text(text, words, model, &dataset, &failure) != STO_OK)
        return print(&out, "!%s", failure.message), out.text;
    const sto_dataset_info *info = sto_dataset_describe(dataset);
    sto_model *named = blank_model(dataset);
    for (int64_t row = 0; row < info->data.x.rows; row++) print_row(&out, named, &info->data, row);
    print_counts(&out, &info->counts);
    sto_model_free(named);
    sto_dataset_free(dataset);
    return out.text;
}

/* The same for unlabelled blocks, with kept cells in brackets and "-" for a skipped row. */
static inline char *show_blocks(const char *text, const char *words, const sto_model *model, int64_t step) {
    page out = {};
    print(&out, "%s", "");
    memory file = memory_of(text, step);
    const sto_source source = {"first", read_memory, &file};
    sto_settings *settings = settings_of(words);
    sto_reader *reader;
    assert_ok(sto_reader_open(&source, 1, settings, model, false, &reader, &error));
    sto_block block;
    sto_error failure;
    sto_status status;
    while ((status = sto_reader_next(reader, &block, &failure)) == STO_OK && block.data.x.rows > 0) {
        for (int64_t row = 0; row < block.data.x.rows; row++) {
            for (int64_t k = 0; k < block.kept_columns; k++)
                print(&out, "[%s]", block.kept[row * block.kept_columns + k]);
            if (block.skipped[row]) print(&out, "-");
            print_row(&out, model, &block.data, row);
        }
    }
    status == STO_OK ? print_counts(&out, sto_reader_counts(reader)) : print(&out, "!%s", failure.message);
    sto_reader_free(reader);
    sto_settings_free(settings);
    return out.text;
}

/* An expected text with a "!" need only give the start of the message. */
typedef struct example {
    const char *text, *words, *expected;
} example;

static inline int differs(const example *e, char *actual) {
    require(actual && e->expected, "%s gave nothing", e->text);
    const bool same = strncmp(actual, e->expected, strlen(e->expected) + !strchr(e->expected, '!')) == 0;
    if (!same) print_error("%s\n(%s)\n gave: %s\nwanted: %s\n\n", e->text, e->words, actual, e->expected);
    free(actual);
    return !same;
}

static inline void check_whole(const example *examples, size_t count, const sto_model *model) {
    int wrong = 0;
    for (const example *e = examples; e < examples + count; e++)
        wrong += differs(e, show_whole(e->text, e->words, model));
    assert_int_equal(wrong, 0);
}

/* Also feeds the text a byte at a time, as a slow pipe would. */
static inline void check_blocks(const example *examples, size_t count, const sto_model *model) {
    int wrong = 0;
    for (const example *e = examples; e < examples + count; e++) {
        wrong += differs(e, show_blocks(e->text, e->words, model, 0)) ||
                 differs(e, show_blocks(e->text, e->words, model, 1));
    }
    assert_int_equal(wrong, 0);
}

#define ALL(examples) (examples), sizeof(examples) / sizeof *(examples)

#endif
