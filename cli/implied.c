#include "implied.h"

#include <string.h>

#include "message.h"
#include "options.h"
#include "team.h"
#include "text.h"

static void print_command_with(char **words, const char *loss, const char *purpose) {
    fprintf(stderr, "  %-12s ", purpose);
    for (char **word = words; *word; word++) {
        put_shell_word(*word, stderr);
        if (word == words + 1) fprintf(stderr, " --loss %s", loss);
        fputc(word[1] ? ' ' : '\n', stderr);
    }
}

void choose_loss(const arguments *given, sto_task_hint task, const char *labels) {
    if (setting_of(given->settings, "loss").given) return;
    if (task == STO_TASK_AMBIGUOUS) {
        claim_failure(FAILED, EXIT_USAGE);
        fprintf(stderr, "stochopt: %s, so they could be classes or amounts. Run one of:\n", labels);
        print_command_with(given->words, "logistic", "for classes:");
        print_command_with(given->words, "squared", "for amounts:");
        quit(EXIT_USAGE);
    }
    MUST(sto_settings_set(given->settings, "loss", task == STO_TASK_CLASSES ? "logistic" : "squared", &error));
}

static void inherit_loss(sto_settings *settings, const sto_model *start) {
    if (setting_of(settings, "loss").given) return;
    MUST(sto_settings_set(settings, "loss", sto_model_describe(start)->loss, &error));
    static const char *const parameters[] = {"huber_threshold", "quantile"};
    for (size_t i = 0; i < sizeof parameters / sizeof *parameters; i++) {
        const sto_setting_value earlier = setting_of(sto_model_settings(start), parameters[i]);
        if (!earlier.given || setting_of(settings, parameters[i]).given) continue;
        MUST(sto_settings_set_number(settings, parameters[i], earlier.number, &error));
    }
}

/* The earlier model's preparation stays, so an option that asks for another must not pass in silence. */
static void inherit_preparation(sto_settings *settings, const sto_model *start) {
    for (const char *const *name = preparation_settings; *name; name++) {
        const sto_setting_value earlier = setting_of(sto_model_settings(start), *name);
        const sto_setting_value now = setting_of(settings, *name);
        const bool same = now.text ? earlier.text && strcmp(now.text, earlier.text) == 0 : now.number == earlier.number;
        if (now.given && !same) {
            fail(EXIT_USAGE, "%s differs from the earlier model's, whose preparation is kept; leave it out", *name);
        }
        if (!earlier.given) continue;
        MUST(earlier.text ? sto_settings_set(settings, *name, earlier.text, &error)
                          : sto_settings_set_number(settings, *name, earlier.number, &error));
    }
}

void inherit_settings(sto_settings *settings, const sto_model *start) {
    inherit_loss(settings, start);
    inherit_preparation(settings, start);
}
