/* A video that is never a file, as a member of a shard would be. */
#include "check.h"
#include "video/frame.h"

#define FRAMES 6
#define WIDTH 8
#define HEIGHT 4

static dc_buffer media;
static dc_source source;
static dc_error err;

static dc_video *open_video(size_t size)
{
    dc_source_from_memory(&source, media.data, size);
    return dc_video_open(&source, &(dc_video_options){.stream = -1, .limits = &dc_default_limits}, &err);
}

static bool is_frame(const dc_frame *frame, int number)
{
    dc_unpacker unpacker = {0};
    dc_picture picture;
    bool same = frame && dc_frame_picture(frame, false, &unpacker, &picture, &err) &&
                picture.format.width == WIDTH && picture.format.height == HEIGHT &&
                picture.data[0][(HEIGHT - 1) * picture.stride[0] + WIDTH - 1] == 20 + number;
    dc_unpacker_free(&unpacker);
    return same;
}

static void frames_come_in_any_order(void)
{
    static const int order[] = {5, 0, 3, 3, 1};
    dc_video *video = open_video(media.size);

    if (CHECK(video && dc_video_index(video, &err))) {
        dc_reader *reader = dc_video_borrow_reader(video, 0, &err);
        CHECK(dc_timeline_count(dc_video_timeline(video)) == FRAMES);
        CHECK(dc_ratio_compare(dc_timeline_seconds(dc_video_timeline(video), 5), dc_ratio_of(1, 2)) == 0);
        for (size_t i = 0; i < DC_COUNT(order); i++)
            CHECK(reader && is_frame(dc_reader_get(reader, order[i], NULL, 0, &err), order[i]));
        dc_video_return_reader(video, reader);
    }
    dc_video_close(video);
}

static void frames_stream_to_the_end(void)
{
    dc_video *video = open_video(media.size);
    const dc_frame *frame;

    for (int i = 0; i <= FRAMES; i++)
        CHECK(video && dc_video_stream(video, &frame, &err) && (i < FRAMES ? is_frame(frame, i) : !frame));
    dc_video_close(video);
}

static void a_cut_is_damage(void)
{
    dc_video *video = open_video(media.size - 5);
    CHECK(!(video && dc_video_index(video, &err)) && err.fault == DC_DAMAGED);
    dc_video_close(video);
    CHECK(!open_video(0));
}

int main(void)
{
    dc_buffer_printf(&media, "YUV4MPEG2 W%d H%d F10:1 Ip A1:1 C420jpeg\n", WIDTH, HEIGHT);
    for (int i = 0; i < FRAMES; i++) {
        dc_buffer_puts(&media, "FRAME\n");
        dc_buffer_fill(&media, 20 + i, (size_t)WIDTH * HEIGHT);
        dc_buffer_fill(&media, 128, (size_t)WIDTH * HEIGHT / 2);
    }
    RUN(frames_come_in_any_order);
    RUN(frames_stream_to_the_end);
    RUN(a_cut_is_damage);
    dc_buffer_free(&media);
    return check_status();
}
