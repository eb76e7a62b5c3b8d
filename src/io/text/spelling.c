#include "io/text/spelling.h"

enum { LONGEST_SPELLING = 64 };

static bool take_any(sto_text *text, const char *const *choices, bool (*take)(sto_text *, const char *)) {
    while (*choices && !take(text, *choices)) choices++;
    return *choices != nullptr;
}

static bool take_minus(sto_text *text) { return sto_take_prefix(text, "-") || sto_take_prefix(text, "−"); }

/* Takes the sign and the currency off. Returns whether the number is negative. */
static bool take_decoration(sto_text *text) {
    static const char *const currencies[] = {"$", "€", "£", "¥", "₹", nullptr};
    sto_text inside = *text;
    const bool bracketed = sto_take_prefix(&inside, "(") && sto_take_suffix(&inside, ")");
    if (bracketed) *text = inside;
    bool negative = bracketed || take_minus(text);
    if (!negative && !sto_take_prefix(text, "+")) negative = sto_take_suffix(text, "-");
    if (take_any(text, currencies, sto_take_prefix) || take_any(text, currencies, sto_take_suffix)) {
        *text = sto_trim(*text);
        negative = negative || take_minus(text);
    }
    return negative;
}

static int64_t copy_digits(sto_text *text, char **out) {
    const char *begin = text->begin;
    while (text->begin < text->end && sto_is_digit(*text->begin)) *(*out)++ = *text->begin++;
    return text->begin - begin;
}

/* Copies the whole part. Its last group has three digits; earlier ones may have two, as in India. */
static bool copy_groups(sto_text *text, char point, char **out) {
    const char *const marks[] = {point == '.' ? "," : ".", " ", "\xc2\xa0", "\xe2\x80\xaf", "'", "’", nullptr};
    const char *first = text->begin;
    const int64_t leading = copy_digits(text, out);
    int64_t digits = 3;
    while (take_any(text, marks, sto_take_prefix)) {
        digits = copy_digits(text, out);
        if (leading < 1 || leading > 3 || *first == '0' || digits < 2 || digits > 3) return false;
    }
    return digits == 3;
}

bool sto_spelled_number(sto_text text, char point, double *value) {
    if (sto_plain_number(text, point, value)) return true;
    if (sto_is_empty(text) || sto_length(text) > LONGEST_SPELLING || sto_is_ascii_letter(*text.begin)) return false;
    char plain[LONGEST_SPELLING + 8], *out = plain;
    *out++ = take_decoration(&text) ? '-' : '+';
    const bool percent = sto_take_suffix(&text, "%");
    if (percent) text = sto_trim(text);
    if (!copy_groups(&text, point, &out)) return false;
    while (text.begin < text.end) *out++ = *text.begin++;
    for (const char *p = "e-2"; percent && *p; p++) *out++ = *p;
    return sto_plain_number((sto_text){plain, out}, point, value);
}

bool sto_is_missing(sto_text text) {
    static const char *const words[] = {"",    "na",   "nan",  "?",   "null", "none",
                                        "n/a", "#n/a", "<na>", "nat", "\\n",  nullptr};
    return sto_length(text) <= 4 && sto_is_one_of(text, words);
}

bool sto_is_not_finite(sto_text text) {
    static const char *const words[] = {"nan", "inf", "infinity", nullptr};
    if (!sto_take_prefix(&text, "-")) sto_take_prefix(&text, "+");
    return sto_is_one_of(text, words);
}

/* Stored models hash the first of each. */
enum { FAMILIES = 3, LONGEST_MEMBER = 5 };
static const char *const families[FAMILIES][10] = {{"true", "True", "TRUE"},
                                                   {"false", "False", "FALSE"},
                                                   {"", "NA", "NaN", "nan", "null", "NULL", "<NA>", "#N/A", "\\N"}};

/* Returns null if the name is in none. */
static const char *const *family_of(sto_text name) {
    if (sto_is_empty(name)) return families[FAMILIES - 1];
    for (int i = 0; i < FAMILIES && sto_length(name) <= LONGEST_MEMBER; i++) {
        for (const char *const *member = families[i]; *member; member++) {
            if (**member == *name.begin && sto_text_equal(name, sto_text_of(*member))) return families[i];
        }
    }
    return nullptr;
}

sto_text sto_usual_spelling(sto_text name) {
    const char *const *family = family_of(name);
    if (family) return sto_text_of(*family);
    sto_text whole = name;
    double value;
    return sto_take_suffix(&whole, ".0") && sto_plain_number(name, '.', &value) ? whole : name;
}

static int32_t find_whole_number(const sto_dictionary *keys, sto_key key) {
    char longer[LONGEST_SPELLING + 2];
    const int64_t length = sto_length(key.name);
    double value;
    if (length > LONGEST_SPELLING || !sto_plain_number(key.name, '.', &value)) return -1;
    if (sto_take_suffix(&key.name, ".0")) return sto_dictionary_find(keys, key);
    memcpy(longer, key.name.begin, (size_t)length);
    longer[length] = '.';
    longer[length + 1] = '0';
    return sto_dictionary_find(keys, (sto_key){key.group, {longer, longer + length + 2}});
}

int32_t sto_find_respelled(const sto_dictionary *keys, sto_key key) {
    int32_t id = find_whole_number(keys, key);
    for (const char *const *member = family_of(key.name); member && *member && id < 0; member++) {
        id = sto_dictionary_find(keys, (sto_key){key.group, sto_text_of(*member)});
    }
    return id;
}
