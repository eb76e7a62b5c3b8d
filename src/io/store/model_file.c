/* What a model file holds. docs/stored-files.md gives the layout. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "io/schema/schema.h"
#include "io/store/container.h"
#include "io/store/replace.h"
#include "linear/model.h"

enum { SETTINGS, RECORD, WEIGHTS, SCHEMA, STATE, SECTIONS };
static const char *const tags[SECTIONS + 1] = {"SETTINGS", "RECORD", "WEIGHTS", "SCHEMA", "fit"};
static const sto_file_format format = {"model", 1, tags};

static sto_status damaged(int section, sto_error *error) {
    return STO_FAIL(error, STO_ERROR_FILE, "the model is damaged: its section %s is missing or malformed",
                    tags[section]);
}

/* ---- Settings: those that were given, by name, so that the table may grow and change its order ---- */

enum { TEXT_VALUE = -1 }; /* in place of a count of numbers */

static void pack_setting(const sto_setting_info *info, const sto_setting_value *value, sto_packer *file) {
    sto_pack_text(file, info->name);
    if (value->text) {
        sto_pack_integer(file, TEXT_VALUE);
        sto_pack_text(file, value->text);
    } else if (info->kind == STO_SETTING_ARRAY) {
        sto_pack_integer(file, value->count);
        sto_pack(file, value->array, (size_t)value->count * sizeof(double));
    } else {
        sto_pack_integer(file, 1);
        sto_pack_real(file, value->number);
    }
}

static void pack_settings(const sto_model *model, sto_packer *file) {
    const sto_setting_info *info;
    for (int64_t i = 0; (info = sto_setting_at(i)); i++) {
        sto_setting_value value = {0};
        sto_settings_get(model->settings, info->name, &value, NULL);
        if (value.given) pack_setting(info, &value, file);
    }
}

static sto_status unpack_setting(sto_unpacker *section, sto_settings *settings, sto_error *error) {
    const char *name = sto_unpack_text(section);
    const int64_t count = sto_unpack_integer(section);
    const char *text = count == TEXT_VALUE ? sto_unpack_text(section) : NULL;
    const double *numbers = text ? NULL : sto_unpack(section, count, sizeof *numbers);
    if (section->failed) return damaged(SETTINGS, error);

    sto_setting_value known;
    if (sto_settings_get(NULL, name, &known, NULL) != STO_OK) return STO_OK; /* from a later release */
    sto_error cause;
    const sto_status status = text ? sto_settings_set(settings, name, text, &cause)
                                   : sto_settings_set_array(settings, name, numbers, count, &cause);
    if (status == STO_OK) return STO_OK;
    if (status == STO_ERROR_MEMORY) return STO_OUT_OF_MEMORY(error);
    return STO_FAIL(error, STO_ERROR_FILE, "the model needs a later stochopt: %s", cause.message);
}

static sto_status unpack_settings(sto_unpacker *section, sto_settings *settings, sto_error *error) {
    if (section->failed) return damaged(SETTINGS, error);
    while (section->left > 0) STO_TRY(unpack_setting(section, settings, error));
    return STO_OK;
}

/* ---- The record of the fit, but for its time, so that the same run gives the same file ---- */

static void pack_record(const sto_model *model, sto_packer *file) {
    const sto_model_info *info = &model->info;
    sto_pack_real(file, info->penalty.l2);
    sto_pack_real(file, info->penalty.l1);
    sto_pack_real(file, info->step);
    sto_pack_real(file, info->objective);
    sto_pack_real(file, info->gap);
    sto_pack_integer(file, info->stop);
    sto_pack_integer(file, info->epochs);
    sto_pack_integer(file, info->rows);
    sto_pack_text(file, info->engine);
}

static sto_status unpack_record(sto_unpacker *section, sto_model_info *info, sto_error *error) {
    info->penalty.l2 = sto_unpack_real(section);
    info->penalty.l1 = sto_unpack_real(section);
    info->step = sto_unpack_real(section);
    info->objective = sto_unpack_real(section);
    info->gap = sto_unpack_real(section);
    info->stop = (sto_stop)sto_unpack_integer(section);
    info->epochs = sto_unpack_integer(section);
    info->rows = sto_unpack_integer(section);
    info->engine = sto_unpack_text(section);
    return section->failed ? damaged(RECORD, error) : STO_OK;
}

