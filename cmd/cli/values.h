/* Parsers for options' values, each beside the type of member that it sets. */
#ifndef CLI_VALUES_H
#define CLI_VALUES_H

#include "cli/cli.h"

cli_parser cli_flag;     /* bool */
cli_parser cli_text;     /* const char * */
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

bool cli_int_between(const char *text, int least, int most, int *member, dc_error *err);

#define cli_expected(err, ...) dc_fail(err, DC_INVALID, "expected " __VA_ARGS__)

/* The groups that tools share. These fill in a cli_tool. */
extern const cli_option cli_input_options[], cli_manifest_options[], cli_seed_options[], cli_run_options[];
extern const cli_option cli_salvage_options[];
/* These fill in a dc_pixel_options. The second is for tools that decode. */
extern const cli_option cli_pixel_options[], cli_decoding_options[];
/* These fill in a dc_sampling. */
extern const cli_option cli_sampling_options[], cli_spread_options[], cli_start_options[];
/* These fill in a dc_order_options and a dc_batch_options. */
extern const cli_option cli_order_options[], cli_batch_options[];
/* These fill in a dc_limits. */
extern const cli_option cli_picture_limit_options[], cli_record_limit_options[], cli_depth_limit_options[];
/* These fill in a dc_window, an int and a dc_sound_options. */
extern const cli_option cli_window_options[], cli_stream_options[], cli_sound_options[];

#endif
