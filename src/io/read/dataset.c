#include "io/read/dataset.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/numeric.h"
#include "linear/model.h"

static bool note_places(sto_dataset *dataset, const sto_part *part, int64_t source, int64_t first_row) {
    const int64_t count = STO_COUNT(dataset->places, sto_place);
    sto_place last = count ? STO_ITEMS(dataset->places, sto_place)[count - 1] : (sto_place){.source = -1};
    for (int64_t i = 0; i < part->rows; i++) {
        const sto_place here = {first_row + i, source, part->first_line + STO_ITEMS(part->lines, int64_t)[i]};
        if (here.source == last.source && here.line - last.line == here.row - last.row) continue;
        if (!sto_buffer_append(&dataset->places, &here, sizeof here)) return false;
        last = here;
    }
    return true;
}

void sto_dataset_locate(const sto_dataset *dataset, int64_t row, const char **source_name, int64_t *line) {
    const sto_place *places = dataset->places.data;
    row += dataset->first_row;
    int64_t low = 0, high = STO_COUNT(dataset->places, sto_place);
    while (high - low > 1) {
        const int64_t middle = (low + high) / 2;
        *(places[middle].row <= row ? &low : &high) = middle;
    }
    *source_name = dataset->source_names[places[low].source];
    *line = places[low].line + row - places[low].row;
}

static bool add_parts(sto_dataset *dataset, const sto_reader *reader) {
    int64_t first_row = dataset->all.rows;
    for (const sto_part *part = reader->parts; part < reader->parts + reader->ready; part++) {
        if (!note_places(dataset, part, reader->source, first_row)) return false;
        first_row += part->rows;
        dataset->lowest = (int32_t)sto_imin(dataset->lowest, part->encoder.lowest);
    }
    return sto_gather(&dataset->all, reader->parts, reader->ready, reader->pool);
}

static bool copy_source_names(sto_dataset *dataset, const sto_reader *reader) {
    dataset->source_names = STO_NEW(&dataset->arena, const char *, reader->source_count);
    for (int64_t i = 0; !dataset->arena.failed && i < reader->source_count; i++) {
        const size_t size = strlen(reader->sources[i].name) + 1;
        char *copy = STO_NEW(&dataset->arena, char, (int64_t)size);
        if (copy) dataset->source_names[i] = memcpy(copy, reader->sources[i].name, size);
    }
    return !dataset->arena.failed;
}

static int compare_classes(const void *left, const void *right) {
    return sto_compare_doubles(&((const sto_class_info *)left)->value, &((const sto_class_info *)right)->value);
}

static void describe_labels(sto_dataset *dataset, const sto_schema *schema, const sto_tally *tally) {
    sto_dataset_info *info = &dataset->info;
    info->classes = tally->overflowed ? 0 : tally->values.count;
    info->class_info = dataset->classes;
    for (int64_t i = 0; i < info->classes; i++) {
        sto_class_info *class = &dataset->classes[i];
        *class = STO_ITEMS(tally->classes, sto_class_info)[i];
        if (schema->text_labels) class->name = sto_dictionary_key(&schema->labels, (int64_t)class->value).name.begin;
    }
    qsort(dataset->classes, (size_t)info->classes, sizeof *dataset->classes, compare_classes);
    const bool classes = schema->text_labels || (info->classes > 0 && info->classes <= 2);
    info->task = classes                                 ? STO_TASK_CLASSES
                 : tally->overflowed || tally->fractions ? STO_TASK_AMOUNTS
                                                         : STO_TASK_AMBIGUOUS;
}

void sto_describe_column(const sto_schema *schema, int32_t column, sto_column_info *info) {
    static const char *const kinds[STO_ROLES] = {"number", "category", "text",  "date",
                                                 "offset", "weight",   "label", "ignored"};
    info->name = sto_name_at(&schema->names, column).begin;
    info->kind = kinds[schema->column[column].role];
    info->note = schema->column[column].note;
}

void sto_describe_columns(sto_dataset *dataset, const sto_schema *schema) {
    dataset->info.columns = schema->columns;
    dataset->info.column_info = dataset->columns;
    for (int32_t c = 0; c < schema->columns; c++) sto_describe_column(schema, c, &dataset->columns[c]);
    for (int32_t id = 0; id < schema->keys.count && schema->columns > 0; id++) {
        const int32_t group = sto_dictionary_key(&schema->keys, id).group;
        if (group < schema->columns) dataset->columns[group].features++;
    }
}

