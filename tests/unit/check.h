/* Checks for plain test programs. A failed check prints its place and values, and the program goes
 * on; main ends with `return check_status();`. Each check yields whether it held, so a test can
 * stop where going on would crash: `if (!CHECK(tensor)) { return; }`. Tests run from the top of the
 * checkout. */
#ifndef VKML_TESTS_UNIT_CHECK_H
#define VKML_TESTS_UNIT_CHECK_H

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK_PLACE(expression) __FILE__, __LINE__, #expression

#define CHECK(condition) check_true(CHECK_PLACE(condition), (condition))
#define CHECK_INT(actual, expected) check_int(CHECK_PLACE(actual), (actual), (expected))
#define CHECK_UINT(actual, expected) check_uint(CHECK_PLACE(actual), (actual), (expected))
#define CHECK_STR(actual, expected) check_str(CHECK_PLACE(actual), (actual), (expected))
#define CHECK_CONTAINS(text, part) check_contains(CHECK_PLACE(text), (text), (part))
#define CHECK_BYTES(actual, expected, size_bytes)                                                  \
    check_bytes(CHECK_PLACE(actual), (actual), (expected), (size_bytes))
/* The tolerance is absolute. NaN matches NaN, and an infinity itself. */
#define CHECK_NEAR(actual, expected, tolerance)                                                    \
    check_near(CHECK_PLACE(actual), (actual), (expected), (tolerance))
/* As CHECK, but a failure ends the program. */
#define REQUIRE(condition) (CHECK(condition) ? (void)0 : exit(EXIT_FAILURE))

static inline int *check_failures(void)
{
    static int count;
    return &count;
}

static inline int check_status(void)
{
    return *check_failures() == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* Ends the program as skipped, unless a check has already failed. */
__attribute__((noreturn)) static inline void check_skip(const char *reason)
{
    fprintf(stderr, "skipped: %s\n", reason);
    exit(*check_failures() == 0 ? 77 : EXIT_FAILURE);
}

__attribute__((format(printf, 4, 5))) static inline void
check_fail(const char *file, int line, const char *expression, const char *format, ...)
{
    fprintf(stderr, "%s:%d: %s ", file, line, expression);
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    ++*check_failures();
}

static inline bool check_true(const char *file, int line, const char *expression, bool holds)
{
    if (!holds) {
        check_fail(file, line, expression, "is false");
    }
    return holds;
}

static inline bool check_int(const char *file, int line, const char *expression, int64_t actual,
                             int64_t expected)
{
    if (actual != expected) {
        check_fail(file, line, expression, "is %" PRId64 ", not %" PRId64, actual, expected);
    }
    return actual == expected;
}

static inline bool check_uint(const char *file, int line, const char *expression, uint64_t actual,
                              uint64_t expected)
{
    if (actual != expected) {
        check_fail(file, line, expression, "is %" PRIu64 ", not %" PRIu64, actual, expected);
    }
    return actual == expected;
}

static inline bool check_near(const char *file, int line, const char *expression, double actual,
                              double expected, double tolerance)
{
    bool holds = actual == expected || fabs(actual - expected) <= tolerance ||
                 (isnan(actual) && isnan(expected));
    if (!holds) {
        check_fail(file, line, expression, "is %.17g, not within %g of %.17g", actual, tolerance,
                   expected);
    }
    return holds;
}

static inline bool check_str(const char *file, int line, const char *expression, const char *actual,
                             const char *expected)
{
    bool holds = actual != NULL && strcmp(actual, expected) == 0;
    if (!holds) {
        check_fail(file, line, expression, "is \"%s\", not \"%s\"",
                   actual != NULL ? actual : "(null)", expected);
    }
    return holds;
}

static inline bool check_contains(const char *file, int line, const char *expression,
                                  const char *text, const char *part)
{
    bool holds = text != NULL && strstr(text, part) != NULL;
    if (!holds) {
        check_fail(file, line, expression, "is \"%s\", which lacks \"%s\"",
                   text != NULL ? text : "(null)", part);
    }
    return holds;
}

static inline bool check_bytes(const char *file, int line, const char *expression,
                               const void *actual, const void *expected, size_t size_bytes)
{
    const uint8_t *actual_bytes = (const uint8_t *)actual;
    const uint8_t *expected_bytes = (const uint8_t *)expected;
    for (size_t i = 0; i < size_bytes; i++) {
        if (actual_bytes[i] != expected_bytes[i]) {
            check_fail(file, line, expression, "has 0x%02x at byte %zu, not 0x%02x",
                       actual_bytes[i], i, expected_bytes[i]);
            return false;
        }
    }
    return true;
}

#endif
