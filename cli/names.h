/* The names that the user knows a model's features, classes and outputs by. The caller frees each. */
#ifndef CLI_NAMES_H
#define CLI_NAMES_H

#include "stochopt.h"

char *feature_name(const sto_model *model, int64_t feature);
char *class_name(const sto_model *model, int64_t index);

/* The class that the output's score favours, or its target. */
char *output_name(const sto_model *model, int64_t output);

#endif
