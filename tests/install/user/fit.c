/* Fits y = 3x + 1, which takes the BLAS, and prints the version and the line. It is both C and C++. */
#include <stdio.h>
#include <string.h>

#include <stochopt.h>

int main(void) {
    const double x[] = {0, 1, 2}, y[] = {1, 4, 7};
    sto_data data;
    memset(&data, 0, sizeof data);
    data.x.rows = 3;
    data.x.columns = 1;
    data.x.values = x;
    data.y = y;

    sto_settings *settings = NULL;
    sto_model *model = NULL;
    sto_error error;
    if (sto_settings_new(&settings, &error) || sto_settings_set(settings, "loss", "squared", &error) ||
        sto_settings_set_number(settings, "l2", 0, &error) || sto_fit(&data, settings, &model, &error)) {
        puts(error.message);
    } else {
        const sto_model_info *fit = sto_model_describe(model);
        printf("%s: y = %.4fx + %.4f\n", sto_version(), fit->coef[0], fit->intercept[0]);
    }
    sto_model_free(model);
    sto_settings_free(settings);
    return 0;
}
