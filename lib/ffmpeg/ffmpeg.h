/* FFmpeg's libraries, loaded on first use, and how their versions differ.  */
#pragma once

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/avstring.h>
#include <libavutil/crc.h>
#include <libavutil/imgutils.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswresample/swresample.h>
#include <libswscale/swscale.h>

#include "base/buffer.h"
#include "base/library.h"

/* libavformat's handle also finds libavcodec and libavutil. */
#define DC_AV_FUNCTIONS(X)                                                                                   \
    X(av_channel_layout_default)                                                                             \
    X(av_color_range_name)                                                                                   \
    X(av_color_space_name)                                                                                   \
    X(av_color_transfer_name)                                                                                \
    X(av_crc)                                                                                                \
    X(av_crc_get_table)                                                                                      \
    X(av_dict_free)                                                                                          \
    X(av_dict_get)                                                                                           \
    X(av_dict_set)                                                                                           \
    X(av_dict_set_int)                                                                                       \
    X(av_find_best_stream)                                                                                   \
    X(av_frame_alloc)                                                                                        \
    X(av_frame_clone)                                                                                        \
    X(av_frame_free)                                                                                         \
    X(av_frame_get_side_data)                                                                                \
    X(av_free)                                                                                               \
    X(av_get_audio_frame_duration2)                                                                          \
    X(av_get_exact_bits_per_sample)                                                                          \
    X(av_get_media_type_string)                                                                              \
    X(av_guess_frame_rate)                                                                                   \
    X(av_image_fill_black)                                                                                   \
    X(av_log_set_callback)                                                                                   \
    X(av_malloc)                                                                                             \
    X(av_match_list)                                                                                         \
    X(av_new_packet)                                                                                         \
    X(av_opt_get_int)                                                                                        \
    X(av_opt_set_int)                                                                                        \
    X(av_packet_alloc)                                                                                       \
    X(av_packet_copy_props)                                                                                  \
    X(av_packet_free)                                                                                        \
    X(av_packet_get_side_data)                                                                               \
    X(av_packet_move_ref)                                                                                    \
    X(av_packet_new_side_data)                                                                               \
    X(av_packet_unref)                                                                                       \
    X(av_parser_close)                                                                                       \
    X(av_parser_init)                                                                                        \
    X(av_parser_parse2)                                                                                      \
    X(av_pix_fmt_desc_get)                                                                                   \
    X(av_probe_input_format3)                                                                                \
    X(av_read_frame)                                                                                         \
    X(av_seek_frame)                                                                                         \
    X(av_shrink_packet)                                                                                      \
    X(av_strerror)                                                                                           \
    X(av_version_info)                                                                                       \
    X(avcodec_alloc_context3)                                                                                \
    X(avcodec_default_get_buffer2)                                                                           \
    X(avcodec_descriptor_get)                                                                                \
    X(avcodec_find_decoder)                                                                                  \
    X(avcodec_find_decoder_by_name)                                                                          \
    X(avcodec_flush_buffers)                                                                                 \
    X(avcodec_free_context)                                                                                  \
    X(avcodec_get_name)                                                                                      \
    X(avcodec_open2)                                                                                         \
    X(avcodec_parameters_alloc)                                                                              \
    X(avcodec_parameters_copy)                                                                               \
    X(avcodec_parameters_free)                                                                               \
    X(avcodec_parameters_to_context)                                                                         \
    X(avcodec_receive_frame)                                                                                 \
    X(avcodec_send_packet)                                                                                   \
    X(avformat_alloc_context)                                                                                \
    X(avformat_close_input)                                                                                  \
    X(avformat_find_stream_info)                                                                             \
    X(avformat_index_get_entries_count)                                                                      \
    X(avformat_index_get_entry)                                                                              \
    X(avformat_open_input)                                                                                   \
    X(avio_alloc_context)                                                                                    \
    X(avio_context_free)                                                                                     \
    DC_AV_WRITING_FUNCTIONS(X)                                                                               \
    DC_AV_VERSIONED_FUNCTIONS(X)

