/* The words that labels stand for, and their numbers. Words match whether their accents are composed or not.
 */
#pragma once

#include "base/buffer.h"
#include "base/limits.h"
#include "base/locator.h"
#include "base/map.h"
#include "base/parse.h"

/* Zeroed to begin with. */
typedef struct {
    const char **at; /* by number */
    size_t count, capacity;
    bool is_fixed;    /* by a file, so that it takes no more words */
    bool has_numbers; /* among those words, so that no label is a number as it stands */
    bool failed;      /* memory ran out */
    dc_map numbers;
    dc_arena words;
    dc_buffer text;
} dc_classes;

/* A word on each line, or an index from shardcat pack. */
bool dc_classes_read(dc_classes *classes, dc_locator file, const dc_limits *limits, dc_error *err);
/* Unless they are fixed: gathers words, and then numbers them in the order of their bytes. */
void dc_classes_add(dc_classes *classes, dc_span word);
void dc_classes_sort(dc_classes *classes);
/* Fails for a word that they lack. */
bool dc_classes_number(dc_classes *classes, dc_span word, int64_t *number, dc_error *err);
void dc_classes_free(dc_classes *classes);
