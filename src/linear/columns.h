/* The first pass over a matrix: it checks every entry and measures every column. */
#ifndef STO_LINEAR_COLUMNS_H
#define STO_LINEAR_COLUMNS_H

#include "linear/problem.h"

/* Sets the problem's `columns` and `entries`, and replaces its rows by a sorted copy if they need one. */
sto_status sto_measure_columns(sto_problem *problem, sto_arena *arena, sto_error *error);

#endif
