/* The options that tools share, and rows of cli_group for those that always go together. */
#pragma once

#include "cli/values.h"
#include "io/network.h"

/* These fill in a cli_tool. */
extern const cli_option cli_input_options[], cli_manifest_options[], cli_seed_options[], cli_output_options[],
    cli_run_options[], cli_salvage_options[], cli_copy_options[], cli_where_options[];
/* These fill in dc_network. The second is for shards. */
extern const cli_option cli_network_options[], cli_cache_options[];
cli_parser cli_header;
/* These fill in a dc_pixel_options. The second is for tools that decode. */
extern const cli_option cli_pixel_options[], cli_decoding_options[];
cli_parser cli_mask_fill; /* int */
/* These fill in a dc_sampling. */
extern const cli_option cli_sampling_options[], cli_spread_options[], cli_start_options[];
/* These fill in a dc_order_options and a dc_batch_options. */
extern const cli_option cli_order_options[], cli_batch_options[];
/* This fills in a dc_transcoding. */
extern const cli_option cli_encoding_options[];
/* These fill in a dc_limits. */
extern const cli_option cli_picture_limit_options[], cli_member_limit_options[], cli_record_limit_options[],
    cli_depth_limit_options[];
/* These fill in a dc_window, an int and a dc_audio_options. */
extern const cli_option cli_window_options[], cli_stream_options[], cli_audio_options[];
extern const cli_option cli_length_options[]; /* the rest of a dc_audio_options, for records */
cli_parser cli_audio_stream;
#define CLI_CONVERTING_AUDIO (cli_audio_options + 1) /* without --audio */

/* clang-format off */
#define CLI_PIXELS(title, pixels) \
    {title, cli_pixel_options, pixels}, \
    {NULL, cli_decoding_options, pixels}
#define CLI_TRAINING(tool) \
    {"Training", cli_order_options, &(tool)->run.order}, \
    {NULL, cli_copy_options, tool}, \
    {NULL, cli_batch_options, &(tool)->run.batch}
#define CLI_FILE_INPUTS(tool) \
    {"Inputs: files, folders, URLs, or - for standard input", cli_input_options, tool}, \
    {NULL, cli_manifest_options, tool}, \
    {NULL, cli_network_options, &dc_network}
#define CLI_STREAM_INPUTS(tool) \
    {"Inputs: files, folders, URLs, or standard input by default", cli_input_options, tool}, \
    {NULL, cli_network_options, &dc_network}
#define CLI_SHARD_INPUTS(tool) \
    {"Inputs: shards, indexes, folders, URLs, patterns like {000..146}, pipe:COMMAND, or -", cli_input_options, tool}, \
    {NULL, cli_network_options, &dc_network}, \
    {NULL, cli_cache_options, &dc_network}
#define CLI_RUNNING(tool) \
    {"Running", cli_output_options, tool}, \
    {NULL, cli_run_options, tool}
#define CLI_DECODING_RUN(tool) \
    CLI_RUNNING(tool), \
    {NULL, cli_seed_options, tool}, \
    {NULL, cli_salvage_options, tool}
#define CLI_PICTURE_LIMITS(tool) \
    {NULL, cli_picture_limit_options, &(tool)->run.limits}, \
    {NULL, cli_record_limit_options, &(tool)->run.limits}
#define CLI_SHARD_LIMITS(tool) \
    CLI_PICTURE_LIMITS(tool), \
    {NULL, cli_member_limit_options, &(tool)->run.limits}, \
    {NULL, cli_depth_limit_options, &(tool)->run.limits}
/* clang-format on */
