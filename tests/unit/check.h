/* The C tests' harness. A test is a function; main lists them with RUN and returns check_status(). */
#ifndef TESTS_CHECK_H
#define TESTS_CHECK_H

#include <stdbool.h>
#include <stdio.h>

static int check_failures, check_failed_tests;

static inline bool check_that(bool holds, const char *claim, const char *file, int line)
{
    if (!holds && check_failures++ < 5)
        printf("# %s:%d: %s\n", file, line, claim);
    return holds;
}

static inline void check_run(void (*test)(void), const char *name, const char *file)
{
    check_failures = 0;
    test();
    check_failed_tests += check_failures > 0;
    printf("%s - %s: %s\n", check_failures ? "not ok" : "ok", file, name);
    fflush(stdout);
}

static inline int check_status(void)
{
    return check_failed_tests > 0;
}

/* Gives the claim's truth, so that a test can stop where going on would make no sense. */
#define CHECK(claim) check_that(claim, #claim, __FILE__, __LINE__)
#define RUN(test) check_run(test, #test, __FILE__)

#endif
