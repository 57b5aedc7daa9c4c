/* The C tests' harness. A test is a function; main lists them with RUN and returns check_status(). */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

static int check_failures, check_failed_tests;
static uint32_t check_digest;

/* Adds a result to the digest that the test prints, by which processors are compared. */
static inline void check_result(const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        check_digest = (check_digest ^ ((const uint8_t *)bytes)[i]) * 16777619 + 1;
}

static inline bool check_that(bool holds, const char *claim, const char *file, int line)
{
    if (!holds && check_failures++ < 5)
        printf("# %s:%d: %s\n", file, line, claim);
    return holds;
}

static inline void check_run(void (*test)(void), const char *name, const char *file)
{
    check_failures = 0;
    check_digest = 0;
    test();
    check_failed_tests += check_failures > 0;
    printf("%s - %s: %s", check_failures ? "not ok" : "ok", file, name);
    printf(check_digest ? " (digest %08x)\n" : "\n", check_digest);
    fflush(stdout);
}

static inline int check_status(void)
{
    return check_failed_tests > 0;
}

/* Gives the claim's truth, so that a test can stop where going on would make no sense. */
#define CHECK(claim) check_that(claim, #claim, __FILE__, __LINE__)
#define RUN(test) check_run(test, #test, __FILE__)
