/* Audio that has no container around its frames: MP3, ADTS, AC-3 and AMR.
 *
 * FFmpeg's parsers give whatever lies between or after frames as if it were one, or pass over it in silence.
 * So the frames are found here, by their headers, and what is not one is judged for what it is. */
#include <inttypes.h>

#include "container/demux.h"
#include "container/frame_header.h"
#include "container/peek.h"
#include "container/tags.h"
#include "container/view.h"

#define TICKS 28224000    /* in a second: a multiple of every sample rate */
#define DECODER_DELAY 529 /* samples, by which MP3 comes out later than its encoder counts */
#define CHANCE_ZEROS 2    /* with which coded data may end */
#define FEW_ZEROS 16      /* which can hide no frame */

/* What a Xing, Info or VBRI header says of the frames after its own. */
typedef struct {
    int64_t frames, bytes;
    int priming, padding;
} declaration;

typedef struct {
    dc_byte_view view;
    int64_t at, ticks;
    declaration declared;
    int64_t frames;             /* since that */
    dc_frame_header last;       /* zeros before the first */
    uint8_t last_start[2];      /* its first bytes */
    int last_zeros, most_zeros; /* with which it ends, and any frame before it */
    dc_error flaw;
} reader;

static bool read_declaration(const uint8_t *frame, dc_frame_header header, declaration *declared)
{
    static const int side_bytes[2][2] = {{17, 9}, {32, 17}};
    uint8_t bytes[192] = {0};

    memcpy(bytes, frame, DC_MIN(sizeof bytes, (size_t)header.size));
    if (memcmp(bytes + 36, "VBRI\0\1", 6) == 0) {
        *declared = (declaration){.frames = (int64_t)dc_load_be(bytes + 50, 4)};
        return true;
    }
    const uint8_t *at = bytes + 4 + side_bytes[header.samples == 1152][bytes[3] >> 6 == 3];
    if (memcmp(at, "Xing", 4) != 0 && memcmp(at, "Info", 4) != 0)
        return false;
    int fields = at[7];
    at += 8;
    *declared = (declaration){.frames = fields & 1 ? (int64_t)dc_load_be(at, 4) : 0};
    at += fields & 1 ? 4 : 0;
    declared->bytes = fields & 2 ? (int64_t)dc_load_be(at, 4) : 0;
    at += (fields & 2 ? 4 : 0) + (fields & 4 ? 100 : 0) + (fields & 8 ? 4 : 0);
    if (memcmp(at, "LAME", 4) == 0 || memcmp(at, "Lav", 3) == 0) {
        declared->priming = (int)(dc_load_be(at + 21, 3) >> 12) + DECODER_DELAY;
        declared->padding = (int)(dc_load_be(at + 21, 3) & 0xfff) - DECODER_DELAY;
    }
    return true;
}

/* After all the frames that were declared, anything may come. */
static bool is_complete(const reader *r)
{
    return r->declared.frames && r->frames == r->declared.frames;
}

/* Whether a whole frame is followed by the end, a tag or its like, as is seldom so by chance. */
static bool starts_run(enum AVCodecID codec, const uint8_t *bytes, size_t size)
{
    dc_frame_header first = dc_frame_header_of(codec, bytes, size);

    if (!dc_in_range(first.size, 1, size) || first.is_doubtful)
        return false;
    bytes += first.size;
    size -= (size_t)first.size;
    dc_frame_header second = dc_frame_header_of(codec, bytes, size);
    if (second.size)
        return second.rate == first.rate;
    return !size || dc_tag_starting(bytes, size);
}

/* What lies where a frame was due. */
typedef struct {
    int64_t start;
    int64_t stray;    /* bytes that are neither zeros nor in tags */
    int64_t too_many; /* where they become more than a few, or 0 */
    bool has_tag;
    bool starts_as_frame;
} gap;

/* Moves on to the next run of frames. False at the end. */
static bool cross(dc_demuxer *d, gap *g)
{
    reader *r = (void *)d->state;

    for (size_t size;;) {
        const uint8_t *bytes = dc_view_at(&r->view, r->at, DC_LONGEST_LYRICS, &size);
        size_t zeros = 0;

        while (zeros < DC_MIN(size, DC_SECTOR) && !bytes[zeros])
            zeros++;
        if (!size)
            return false;
        if (r->at == g->start)
            g->starts_as_frame = memcmp(bytes, r->last_start, DC_MIN(size, sizeof r->last_start)) == 0;
        int64_t tag = dc_tag_starting(bytes, size), passed = tag + (int64_t)zeros;
        if (!passed && starts_run(d->track->codec->codec_id, bytes, size))
            return true;
        if (!passed && g->stray++ == DC_FEW_STRAY_BYTES)
            g->too_many = r->at;
        g->has_tag |= tag > 0;
        r->at += DC_MAX(passed, 1);
    }
}

