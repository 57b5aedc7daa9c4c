/* Video with little or nothing around its frames. */
#include "container/peek.h"

/* Whatever follows the last frame is the start of another. */
static int64_t y4m_size(const dc_ending *ending)
{
    int64_t end = ending->last_pos + ending->last_size;
    return ending->last_pos >= 0 && ending->source->size > end ? end + ending->last_size + 6 : -1;
}

/* Every frame is a multiple of one of the two sizes of standard definition. */
static int64_t dv_size(const dc_ending *ending)
{
    int64_t size = ending->source->size;
    return size % 120000 && size % 144000 ? size + 1 : -1;
}

/* A lone JPEG may be padded. */
static int64_t mjpeg_blank_at(const dc_ending *ending)
{
    return ending->last_pos > 0 ? dc_blank_tail(ending) : -1;
}

const dc_container_type dc_y4m = {"yuv4mpegpipe", .stated_size = y4m_size};
const dc_container_type dc_dv = {"dv", .stated_size = dv_size};
const dc_container_type dc_annex_b = {"h264,hevc", DC_OPEN_ENDED, .blank_at = dc_blank_tail};
const dc_container_type dc_mjpeg = {"mjpeg,jpeg_pipe", DC_OPEN_ENDED, .blank_at = mjpeg_blank_at};
