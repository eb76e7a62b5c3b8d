#include "options.h"

#include <math.h>
#include <string.h>

#include "message.h"
#include "text.h"

static const option own_options[] = {
    {"output", "FILE", "Where to save the result", offsetof(arguments, output)},
    {"holdout", "SHARE", "Hold out this share of the rows, and score a fit on them; train then fits all of them",
     offsetof(arguments, holdout)},
    {"valid", "DATA", "Report the loss on this file during training, and its scores at the end",
     offsetof(arguments, valid)},
    {"init", "MODEL", "Start from this model, keeping its loss and its preparation of the data",
     offsetof(arguments, init)},
    {"resume", nullptr, "Go on from the checkpoint at -o, if there is one", offsetof(arguments, resume)},
    {"checkpoint_every", "N", "Save a checkpoint at -o after every N epochs; in online, N rows",
     offsetof(arguments, checkpoint_every)},
    {"predictions", "FILE", "Write each row's prediction as it arrives; - is standard output",
     offsetof(arguments, predictions)},
    {"standardize", nullptr, "Penalise each number as if its column had a standard deviation of 1",
     offsetof(arguments, standardize)},
    {"proba", nullptr, "Add a header and each class's probability; in online, only the predicted class's",
     offsetof(arguments, proba)},
    {"scores", nullptr, "Add a header, and the raw score of each output", offsetof(arguments, scores)},
    {"top", "N", "List only the N features with the largest weights", offsetof(arguments, top)},
    {"start", "X,...", "Start from these weights: one for all, or one each, and then perhaps the intercept",
     offsetof(arguments, start)},
    {"seeds", "N", "Make each run with this many seeds [3]", offsetof(arguments, seeds)},
    {"trace", "FILE", "Write the numbers behind the plot as CSV", offsetof(arguments, trace)},
    {"plot", "FILE", "Draw the result as .svg or .png, with gnuplot", offsetof(arguments, plot)},
    {"encoding", "NAME", "The data's encoding if it is not UTF-8, such as latin1 or utf-16",
     offsetof(arguments, encoding)},
    {"json", nullptr, "Print the result as JSON", offsetof(arguments, json)},
    {"quiet", nullptr, "Print no progress or notes, only the result and warnings", offsetof(arguments, quiet)},
};

const option *own_option_at(int index) {
    return (size_t)index < sizeof own_options / sizeof *own_options ? &own_options[index] : nullptr;
}

static void *field_of(arguments *given, const option *own) { return (char *)given + own->field; }

static bool listed(const char *list, const char *name) {
    const size_t length = strlen(name);
    for (const char *at = list; at && (at = strstr(at, name)); at += length) {
        if ((at == list || at[-1] == ' ') && (at[length] == ' ' || !at[length])) return true;
    }
    return false;
}

bool takes_option(const command *chosen, const char *name, unsigned scope) {
    /* Settings that the command sets by itself. */
    if (scope && listed("grow keep_state resume penalty_scales", name)) return false;
    return listed(chosen->also, name) || ((chosen->scope & scope) && !listed(chosen->except, name));
}

static const option named_options[] = {
    {"lower", "NAME=X,...", "Lower bounds on the weights of these features or columns; a bare X is for all",
     offsetof(arguments, lower)},
    {"upper", "NAME=X,...", "Upper bounds, in the same way", offsetof(arguments, upper)},
    {"penalty_factors", "NAME=X,...", "Multiply the penalties of these features or columns",
     offsetof(arguments, penalty_factors)},
    {"class_weights", "LABEL=X,...", "Multiply the row weights of these classes", offsetof(arguments, class_weights)},
    {},
};

const option *find_named_option(const char *setting) {
    for (const option *named = named_options; named->name; named++) {
        if (strcmp(named->name, setting) == 0) return named;
    }
    return nullptr;
}

bool asks_for_help(const char *word) { return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0; }

sto_setting_value setting_of(const sto_settings *settings, const char *name) {
    sto_setting_value value;
    MUST(sto_settings_get(settings, name, &value, &error));
    return value;
}

int64_t threads_of(const arguments *given) { return (int64_t)setting_of(given->settings, "threads").number; }

int64_t whole_number(const char *option_name, const char *text, int least) {
    double value;
    if (parse_number(text, &value) && value >= least && value == floor(value)) return (int64_t)fmin(value, 0x1p62);
    fail(EXIT_USAGE, "%s must be a whole number%s, not '%s'", option_name, least ? " above 0" : "", text);
}

int64_t checkpoint_interval(const arguments *given) {
    return given->checkpoint_every ? whole_number("--checkpoint-every", given->checkpoint_every, 1) : (int64_t)1 << 62;
}

const char *const preparation_settings[] = {"label",       "weight", "offset", "ignore",    "numeric",
                                            "categorical", "text",   "cross",  "hash_bits", nullptr};

static const option *find_own(const command *chosen, const char *name) {
    const option *own;
    for (int i = 0; (own = own_option_at(i)); i++) {
        if (strcmp(own->name, name) == 0 && takes_option(chosen, name, 0)) break;
    }
    return own;
}

static const sto_setting_info *find_setting(const command *chosen, const char *name) {
    const sto_setting_info *info;
    for (int64_t i = 0; (info = sto_setting_at(i)); i++) {
        if (strcmp(info->name, name) == 0 && takes_option(chosen, name, info->scope)) break;
    }
    return info;
}