static void note_cut(reader *r, int64_t at)
{
    dc_fail_at(&r->flaw, at, "the file is cut: it ends inside the frame at byte %" PRId64, at);
}

static void note_gap(reader *r, const gap *g)
{
    dc_fail_at(&r->flaw, g->start, "damaged near byte %" PRId64 ": what follows is not a frame", g->start);
}

/* Some writers count the header's own frame, which is told from a lost one by the bytes that they state. */
static void check_count(reader *r, int64_t end)
{
    int64_t lacking = r->declared.frames - r->frames;

    if (lacking > (r->declared.bytes <= end + DC_FEW_STRAY_BYTES))
        dc_fail_at(&r->flaw, end, "the file is cut: it has %" PRId64 " samples and should have %" PRId64,
                   r->frames * r->last.samples, r->declared.frames * r->last.samples);
}

static void check_tail(reader *r, const gap *g)
{
    /* A download that reserved its length and stopped, unless the encoder fills its frames with zeros */
    bool ends_blank = r->most_zeros <= CHANCE_ZEROS && r->last_zeros > r->most_zeros + CHANCE_ZEROS;
    bool is_unfinished = ends_blank && r->at - g->start >= r->last.size - 1;

    if ((is_unfinished && !g->has_tag) || dc_ends_in_web_page(r->view.source))
        note_cut(r, g->start - r->last.size);
    if (g->starts_as_frame)
        note_cut(r, g->start);
    if (dc_in_range(g->too_many, 1, r->view.tags_at - 1))
        note_gap(r, g);
    check_count(r, g->start);
}

/* Files that were joined may have tags and padding between them. */
static void check_gap(reader *r, const gap *g, enum AVCodecID codec)
{
    size_t size;
    const uint8_t *bytes = dc_view_at(&r->view, r->at, DC_LONGEST_FRAME, &size);
    bool is_join =
        g->has_tag || read_declaration(bytes, dc_frame_header_of(codec, bytes, size), &(declaration){0});

    if (is_join ? g->too_many : g->stray || r->at - g->start >= FEW_ZEROS)
        note_gap(r, g);
}

/* The frame at r->at, which first moves on to one if it must; NULL at the end. */
static const uint8_t *find_frame(dc_demuxer *d, dc_frame_header *header)
{
    enum AVCodecID codec = d->track->codec->codec_id;
    reader *r = (void *)d->state;
    bool is_due = r->last.size && !is_complete(r);
    size_t size;
    const uint8_t *bytes = dc_view_at(&r->view, r->at, DC_LONGEST_FRAME, &size);

    *header = dc_frame_header_of(codec, bytes, size);
    if (is_due && header->size) {
        if ((size_t)header->size <= size)
            return bytes;
        note_cut(r, r->at);
        return NULL;
    }
    gap g = {.start = r->at};
    if (!cross(d, &g)) {
        if (is_due)
            check_tail(r, &g);
        return NULL;
    }
    if (is_due)
        check_gap(r, &g, codec);
    bytes = dc_view_at(&r->view, r->at, DC_LONGEST_FRAME, &size);
    *header = dc_frame_header_of(codec, bytes, size);
    return bytes;
}

/* Whether more frames follow straight after those that are declared, whose padding is then no such thing. */
static bool runs_on(reader *r)
{
    size_t size, at = 0;
    const uint8_t *bytes = dc_view_at(&r->view, r->at, DC_VIEW_MOST, &size);

    for (int64_t frame = r->frames; frame < r->declared.frames && at < size; frame++)
        at += (size_t)dc_frame_header_of(AV_CODEC_ID_MP3, bytes + at, size - at).size;
    return at < size && starts_run(AV_CODEC_ID_MP3, bytes + at, size - at);
}

static bool add_trimming(reader *r, dc_frame_header header, AVPacket *packet)
{
    int64_t after = r->declared.frames - r->frames - 1, priming = r->frames ? 0 : r->declared.priming;
    int64_t padding =
        after < 0 ? 0 : DC_CLAMP(r->declared.padding - after * header.samples, 0, header.samples);

    if (padding && runs_on(r))
        padding = 0;
    if (!priming && !padding)
        return true;
    uint8_t *counts = dc_av.av_packet_new_side_data(packet, AV_PKT_DATA_SKIP_SAMPLES, 10);
    if (counts) {
        dc_store_le(counts, 4, (uint64_t)priming);
        dc_store_le(counts + 4, 4, (uint64_t)padding);
    }
    return counts != NULL;
}

