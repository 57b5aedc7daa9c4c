#include "container/demux.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "container/bare.h"
#include "container/mp4.h"

#define IO_BYTES 32768
#define MOST_VAIN_READS 64 /* that fail in a row without moving on */

static int on_read(void *opaque, uint8_t *into, int size)
{
    dc_demuxer *d = opaque;
    dc_source *source = d->track->source;
    int64_t cut_off = d->track->container.cut_off;
    size_t got = (size_t)DC_CLAMP((cut_off ? cut_off : source->size) - d->position, 0, size);

    if (cut_off && !(size = (int)got))
        return AVERROR_EOF;
    if (!d->hollow && !dc_source_read_some(source, d->position, into, (size_t)size, &got, &d->io_error))
        return AVERROR(EIO);
    dc_container_bridge_gaps(&d->track->container, d->position, into, d->hollow ? 0 : got);
    if (!d->blank_at && !d->hollow)
        d->blank_at = dc_container_blank_packet(&d->track->container, d->position, into, got);
    if (d->track->container.kind == DC_MATROSKA)
        dc_sum_clusters(&d->clusters, d->position, into, got);
    d->position += (int64_t)got;
    return got ? (int)got : AVERROR_EOF;
}

static int64_t on_seek(void *opaque, int64_t offset, int whence)
{
    dc_demuxer *d = opaque;
    const dc_source *source = d->track->source;
    d->has_sought = true;
    if (whence & AVSEEK_SIZE && d->track->container.cut_off)
        return d->track->container.cut_off;
    if (whence & AVSEEK_SIZE) /* demuxers take 0 for a pipe's; given an error, MP3's forgets its padding */
        return source->seekable ? source->size : 0;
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
    if (d->validates)
        keep_message(d, message);
}

typedef struct {
    dc_demuxer *demuxer;
    dc_log_message first;
} opening;

/* A header's flaws cost no sample, but three demuxers read on into the data. AVI's and Matroska's get there
 * unawares if the start of the frames is lost. After the header, Ogg's goes looking for the last page, where
 * any bytes may pass for one, and Matroska's for what it can do without, so its complaints count only if
 * the outer elements do not follow on from each other. */
static void on_message_in_opening(void *context, const dc_log_message *message)
{
    opening *o = context;
    dc_container_kind kind = o->demuxer->track->container.kind;

    if (!o->first.text[0])
        o->first = *message;
    if ((kind == DC_AVI && strstr(message->text, "header parsing, tag [")) ||
        (kind == DC_OGG && !o->demuxer->has_sought && strstr(message->text, "CRC")) ||
        (kind == DC_MATROSKA && o->demuxer->clusters.is_lost &&
         (strstr(message->text, "EBML number") || strstr(message->text, "exceeds containing"))))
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
    int64_t width = strncmp(cause, start, strlen(start)) ? 0 : strtoll(cause + strlen(start), &rest, 10);
    int64_t height = width > 0 && *rest == 'x' ? strtoll(rest + 1, NULL, 10) : 0;

    return height <= 0 || width > INT32_MAX || height > INT32_MAX ||
           (dc_limit_picture(limits, width, height, err) &&
            dc_fail(err, DC_LIMIT, "a picture of %" PRId64 "x%" PRId64 " is over FFmpeg's own limit", width,
                    height));
}

static bool fail_opening(const dc_demuxer *d, int code, const char *cause, dc_error *err)
{
    if (d->io_error.fault || code == AVERROR(ENOMEM))
        return fail_reading(d, code, cause, err);
    if (!check_refused_size(d->track->limits, cause, err))
        return false;
    if (d->track->container.kind != DC_TS &&
        !dc_container_check_end(&d->track->container, d->track->source, NULL, -1, 0, err))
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
    if (!d->io)
        dc_av.av_free(buffer);
    if (!d->io || !(d->context = dc_av.avformat_alloc_context()))
        return dc_fail_memory(err);
    d->io->seekable = track->source->seekable ? AVIO_SEEKABLE_NORMAL : 0;
    d->context->pb = d->io;
    d->context->io_open = refuse_to_open;
    if (track->container.kind == DC_MP4) /* its index is exact, and guesses could only spoil it */
        d->context->flags |= AVFMT_FLAG_NOPARSE | AVFMT_FLAG_NOFILLIN;
    if (track->container.mpeg1) /* timestamps that FFmpeg guesses before it has met a B-frame are wrong */
        d->context->flags |= AVFMT_FLAG_NOFILLIN;
    if (dc_av.av_dict_set(&options, "protocol_whitelist", "none", 0) < 0)
        return dc_fail_memory(err);
    dc_log_capture(on_message_in_opening, &logged);
    int code = dc_av.avformat_open_input(&d->context, "", track->container.format, &options);
    dc_log_capture(NULL, NULL);
    dc_av.av_dict_free(&options);
    return code >= 0 || fail_opening(d, code, logged.first.text, err);
}

