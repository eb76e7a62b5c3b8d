/* Results. A command builds one JSON object, which is printed as it is or as lines for people. */
#ifndef CLI_REPORT_H
#define CLI_REPORT_H

#include <jansson.h>

#include "stochopt.h"

/* Both take over `value`, and fail if it is null. */
void put(json_t *object, const char *key, json_t *value);
void append(json_t *array, json_t *value);

/* JSON has no NaN or infinity, so they become null. */
json_t *number(double value);
json_t *numbers(const double *values, int64_t count);

/* The record of the fit that made the model. */
json_t *fit_report(const sto_model *model);

/* The figures that apply. */
json_t *metrics_report(const sto_metrics *metrics);

/* The same, beside those of a constant model. */
json_t *held_out_report(const sto_metrics *metrics, const sto_metrics *constant);

/* Frees the report. */
void print_report(json_t *report, bool as_json);

#endif
