/* A picture's file to a field of a record, in two steps, so that its memory can be reserved in between. */
#pragma once

#include "field/pixels.h"
#include "image/image.h"

/* For one picture at a time. Zeroed to begin with. */
typedef struct {
    bool salvage;    /* the caller's to set */
    dc_error damage; /* if set, the latest picture was salvaged, and this is why */
    dc_image *image;
    dc_converter *converter;
    const dc_image_info *info; /* of the open picture */
    dc_format format;          /* the same, with the orientation that will be applied */
    dc_geometry geometry;
} dc_image_reader;

bool dc_image_reader_start(dc_image_reader *reader, dc_error *err);
void dc_image_reader_free(dc_image_reader *reader);

/* Reads the header and settles the geometry. */
bool dc_image_reader_open(dc_image_reader *reader, dc_source *source, const char *name,
                          const dc_pixel_options *options, dc_framing *framing, const dc_limits *limits,
                          dc_error *err);
/* Decodes what the geometry needs, with the same options. */
bool dc_image_reader_convert(dc_image_reader *reader, const dc_pixel_options *options, dc_target target,
                             dc_error *err);
/* The same into a new field, with its attributes. */
bool dc_image_reader_add(dc_image_reader *reader, const dc_pixel_options *options, dc_record *record,
                         const char *field, dc_error *err);
