/* Where names enter. Only this file sees a URL or a command in full, so no other can print one. */
#pragma once

#include "base/arena.h"
#include "base/locator.h"
#include "io/source.h"

#define DC_COMMAND_PREFIX "pipe:"

/* Each keeps its text in `arena`, and is false if memory ran out. A path or a URL never runs anything. */
bool dc_locator_of(dc_locator *locator, const char *text, dc_arena *arena);
bool dc_locator_of_command(dc_locator *locator, const char *command, dc_arena *arena);
/* For a path in a table, which is relative to the table's folder. */
bool dc_locator_beside(dc_locator *locator, dc_locator table, const char *path, dc_arena *arena);

bool dc_locator_is_same(dc_locator a, dc_locator b); /* two URLs can come to one name */
bool dc_locator_is_remote(dc_locator locator);       /* a URL or a command */
bool dc_locator_is_standard_input(dc_locator locator);

/* A shard goes through --cache, and its host is waited for. Close the source even after a failure. */
bool dc_locator_open(dc_source *source, dc_locator locator, bool is_shard, const atomic_bool *stop,
                     dc_error *err);
/* For a shard of which only some samples are wanted. It does not go through --cache. */
bool dc_locator_open_scattered(dc_source *source, dc_locator locator, const atomic_bool *stop, dc_error *err);
/* Replaces the contents of `into` with all of it. */
bool dc_locator_read(dc_locator locator, dc_buffer *into, dc_error *err);
