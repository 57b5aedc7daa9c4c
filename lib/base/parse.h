/* Pieces of text, and numbers as people type them. */
#pragma once

#include <stddef.h>

#include "base/ratio.h"

/* A piece of a longer string. */
typedef struct {
    const char *text;
    size_t length;
} dc_span;

dc_span dc_span_of(const char *text);
dc_span dc_span_trim(dc_span span); /* without spaces and tabs at its ends */
bool dc_span_is(dc_span span, const char *text);
bool dc_span_ends_in(dc_span span, const char *choices); /* in any one of those characters */
bool dc_is_listed(const char *text, const char *words);  /* exactly, among words separated by spaces */
/* These two ignore the case of ASCII letters. */
bool dc_span_is_like(dc_span span, dc_span other);
bool dc_span_is_listed(dc_span span, const char *words, char separator);
/* Moves what comes before the first `separator`, or else everything, from *rest to *part. False once nothing
 * is left: "a," has the two parts "a" and "". */
bool dc_span_split(dc_span *rest, char separator, dc_span *part);

const char *dc_getenv(const char *name); /* NULL if it is empty, too */

/* Each of these takes all of its text or fails, and ignores the locale. */
bool dc_parse_int(dc_span span, int64_t *value);
bool dc_parse_unsigned(dc_span span, uint64_t *value);
bool dc_parse_ratio(dc_span span, dc_ratio *value); /* 3, -1.5, 2e-3 or 30000/1001 */
bool dc_parse_time(dc_span span, dc_ratio *value);  /* the same, or 1:02:03.5; never negative */
/* pandas and spreadsheets write 3.0 or 3,0 for 3, and NumPy 3.000000000000000000e+00. Three zeros after the
 * point could be a thousands' separator, and are no number here. The span is part of a C string. */
bool dc_parse_whole(dc_span text, int64_t *value);
/* 4096, 1.5G or 64MiB, where K, M, G and T are powers of `thousand`: 1000 or 1024. Ki, Mi, Gi and Ti are
 * always powers of 1024. */
bool dc_parse_size(dc_span span, int thousand, size_t *value);
