/* The host program's locale changes no bit of a whole job. */
#include <locale.h>

#include "stress/jobs.h"

static double answer_in(const char *locale, job run, job_input input, const char *words) {
    if (!setlocale(LC_ALL, locale)) skip();
    sto_settings *settings = settings_of(words);
    input.settings = settings;
    double answer = 0;
    assert_ok(run(&input, &answer, &error));
    sto_settings_free(settings);
    setlocale(LC_ALL, "C");
    return answer;
}

/* Both have a decimal comma, and Turkish has its own capital I. */
static void check_locales(job run, job_input input, const char *words) {
    const double expected = answer_in("C", run, input, words);
    assert_near(answer_in("de_DE.UTF-8", run, input, words), expected, 0);
    assert_near(answer_in("tr_TR.UTF-8", run, input, words), expected, 0);
}

static void a_locale_changes_nothing(void **path) {
    const char *const texts[] = {"1 1:0.5 2:1.2345678901234567890123e-3\n0 1:-2.5e-40 2:0.25\n1 1:1.5\n",
                                 "1 0.5 |a x:1.5e-40 y:0.125\n0 2.5 |a x:0.75\n",
                                 "PRICE,note,y\n\"1,234.5\",I MISS IT,1\nNULL,i miss it,0\n2.5e-40,It is,1\n"};
    for (int i = 0; i < 3; i++) {
        const job_input input = {.text = texts[i], .path = *path};
        const char *words =
            i < 2 ? "l2=0.125 upper=2.5 hash_bits=0" : "l2=0.125 label=y text=note numeric=price hash_bits=4";
        check_locales(read_job, input, words);
        check_locales(stream_job, input, words);
    }
    check_locales(compare_job, matrix_input((recipe){5, LOGISTIC, 50, .columns = 2}, DENSE), "epochs=2 l2=0.5");
}

int main() {
    const struct CMUnitTest tests[] = {SAMPLE_TEST(a_locale_changes_nothing)};
    return cmocka_run_group_tests(tests, make_scratch_file, remove_scratch_file);
}
