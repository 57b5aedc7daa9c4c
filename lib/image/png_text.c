/* What a PNG keeps in named chunks, often compressed: its ICC profile, and an orientation in XMP or in
 * ImageMagick's spelling of Exif. A chunk that is broken says nothing. */
#include <ctype.h>
#include <libdeflate.h>
#include <string.h>

#include "image/png_file.h"

#include "base/parse.h"

#define LONGEST_TEXT (16 * DC_MIB)

static bool has_keyword(const uint8_t *start, const char *keyword)
{
    return memcmp(start, keyword, strlen(keyword) + 1) == 0;
}

void dc_png_note_text(dc_image *image, dc_png *png, const dc_png_chunk *c)
{
    uint8_t start[32] = {0};

    dc_image_read(image, c->start, start, DC_MIN(c->length, sizeof start));
    if (has_keyword(start, "Raw profile type exif"))
        png->hex_exif = *c;
    else if (has_keyword(start, "XML:com.adobe.xmp"))
        png->xmp = *c;
}

static void inflate_text(dc_png *png, dc_span stream, dc_buffer *out)
{
    enum libdeflate_result result = LIBDEFLATE_INSUFFICIENT_SPACE;
    size_t size = 0;

    if (!png->inflater)
        png->inflater = libdeflate_alloc_decompressor();
    for (size_t room = 64 * DC_KIB; result == LIBDEFLATE_INSUFFICIENT_SPACE && room <= LONGEST_TEXT;
         room *= 4) {
        if (!dc_buffer_scratch(out, room) || !png->inflater) {
            out->failed = true;
            return;
        }
        result =
            libdeflate_zlib_decompress(png->inflater, stream.text, stream.length, out->data, room, &size);
    }
    out->size = result == LIBDEFLATE_SUCCESS ? size : 0;
}

/* After the keyword, zTXt and iCCP have a method. iTXt has a flag, a method, a language and a translation. */
static void read_text(dc_image *image, dc_png *png, const dc_png_chunk *c, dc_buffer *out)
{
    bool is_international = strcmp(c->type, "iTXt") == 0, is_deflated = strcmp(c->type, "tEXt") != 0;
    size_t lead = is_international ? 2 : is_deflated;
    dc_span word;

    dc_buffer_clear(out);
    dc_buffer_clear(&png->deflated);
    dc_image_append(image, c->start, DC_MIN(c->length, LONGEST_TEXT), &png->deflated);
    out->failed = png->deflated.failed;
    dc_span rest = {dc_buffer_text(&png->deflated), out->failed ? 0 : png->deflated.size};
    dc_span_split(&rest, 0, &word);
    if (rest.length <= lead)
        return;
    is_deflated = is_international ? *rest.text : is_deflated;
    rest = (dc_span){rest.text + lead, rest.length - lead};
    for (int i = 0; i < 2 * is_international; i++)
        dc_span_split(&rest, 0, &word);
    if (is_deflated && rest.length)
        inflate_text(png, rest, out);
    else
        dc_buffer_append(out, rest.text, rest.length);
}

/* An empty line, the name and the length, each on a line; then lines of hexadecimal. */
static unsigned tag_in_hex(dc_buffer *text)
{
    dc_span rest = {dc_buffer_text(text), text->failed ? 0 : text->size}, line;
    size_t digits = 0;

    for (int i = 0; i < 3; i++)
        dc_span_split(&rest, '\n', &line);
    for (size_t i = 0; i < rest.length; i++) {
        int digit = tolower((unsigned char)rest.text[i]);
        if (!isxdigit(digit))
            continue;
        uint8_t *byte = &text->data[digits++ / 2];
        *byte = (uint8_t)(*byte << 4 | (isdigit(digit) ? digit - '0' : digit - 'a' + 10));
    }
    return dc_exif_tag(text->data, digits / 2);
}

/* As an attribute or an element. */
static unsigned tag_in_xmp(const char *xmp)
{
    static const char name[] = "tiff:Orientation";

    for (const char *at = xmp; (at = strstr(at, name));) {
        at += strlen(name);
        at += strspn(at, "=>\"' ");
        if (isdigit((unsigned char)*at))
            return (unsigned)(*at - '0');
    }
    return 0;
}

bool dc_png_find_orientation(dc_image *image, dc_png *png, dc_error *err)
{
    dc_buffer *text = &png->text;
    unsigned tag = 0;

    dc_buffer_clear(text);
    if (png->exif.start) {
        tag = dc_image_exif_at(image, png->exif.start, png->exif.length);
    } else if (png->hex_exif.start) {
        read_text(image, png, &png->hex_exif, text);
        tag = tag_in_hex(text);
    }
    if (!dc_buffer_check(text, err))
        return false;
    if (!tag && png->xmp.start) {
        read_text(image, png, &png->xmp, text);
        tag = tag_in_xmp(dc_buffer_text(text));
    }
    image->info.format.orientation = dc_orientation_of_tag(tag);
    return dc_buffer_check(text, err);
}

bool dc_png_profile(dc_image *image, void *state, dc_buffer *out)
{
    dc_png *png = state;
    if (png->profile.start)
        read_text(image, png, &png->profile, out);
    return png->profile.start;
}