/* Decodes the first frames, which takes about 10 ms. FFmpeg takes options only for the streams that it knows
 * already, so one met on the way, as in FLV and MPEG-PS, is probed under its own limit of pixels. */
static bool probe_streams(dc_demuxer *d, dc_error *err)
{
    unsigned count = d->context->nb_streams;
    AVDictionary **options = calloc(count + 1, sizeof(AVDictionary *));
    int code = 0;

    if (!options)
        return dc_fail_memory(err);
    for (unsigned i = 0; code >= 0 && i < count; i++)
        code = dc_av.av_dict_set_int(&options[i], "max_pixels", dc_av_max_pixels(d->track->limits), 0);
    dc_log_capture(on_message, d);
    if (code >= 0)
        code = dc_av.avformat_find_stream_info(d->context, options);
    dc_log_capture(NULL, NULL);
    for (unsigned i = 0; i < count; i++)
        dc_av.av_dict_free(&options[i]);
    free(options);
    return (code >= 0 && !d->io_error.fault) || fail_opening(d, code, "", err);
}

static dc_demuxer *begin(const dc_track *track, dc_error *err)
{
    dc_demuxer *d = calloc(1, sizeof *d);
    if (!d) {
        dc_error_memory(err);
        return NULL;
    }
    d->track = track;
    d->last_dts = AV_NOPTS_VALUE;
    d->last_pos = -1;
    d->since_restart = INT_MAX / 2;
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
    return d;
}

dc_demuxer *dc_demux_first(dc_track *track, dc_stream_want want, int number, dc_error *err)
{
    if (!dc_av_load(err) || !dc_container_identify(track->source, &track->container, err))
        return NULL;
    if (track->damage && !dc_container_find_gaps(&track->container, track->source, err))
        dc_salvage(err, track->damage);
    if (!track->damage && !dc_container_check_counts(&track->container, track->source, err))
        return NULL;
    if (track->container.kind == DC_MP4 && !dc_mp4_check_index(track->source, err) &&
        !dc_salvage(err, track->damage))
        return NULL;
    dc_demuxer *d = begin(track, err);
    if (!d)
        return NULL;
    bool plain = track->container.kind == DC_MP4 && (number >= 0 || !dc_track_has_rivals(d->context, want));
    d->validates = true;
    return finish(d,
                  (plain || probe_streams(d, err)) && dc_track_choose(track, d->context, want, number, err));
}

dc_demuxer *dc_demux_again(const dc_track *track, dc_error *err)
{
    dc_demuxer *d = begin(track, err);
    if (!d)
        return NULL;
    /* Unless an ASF has been probed, the parser of its H.264 loses a timestamp. */
    bool known = track->container.kind != DC_ASF && track->number < (int)d->context->nb_streams &&
                 d->context->streams[track->number]->codecpar->codec_id == track->codec->codec_id;
    /* Matroska counts padding at the stream's rate, which for Opus is wrong until it has been probed. */
    if (known && track->is_audio && track->container.kind == DC_MATROSKA)
        known = d->context->streams[track->number]->codecpar->sample_rate == track->codec->sample_rate;
    return finish(d, known || probe_streams(d, err));
}

void dc_demux_close(dc_demuxer *d)
{
    if (!d)
        return;
    for (int i = 0; i < DC_LOOK_AHEAD; i++)
        dc_av.av_packet_free(&d->ahead[i]);
    dc_av.avformat_close_input(&d->context);
    if (d->io)
        dc_av.av_free(d->io->buffer);
    dc_av.avio_context_free(&d->io);
    free(d);
}

/* A muxer starts a transport stream with its table of programs, and every packet counter at 0. */
static bool starts_stream(const dc_demuxer *d, const AVPacket *packet)
{
    const int size = 188, tables = 4;
    uint8_t header[4];
    dc_error ignored;

    if (d->track->container.kind != DC_TS || !(packet->flags & AV_PKT_FLAG_KEY))
        return false;
    for (int64_t i = 0, at = packet->pos; i <= tables; i++, at -= size) {
        if (at < 0 || !dc_source_need(d->track->source, at, header, sizeof header, "", &ignored) ||
            header[3] & 15)
            return false;
        if (!(header[1] & 31) && !header[2])
            return true;
    }
    return false;
}

/* A pipe's tags cannot be found beforehand, and FLAC's parser leaves them on the last packet. */
static void drop_tags(const dc_demuxer *d, AVPacket *packet)
{
    if (d->track->source->seekable || !d->io->eof_reached || !dc_container_is_bare(&d->track->container))
        return;
    for (int64_t size; (size = dc_tag_ending(packet->data, (size_t)packet->size)) && size < packet->size;)
        dc_av.av_shrink_packet(packet, packet->size - (int)size);
}

