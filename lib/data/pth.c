/* What torch.save writes: a zip of one folder, with a pickle and a file for each storage that it names. */
#include "data/pickle.h"
#include "data/zip.h"

#include <string.h>

#define STORAGE_FOLDER "data/"

static dc_node *read_folder(dc_tree *tree, const dc_node *files, dc_map *keys)
{
    dc_storages storages = {.keys = keys, .files = files};
    const dc_node *pickle = NULL;

    for (size_t i = 0; i < files->size; i += 2) {
        const char *slash = strchr(files->items[i]->text, '/'), *name = slash ? slash + 1 : "";
        const dc_node *file = files->items[i + 1];
        if (strcmp(name, "data.pkl") == 0)
            pickle = file;
        else if (strcmp(name, "byteorder") == 0)
            storages.big_endian = dc_span_is(dc_node_span(file), "big");
        else if (strncmp(name, STORAGE_FOLDER, strlen(STORAGE_FOLDER)) == 0 &&
                 !dc_map_put(keys, name + strlen(STORAGE_FOLDER), i + 1))
            return dc_tree_fail(tree, DC_SYSTEM, "out of memory");
    }
    if (!pickle)
        return dc_tree_fail(tree, DC_DAMAGED, "the zip has no data.pkl, so it is not from torch.save");
    dc_scan scan = {tree, pickle->bytes, pickle->size};
    return dc_scan_finish(&scan, dc_unpickle(&(dc_unpickler){.tree = tree, .storages = &storages}, &scan));
}

dc_node *dc_parse_pth(dc_tree *tree, const uint8_t *bytes, size_t size)
{
    if (dc_is_old_torch(bytes, size))
        return dc_tree_fail(tree, DC_UNSUPPORTED, "torch's format from before version 1.6 is not read");
    const dc_node *files = dc_parse_zip(tree, bytes, size);
    dc_map keys = {0};
    dc_node *root = files ? read_folder(tree, files, &keys) : NULL;
    dc_map_free(&keys);
    return root;
}
