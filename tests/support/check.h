/* cmocka, and the assertions that every test program shares. */
#ifndef TESTS_SUPPORT_CHECK_H
#define TESTS_SUPPORT_CHECK_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "stochopt.h"

/* cmocka passes a state, which these tests do not use. */
#define TEST(name) static void name(void **)

/* cmocka leaves by longjmp; abort tells static analysis so. */
#define require(condition, ...)                                                                                        \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            fail_msg(__VA_ARGS__);                                                                                     \
            abort();                                                                                                   \
        }                                                                                                              \
    } while (0)

/* These two declare the `error` that `call` passes, as in assert_ok(sto_fit(&data, nullptr, &model, &error)). */
#define assert_ok(call)                                                                                                \
    do {                                                                                                               \
        sto_error error = {};                                                                                          \
        require((call) == STO_OK, "%s", error.message);                                                                \
    } while (0)

#define assert_refused(call, expected_status, expected_text)                                                           \
    do {                                                                                                               \
        sto_error error = {};                                                                                          \
        assert_int_equal((call), (expected_status));                                                                   \
        require(strstr(error.message, (expected_text)), "the message is '%s'", error.message);                         \
    } while (0)

#define assert_near(actual, expected, tolerance)                                                                       \
    do {                                                                                                               \
        const double got = (actual), wanted = (expected);                                                              \
        require(got == wanted || fabs(got - wanted) <= (tolerance), "%s is %.17g, not %.17g", #actual, got, wanted);   \
    } while (0)

/* cmocka's own changed its name between releases. */
#define assert_between(actual, low, high)                                                                              \
    do {                                                                                                               \
        const long long got = (actual);                                                                                \
        require((low) <= got && got <= (high), "%s is %lld, which is out of range", #actual, got);                     \
    } while (0)

/* New settings from words such as "loss=squared l2=0". */
sto_settings *settings_of(const char *words);

/* From now on, each thread counts its own. Skips the test without AddressSanitizer, which does the counting. */
void count_allocations();
extern thread_local volatile int64_t allocations_made;

/* The path of a file in STOCHOPT_TEST_DATA, valid until the next call. Skips the test without that variable. */
const char *test_data(const char *name);

#endif
