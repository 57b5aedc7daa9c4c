/* Parsers for options' values, each beside the type of member that it sets. */
#pragma once

#include "cli/cli.h"

cli_parser cli_flag;     /* bool */
cli_parser cli_text;     /* const char * */
cli_parser cli_locator;  /* dc_locator; unless the option has a code, -o may not replace it */
cli_parser cli_choice;   /* int: the place among the option's choices */
cli_parser cli_int;      /* int, from the option's code up */
cli_parser cli_count;    /* int64_t, from the option's code up */
cli_parser cli_pixels;   /* int64_t: 50176, 1.5M or 768*28*28 */
cli_parser cli_bytes;    /* size_t */
cli_parser cli_time;     /* dc_ratio */
cli_parser cli_duration; /* dc_ratio: a time above 0 */
cli_parser cli_rate;     /* dc_ratio, above 0 */

cli_parser cli_quality;     /* int, of JPEG */
cli_parser cli_compression; /* int, of PNG */

/* Gives `add` each value of a list with commas; or of @FILE, which has one on each line. */
typedef bool cli_list_adder(dc_span value, void *list, dc_error *err);
bool cli_list(const char *text, cli_list_adder *add, void *list, dc_error *err);

bool cli_int_between(const char *text, int least, int most, int *member, dc_error *err);

#define cli_expected(err, ...) dc_fail(err, DC_INVALID, "expected " __VA_ARGS__)
