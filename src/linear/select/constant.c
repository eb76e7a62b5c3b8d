#include <math.h>

#include "base/settings.h"

/* The caller may cancel, but is not shown these epochs as if they were a real model's. */
static bool offer_to_cancel(const sto_progress *progress, void *user) {
    const sto_settings *settings = user;
    const sto_progress blank = {.objective = NAN, .gap = NAN, .seconds = progress->seconds, .parts = 1};
    return !progress->epoch_ended && settings->progress(&blank, settings->progress_user);
}

sto_status sto_fit_constant(const sto_data *data, const sto_settings *settings, sto_model **model, sto_error *error) {
    settings = sto_settings_or_defaults(settings);
    sto_settings plain = *sto_settings_or_defaults(nullptr);
    plain.loss = settings->loss;
    plain.huber_threshold = settings->huber_threshold;
    plain.quantile = settings->quantile;
    plain.class_weights = settings->class_weights;
    plain.balanced = settings->balanced;
    plain.threads = settings->threads;
    plain.blas = settings->blas;
    plain.team = settings->team;
    if (settings->progress) sto_settings_set_progress(&plain, offer_to_cancel, (void *)settings);

    sto_data labels_only = *data;
    labels_only.x = (sto_matrix){.rows = data->x.rows};
    return sto_fit(&labels_only, &plain, model, error);
}
