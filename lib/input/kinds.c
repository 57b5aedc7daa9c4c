#include "input/kinds.h"

#include <string.h>

#include "base/parse.h"

#define VIDEO                                                                                                \
    "mp4 m4v mov qt f4v ismv 3gp 3g2 mkv webm avi divx ogv ogm mpg mpeg mpe vob m1v m2v mpv m2p wmv asf "    \
    "h264 264 "                                                                                              \
    "hevc h265 265 obu ivf mjpeg mjpg ts m2ts mts m2t flv y4m mxf dv nut rm rmvb wtv"
#define AUDIO                                                                                                \
    "wav w64 rf64 bwf flac mp3 mp2 mpa m4a m4b m4r 3ga aac adts ac3 eac3 ec3 ogg oga opus spx mka weba wma " \
    "ra aiff "                                                                                               \
    "aif aifc sox caf au snd amr awb wv ape tta sph nist"
#define PICTURES                                                                                             \
    "jpg jpeg jpe jfif png apng webp gif bmp dib tif tiff pbm pgm ppm pnm pfm avif heic heif hif jxl qoi "   \
    "jp2 j2k jpc jpf "                                                                                       \
    "jpx j2c "                                                                                               \
    "exr hdr dpx pcx sgi bw rgb rgba ras tga icb vda vst ico dds psd xbm xpm xwd"

const dc_file_kind dc_video_files = {"video", VIDEO, false};
const dc_file_kind dc_media_files = {"video or audio", VIDEO " " AUDIO, false};
const dc_file_kind dc_picture_files = {"picture", PICTURES, false};
const dc_file_kind dc_record_files = {"tensor", "safetensors npy stream", false};
const dc_file_kind dc_shard_files = {"shard", "tar tgz tar.gz tar.bz2 tar.xz tar.zst zip", true};

bool dc_has_extension(const char *path, const char *extensions)
{
    size_t length = strlen(path);
    dc_span rest = dc_span_of(extensions), extension;
    while (dc_span_split(&rest, ' ', &extension)) {
        const char *tail = length > extension.length ? path + length - extension.length : NULL;
        if (tail && tail[-1] == '.' && dc_span_is_like((dc_span){tail, extension.length}, extension))
            return true;
    }
    return false;
}
