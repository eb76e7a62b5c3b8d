/* Numbers and dates, against the C library. */
#include <locale.h>
#include <stdio.h>
#include <time.h>

#include "base/random.h"
#include "io/text/dictionary.h"
#include "io/text/spelling.h"
#include "support/check.h"

static void assert_as_strtod(const char *text) {
    double value;
    require(sto_plain_number(sto_text_of(text), '.', &value), "%s is not read", text);
    const double expected = strtod(text, nullptr);
    require(value == expected && signbit(value) == signbit(expected), "%s gives %.17g", text, value);
}

TEST(random_decimals_round_as_strtod_does) {
    char text[64];
    for (int64_t i = 0; i < 300000; i++) {
        const int digits = 1 + (int)sto_random_below(1, i, 22), point = (int)sto_random_below(2, i, digits + 1);
        char *p = text;
        for (int d = 0; d < digits; d++) {
            if (d == point) *p++ = '.';
            *p++ = (char)('0' + sto_random_below(3, 32 * i + d, 10));
        }
        snprintf(p, 16, i % 3 ? "e%d" : "%.0d", i % 3 ? (int)sto_random_below(4, i, 80) - 40 : 0);
        assert_as_strtod(text);
    }
}

TEST(ties_and_their_neighbours_round_to_even) {
    char text[64];
    for (int64_t i = 0; i < 30000; i++) {
        /* 54 odd bits lie halfway between two doubles, and so does a quarter of them: 25 times as much, over 100. */
        const unsigned long long tie = (sto_random(5, (uint64_t)i) >> 11 | 1ULL << 53) | 1;
        snprintf(text, sizeof text, "%llue-2", 25 * tie + (unsigned long long)(i % 3) - 1);
        assert_as_strtod(text);
    }
    const char *edges[] = {"-0",
                           "+1.",
                           ".5",
                           "1E+2",
                           "4.9e-324",
                           "1e-400",
                           "1e400",
                           "1.7976931348623157e308",
                           "18446744073709551616",
                           "0.00000000000000000000000123",
                           "9007199254740993.00000000001",
                           "0e99999999999"};
    for (size_t i = 0; i < sizeof edges / sizeof *edges; i++) assert_as_strtod(edges[i]);
}

TEST(a_decimal_comma_locale_changes_nothing) {
    if (!setlocale(LC_NUMERIC, "de_DE.UTF-8")) skip();
    double quick, slow;
    const bool read =
        sto_plain_number(sto_text_of("1.5"), '.', &quick) && sto_plain_number(sto_text_of("1.5e-300"), '.', &slow);
    setlocale(LC_NUMERIC, "C");
    assert_true(read && quick == 1.5 && slow == 1.5e-300);
}

TEST(spreadsheet_spellings_are_numbers_and_near_misses_are_not) {
    const struct {
        const char *text;
        char point;
        double value;
    } cases[] = {{"1,234.5", '.', 1234.5},
                 {"1.234,5", ',', 1234.5},
                 {"1 234 567", '.', 1234567},
                 {"1'234", '.', 1234},
                 {"12,34,567", '.', 1234567},
                 {"$1,200", '.', 1200},
                 {"-$5", '.', -5},
                 {"12,5 €", ',', 12.5},
                 {"(3.5)", '.', -3.5},
                 {"−2", '.', -2},
                 {"3-", '.', -3},
                 {"-3-", '.', NAN},
                 {"7.1%", '.', 0.071},
                 {"1,5e-300", ',', 1.5e-300},
                 {"1,23", '.', NAN},
                 {"0,123", '.', NAN},
                 {"1234,567", '.', NAN},
                 {"1.2.3", '.', NAN},
                 {"--1", '.', NAN},
                 {"0x10", '.', NAN},
                 {"1e", '.', NAN},
                 {".", '.', NAN},
                 {"$", '.', NAN},
                 {"inf", '.', NAN}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        double value;
        const bool read = sto_spelled_number(sto_text_of(cases[i].text), cases[i].point, &value);
        require(read ? value == cases[i].value : isnan(cases[i].value), "%s is misread", cases[i].text);
    }
}

TEST(dates_in_any_spelling_match_the_calendar) {
    const char *formats[] = {"%Y-%m-%dT%H:%M:%S.25+01:00", "%Y/%m/%d %H:%M", "%d.%m.%Y %H:%M:%SZ",
                             "%d/%m/%y %I:%M %p",          "%d-%b-%Y %H:%M", "%B %d, %Y %H:%M"};
    for (int64_t i = 0; i < 6000; i++) {
        const time_t moment = (time_t)sto_random_below(6, i, 3000000000);
        struct tm parts;
        char text[64];
        strftime(text, sizeof text, formats[i % 6], gmtime_r(&moment, &parts));
        sto_date date;
        require(sto_spelled_date(sto_text_of(text), true, &date), "%s is not read", text);
        require(sto_date_equal(date, (sto_date){parts.tm_mon + 1, (parts.tm_wday + 6) % 7, parts.tm_hour}), "%s", text);
    }
    const char *others[] = {"2023-02-29", "2024-13-01", "1 2 2024", "25:00", "2024-01-01x", "may", "1.2.3"};
    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        require(!sto_spelled_date(sto_text_of(others[i]), true, &(sto_date){}), "%s is read", others[i]);
    }
}

/* Stored models depend on these. */
TEST(the_hash_never_changes) {
    assert_int_equal(sto_hash((sto_key){0, sto_text_of("f^1234")}), 0x7394d3d9U);
    assert_int_equal(sto_hash((sto_key){3, sto_text_of("red")}), 0x7a602feaU);
    assert_int_equal(sto_hash((sto_key){1, sto_text_of("Married-civ-spouse")}), 0xae71bab4U);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_decimals_round_as_strtod_does),
        cmocka_unit_test(ties_and_their_neighbours_round_to_even),
        cmocka_unit_test(a_decimal_comma_locale_changes_nothing),
        cmocka_unit_test(spreadsheet_spellings_are_numbers_and_near_misses_are_not),
        cmocka_unit_test(dates_in_any_spelling_match_the_calendar),
        cmocka_unit_test(the_hash_never_changes),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
