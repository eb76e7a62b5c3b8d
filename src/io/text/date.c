#include "io/text/spelling.h"

typedef struct calendar_day {
    int year, month, day;
} calendar_day;

/* One of a date's three parts. A month's name has no digits. */
typedef struct date_part {
    int value, digits;
} date_part;

static date_part take_digits(sto_text *text) {
    date_part part = {};
    for (; part.digits < 9 && text->begin < text->end && sto_is_digit(*text->begin); part.digits++) {
        part.value = part.value * 10 + (*text->begin++ - '0');
    }
    return part;
}

static bool take_char(sto_text *text, const char *choices) {
    for (; !sto_is_empty(*text) && *choices; choices++) {
        if (*text->begin == *choices) return text->begin++, true;
    }
    return false;
}

static sto_text take_letters(sto_text *text) {
    const char *begin = text->begin;
    while (text->begin < text->end && sto_is_ascii_letter(*text->begin)) text->begin++;
    return (sto_text){begin, text->begin};
}

/* Takes a number, or the English name of a month or its first three letters or more. Gives 0 for anything else. */
static date_part take_part(sto_text *text) {
    static const char *const months[] = {"january", "february", "march",     "april",   "may",      "june",
                                         "july",    "august",   "september", "october", "november", "december"};
    if (sto_is_empty(*text) || sto_is_digit(*text->begin)) return take_digits(text);
    char buffer[STO_LONGEST_WORD];
    const sto_text name = sto_lower_case(take_letters(text), buffer);
    for (int month = 0; month < 12 && sto_length(name) >= 3; month++) {
        if (strncmp(months[month], name.begin, (size_t)sto_length(name)) == 0) return (date_part){month + 1, 0};
    }
    return (date_part){};
}

static bool is_leap(int year) { return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0); }

static bool exists(calendar_day date) {
    static const int lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return date.year >= 1 && date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           date.day <= lengths[date.month - 1] + (date.month == 2 && is_leap(date.year));
}

/* Counts days in years that begin in March, so that a leap day comes last. */
static int weekday(calendar_day date) {
    const int year = date.year - (date.month < 3), month = (date.month + 9) % 12;
    return (year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + date.day + 1) % 7;
}

/* Two-digit years are 1969 to 2068, as in POSIX. */
static calendar_day arrange(const date_part part[3], bool day_first) {
    if (part[0].digits == 4 && part[2].digits) return (calendar_day){part[0].value, part[1].value, part[2].value};
    const int century = part[2].value < 69 ? 2000 : 1900;
    const int year = part[2].digits == 4 ? part[2].value : part[2].digits == 2 ? century + part[2].value : 0;
    const int month_at = part[0].digits > 0 && (day_first || part[1].digits == 0);
    return (calendar_day){part[!month_at].digits ? year : 0, part[month_at].value, part[!month_at].value};
}

static bool take_day(sto_text *text, bool day_first, sto_date *date) {
    date_part part[3];
    bool dotted = false, spaced = false;
    for (int i = 0; i < 3; i++) {
        part[i] = take_part(text);
        if (i == 2) break;
        const char *gap = text->begin;
        take_char(text, "-/.,");
        take_char(text, " ");
        if (gap == text->begin) return false;
        dotted = *gap == '.';
        spaced = *gap == ' ' || *gap == ',';
    }
    if (spaced && part[0].digits && part[1].digits) return false;
    const calendar_day day = arrange(part, day_first || dotted);
    if (!exists(day)) return false;
    date->month = day.month;
    date->weekday = weekday(day);
    return true;
}

static bool is_time_zone(sto_text text) {
    static const char *const names[] = {"", "z", "utc", "gmt", nullptr};
    if (!take_char(&text, "+-")) return sto_is_one_of(text, names);
    const bool has_hours = take_digits(&text).digits > 0;
    if (take_char(&text, ":")) take_digits(&text);
    return has_hours && sto_is_empty(text);
}

static bool read_time(sto_text text, sto_date *date) {
    static const char *const halves[] = {"am", "pm", nullptr};
    const date_part hour = take_digits(&text);
    if (hour.digits < 1 || hour.value > 23 || !take_char(&text, ":")) return false;
    const date_part minute = take_digits(&text);
    if (minute.digits != 2 || minute.value > 59) return false;
    if (take_char(&text, ":") && take_digits(&text).digits != 2) return false;
    if (take_char(&text, ".,")) take_digits(&text);
    take_char(&text, " ");
    const bool twelve_hours = sto_is_one_of(text, halves);
    date->hour = twelve_hours ? hour.value % 12 + ((*text.begin | 0x20) == 'p' ? 12 : 0) : hour.value;
    return twelve_hours || is_time_zone(text);
}

bool sto_spelled_date(sto_text text, bool day_first, sto_date *date) {
    *date = (sto_date){-1, -1, -1};
    sto_text rest = text;
    if (!take_day(&rest, day_first, date)) return read_time(text, date);
    if (sto_is_empty(rest)) return true;
    take_char(&rest, ",");
    return take_char(&rest, "T ") && read_time(rest, date);
}
