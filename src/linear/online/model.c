/* From a learner to a model, and back. */
#include "linear/model.h"

#include <stdlib.h>

#include "base/error.h"
#include "linear/online/learner.h"

/* ---- Starting from a model ---- */

static sto_status check_start(const sto_online *online, const sto_model_info *info, sto_error *error) {
    if (online->loss.classifies == (info->classes > 0)) return STO_OK;
    return STO_FAIL(error, STO_ERROR_SETTING, "the starting model has the %s loss, so it cannot start one with %s",
                    info->loss, sto_choice_name("loss", online->settings->loss));
}

/* The simplex and the caller's own set need their slots in the order of the features. */
static sto_status admit_features(sto_online *online, const sto_model_info *info, sto_error *error) {
    STO_TRY(sto_online_widen(online, info->features, error));
    for (int64_t j = 0; j < info->features; j++) {
        bool used = online->ball.id != STO_CONSTRAINT_NONE;
        for (int64_t k = 0; k < info->outputs; k++) used |= info->coef[k * info->features + j] != 0;
        if (!used) continue;
        STO_TRY(sto_online_reserve_slots(online, online->slots + 1, error));
        sto_online_admit(online, j);
    }
    if (online->engine != &sto_named_engine) online->origins = online->slots;
    return STO_OK;
}

sto_status sto_online_start_from(sto_online *online, const sto_model *model, sto_error *error) {
    const sto_model_info *info = &model->info;
    STO_TRY(check_start(online, info, error));
    STO_TRY(admit_features(online, info, error));
    STO_TRY(sto_online_add_outputs(online, info->classes ? 1 : info->outputs, error));
    for (int64_t i = 0; i < info->classes; i++) STO_TRY(sto_online_add_class(online, info->class_values[i], error));
    for (int64_t k = 0; k < info->outputs; k++) {
        sto_plane *plane = sto_plane_at(online, k);
        const bool keeps_intercept = online->penalties.intercept && isfinite(info->intercept[k]);
        online->engine->set_weight(online, plane, STO_INTERCEPT_SLOT, keeps_intercept ? info->intercept[k] : 0);
        for (int64_t slot = 1; slot < online->slots; slot++) {
            const double w = info->coef[k * info->features + sto_slot_feature(online, slot)];
            online->engine->set_weight(online, plane, slot, w);
        }
    }
    for (int p = 0; p < STO_PACES; p++) online->totals.share[p] = p == 0; /* the gentlest, until another does better */
    return STO_OK;
}

/* ---- Making one ---- */

static void write_output(const sto_online *online, const sto_plane *plane, int64_t output, sto_model *model) {
    double *coef = model->coef + output * online->columns;
    if (online->penalties.lower.count || online->penalties.upper.count) {
        for (int64_t j = 0; j < online->columns; j++) {
            const double weight = sto_unseen_weight(online, j);
            if (weight != 0) coef[j] = weight; /* a page that is never written takes no memory */
        }
    }
    for (int64_t slot = 1; slot < online->slots; slot++) {
        coef[sto_slot_feature(online, slot)] = online->engine->weight(online, plane, slot) + 0.0; /* not -0 */
    }
    model->intercept[output] = online->engine->weight(online, plane, STO_INTERCEPT_SLOT) + 0.0;
}

static void write_weights(const sto_online *online, const sto_seen_class *arrived, sto_model *model) {
    const sto_classes sorted = {model->info.classes, model->info.class_values};
    double level = 0;
    for (int64_t k = 0; k < online->outputs; k++) {
        const int64_t output = sorted.count > 2 ? sto_class_index(sorted, arrived[k].value) : k;
        write_output(online, sto_plane_at(online, k), output, model);
        level += model->intercept[output] / (double)online->outputs;
    }
    for (int64_t k = 0; online->loss.family == STO_SOFTMAX && k < online->outputs; k++) model->intercept[k] -= level;
    if (online->info.classes == 1) model->intercept[0] = arrived->value == sorted.values[1] ? INFINITY : -INFINITY;
}

sto_status sto_online_export(const sto_online *online, const sto_seen_class *classes, sto_model **model,
                             sto_error *error) {
    *model = nullptr;
    const int64_t seen = online->info.classes, count = online->loss.classifies ? sto_imax(seen, 2) : 0;
    double *sorted = calloc((size_t)seen + 2, sizeof *sorted);
    if (!sorted) return STO_OUT_OF_MEMORY(error);
    for (int64_t i = 0; i < seen; i++) sorted[i] = classes[i].value;
    if (seen < 2) sorted[1] = sorted[0] > 0 ? 0 : 1;
    qsort(sorted, (size_t)count, sizeof *sorted, sto_compare_doubles);
    const sto_model_info info = {.features = online->columns,
                                 .outputs = sto_imax(online->outputs, 1),
                                 .classes = count,
                                 .class_values = sorted,
                                 .penalty = {online->penalties.l2, online->penalties.l1},
                                 .engine = "online",
                                 .step = online->settings->step,
                                 .stop = STO_STOP_EPOCH_LIMIT,
                                 .objective = online->info.progressive_loss,
                                 .gap = NAN,
                                 .epochs = 1,
                                 .rows = online->info.rows};
    const sto_status status = sto_model_new(&info, online->settings, model, error);
    if (status == STO_OK) write_weights(online, classes, *model);
    free(sorted);
    return status;
}

sto_status sto_online_model(const sto_online *online, sto_model **model, sto_error *error) {
    return sto_online_export(online, online->classes.items, model, error);
}