/* ---- Weights: a bit for each, and the values of those that are not zero. Sparse and hashed models stay small,
 * and yet no file can ask for more than 64 times its own size in memory. ---- */

typedef struct sparse_array {
    int64_t words;
    const uint64_t *present;
    const double *values;
} sparse_array;

static int64_t count_bits(const uint64_t *words, int64_t count) {
    int64_t bits = 0;
    for (int64_t i = 0; i < count; i++) bits += __builtin_popcountll(words[i]);
    return bits;
}

static uint64_t nonzero_bits(const double *values, int64_t count) {
    uint64_t bits = 0;
    for (int64_t i = 0; i < count && i < 64; i++) bits |= (uint64_t)(values[i] != 0) << i;
    return bits;
}

static void pack_sparse(const double *dense, int64_t count, sto_packer *file) {
    const int64_t words = (count + 63) / 64;
    const size_t start = file->size;
    for (int64_t i = 0; i < count; i += 64) sto_pack_integer(file, (int64_t)nonzero_bits(dense + i, count - i));
    if (file->failed) return;
    const int64_t nonzeros = count_bits((const uint64_t *)(file->bytes + start), words);
    double *values = sto_pack_room(file, (size_t)nonzeros * sizeof *values);
    const uint64_t *present = (const uint64_t *)(file->bytes + start);
    for (int64_t w = 0; values && w < words; w++) {
        for (uint64_t bits = present[w]; bits; bits &= bits - 1) *values++ = dense[64 * w + __builtin_ctzll(bits)];
    }
}

static sparse_array unpack_sparse(sto_unpacker *section, int64_t count) {
    sparse_array array = {.words = count / 64 + (count % 64 != 0)};
    array.present = sto_unpack(section, array.words, sizeof *array.present);
    if (!array.present) return array;
    section->failed |= count % 64 != 0 && array.present[array.words - 1] >> count % 64 != 0;
    array.values = sto_unpack(section, count_bits(array.present, array.words), sizeof *array.values);
    return array;
}

static void scatter(sparse_array array, double *dense) {
    for (int64_t w = 0; w < array.words; w++) {
        for (uint64_t bits = array.present[w]; bits; bits &= bits - 1) {
            dense[64 * w + __builtin_ctzll(bits)] = *array.values++;
        }
    }
}

static void pack_weights(const sto_model *model, sto_packer *file) {
    const sto_model_info *info = &model->info;
    sto_pack_integer(file, info->features);
    sto_pack_integer(file, info->outputs);
    sto_pack_integer(file, info->classes);
    sto_pack(file, info->class_values, (size_t)info->classes * sizeof(double));
    sto_pack(file, info->intercept, (size_t)info->outputs * sizeof(double));
    pack_sparse(info->coef, info->outputs * info->features, file);
}

static sto_status unpack_weights(sto_unpacker *section, sto_model_info *info, const sto_settings *settings,
                                 sto_model **model, sto_error *error) {
    info->features = sto_unpack_integer(section);
    info->outputs = sto_unpack_integer(section);
    info->classes = sto_unpack_integer(section);
    info->class_values = sto_unpack(section, info->classes, sizeof(double));
    info->intercept = sto_unpack(section, info->outputs, sizeof(double));
    int64_t count = 0;
    section->failed |= __builtin_mul_overflow(info->outputs, info->features, &count) || count < 0;
    const sparse_array coef = unpack_sparse(section, count);
    if (!coef.values) return damaged(WEIGHTS, error);

    const sto_status status = sto_model_new(info, settings, model, error);
    if (status == STO_OK) scatter(coef, (*model)->coef);
    return status == STO_ERROR_DATA ? damaged(WEIGHTS, error) : status;
}

/* ---- The preparation of raw data, which a model of a matrix lacks ---- */

static void pack_schema(const sto_model *model, sto_packer *file) { sto_schema_pack(model->schema, file); }

static sto_status unpack_schema(sto_unpacker *section, sto_model *model, sto_error *error) {
    return section->failed ? STO_OK : sto_schema_unpack(section, model, error);
}

/* ---- What an unfinished fit needs to go on. The solvers own its meaning, and check it when they resume. ---- */