/* An empty packet shows nothing, and a decoder would take it for the end. */
static int fetch(dc_demuxer *d, AVPacket *packet)
{
    int code;
    dc_log_capture(on_message, d);
    do {
        dc_av.av_packet_unref(packet);
        errno = 0;
        code = dc_av.av_read_frame(d->context, packet);
        if (code == AVERROR(ENOMEM) && errno != ENOMEM) /* a packet's size was too absurd to be tried */
            code = AVERROR_INVALIDDATA;
    } while ((code == AVERROR(EAGAIN) && !d->io_error.fault) ||
             (code >= 0 && (packet->stream_index != d->track->number || !packet->size)));
    dc_log_capture(NULL, NULL);
    if (code >= 0)
        drop_tags(d, packet);
    if (code >= 0 && packet->dts != AV_NOPTS_VALUE) {
        bool restarts = d->last_dts != AV_NOPTS_VALUE &&
                        (packet->dts < d->last_dts || (d->validates && starts_stream(d, packet)));
        d->since_restart = restarts ? 0 : d->since_restart + 1;
        d->last_dts = packet->dts;
    }
    if (code >= 0 && packet->pos >= 0) {
        d->last_pos = packet->pos;
        d->last_size = packet->size;
    }
    return code;
}

/* Where two transport streams are joined, their packet counters break just as if packets had been lost. The
 * timestamps or the counters then start again, which may show a few packets before or after. */
static bool is_at_join(dc_demuxer *d)
{
    if (d->track->container.kind != DC_TS)
        return false;
    while (d->since_restart > 2 * DC_LOOK_AHEAD && d->ahead_count < DC_LOOK_AHEAD) {
        AVPacket **slot = &d->ahead[d->ahead_count];
        if ((!*slot && !(*slot = dc_av.av_packet_alloc())) || fetch(d, *slot) < 0)
            return false;
        d->ahead_count++;
    }
    return d->since_restart <= 2 * DC_LOOK_AHEAD;
}

/* Bare samples have no packets of their own, so FFmpeg's last is short whenever their length was left
 * unknown. */
static bool is_excused(dc_demuxer *d)
{
    return d->track->container.kind == DC_PCM || is_at_join(d);
}

/* FFmpeg decodes what there is of a last frame, without a word. */
static bool is_cut_mp3(const dc_demuxer *d, const AVPacket *packet)
{
    return strcmp(d->context->iformat->name, "mp3") == 0 &&
           packet->size < dc_mp3_frame_size(packet->data, (size_t)packet->size);
}

static bool fail_corrupt(int64_t position, dc_error *err)
{
    return dc_fail_at(err, position, "damaged near byte %" PRId64 ": a packet is incomplete", position);
}

static bool fail_lost_chunk(const dc_demuxer *d, dc_error *err)
{
    return dc_fail_at(err, d->chunks.lost_at,
                      "damaged near byte %" PRId64 ": a chunk that its index lists is lost",
                      d->chunks.lost_at);
}

/* It is told only when the packets have got past it, so that how far the reading is ahead does not matter. */
static bool check_cluster(const dc_demuxer *d, int64_t position, dc_error *err)
{
    const dc_cluster_sums *sums = &d->clusters;
    return !sums->has_failed || position < sums->end ||
           dc_fail_at(err, sums->start,
                      "damaged between bytes %" PRId64 " and %" PRId64 ": a cluster fails its checksum",
                      sums->start, sums->end);
}

/* Raises what was heard before `position`. */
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
    return true;
}

/* The demuxer of a fragmented MP4 stops at a box that it cannot pass, however much of the pipe is left. */
static bool drain(dc_source *source, dc_error *err)
{
    uint8_t bytes[IO_BYTES];
    for (size_t got = 1; got && source->size < 0;)
        if (!dc_source_read_some(source, source->taken, bytes, sizeof bytes, &got, err))
            return false;
    return true;
}

static bool check_end(dc_demuxer *d, dc_error *err)
{
    return (d->track->container.kind != DC_FRAGMENTED_MP4 || drain(d->track->source, err)) &&
           dc_container_check_end(&d->track->container, d->track->source, d->context, d->last_pos,
                                  d->last_size, err);
}

/* AVI and ASF have only the order of decoding, and what FFmpeg fills in for it is partial. A raw stream has
 * no timestamps. */
static void choose_timestamp(const dc_demuxer *d, AVPacket *packet)
{
    dc_container_kind kind = d->track->container.kind;
    if (d->track->is_audio)
        return;
    if (d->context->iformat->flags & AVFMT_NOTIMESTAMPS)
        packet->pts = AV_NOPTS_VALUE;
    else if (kind == DC_AVI || kind == DC_ASF)
        packet->pts = packet->dts;
}

