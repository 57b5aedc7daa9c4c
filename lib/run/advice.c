#include "run/advice.h"

#include <string.h>

#include "base/size.h"

const char *dc_advice_on_input(const char *path, const dc_file_kind *files)
{
    static const struct {
        const dc_file_kind *kind;
        const char *advice;
    } readers[] = {
        {&dc_media_files, "; vread reads video and sound"},
        {&dc_picture_files, "; imgcodec decode reads pictures"},
        {&dc_shard_files, "; shardcat reads shards"},
        {&dc_record_files, "; tensorcat reads tensors"},
    };

    if (!files->extensions || dc_has_extension(path, files->extensions))
        return "";
    for (size_t i = 0; i < DC_COUNT(readers); i++)
        if (dc_has_extension(path, readers[i].kind->extensions))
            return readers[i].advice;
    if (dc_has_extension(path, "txt"))
        return "; give a list of names to --files-from";
    return !files->is_shards && files != &dc_record_files && dc_has_extension(path, "csv tsv jsonl")
               ? "; give a table of inputs to --manifest"
               : "";
}

const char *dc_advice_on_output(const char *name, bool is_second)
{
    const char *percent = strchr(name, '%');

    if (is_second)
        return dc_has_extension(name, "safetensors") && !strchr(name, '{')
                   ? "this gets more than one record, and safetensors' own readers take only one; name it "
                     ".stream, or put {n} in it"
                   : NULL;
    if (percent && percent[1 + strspn(percent + 1, "0123456789")] == 'd' && !strchr(name, '{'))
        return "this is one file's name; to number files, write {n} or {n:04}";
    return NULL;
}
