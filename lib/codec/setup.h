/* What a decoder learns from one packet and needs for later ones, so that it can be told after a seek. */
#pragma once

#include "codec/units.h"

typedef struct {
    int32_t packet;
    int32_t repeated_at; /* the next packet that says the same, or INT32_MAX */
    bool is_header, is_repeat;
    size_t start, size; /* among the bytes */
} dc_setup_entry;

/* Zeroed to begin with. */
typedef struct {
    DC_VECTOR(dc_setup_entry) entries;
    dc_buffer bytes;
    bool has_sequence; /* some packet has had a sequence header or an SPS */
} dc_setup_log;

/* Packets must come in order. Only the units before the picture are read. */
bool dc_setup_add(dc_setup_log *log, dc_units units, int64_t packet, dc_error *err);
/* Appends what must lead packet `start` for a decoder that has seen those before `known`. */
void dc_setup_put(const dc_setup_log *log, int64_t known, int64_t start, dc_units own, dc_buffer *out);
void dc_setup_free(dc_setup_log *log);

bool dc_units_have_sequence(dc_units units);
