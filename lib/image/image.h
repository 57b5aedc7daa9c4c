/* Still pictures, of any format, from any byte source. */
#pragma once

#include "base/limits.h"
#include "io/source.h"
#include "pixel/picture.h"

/* A decoder for one picture at a time. It keeps its memory and its libraries' state for the next. */
typedef struct dc_image dc_image;

typedef enum {
    DC_FOR_INFO, /* the header alone will be read */
    DC_FOR_COLOR,
    DC_FOR_GRAY,    /* the decoder may give gray, if that saves work */
    DC_FOR_STORED,  /* palette indices, inks and bands stay as they are */
    DC_FOR_PROFILE, /* inside image/: colour, but inks stay as they are */
} dc_image_use;

typedef struct {
    const char *name;   /* of the format: "jpeg" */
    int channels, bits; /* as stored */
    dc_format format;   /* of what decoding will give; with DC_FOR_INFO, only the size and orientation */
    int most_shrink;    /* that the decoder can do for itself */
    int unturning;      /* if the decoder turns the picture by itself, the orientation that undoes it */
    bool inks;          /* it is stored as CMYK */
    bool measures; /* its samples are signed or wide integers, and decoding gives their values as floats */
    dc_palette palette; /* if decoding will give its indices */
} dc_image_info;

dc_image *dc_image_new(void);
void dc_image_free(dc_image *image);
/* From now on a damaged picture gives what can be read of it, at its full size, and the cause is kept in
 * *damage, which opening clears. NULL makes damage an error again. */
void dc_image_salvage(dc_image *image, dc_error *damage);
/* Whether the pictures that are opened from now on are converted to sRGB, if their ICC profile is another. */
void dc_image_use_profiles(dc_image *image, bool wanted);

/* Reads the header. The source must stay open until the picture has been decoded. `name` matters only to TGA,
 * which has no signature. */
const dc_image_info *dc_image_open(dc_image *image, dc_source *source, const char *name, dc_image_use use,
                                   const dc_limits *limits, dc_error *err);
/* Whether the open picture has an ICC profile whose colours are not sRGB's. A broken one does not count. */
bool dc_image_has_other_colours(dc_image *image, bool *other, dc_error *err);
/* Decodes at least `part` of the picture after `shrink` halvings, and checks the rest for damage. The pixels
 * last until the next picture is opened. */
bool dc_image_decode(dc_image *image, int shrink, dc_box part, dc_picture *picture, dc_error *err);

void dc_image_put_versions(dc_buffer *out);