static reader *reader_of(dc_demuxer *d)
{
    reader *r = (void *)d->state;

    if (!r->view.source) {
        r->view.source = d->track->source;
        r->view.trouble = &d->io_error;
        r->view.hides_tags = true;
        r->at = d->track->container.first_sample_at;
        d->logged_count = 0; /* by FFmpeg's own attempt */
    }
    return r;
}

/* The header of a file that was joined on plays as a silent frame, and its priming stays. */
static const uint8_t *find_audio(dc_demuxer *d, dc_frame_header *header)
{
    reader *r = (void *)d->state;
    const uint8_t *frame = find_frame(d, header);
    declaration declared;

    if (!frame || d->track->container.type != &dc_mp3 || !read_declaration(frame, *header, &declared))
        return frame;
    if (r->last.size) {
        check_count(r, r->at);
        r->declared = (declaration){.frames = declared.frames};
        r->frames = -1;
        return frame;
    }
    r->declared = declared;
    if (!declared.frames && !declared.bytes)
        return frame;
    r->at += header->size;
    return find_frame(d, header);
}

static int read_frame(dc_demuxer *d, AVPacket *packet)
{
    reader *r = reader_of(d);
    dc_ratio timebase = d->track->timebase;
    dc_frame_header header;
    size_t size;

    if (!find_audio(d, &header))
        return AVERROR_EOF;
    if (!add_trimming(r, header, packet))
        return AVERROR(ENOMEM);
    packet->data = (uint8_t *)dc_view_at(&r->view, r->at, (size_t)header.size, &size);
    packet->size = (int)DC_MIN(size, (size_t)header.size);
    packet->pos = r->at;
    packet->pts = packet->dts = (int64_t)((dc_wide)r->ticks * timebase.den / ((dc_wide)TICKS * timebase.num));
    packet->stream_index = d->track->number;
    r->ticks += (int64_t)header.samples * (TICKS / header.rate);
    r->at += header.size;
    r->frames++;
    r->last = header;
    memcpy(r->last_start, packet->data, DC_MIN(size, sizeof r->last_start));
    r->most_zeros = DC_MAX(r->most_zeros, r->last_zeros);
    for (r->last_zeros = 0; r->last_zeros < packet->size && !packet->data[packet->size - 1 - r->last_zeros];)
        r->last_zeros++;
    return 0;
}

static bool seek(dc_demuxer *d, int64_t pos, int64_t pts)
{
    reader *r = reader_of(d);

    (void)pts;
    r->at = DC_MAX(pos, 0);
    r->declared = (declaration){0};
    r->last.size = 1;
    return pos >= 0;
}

static bool check(const dc_demuxer *d, int64_t position, dc_error *err)
{
    const reader *r = (void *)d->state;

    (void)position;
    return dc_check_kept(&r->flaw, err);
}

/* FFmpeg alone reads the variants whose frames are spaced, swapped or interleaved. */
static bool expect_frames(dc_container *container, dc_source *source, enum AVCodecID codec, dc_error *err)
{
    static const dc_container_type unusual = {.traits = DC_COUNTS_SAMPLES};
    uint8_t bytes[DC_LONGEST_FRAME];
    size_t size;

    if (!dc_source_peek(source, container->first_sample_at, bytes,
                        codec == AV_CODEC_ID_AC3 ? sizeof bytes : DC_SECTOR, &size, err))
        return false;
    if (!starts_run(codec, bytes, size))
        container->type = &unusual;
    return dc_cut_off_tags(container, source, err);
}

static bool prepare_ac3(dc_container *container, dc_source *source, dc_error *err)
{
    return expect_frames(container, source, AV_CODEC_ID_AC3, err);
}

static bool prepare_amr(dc_container *container, dc_source *source, dc_error *err)
{
    bool is_wide = dc_peek_is(source, 0, "#!AMR-WB\n");

    container->first_sample_at = is_wide ? 9 : dc_peek_is(source, 0, "#!AMR\n") ? 6 : 0;
    return expect_frames(container, source, is_wide ? AV_CODEC_ID_AMR_WB : AV_CODEC_ID_AMR_NB, err);
}

#define FRAMES .state_bytes = sizeof(reader), .read = read_frame, .seek = seek, .check = check

const dc_container_type dc_mp3 = {"mp3", DC_COUNTS_SAMPLES, dc_cut_off_tags, FRAMES};
const dc_container_type dc_adts = {"aac", DC_COUNTS_SAMPLES, dc_cut_off_tags, FRAMES};
const dc_container_type dc_ac3 = {"ac3,eac3", DC_COUNTS_SAMPLES, prepare_ac3, FRAMES};
const dc_container_type dc_amr = {"amr", DC_COUNTS_SAMPLES, prepare_amr, FRAMES};
