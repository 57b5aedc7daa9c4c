/* Shell commands as sources and as filters, from any thread.
 *
 * A command runs under `sh -c` and shares only standard error with the tool. It has a session of its own, so
 * that all it starts can be ended with it, and so that a prompt for a password fails and does not hang. */
#pragma once

#include "io/source.h"

/* A pipe of the command's output; its input is empty. If it fails, so does every read at the end of the data,
 * and only such a read. Closing the source ends a command that has not finished. */
bool dc_source_from_command(dc_source *source, const char *command, const atomic_bool *stop, dc_error *err);

/* Replaces the contents of `output` with what the command makes of `input`, which it need not read.
 * `variables` are "NAME=value", ending with NULL. More than `most` bytes is DC_LIMIT. */
bool dc_filter_through(const char *command, const char *const *variables, const uint8_t *input, size_t size,
                       size_t most, const atomic_bool *stop, dc_buffer *output, dc_error *err);

/* Ends every command. It is safe in a signal handler, after which the process must end: threads that were
 * using commands never return, lest they report the deaths or take cut output for whole. */
void dc_command_end_all(void);

/* For the source: waits for a command whose output has ended, and fails if it did. */
bool dc_command_finish(dc_command *command, const atomic_bool *stop, dc_error *err);
void dc_command_close(dc_command *command);
