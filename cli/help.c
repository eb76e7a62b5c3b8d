#include "help.h"

#include <math.h>
#include <string.h>

#include "message.h"
#include "options.h"

enum { HELP_COLUMN = 32, LINE_WIDTH = 100 };

static int print_usage(const command *chosen, FILE *stream) {
    const bool saves = takes_option(chosen, "output", 0);
    return fprintf(stream, "stochopt %s%s%s%s%s", chosen->name, chosen->takes_model ? " MODEL" : "",
                   chosen->takes_data ? " DATA..." : "", saves ? " -o " : "",
                   !saves          ? ""
                   : chosen->makes ? chosen->makes
                                   : "MODEL");
}

void print_overview(const command *const *commands, FILE *stream) {
    fputs("Fits linear models to raw data, with no step size, and says how close to the optimum it got.\n\n", stream);
    for (; *commands; commands++) {
        fputs("  ", stream);
        const int width = print_usage(*commands, stream);
        fprintf(stream, "%*s%s\n", 34 - width, "", (*commands)->summary);
    }
    fputs("\nDATA is CSV, TSV, LIBSVM or Vowpal Wabbit text, plain or compressed, or a cache;\n"
          "- is standard input.\n"
          "The exit status is 0 on success, 1 on failure, 2 on wrong usage,\n"
          "and 3 if a model was saved short of its tolerance.\n"
          "See 'stochopt COMMAND --help' for options, and 'stochopt --version'.\n",
          stream);
}

