#include "container/demux.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define IO_BYTES 32768
#define MOST_KEPT (64 * DC_MIB)
#define MOST_VAIN_READS 64 /* that fail in a row without moving on */

static const dc_container_type *type_of(const dc_demuxer *d)
{
    return d->track->container.type;
}

/* A container that finds its own packets goes back for what FFmpeg has read, so a pipe must keep that. */
static bool read_source(dc_demuxer *d, uint8_t *into, size_t size, size_t *got)
{
    dc_source *source = d->track->source;
    bool is_wanted_again = type_of(d)->seek && !d->is_open && d->position < (int64_t)MOST_KEPT;

    if (is_wanted_again && !source->seekable)
        return dc_source_peek(source, d->position, into, DC_MIN(size, 4 * DC_KIB), got, &d->io_error);
    return dc_source_read_some(source, d->position, into, size, got, &d->io_error);
}

static int on_read(void *opaque, uint8_t *into, int size)
{
    dc_demuxer *d = opaque;
    dc_source *source = d->track->source;
    int64_t cut_off = d->track->container.cut_off;
    size_t got = (size_t)DC_CLAMP((cut_off ? cut_off : source->size) - d->position, 0, size);

    if (cut_off)
        size = (int)got;
    if (!size)
        return AVERROR_EOF;
    if (!d->hollow && !read_source(d, into, (size_t)size, &got))
        return AVERROR(EIO);
    dc_container_apply_patches(&d->track->container, d->position, into, got);
    if (type_of(d)->on_bytes)
        type_of(d)->on_bytes(d, into, got);
    d->position += (int64_t)got;
    return got ? (int)got : AVERROR_EOF;
}

static int64_t on_seek(void *opaque, int64_t offset, int whence)
{
    dc_demuxer *d = opaque;
    const dc_source *source = d->track->source;
    int64_t cut_off = d->track->container.cut_off;

    d->has_sought = true;
    if (whence & AVSEEK_SIZE) /* demuxers take 0 for a pipe's; given an error, MP3's forgets its padding */
        return cut_off ? cut_off : source->seekable ? source->size : 0;
    if (!source->seekable)
        return AVERROR(ESPIPE);
    if ((whence & ~AVSEEK_FORCE) != SEEK_SET || offset < 0)
        return AVERROR(EINVAL);
    return d->position = offset;
}

static int refuse_to_open(AVFormatContext *context, AVIOContext **io, const char *url, int flags,
                          AVDictionary **options)
{
    (void)context, (void)io, (void)url, (void)flags, (void)options;
    return AVERROR(EPERM);
}

static int64_t place_of(const dc_demuxer *d)
{
    return d->position - (d->io->buf_end - d->io->buf_ptr);
}

/* Probing reads ahead, so a complaint is kept with its place and raised when the reading gets there. */
static void keep_message(dc_demuxer *d, const dc_log_message *message)
{
    if (message->object == d->context && d->logged_count < (int)DC_COUNT(d->logged)) {
        d->logged[d->logged_count].position = place_of(d);
        d->logged[d->logged_count++].message = *message;
    }
}

static void on_message(void *context, const dc_log_message *message)
{
    dc_demuxer *d = context;

    if (type_of(d)->excuses_message && type_of(d)->excuses_message(d, message->text))
        return;
    if (d->validates)
        keep_message(d, message);
}

typedef struct {
    dc_demuxer *demuxer;
    dc_log_message first;
} opening;

/* A header's flaws cost no sample, but some demuxers read on into the data. */
static void on_message_in_opening(void *context, const dc_log_message *message)
{
    opening *o = context;
    const dc_container_type *type = type_of(o->demuxer);

    if (!o->first.text[0])
        o->first = *message;
    if (type->heeds && type->heeds(o->demuxer, message->text))
        keep_message(o->demuxer, message);
}

static bool fail_reading(const dc_demuxer *d, int code, const char *cause, dc_error *err)
{
    if (d->io_error.fault) {
        *err = d->io_error;
        return false;
    }
    if (code == AVERROR(ENOMEM))
        return dc_fail_memory(err);
    return dc_fail_at(err, d->position, "damaged near byte %" PRId64 ": %s", d->position,
                      cause[0] ? cause : dc_av_describe(code).text);
}