static bool has_state(const sto_model *model) { return model->state.size > 0 && !model->state.failed; }

static void pack_state(const sto_model *model, sto_packer *file) {
    sto_pack_integer(file, (int64_t)model->state.size);
    sto_pack(file, model->state.bytes, model->state.size);
}

static sto_status unpack_state(sto_unpacker *section, sto_model *model, sto_error *error) {
    if (section->failed) return STO_OK;
    const int64_t size = sto_unpack_integer(section);
    const void *bytes = sto_unpack(section, size, 1);
    if (!bytes || size == 0) return damaged(STATE, error);
    char *copy = malloc((size_t)size);
    if (!copy) return STO_OUT_OF_MEMORY(error);
    model->state = (sto_keeper){.bytes = memcpy(copy, bytes, (size_t)size), .size = (size_t)size, .room = (size_t)size};
    return STO_OK;
}

/* ---- The whole file ---- */

sto_status sto_model_to_bytes(const sto_model *model, void **bytes, size_t *size, sto_error *error) {
    static void (*const pack[SECTIONS])(const sto_model *, sto_packer *) = {pack_settings, pack_record, pack_weights,
                                                                            pack_schema, pack_state};
    sto_packer file = {0};
    sto_container_begin(&file, &format);
    for (int section = 0; section < SECTIONS; section++) {
        if ((section == SCHEMA && !model->schema) || (section == STATE && !has_state(model))) continue;
        const size_t begun = sto_section_begin(&file, tags[section]);
        pack[section](model, &file);
        sto_section_end(&file, begun);
    }
    sto_container_end(&file);
    *bytes = file.failed ? NULL : file.bytes;
    *size = file.failed ? 0 : file.size;
    if (!file.failed) return STO_OK;
    free(file.bytes);
    return STO_OUT_OF_MEMORY(error);
}

sto_status sto_model_save(const sto_model *model, const char *path, sto_error *error) {
    void *bytes;
    size_t size;
    STO_TRY(sto_model_to_bytes(model, &bytes, &size, error));
    const sto_status status = sto_replace_file(path, &(sto_piece){bytes, size}, 1, error);
    free(bytes);
    return status;
}

static sto_status unpack_sections(sto_unpacker *sections, sto_settings *settings, sto_model **model, sto_error *error) {
    sto_model_info info = {0};
    STO_TRY(unpack_settings(&sections[SETTINGS], settings, error));
    STO_TRY(unpack_record(&sections[RECORD], &info, error));
    STO_TRY(unpack_weights(&sections[WEIGHTS], &info, settings, model, error));
    STO_TRY(unpack_schema(&sections[SCHEMA], *model, error));
    return unpack_state(&sections[STATE], *model, error);
}

static sto_status unpack_model(const void *aligned, size_t size, sto_model **model, sto_error *error) {
    sto_unpacker sections[SECTIONS];
    sto_settings *settings;
    STO_TRY(sto_container_open(aligned, size, &format, sections, error));
    STO_TRY(sto_settings_new(&settings, error));
    const sto_status status = unpack_sections(sections, settings, model, error);
    sto_settings_free(settings);
    if (status == STO_OK) return STO_OK;
    sto_model_free(*model);
    *model = NULL;
    return status;
}

sto_status sto_model_from_bytes(const void *bytes, size_t size, sto_model **model, sto_error *error) {
    *model = NULL;
    if ((uintptr_t)bytes % 8 == 0) return unpack_model(bytes, size, model, error);
    sto_packer copy = {0};
    sto_pack(&copy, bytes, size);
    const sto_status status = copy.failed ? STO_OUT_OF_MEMORY(error) : unpack_model(copy.bytes, size, model, error);
    free(copy.bytes);
    return status;
}

sto_status sto_model_load(const char *path, sto_model **model, sto_error *error) {
    *model = NULL;
    sto_packer file = {0};
    sto_error cause;
    sto_status status = sto_container_read(path, &format, &file, &cause);
    if (status == STO_OK) status = unpack_model(file.bytes, file.size, model, &cause);
    free(file.bytes);
    return status == STO_OK ? STO_OK : STO_FAIL(error, status, "%s: %s", path, cause.message);
}
