/* Trains on a small table, then scores raw records as a server would: one call each, from any thread.
 * A real server would get its model from sto_model_load. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stochopt.h"

static char table[] = "plan,months,complaint,leaves\n"
                      "basic,2,far too slow,yes\n"
                      "basic,3,slow and costly,yes\n"
                      "basic,,it is too costly,yes\n"
                      "basic,30,,no\n"
                      "family,4,too slow at night,yes\n"
                      "family,26,none so far,no\n"
                      "family,41,,no\n"
                      "family,18,happy so far,no\n";

static sto_error error;

static void check(sto_status status) {
    if (status == STO_OK) return;
    fprintf(stderr, "%s\n", error.message);
    exit(1);
}

static sto_model *train(FILE *file) {
    sto_settings *settings;
    check(sto_settings_new(&settings, &error));
    check(sto_settings_set(settings, "label", "leaves", &error));
    sto_dataset *dataset;
    check(sto_dataset_read(&(sto_source){"table", sto_read_stdio, file}, 1, settings, nullptr, &dataset, &error));
    sto_model *model;
    check(sto_fit(&sto_dataset_describe(dataset)->data, settings, &model, &error));
    check(sto_model_attach(model, dataset, &error));
    sto_dataset_free(dataset);
    sto_settings_free(settings);
    return model;
}

int main() {
    FILE *file = fmemopen(table, strlen(table), "r");
    if (!file) return 1;
    sto_model *model = train(file);
    fclose(file);

    const sto_field customer[] = {{"months", "1"}, {"plan", "basic"}, {"complaint", "Too slow!"}};
    double probabilities[2];
    check(sto_predict_fields(model, customer, 3, STO_PREDICT_PROBABILITIES, probabilities, &error));
    printf("a new customer: P(%s) = %.2f\n", sto_model_class_name(model, 1), probabilities[1]);

    double class_value;
    check(sto_predict_line(model, "family,36,", STO_PREDICT_VALUES, &class_value, &error));
    printf("an old one: %s\n", sto_model_class_name(model, class_value));

    sto_model_free(model);
    return probabilities[1] > 0.5 && class_value == 0 ? 0 : 1;
}
