/* Matroska's elements, for the files that deal with its clusters and its tracks. */
#pragma once

#include "container/demux.h"
#include "container/peek.h"

enum { DC_EBML = 0x1a45dfa3, DC_SEGMENT = 0x18538067, DC_CLUSTER = 0x1f43b675 };

typedef struct {
    uint32_t id;
    int64_t body, end; /* the end is -1 if it is not known */
} dc_ebml_element;

bool dc_ebml_read(dc_source *source, int64_t offset, dc_ebml_element *element);
bool dc_matroska_find_segment(dc_source *source, dc_ebml_element *segment);

/* These three are for its row of the table. */
bool dc_matroska_prepare(dc_container *container, dc_source *source, dc_error *err);
bool dc_matroska_describe(dc_track *track, const AVFormatContext *context, dc_error *err);
void dc_matroska_check_key(dc_demuxer *demuxer, AVPacket *packet);
