#include "linear/model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

static sto_status check_shape(const sto_model_info *info, const sto_settings *settings, sto_error *error) {
    const bool outputs_fit = sto_loss_classifies(settings->loss)
                                 ? info->classes >= 2 && info->outputs == (info->classes == 2 ? 1 : info->classes)
                                 : info->classes == 0 && info->outputs >= 1;
    if (outputs_fit && info->features >= 0 && info->features <= INT64_MAX / info->outputs) return STO_OK;
    return STO_FAIL(error, STO_ERROR_DATA, "a %s model cannot have %lld classes, %lld outputs and %lld features",
                    sto_choice_name("loss", settings->loss), (long long)info->classes, (long long)info->outputs,
                    (long long)info->features);
}

static sto_status check_classes(const sto_model_info *info, sto_error *error) {
    for (int64_t k = 0; info->class_values && k < info->classes; k++) {
        if (isnan(info->class_values[k]))
            return STO_FAIL(error, STO_ERROR_DATA, "class %lld has the value NaN", (long long)k);
    }
    return STO_OK;
}

/* Null values give zeros. */
static double *copy_values(sto_arena *arena, const double *values, int64_t count) {
    double *copy = STO_NEW(arena, double, count);
    return copy && values ? memcpy(copy, values, (size_t)count * sizeof *copy) : copy;
}

static sto_status fill(sto_model *model, const sto_model_info *info, const sto_settings *settings, sto_error *error) {
    STO_TRY(sto_settings_copy(settings, &model->settings, error));
    sto_settings_set_progress(model->settings, nullptr, nullptr);
    model->settings->keep_state = model->settings->given.keep_state = false;
    model->settings->resume = model->settings->given.resume = false;
    model->settings->own_schedule = nullptr;
    model->settings->own_projection = nullptr;
    sto_settings_set_start(model->settings, nullptr);
    sto_settings_set_blas(model->settings, nullptr);
    sto_settings_set_team(model->settings, nullptr);

    model->info = *info;
    model->info.loss = sto_choice_name("loss", settings->loss);
    model->info.solver = sto_choice_name("solver", settings->solver);
    model->info.class_values = copy_values(&model->arena, info->class_values, info->classes);
    model->info.coef = model->coef = copy_values(&model->arena, info->coef, info->outputs * info->features);
    model->info.intercept = model->intercept = copy_values(&model->arena, info->intercept, info->outputs);
    sto_model_set_engine(model, info->engine ? info->engine : "");
    return model->arena.failed ? STO_OUT_OF_MEMORY(error) : STO_OK;
}

sto_status sto_model_new(const sto_model_info *info, const sto_settings *settings, sto_model **model,
                         sto_error *error) {
    *model = nullptr;
    settings = sto_settings_or_defaults(settings);
    STO_TRY(check_shape(info, settings, error));
    STO_TRY(check_classes(info, error));
    sto_model *fresh = calloc(1, sizeof *fresh);
    if (!fresh) return STO_OUT_OF_MEMORY(error);
    const sto_status status = fill(fresh, info, settings, error);
    if (status == STO_OK) {
        *model = fresh;
    } else {
        sto_model_free(fresh);
    }
    return status;
}

void sto_model_drop_state(sto_model *model) {
    free(model->state.bytes);
    model->state = (sto_keeper){};
}

void sto_model_set_engine(sto_model *model, const char *engine) {
    snprintf(model->engine, sizeof model->engine, "%s", engine);
    model->info.engine = model->engine;
}

const sto_model_info *sto_model_describe(const sto_model *model) { return &model->info; }

const sto_settings *sto_model_settings(const sto_model *model) { return model->settings; }

void sto_model_free(sto_model *model) {
    if (!model) return;
    if (model->schema) model->free_schema(model->schema);
    sto_settings_free(model->settings);
    sto_model_drop_state(model);
    sto_arena_free(&model->arena);
    free(model->file);
    free(model);
}