/* Continues a line that is `column` wide, wrapping at spaces. Returns the new width. */
static int print_wrapped(const char *text, int column) {
    while (*(text += strspn(text, " "))) {
        const int length = (int)strcspn(text, " ");
        if (column + 1 + length > LINE_WIDTH) column = printf("\n") - 1;
        column += printf("%*s%.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 1, "", length, text);
        text += length;
    }
    return column;
}

static int print_option_name(const char *prefix, const char *name, const char *value) {
    int column = printf("  %s", prefix);
    for (; *name; name++, column++) putchar(*name == '_' ? '-' : *name);
    return column + printf(" %s", value ? value : "");
}

/* The default as text, or "" where there is none or the library chooses. */
static char *default_of(const sto_setting_info *info) {
    const sto_setting_value value = setting_of(nullptr, info->name);
    if (info->kind == STO_SETTING_FLAG) return formatted("%s", value.number != 0 ? "true" : "false");
    if (isnan(value.number)) return formatted("%s", value.text ? value.text : "");
    return formatted("%g", value.number);
}

static int print_choices(const sto_setting_info *info, int column) {
    for (const char *const *choice = info->choices; choice && *choice; choice++) {
        char *word = formatted("%s%s%s", choice == info->choices ? "(" : "", *choice, choice[1] ? "," : ")");
        column = print_wrapped(word, column);
        free(word);
    }
    return column;
}

/* What the help says of a setting whose default or meaning is another in a stream, or null. */
static const char *online_help(const char *name) {
    static const char *const helps[][2] = {
        {"hash_bits", "Hash categories, words and crosses into 2^bits features; 0 keeps an exact dictionary [20]"},
        {"l2", "The L2 penalty [0]"},
        {"epochs", "The most epochs for each solve of --regret"},
        {"tol", "The tolerance for each solve of --regret [1e-07]"}};
    for (size_t i = 0; i < sizeof helps / sizeof *helps; i++) {
        if (strcmp(helps[i][0], name) == 0) return helps[i][1];
    }
    return nullptr;
}

static void print_setting_help(const sto_setting_info *info, const char *own_help) {
    static const char *const values[] = {[STO_SETTING_REAL] = "X",
                                         [STO_SETTING_INTEGER] = "N",
                                         [STO_SETTING_CHOICE] = "NAME",
                                         [STO_SETTING_TEXT] = "TEXT",
                                         [STO_SETTING_ARRAY] = "X,..."};
    const bool is_flag = info->kind == STO_SETTING_FLAG;
    const sto_setting_value initial = setting_of(nullptr, info->name);
    const option *named = find_named_option(info->name);
    const char *value = named ? named->value : values[info->kind];
    int column = print_option_name(is_flag && initial.number != 0 ? "--[no-]" : "--", info->name, value);
    column = print_choices(info, print_wrapped(own_help ? own_help : named ? named->help : info->help, column));
    /* The command has its own default for threads. */
    if (!own_help && !is_flag && !isnan(initial.number) && strcmp(info->name, "threads") != 0) {
        char *text = formatted("[%g]", initial.number);
        print_wrapped(text, column);
        free(text);
    }
    putchar('\n');
}

enum { DATA, MODEL, TUNING, SOLVER, GROUPS };
static const char *const group_titles[GROUPS] = {"Reading data", "The model", "Tuning and holding out", "The solver"};

static int group_of(const sto_setting_info *info) {
    if (info->scope & (STO_FOR_OPTIMIZER | STO_FOR_MINIMIZE)) return SOLVER;
    if (info->scope & STO_FOR_READ) return DATA;
    return info->scope & (STO_FOR_FIT | STO_FOR_ONLINE) ? MODEL : TUNING;
}

static void print_group_help(const command *chosen, int group) {
    bool titled = false;
    const sto_setting_info *info;
    for (int64_t i = 0; (info = sto_setting_at(i)); i++) {
        if (group_of(info) != group || !takes_option(chosen, info->name, info->scope)) continue;
        if (!titled) printf("\n%s\n", group_titles[group]);
        titled = true;
        print_setting_help(info, chosen->scope & STO_FOR_ONLINE ? online_help(info->name) : nullptr);
    }
}

void print_command_help(const command *chosen) {
    print_usage(chosen, stdout);
    printf(" [options]\n%s.\n\n", chosen->summary);
    const option *own;
    for (int i = 0; (own = own_option_at(i)); i++) {
        if (!takes_option(chosen, own->name, 0)) continue;
        const char *prefix = strcmp(own->name, "output") == 0 ? "-o, --" : "--";
        print_wrapped(own->help, print_option_name(prefix, own->name, own->value));
        putchar('\n');
    }
    for (int group = 0; group < GROUPS; group++) print_group_help(chosen, group);
}

static void print_allowed(const sto_setting_info *info) {
    static const char *const kinds[] = {[STO_SETTING_REAL] = "number", [STO_SETTING_INTEGER] = "whole number",
                                        [STO_SETTING_FLAG] = "flag",   [STO_SETTING_CHOICE] = "",
                                        [STO_SETTING_TEXT] = "text",   [STO_SETTING_ARRAY] = "numbers"};
    fputs(kinds[info->kind], stdout);
    for (const char *const *choice = info->choices; choice && *choice; choice++) {
        printf("`%s`%s", *choice, choice[1] ? ", " : "");
    }
    const sto_range range = info->range;
    if (info->choices) return;
    if (isfinite(range.low)) printf(" %s %g", range.excludes_low ? ">" : "≥", range.low);
    if (isfinite(range.high)) printf(", %s %g", range.excludes_high ? "<" : "≤", range.high);
}

static void print_setting_row(const sto_setting_info *info) {
    static const char *const calls[] = {"optimizer", "minimize", "fit", "tune", "read", "online"}; /* by bit */
    char *initial = default_of(info);
    printf("| `%s` | ", info->name);
    print_allowed(info);
    printf(" | %s | ", initial);
    for (unsigned bit = 0; bit < sizeof calls / sizeof *calls; bit++) {
        if (info->scope >> bit & 1) printf("%s%s", calls[bit], info->scope >> bit > 1 ? ", " : "");
    }
    printf(" | %s |\n", info->help);
    free(initial);
}

void print_settings_page() {
    puts("# Settings\n\n"
         "C sets these with `sto_settings_set`. The command takes them as options, with `-` for `_` and `--no-NAME`\n"
         "for a false flag. It uses every core by default, and [chooses the loss](command.md#the-loss) from the "
         "labels.\n\n"
         "This page is the output of `stochopt help settings`.");
    for (int group = 0; group < GROUPS; group++) {
        printf("\n## %s\n\n| Name | Values | Default | Used by | Meaning |\n|---|---|---|---|---|\n",
               group_titles[group]);
        const sto_setting_info *info;
        for (int64_t i = 0; (info = sto_setting_at(i)); i++) {
            if (group_of(info) == group) print_setting_row(info);
        }
    }
}
