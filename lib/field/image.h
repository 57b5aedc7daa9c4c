/* A picture's file to fields of a record, in steps, so that their memory can be reserved in between. */
#pragma once

#include "field/views.h"
#include "image/image.h"

/* For one picture at a time. Zeroed to begin with. */
typedef struct {
    bool salvage;    /* the caller's to set */
    dc_error damage; /* if set, the latest picture was salvaged, and this is why */
    dc_image *image;
    const dc_image_info *info; /* of the open picture */
    dc_format format;          /* the same, with the orientation that will be applied */
    dc_views views;
    dc_buffer labels; /* of a mask whose decoder stretched them */
} dc_image_reader;

void dc_image_reader_free(dc_image_reader *reader);

/* Reads the header, for reader->info. */
bool dc_image_reader_probe(dc_image_reader *reader, dc_source *source, const char *name, dc_image_use use,
                           const dc_limits *limits, dc_error *err);
/* The same, and plans the reader's views, which have been set. */
bool dc_image_reader_begin(dc_image_reader *reader, dc_source *source, const char *name, dc_framing *framing,
                           const dc_limits *limits, dc_error *err);
/* Sets the views, for one copy, and begins. */
bool dc_image_reader_open(dc_image_reader *reader, dc_source *source, const char *name,
                          const dc_pixel_options *options, dc_framing *framing, const dc_limits *limits,
                          dc_error *err);
/* Decodes what the views need. The picture lasts until the reader's next use. */
bool dc_image_reader_decode(dc_image_reader *reader, dc_converters *converters, dc_picture *picture,
                            dc_error *err);
/* The same into new fields, with their attributes. */
bool dc_image_reader_add(dc_image_reader *reader, dc_converters *converters, dc_record *record,
                         const char *field, dc_error *err);