sto_status sto_dataset_finish(sto_dataset *dataset, sto_reader *reader, sto_error *error) {
    const sto_schema *schema = reader->plan.schema;
    dataset->classes = STO_NEW(&dataset->arena, sto_class_info, reader->tally.values.count);
    dataset->columns = STO_NEW(&dataset->arena, sto_column_info, schema->columns);
    if (dataset->arena.failed) return STO_OUT_OF_MEMORY(error);
    if (reader->learned) STO_TRY(sto_check_label_case(dataset, error));
    if (reader->learned && !reader->extends) STO_TRY(sto_complete_schema(dataset, reader, error));
    if (reader->extends) sto_gathered_renumber(&dataset->all, INT32_MAX, nullptr, reader->pool);
    if (!sto_gathered_finish(&dataset->all, schema->features, reader->link)) return STO_OUT_OF_MEMORY(error);
    dataset->info.data = sto_gathered_data(&dataset->all, schema->features, schema->targets);
    dataset->info.format = sto_format_name(schema->format);
    dataset->info.counts = reader->counts;
    dataset->first_skipped = reader->first_skipped;
    if (reader->counts.skipped > 0) dataset->info.counts.first_skipped = dataset->first_skipped.message;
    describe_labels(dataset, schema, &reader->tally);
    sto_describe_columns(dataset, schema);
    return STO_OK;
}

/* The rest of the memory is left for the fit. */
static sto_status check_room(const sto_dataset *dataset, const sto_reader *reader, sto_error *error) {
    const sto_gathered *all = &dataset->all;
    const int64_t limit = reader->settings->memory_limit;
    const int64_t held =
        all->starts.size + all->indices.size + all->values.size + all->y.size + all->weights.size + all->offsets.size;
    if (limit == 0 || all->values.file || held <= limit / 3 * 2) return STO_OK;
    return STO_FAIL(
        error, STO_ERROR_MEMORY, "%s: the data will not fit in %.0f MB of memory: its first %lld rows take %.0f MB",
        reader->sources[reader->source].name, (double)limit / 1e6, (long long)all->rows, (double)held / 1e6);
}

sto_status sto_dataset_begin(sto_dataset *dataset, const sto_reader *reader, const sto_model *model, sto_error *error) {
    dataset->schema = sto_schema_retain(reader->plan.model ? model->schema : reader->learned);
    return copy_source_names(dataset, reader) ? STO_OK : STO_OUT_OF_MEMORY(error);
}

sto_status sto_dataset_advance(sto_dataset *dataset, sto_reader *reader, sto_error *error) {
    STO_TRY(sto_reader_advance(reader, error));
    return add_parts(dataset, reader) ? check_room(dataset, reader, error) : STO_OUT_OF_MEMORY(error);
}

static sto_status fill(sto_dataset *dataset, sto_reader *reader, const sto_model *model, sto_error *error) {
    STO_TRY(sto_dataset_begin(dataset, reader, model, error));
    do {
        STO_TRY(sto_dataset_advance(dataset, reader, error));
    } while (reader->ready > 0);
    return sto_dataset_finish(dataset, reader, error);
}

sto_status sto_dataset_fill(sto_dataset *dataset, const sto_source *sources, int64_t count,
                            const sto_settings *settings, const sto_model *model, sto_error *error) {
    sto_reader *reader;
    STO_TRY(sto_reader_new(sources, count, settings, model, STO_READ_WHOLE, &reader, error));
    const sto_status status = fill(dataset, reader, model, error);
    sto_reader_free(reader);
    return status;
}

sto_status sto_dataset_read(const sto_source *sources, int64_t count, const sto_settings *settings,
                            const sto_model *model, sto_dataset **dataset, sto_error *error) {
    *dataset = calloc(1, sizeof **dataset);
    if (!*dataset) return STO_OUT_OF_MEMORY(error);
    const sto_status status = sto_dataset_fill(*dataset, sources, count, settings, model, error);
    if (status == STO_OK) return STO_OK;
    sto_dataset_free(*dataset);
    *dataset = nullptr;
    return status;
}

void sto_dataset_free(sto_dataset *dataset) {
    if (!dataset) return;
    if (dataset->mapping) {
        munmap(dataset->mapping, dataset->mapped_bytes);
    } else {
        sto_gathered_free(&dataset->all);
        sto_buffer_free(&dataset->places);
    }
    sto_schema_release(dataset->schema);
    sto_arena_free(&dataset->arena);
    free(dataset);
}

const sto_dataset_info *sto_dataset_describe(const sto_dataset *dataset) { return &dataset->info; }

sto_status sto_model_attach(sto_model *model, const sto_dataset *dataset, sto_error *error) {
    const int64_t features = dataset->info.data.x.columns;
    if (model->info.features != features) {
        return STO_FAIL(error, STO_ERROR_DATA, "the model has %lld features, but the data set has %lld",
                        (long long)model->info.features, (long long)features);
    }
    if (dataset->schema) sto_schema_attach(dataset->schema, model);
    return STO_OK;
}
