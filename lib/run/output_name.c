#include "run/output_name.h"

#include <string.h>

#include "base/size.h"
#include "input/kinds.h"

#define NOTHING (-1)

/* The first row with the extension counts. */
bool dc_check_output_name(const char *name, dc_contents contents, dc_error *err)
{
    static const char *const nouns[] = {"records", "npy",         "WAV",     "bare numbers",  "text",
                                        "JSON",    "JPEG or PNG", "a shard", "video or audio"};
    const struct {
        const char *extensions;
        int contents;
        const char *writer;
    } promises[] = {
        {"safetensors stream", DC_HOLDS_RECORDS,
         "vread, clipsample, imgcodec decode and shardcat write records"},
        {"npy", DC_HOLDS_NPY, "for that, pipe records to tensorcat --to npy"},
        {"wav", DC_HOLDS_WAV, "for that, pipe records to vwrite or tensorcat --to wav"},
        {"rgb rgba", DC_HOLDS_RAW, "for that, pipe records to tensorcat --to raw"},
        {"json jsonl", DC_HOLDS_JSON,
         "for that, pipe records to tensorcat --json, or give vpts --format json"},
        {"jpg jpeg jpe jfif png", DC_HOLDS_PICTURES, "for that, pipe records to imgcodec encode"},
        {dc_shard_files.extensions, DC_HOLDS_SHARD, "for that, pipe records to shardcat pack"},
        {dc_picture_files.extensions, NOTHING, "imgcodec encode writes .jpg and .png"},
        {dc_media_files.extensions, DC_HOLDS_MEDIA, "for that, use vwrite, or pipe records to it"},
        {"npz pt pth pkl pickle parquet h5", NOTHING, "tensorcat --to writes npy and safetensors"},
        {"gz bz2 xz zst", DC_HOLDS_SHARD, "for that, pipe the output to the compressor"},
    };

    for (size_t i = 0; name && i < DC_COUNT(promises); i++) {
        if (!dc_has_extension(name, promises[i].extensions))
            continue;
        bool is_wav = contents == DC_HOLDS_MEDIA && promises[i].contents == DC_HOLDS_WAV;
        return promises[i].contents == (int)contents || is_wav ||
               dc_fail(err, DC_INVALID, "-o %.200s: this would hold %s, and %s promises another format; %s",
                       name, nouns[contents], strrchr(name, '.'), promises[i].writer);
    }
    return true;
}

const char *dc_output_name_warning(const char *name, int64_t count)
{
    if (!name || count > 2 || strchr(name, '{'))
        return NULL;
    const char *percent = strchr(name, '%');
    if (count == 2 && dc_has_extension(name, "safetensors"))
        return "this gets more than one record, and safetensors' own readers take only one; name it .stream, "
               "or put {n} in it";
    if (count == 1 && percent && percent[1 + strspn(percent + 1, "0123456789")] == 'd')
        return "this is one file's name; to number files, write {n} or {n:04}";
    return NULL;
}