/* FFmpeg has a limit of its own, a little over our default, and says only that the size is invalid. */
static bool check_refused_size(const dc_limits *limits, const char *cause, dc_error *err)
{
    static const char start[] = "Picture size ";
    char *rest = NULL;

    if (strncmp(cause, start, strlen(start)) != 0)
        return true;
    int64_t width = strtoll(cause + strlen(start), &rest, 10);
    int64_t height = *rest == 'x' ? strtoll(rest + 1, NULL, 10) : 0;
    if (DC_MIN(width, height) <= 0 || DC_MAX(width, height) > INT32_MAX)
        return true;
    if (dc_limit_picture(limits, width, height, err))
        dc_error_set(err, DC_LIMIT, "a picture of %" PRId64 "x%" PRId64 " is over FFmpeg's own limit", width,
                     height);
    return false;
}

static bool fail_opening(const dc_demuxer *d, int code, const char *cause, dc_error *err)
{
    if (d->io_error.fault || code == AVERROR(ENOMEM))
        return fail_reading(d, code, cause, err);
    if (!check_refused_size(d->track->limits, cause, err))
        return false;
    /* A transport stream is judged by its packets, and none has come. */
    if (type_of(d) != &dc_mpeg_ts &&
        !dc_container_check_end(type_of(d), &(dc_ending){d->track->source, .last_pos = -1}, err))
        return false;
    return dc_fail(err, DC_DAMAGED, "its header cannot be read: %s",
                   cause[0] ? cause : dc_av_describe(code).text);
}

static bool open_context(dc_demuxer *d, dc_error *err)
{
    const dc_track *track = d->track;
    uint8_t *buffer = dc_av.av_malloc(IO_BYTES);
    AVDictionary *options = NULL;
    opening logged = {.demuxer = d};

    d->io = buffer ? dc_av.avio_alloc_context(buffer, IO_BYTES, 0, d, on_read, NULL, on_seek) : NULL;
    if (!d->io) {
        dc_av.av_free(buffer);
        return dc_fail_memory(err);
    }
    if (!(d->context = dc_av.avformat_alloc_context()))
        return dc_fail_memory(err);
    d->io->seekable = track->source->seekable ? AVIO_SEEKABLE_NORMAL : 0;
    d->context->pb = d->io;
    d->context->io_open = refuse_to_open;
    d->context->flags |= dc_track_has(track, DC_EXACT_INDEX) ? AVFMT_FLAG_NOPARSE : 0;
    d->context->flags |= dc_track_has(track, DC_NO_GUESSING) ? AVFMT_FLAG_NOFILLIN : 0;
    if (dc_av.av_dict_set(&options, "protocol_whitelist", "none", 0) < 0)
        return dc_fail_memory(err);
    if (track->edits.count && dc_av.av_dict_set(&options, "ignore_editlist", "1", 0) < 0) {
        dc_av.av_dict_free(&options);
        return dc_fail_memory(err);
    }
    dc_log_capture(on_message_in_opening, &logged);
    int code = dc_av.avformat_open_input(&d->context, "", track->container.format, &options);
    dc_log_capture(NULL, NULL);
    dc_av.av_dict_free(&options);
    if (code < 0)
        return fail_opening(d, code, logged.first.text, err);
    return true;
}

/* Probing replaces a container's colour tags with the decoder's, even if that has none. */
static void restore_tags(AVCodecParameters *codec, const AVCodecParameters *stated)
{
    /* These decoders find the stream's own again in each sequence, and the next may have none. */
    if (DC_IS_ONE_OF(codec->codec_id, AV_CODEC_ID_H264, AV_CODEC_ID_HEVC)) {
        codec->color_space = AVCOL_SPC_UNSPECIFIED;
        codec->color_range = AVCOL_RANGE_UNSPECIFIED;
        codec->color_primaries = AVCOL_PRI_UNSPECIFIED;
        codec->color_trc = AVCOL_TRC_UNSPECIFIED;
    }
    if (stated->color_space != AVCOL_SPC_UNSPECIFIED)
        codec->color_space = stated->color_space;
    if (stated->color_range != AVCOL_RANGE_UNSPECIFIED)
        codec->color_range = stated->color_range;
    if (stated->color_primaries != AVCOL_PRI_UNSPECIFIED)
        codec->color_primaries = stated->color_primaries;
    if (stated->color_trc != AVCOL_TRC_UNSPECIFIED)
        codec->color_trc = stated->color_trc;
}

