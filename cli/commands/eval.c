#include "dataset.h"
#include "message.h"
#include "options.h"
#include "report.h"

static int eval(const arguments *given) {
    sto_model *model;
    MUST(sto_model_load(given->model, &model, &error));
    warn_of_assumed_index(model, given);
    sto_dataset *dataset = read_dataset(given->data, given->data_count, given, model);
    const sto_data *data = &sto_dataset_describe(dataset)->data;
    const sto_metrics metrics = evaluate(model, dataset, data, threads_of(given));
    json_t *report = metrics_report(&metrics);
    put(report, "rows", json_integer(data->x.rows));
    print_report(report, given->json);
    sto_dataset_free(dataset);
    sto_model_free(model);
    return EXIT_SUCCESS;
}

const command eval_command = {
    .name = "eval",
    .summary = "Score a model on labelled data",
    .takes_model = true,
    .takes_data = true,
    .also = LAYOUT_OPTIONS " first_index label threads json quiet",
    .run = eval,
};