/* One option as typed, and the words that follow it. */
typedef struct typed {
    char **word;
    char name[64];     /* spelt as a setting */
    const char *value; /* after =, or null */
} typed;

static typed split_option(char **word) {
    typed it = {.word = word, .name = "output"};
    if (strcmp(*word, "-o") == 0) return it;
    const char *equals = strchr(*word, '='), *name = (*word)[1] == '-' ? *word + 2 : *word;
    it.value = equals ? equals + 1 : nullptr;
    size_t length = 0;
    for (; name[length] && name + length != equals && length + 1 < sizeof it.name; length++) {
        it.name[length] = name[length] == '-' ? '_' : name[length];
    }
    it.name[length] = '\0';
    return it;
}

static const char *take_value(typed *it) {
    if (it->value) return it->value;
    if (!it->word[1] || strncmp(it->word[1], "--", 2) == 0) fail(EXIT_USAGE, "%s needs a value", *it->word);
    return *++it->word;
}

static void refuse_value(const typed *it) {
    if (it->value) fail(EXIT_USAGE, "%.*s takes no value", (int)(it->value - 1 - *it->word), *it->word);
}

static void set_own(arguments *given, const option *own, typed *it) {
    if (!own->value) {
        refuse_value(it);
        *(bool *)field_of(given, own) = true;
        return;
    }
    char **text = field_of(given, own);
    if (*text) fail(EXIT_USAGE, "--%s is given twice", own->name);
    *text = formatted("%s", take_value(it));
}

static char *joined(const char *earlier, const char *more) {
    return earlier ? formatted("%s,%s", earlier, more) : formatted("%s", more);
}

/* A repeated list adds to the earlier one; for anything else, the last one counts. */
static void set_setting(arguments *given, const sto_setting_info *info, typed *it) {
    const char *value = info->kind == STO_SETTING_FLAG && !it->value ? "true" : take_value(it);
    const option *named = find_named_option(info->name);
    if (named) {
        char **kept = field_of(given, named), *earlier = *kept;
        *kept = joined(earlier, value);
        free(earlier);
        return;
    }
    const bool is_list = info->kind == STO_SETTING_TEXT && strcmp(info->name, "separator") != 0;
    char *text = joined(is_list ? setting_of(given->settings, info->name).text : nullptr, value);
    MUST(sto_settings_set(given->settings, info->name, text, &error));
    free(text);
}

/* Returns the last word that the option took. */
static char **parse_option(const command *chosen, char **word, arguments *given) {
    typed it = split_option(word);
    const option *own = find_own(chosen, it.name);
    const sto_setting_info *info = find_setting(chosen, it.name);
    const sto_setting_info *negated = strncmp(it.name, "no_", 3) == 0 ? find_setting(chosen, it.name + 3) : nullptr;
    if (own) {
        set_own(given, own, &it);
    } else if (info) {
        set_setting(given, info, &it);
    } else if (negated && negated->kind == STO_SETTING_FLAG) {
        refuse_value(&it);
        MUST(sto_settings_set(given->settings, negated->name, "false", &error));
    } else {
        fail(EXIT_USAGE, "%s has no option '%s'; see 'stochopt %s --help'", chosen->name, *word, chosen->name);
    }
    return it.word;
}

static void add_operand(const command *chosen, const char *word, arguments *given) {
    if (chosen->takes_model && !given->model) {
        given->model = word;
    } else if (chosen->takes_data) {
        given->data[given->data_count++] = word;
    } else {
        fail(EXIT_USAGE, "%s takes one MODEL, so '%s' is one too many", chosen->name, word);
    }
}

static void check_complete(const command *chosen, const arguments *given) {
    const char *missing = nullptr;
    if (takes_option(chosen, "output", 0) && !given->output)
        missing = chosen->makes ? "-o, the file to write" : "-o MODEL, the file to save the model in";
    if (chosen->takes_data && given->data_count == 0) missing = "DATA: one or more files, or - for standard input";
    if (chosen->takes_model && !given->model) missing = "a MODEL";
    if (missing) fail(EXIT_USAGE, "%s needs %s", chosen->name, missing);
}

arguments parse_arguments(const command *chosen, char **words) {
    int count = 0;
    while (words[count]) count++;
    arguments given = {.words = words, .data = allocate(count, sizeof *given.data)};
    MUST(sto_settings_new(&given.settings, &error));
    MUST(sto_settings_set(given.settings, "threads", "0", &error));
    bool options_ended = false;
    for (char **word = words + 2; *word; word++) {
        if (options_ended || (*word)[0] != '-' || !(*word)[1]) {
            add_operand(chosen, *word, &given);
        } else if (strcmp(*word, "--") == 0) {
            options_ended = true;
        } else {
            word = parse_option(chosen, word, &given);
        }
    }
    check_complete(chosen, &given);
    return given;
}

void free_arguments(arguments *given) {
    const option *own;
    for (int i = 0; (own = own_option_at(i)); i++) {
        if (own->value) free(*(char **)field_of(given, own));
    }
    for (const option *named = named_options; named->name; named++) free(*(char **)field_of(given, named));
    free(given->data);
    sto_settings_free(given->settings);
}