/* Decodes the first frames, which takes about 10 ms. FFmpeg takes options only for the streams that it knows
 * already, so one met on the way, as in FLV and MPEG-PS, is probed under its own limit of pixels. */
static bool probe_streams(dc_demuxer *d, dc_error *err)
{
    unsigned count = d->context->nb_streams;
    AVDictionary **options = calloc(count + 1, sizeof(AVDictionary *));
    AVCodecParameters *stated = calloc(count + 1, sizeof *stated); /* shallow copies */
    int code = 0;

    if (!options || !stated) {
        free(options);
        free(stated);
        return dc_fail_memory(err);
    }
    for (unsigned i = 0; i < count; i++) {
        stated[i] = *d->context->streams[i]->codecpar;
        if (dc_av.av_dict_set_int(&options[i], "max_pixels", dc_av_max_pixels(d->track->limits), 0) < 0)
            code = AVERROR(ENOMEM);
    }
    dc_log_capture(on_message, d);
    if (code >= 0)
        code = dc_av.avformat_find_stream_info(d->context, options);
    dc_log_capture(NULL, NULL);
    for (unsigned i = 0; i < count; i++) {
        restore_tags(d->context->streams[i]->codecpar, &stated[i]);
        dc_av.av_dict_free(&options[i]);
    }
    free(options);
    free(stated);
    if (code < 0 || d->io_error.fault)
        return fail_opening(d, code, "", err);
    return true;
}

static dc_demuxer *begin(const dc_track *track, dc_error *err)
{
    dc_demuxer *d = dc_alloc(sizeof *d + track->container.type->state_bytes, err);

    if (!d)
        return NULL;
    d->track = track;
    d->ending = (dc_ending){track->source, .last_pos = -1};
    if (open_context(d, err))
        return d;
    dc_demux_close(d);
    return NULL;
}

static dc_demuxer *finish(dc_demuxer *d, bool ok)
{
    if (!ok) {
        dc_demux_close(d);
        return NULL;
    }
    for (unsigned i = 0; i < d->context->nb_streams; i++)
        if ((int)i != d->track->number)
            d->context->streams[i]->discard = AVDISCARD_ALL;
    d->is_open = true;
    return d;
}

static dc_demuxer *identify_and_begin(dc_track *track, dc_error *err)
{
    if (!dc_av_load(err))
        return NULL;
    if (!dc_container_identify(track->source, &track->container, err))
        return NULL;
    const dc_container_type *type = track->container.type;
    if (type->check_head && !type->check_head(&track->container, track->source, track->damage, err))
        return NULL;
    return begin(track, err);
}

dc_demuxer *dc_demux_probe(dc_track *track, dc_error *err)
{
    dc_demuxer *d = identify_and_begin(track, err);
    return d ? finish(d, probe_streams(d, err)) : NULL;
}

dc_demuxer *dc_demux_first(dc_track *track, dc_stream_want want, int number, dc_error *err)
{
    dc_demuxer *d = identify_and_begin(track, err);

    if (!d)
        return NULL;
    bool must_rank = number < 0 && dc_track_has_rivals(d->context, want);
    bool must_probe = must_rank || !dc_track_has(track, DC_EXACT_INDEX);
    d->validates = true;
    if (must_probe && !probe_streams(d, err))
        return finish(d, false);
    d = finish(d, dc_track_choose(track, d->context, want, number, err));
    if (!d || !track->edits.count)
        return d;
    dc_demux_close(d); /* it has applied the edit list in its own way */
    if ((d = dc_demux_again(track, err)))
        d->validates = true;
    return d;
}

/* Matroska counts padding at the stream's rate, which for Opus is wrong until it has been probed. */
static bool knows_stream(const dc_demuxer *d)
{
    const dc_track *track = d->track;

    if (dc_track_has(track, DC_NEEDS_PROBING))
        return false;
    if (track->number >= (int)d->context->nb_streams)
        return false;
    const AVCodecParameters *codec = d->context->streams[track->number]->codecpar;
    if (type_of(d) == &dc_matroska && codec->sample_rate != track->codec->sample_rate)
        return false;
    return codec->codec_id == track->codec->codec_id;
}