static int take(dc_demuxer *d, AVPacket *packet)
{
    if (!d->ahead_count)
        return fetch(d, packet);
    dc_av.av_packet_unref(packet);
    for (int i = 0; i < d->ahead_count; i++)
        dc_av.av_packet_move_ref(i ? d->ahead[i - 1] : packet, d->ahead[i]);
    d->ahead_count--;
    return 0;
}

static bool is_incomplete(const dc_demuxer *d, const AVPacket *packet)
{
    return packet->flags & AV_PKT_FLAG_CORRUPT || is_cut_mp3(d, packet);
}

/* Once chunks have been lost, only the index knows the timestamps of the rest. */
static void follow_chunks(dc_demuxer *d, AVPacket *packet, int code)
{
    if (d->track->container.kind != DC_AVI || !d->track->source->seekable)
        return;
    AVStream *stream = d->context->streams[d->track->number];
    int64_t timestamp =
        dc_avi_follow(&d->chunks, d->track->source, stream, code < 0 ? INT64_MAX : packet->pos);
    if (d->chunks.lost_at && !d->track->is_audio && timestamp != AV_NOPTS_VALUE)
        packet->dts = timestamp;
}

/* Looks for damage up to the packet just taken, or if `code` says that there was none, up to the end. */
static bool watch(dc_demuxer *d, const AVPacket *packet, int code, dc_error *err)
{
    if (d->blank_at && (code < 0 || packet->pos >= d->blank_at))
        return dc_fail_at(err, d->blank_at, "damaged near byte %" PRId64 ": part of the file is blank",
                          d->blank_at);
    if (d->chunks.lost_at && code >= 0)
        return fail_lost_chunk(d, err);
    if (code < 0)
        return check_end(d, err) && (!d->chunks.lost_at || fail_lost_chunk(d, err)) &&
               check_messages(d, INT64_MAX, err) && check_cluster(d, INT64_MAX, err) &&
               (code == AVERROR_EOF || fail_reading(d, code, "", err));
    if (is_incomplete(d, packet) && !is_excused(d))
        return check_end(d, err) && fail_corrupt(DC_MAX(packet->pos, d->last_pos), err);
    return check_messages(d, packet->pos, err) && check_cluster(d, packet->pos, err);
}

/* A short packet would only spoil a frame. In MPEG's streams the flag tells of a loss somewhere near. */
static bool is_left_out(const dc_demuxer *d, const AVPacket *packet)
{
    dc_container_kind kind = d->track->container.kind;
    return d->track->damage && kind != DC_PCM && kind != DC_TS && kind != DC_PS && is_incomplete(d, packet);
}

bool dc_demux_read(dc_demuxer *d, AVPacket *packet, bool *got, dc_error *err)
{
    const dc_track *track = d->track;
    int64_t furthest = place_of(d);

    for (int vain = 0;; vain++) {
        int code = take(d, packet);
        if (d->io_error.fault || code == AVERROR(ENOMEM))
            return fail_reading(d, code, "", err);
        if (d->validates || track->damage)
            follow_chunks(d, packet, code);
        if (d->validates && !dc_track_is_salvaged(track) && !watch(d, packet, code, err) &&
            !dc_salvage(err, track->damage))
            return false;
        if ((*got = code >= 0) && !is_left_out(d, packet)) {
            choose_timestamp(d, packet);
            return true;
        }
        if (!*got && (code == AVERROR_EOF || !track->damage))
            return code == AVERROR_EOF || fail_reading(d, code, "", err);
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
    return track->container.kind != DC_PS && !(track->container.format->flags & AVFMT_NOTIMESTAMPS);
}

bool dc_demux_seek(dc_demuxer *d, int64_t pos, int64_t pts, int64_t dts)
{
    dc_container_kind kind = d->track->container.kind;
    bool by_pts = kind == DC_MP4 || kind == DC_FRAGMENTED_MP4 || kind == DC_MATROSKA || dts == AV_NOPTS_VALUE;

    d->validates = false;
    d->ahead_count = d->logged_count = 0;
    d->chunks.next = INT_MAX;
    if (kind == DC_TS) /* its timestamps may restart, and it has no index to look them up in */
        return pos >= 0 && dc_av.av_seek_frame(d->context, d->track->number, pos, AVSEEK_FLAG_BYTE) >= 0;
    return (by_pts ? pts : dts) != AV_NOPTS_VALUE &&
           dc_av.av_seek_frame(d->context, d->track->number, by_pts ? pts : dts, AVSEEK_FLAG_BACKWARD) >= 0;
}