#define DC_AV_WRITING_FUNCTIONS(X)                                                                           \
    X(av_frame_get_buffer)                                                                                   \
    X(av_frame_make_writable)                                                                                \
    X(av_get_pix_fmt)                                                                                        \
    X(av_interleaved_write_frame)                                                                            \
    X(av_mallocz)                                                                                            \
    X(av_packet_rescale_ts)                                                                                  \
    X(av_write_trailer)                                                                                      \
    X(avcodec_find_encoder_by_name)                                                                          \
    X(avcodec_parameters_from_context)                                                                       \
    X(avcodec_receive_packet)                                                                                \
    X(avcodec_send_frame)                                                                                    \
    X(avformat_alloc_output_context2)                                                                        \
    X(avformat_free_context)                                                                                 \
    X(avformat_new_stream)                                                                                   \
    X(avformat_write_header)

#define DC_SWR_FUNCTIONS(X)                                                                                  \
    X(swr_alloc_set_opts2)                                                                                   \
    X(swr_build_matrix2)                                                                                     \
    X(swr_convert)                                                                                           \
    X(swr_free)                                                                                              \
    X(swr_get_out_samples)                                                                                   \
    X(swr_init)                                                                                              \
    X(swr_set_matrix)

#define DC_SWS_FUNCTIONS(X)                                                                                  \
    X(sws_freeContext)                                                                                       \
    X(sws_getCachedContext)                                                                                  \
    X(sws_getCoefficients)                                                                                   \
    X(sws_scale)                                                                                             \
    X(sws_setColorspaceDetails)

#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
#define DC_AV_VERSIONED_FUNCTIONS(X) X(av_packet_side_data_get)
#else
#define DC_AV_VERSIONED_FUNCTIONS(X) X(av_stream_get_side_data)
#endif

#if LIBAVFORMAT_VERSION_MAJOR >= 61
#define DC_AVIO_CONST const /* the bytes that a writer is given */
#else
#define DC_AVIO_CONST
#endif

/* A PFM's rows run upwards, which FFmpeg knows from version 6. */
#define DC_AV_PFM_IS_UPSIDE_DOWN (LIBAVCODEC_VERSION_MAJOR < 60)
/* Later versions overflow as they blend two rows of chroma into 16-bit RGB; a longer filter takes another
 * path. */
#define DC_SWS_DEEP_FILTER (LIBSWSCALE_VERSION_MAJOR >= 8 ? SWS_BICUBIC : SWS_BILINEAR)

extern struct dc_av_functions {
    DC_AV_FUNCTIONS(DC_LIBRARY_POINTER)
} dc_av;

extern struct dc_sws_functions {
    DC_SWS_FUNCTIONS(DC_LIBRARY_POINTER)
} dc_sws;

extern struct dc_swr_functions {
    DC_SWR_FUNCTIONS(DC_LIBRARY_POINTER)
} dc_swr;

void dc_av_put_version(dc_buffer *out);
bool dc_av_load(dc_error *err);
bool dc_swr_load(dc_error *err);
bool dc_sws_load(dc_error *err);

typedef struct {
    char text[AV_ERROR_MAX_STRING_SIZE];
} dc_av_text;

dc_av_text dc_av_describe(int code);

/* Whether the frame that has just come out is Vorbis's first block, which lacks the one it would overlap. */
bool dc_av_gave_false_start(const AVCodecContext *context);

typedef enum { DC_PROGRESSIVE, DC_TOP_FIRST, DC_BOTTOM_FIRST } dc_field_order;

dc_field_order dc_av_field_order(const AVFrame *frame);
void dc_av_set_progressive(AVFrame *frame);

/* For a stream that has no average rate. */
AVRational dc_av_guess_frame_rate(AVFormatContext *context, AVStream *stream);

/* Nine numbers, or NULL. */
const int32_t *dc_av_display_matrix(const AVStream *stream);
