/* What the JPEG decoder and encoder share: libjpeg's errors as values, and its memory from an arena. */
#pragma once

#include <setjmp.h>
#include <stdio.h>

#include <jerror.h>
#include <jpeglib.h>

#include "base/arena.h"
#include "base/error.h"

/* The first member of a codec's state, which is libjpeg's client_data. */
typedef struct {
    struct jpeg_error_mgr errors;
    jmp_buf escape; /* an error jumps here, having set *err */
    dc_error *err;
    dc_arena arena;
    bool lends_everything;      /* also for what libjpeg means to keep from picture to picture */
    struct jpeg_memory_mgr own; /* libjpeg's methods, for what the arena does not serve */
} dc_libjpeg;

/* Before the libjpeg object is created, and after. */
void dc_libjpeg_catch_errors(dc_libjpeg *host, j_common_ptr object);
void dc_libjpeg_lend_memory(dc_libjpeg *host, j_common_ptr object);