dc_demuxer *dc_demux_again(const dc_track *track, dc_error *err)
{
    dc_demuxer *d = begin(track, err);

    if (!d)
        return NULL;
    return finish(d, knows_stream(d) || probe_streams(d, err));
}

void dc_demux_close(dc_demuxer *d)
{
    if (!d)
        return;
    for (int i = 0; i < DC_MOST_AHEAD; i++)
        dc_av.av_packet_free(&d->ahead[i]);
    dc_av.avformat_close_input(&d->context);
    if (d->io)
        dc_av.av_free(d->io->buffer);
    dc_av.avio_context_free(&d->io);
    free(d);
}

/* An empty packet shows nothing, and a decoder would take it for the end. */
static bool is_passed_over(const dc_demuxer *d, const AVPacket *packet, int code)
{
    if (code < 0)
        return code == AVERROR(EAGAIN) && !d->io_error.fault;
    return packet->stream_index != d->track->number || !packet->size;
}

static int fetch(dc_demuxer *d, AVPacket *packet)
{
    int code;

    dc_log_capture(on_message, d);
    do {
        dc_av.av_packet_unref(packet);
        errno = 0;
        code = type_of(d)->read ? type_of(d)->read(d, packet) : dc_av.av_read_frame(d->context, packet);
        if (code == AVERROR(ENOMEM) && errno != ENOMEM) /* a packet's size was too absurd to be tried */
            code = AVERROR_INVALIDDATA;
    } while (is_passed_over(d, packet, code));
    dc_log_capture(NULL, NULL);
    if (type_of(d)->on_packet)
        type_of(d)->on_packet(d, code >= 0 ? packet : NULL);
    if (code < 0)
        return code;
    if (packet->pos >= 0) {
        d->ending.last_pos = packet->pos;
        d->ending.last_size = packet->size;
    }
    return code;
}

const AVPacket *dc_demux_peek(dc_demuxer *d, int count)
{
    while (d->ahead_count <= count) {
        if (d->ahead_count == DC_MOST_AHEAD || d->ahead_code)
            return NULL;
        AVPacket **slot = &d->ahead[d->ahead_count];
        if (!*slot)
            *slot = dc_av.av_packet_alloc();
        int code = *slot ? fetch(d, *slot) : AVERROR(ENOMEM);
        d->ahead_code = DC_MIN(code, 0);
        d->ahead_count += code >= 0;
    }
    return d->ahead[count];
}

bool dc_demux_read_ahead(dc_demuxer *d)
{
    return d->ahead_count < DC_LOOK_AHEAD && dc_demux_peek(d, d->ahead_count);
}

static bool is_excused(dc_demuxer *d)
{
    return type_of(d)->excuses_loss && type_of(d)->excuses_loss(d);
}

static bool fail_corrupt(int64_t position, dc_error *err)
{
    return dc_fail_at(err, position, "damaged near byte %" PRId64 ": a packet is incomplete", position);
}

/* Raises what was logged before `position`, and what the container has found there. */
static bool check_messages(dc_demuxer *d, int64_t position, dc_error *err)
{
    while (d->logged_count && d->logged[0].position <= position) {
        const dc_log_message *message = &d->logged[0].message;
        if (message->corrupt_stream < 0)
            return dc_fail_at(err, d->logged[0].position, "damaged near byte %" PRId64 ": %s",
                              d->logged[0].position, message->text);
        if (message->corrupt_stream == d->track->number && !is_excused(d))
            return fail_corrupt(d->logged[0].position, err);
        memmove(d->logged, d->logged + 1, (size_t)--d->logged_count * sizeof *d->logged);
    }
    if (!type_of(d)->check)
        return true;
    return type_of(d)->check(d, position, err);
}

static bool check_end(dc_demuxer *d, dc_error *err)
{
    dc_source *source = d->track->source;
    uint8_t bytes[IO_BYTES];

    for (size_t got = dc_track_has(d->track, DC_STOPS_EARLY); got && source->size < 0;)
        if (!dc_source_read_some(source, source->taken, bytes, sizeof bytes, &got, err))
            return false;
    d->ending.context = d->context;
    return dc_container_check_end(type_of(d), &d->ending, err);
}

