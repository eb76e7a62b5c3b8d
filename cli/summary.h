/* A few notes on what the columns and the task were taken to be. */
#ifndef CLI_SUMMARY_H
#define CLI_SUMMARY_H

#include "stochopt.h"

void note_summary(const sto_dataset_info *info, const char *loss);

/* The part of that which lists a table's columns by type. */
void note_columns(const sto_column_info *columns, int64_t count);

#endif
