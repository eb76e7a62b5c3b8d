/* Prints the median and 99th percentile, in nanoseconds, of scoring each row of a CSV file as a line and as fields.
 * The file has a header and no quotes. Usage: serve MODEL FILE */
#include <stdlib.h>
#include <string.h>

#include "program.h"

enum { MOST_ROWS = 100000, MOST_COLUMNS = 64, LONGEST_LINE = 4096 };

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void report(double *seconds, int count) {
    qsort(seconds, (size_t)count, sizeof *seconds, compare);
    printf("%.0f %.0f\n", 1e9 * seconds[count / 2], 1e9 * seconds[count * 99 / 100]);
}

int main(int argc, char **argv) {
    static double by_line[MOST_ROWS], by_fields[MOST_ROWS];
    char header[LONGEST_LINE], line[LONGEST_LINE];
    FILE *file = argc == 3 ? fopen(argv[2], "r") : nullptr;
    if (!file || !fgets(header, sizeof header, file)) {
        fputs("usage: serve MODEL FILE\n", stderr);
        exit(2);
    }
    sto_error error;
    sto_model *model;
    check(sto_model_load(argv[1], &model, &error), &error);
    sto_field fields[MOST_COLUMNS];
    int columns = 0, rows = 0;
    for (char *rest = header; *rest && columns < MOST_COLUMNS;) fields[columns++].name = strsep(&rest, ",\n");

    for (; rows < MOST_ROWS && fgets(line, sizeof line, file); rows++) {
        double score;
        double start = now();
        check(sto_predict_line(model, line, STO_PREDICT_SCORES, &score, &error), &error);
        by_line[rows] = now() - start;
        char *rest = line;
        for (int c = 0; c < columns; c++) fields[c].text = strsep(&rest, ",\n");
        start = now();
        check(sto_predict_fields(model, fields, columns, STO_PREDICT_SCORES, &score, &error), &error);
        by_fields[rows] = now() - start;
    }
    report(by_line, rows);
    report(by_fields, rows);
    sto_model_free(model);
    return fclose(file);
}
