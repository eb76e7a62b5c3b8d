/* Times sto_dataset_read on one file, and prints the best seconds of three, the rows and the stored values.
 * Usage: parse FILE [SETTING VALUE]... */
#include "program.h"

int main(int argc, char **argv) {
    FILE *file = argc > 1 ? fopen(argv[1], "rb") : nullptr;
    if (!file) return fputs("usage: parse FILE [SETTING VALUE]...\n", stderr), 2;
    sto_error error;
    sto_settings *settings;
    check(sto_settings_new(&settings, &error), &error);
    for (int i = 2; i + 1 < argc; i += 2) check(sto_settings_set(settings, argv[i], argv[i + 1], &error), &error);

    double best = 0;
    sto_matrix x = {};
    for (int run = 0; run < 3; run++) {
        fseek(file, 0, SEEK_SET);
        sto_dataset *dataset;
        const double start = now();
        check(sto_dataset_read(&(sto_source){argv[1], sto_read_stdio, file}, 1, settings, nullptr, &dataset, &error),
              &error);
        const double seconds = now() - start;
        if (run == 0 || seconds < best) best = seconds;
        x = sto_dataset_describe(dataset)->data.x;
        sto_dataset_free(dataset);
    }
    printf("%.6f %lld %lld\n", best, (long long)x.rows, (long long)(x.row_starts ? x.entries : x.rows * x.columns));
    sto_settings_free(settings);
    return fclose(file);
}