static void choose_timestamp(const dc_demuxer *d, AVPacket *packet)
{
    if (d->track->is_audio)
        return;
    if (d->context->iformat->flags & AVFMT_NOTIMESTAMPS)
        packet->pts = AV_NOPTS_VALUE;
    else if (dc_track_has(d->track, DC_DTS_ONLY))
        packet->pts = packet->dts;
}

static int take(dc_demuxer *d, AVPacket *packet)
{
    if (!d->ahead_count) {
        int code = d->ahead_code;
        d->ahead_code = 0;
        return code ? code : fetch(d, packet);
    }
    dc_av.av_packet_unref(packet);
    for (int i = 0; i < d->ahead_count; i++)
        dc_av.av_packet_move_ref(i ? d->ahead[i - 1] : packet, d->ahead[i]);
    d->ahead_count--;
    return 0;
}

/* Looks for damage up to the packet just taken, or if `code` says that there was none, up to the end. */
static bool find_damage(dc_demuxer *d, const AVPacket *packet, int code, dc_error *err)
{
    if (code >= 0 && (!(packet->flags & AV_PKT_FLAG_CORRUPT) || is_excused(d)))
        return check_messages(d, packet->pos, err);
    if (!check_end(d, err))
        return false;
    if (code >= 0)
        return fail_corrupt(DC_MAX(packet->pos, d->ending.last_pos), err);
    if (!check_messages(d, INT64_MAX, err))
        return false;
    return code == AVERROR_EOF ? true : fail_reading(d, code, "", err);
}

static bool validate(dc_demuxer *d, const AVPacket *packet, int code, dc_error *err)
{
    if (!d->validates || dc_track_is_salvaged(d->track))
        return true;
    return find_damage(d, packet, code, err) || dc_salvage(err, d->track->damage);
}

/* A short packet would only spoil a frame. */
static bool is_left_out(const dc_demuxer *d, const AVPacket *packet)
{
    if (!(packet->flags & AV_PKT_FLAG_CORRUPT))
        return false;
    return d->track->damage && !dc_track_has(d->track, DC_VAGUE_LOSSES);
}

bool dc_demux_read(dc_demuxer *d, AVPacket *packet, bool *got, dc_error *err)
{
    const dc_track *track = d->track;
    int64_t furthest = place_of(d);

    for (int vain = 0;; vain++) {
        int code = take(d, packet);
        if (d->io_error.fault || code == AVERROR(ENOMEM))
            return fail_reading(d, code, "", err);
        if (!validate(d, packet, code, err))
            return false;
        if ((*got = code >= 0) && !is_left_out(d, packet)) {
            choose_timestamp(d, packet);
            return true;
        }
        if (code == AVERROR_EOF)
            return true;
        if (!track->damage) /* so no packet was left out */
            return fail_reading(d, code, "", err);
        if (*got || place_of(d) > furthest)
            vain = 0;
        furthest = DC_MAX(furthest, place_of(d));
        if (vain == MOST_VAIN_READS)
            return true;
    }
}

void dc_demux_set_hollow(dc_demuxer *d, bool hollow)
{
    d->hollow = hollow;
    d->io->direct = hollow; /* so that nothing hollow stays in the buffer */
}

bool dc_demux_can_seek(const dc_track *track)
{
    return !dc_track_has(track, DC_CANNOT_SEEK) && !(track->container.format->flags & AVFMT_NOTIMESTAMPS);
}

bool dc_demux_seek(dc_demuxer *d, int64_t pos, int64_t pts, int64_t dts)
{
    int64_t timestamp = dc_track_has(d->track, DC_SEEKS_BY_PTS) || dts == AV_NOPTS_VALUE ? pts : dts;
    bool by_byte = dc_track_has(d->track, DC_SEEKS_BY_BYTE);

    d->validates = false;
    d->has_jumped = true;
    d->ahead_count = d->ahead_code = d->logged_count = 0;
    if (type_of(d)->seek)
        return type_of(d)->seek(d, pos, pts);
    if (by_byte ? pos < 0 : timestamp == AV_NOPTS_VALUE)
        return false;
    return dc_av.av_seek_frame(d->context, d->track->number, by_byte ? pos : timestamp,
                               by_byte ? AVSEEK_FLAG_BYTE : AVSEEK_FLAG_BACKWARD) >= 0;
}
