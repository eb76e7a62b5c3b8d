#include <signal.h>
#include <string.h>

#include "help.h"
#include "message.h"
#include "options.h"
#include "output.h"
#include "plot/files.h"
#include "team.h"

extern const command train_command, tune_command, predict_command, eval_command, inspect_command, online_command,
    convert_command, compare_command;
static const command *const commands[] = {&train_command,   &tune_command,    &predict_command,
                                          &eval_command,    &inspect_command, &online_command,
                                          &convert_command, &compare_command, nullptr};

static const command *find_command(const char *name) {
    for (const command *const *each = commands; *each; each++) {
        if (strcmp((*each)->name, name) == 0) return *each;
    }
    fail(EXIT_USAGE, "there is no command '%s'; see 'stochopt --help'", name);
}

static void help(const char *topic) {
    if (!topic) {
        print_overview(commands, stdout);
    } else if (strcmp(topic, "settings") == 0) {
        print_settings_page();
    } else {
        print_command_help(find_command(topic));
    }
}

static int run(const command *chosen, char **words) {
    for (char **word = words + 2; *word && strcmp(*word, "--") != 0; word++) {
        if (!asks_for_help(*word)) continue;
        print_command_help(chosen);
        return EXIT_SUCCESS;
    }
    arguments given = parse_arguments(chosen, words);
    set_quiet(given.quiet || !leads());
    enlist(chosen, &given);
    check_standard_output(&given);
    check_plot_options(&given);
    const int status = chosen->run(&given);
    free_arguments(&given);
    return status;
}

#ifdef __ELF__
/* OpenBLAS starts threads as it loads, and they spin for a tenth of a second on cores that are needed. Fits never use
 * them. The second call is what OpenBLAS itself makes before a fork. */
void openblas_set_num_threads(int threads);
int blas_thread_shutdown_() __attribute__((weak));
static void rest_blas_threads() {
    openblas_set_num_threads(1);
    if (blas_thread_shutdown_) blas_thread_shutdown_();
}
#else
static void rest_blas_threads() {}
#endif

int main(int count, char **words) {
    rest_blas_threads();
    signal(SIGXFSZ, SIG_IGN); /* so that a write past the limit fails, and is cleaned up */
    join_team();
    int status = EXIT_SUCCESS;
    if (count < 2) {
        if (leads()) print_overview(commands, stderr);
        status = EXIT_USAGE;
    } else if (strcmp(words[1], "help") == 0 || asks_for_help(words[1])) {
        help(words[2]);
    } else if (strcmp(words[1], "--version") == 0) {
        printf("stochopt %s (%s)\n", sto_version(), sto_instruction_set());
    } else {
        status = run(find_command(words[1]), words);
    }
    flush_output();
    check_on_team();
    leave_team(status);
    return status;
}
