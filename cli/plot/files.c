#include "plot/files.h"

#include "output.h"
#include "plot/gnuplot.h"
#include "text.h"

static void put_row(json_t *row, bool header, FILE *file) {
    const char *key, *separator = "";
    json_t *value;
    json_object_foreach(row, key, value) {
        fputs(separator, file);
        separator = ",";
        if (header || json_is_string(value)) {
            put_cell(header ? key : json_string_value(value), file);
        } else if (json_is_number(value)) {
            fputs(short_numeral(json_number_value(value)).text, file);
        }
    }
    fputc('\n', file);
}

void write_trace(const char *path, json_t *rows) {
    if (!path) return;
    FILE *file = create_file(path);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (i == 0) put_row(json_array_get(rows, 0), true, file);
        put_row(json_array_get(rows, i), false, file);
    }
    finish_file(file, path);
}

void check_plot_options(const arguments *given) {
    const char *others[] = {given->output, given->model, given->init, given->predictions, given->plot};
    const size_t count = sizeof others / sizeof *others;
    if (given->trace) check_extra_output("--trace", given->trace, given, others, count);
    if (!given->plot) return;
    check_extra_output("--plot", given->plot, given, others, count - 1);
    check_picture(given->plot);
}
