/* Apart from sample.c, so that a program which fits nothing links no solver. */
#include "support/sample.h"

const sto_model *fit_data(const sto_data *data, const sto_settings *settings) {
    sto_model *model;
    assert_ok(sto_fit(data, settings, &model, &error));
    return keep_model(model);
}

const sto_model *fit(const sample *problem, unsigned layout, const char *words) {
    const sto_data data = data_of(problem, layout);
    return fit_data(&data, settings_for(problem, words));
}

sto_online *learner(const char *words) {
    sto_settings *settings = settings_of(words);
    sto_online *online;
    assert_ok(sto_online_new(settings, &online, &error));
    sto_settings_free(settings);
    return online;
}
