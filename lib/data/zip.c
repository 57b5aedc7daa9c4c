#include "data/zip.h"

#include <string.h>

#include "archive/archive.h"

#define EMPTY_ZIP_BYTES 22 /* the end record alone */

static bool add_file(dc_tree *tree, dc_archive *archive, const dc_member *member, dc_buffer *scratch,
                     dc_node *files)
{
    size_t length = strlen(member->name);
    dc_node *name = dc_tree_text(tree, dc_tree_copy(tree, member->name, length + 1), length);

    if (!dc_tree_append(tree, files, name))
        return false;
    dc_buffer_clear(scratch);
    if (!dc_archive_read(archive, scratch, tree->err))
        return dc_context(tree->err, "%s", dc_show_name(dc_span_of(name->text)).text);
    const void *bytes = dc_tree_copy(tree, scratch->data, scratch->size);
    return dc_tree_append(tree, files, dc_tree_string(tree, DC_NODE_BYTES, bytes, scratch->size));
}

static bool add_files(dc_tree *tree, dc_archive *archive, dc_buffer *scratch, dc_node *files)
{
    dc_member member;

    for (bool found; dc_archive_next(archive, &member, &found, tree->err);) {
        if (!found)
            return true;
        if (!add_file(tree, archive, &member, scratch, files))
            break;
    }
    return false;
}

dc_node *dc_parse_zip(dc_tree *tree, const uint8_t *bytes, size_t size)
{
    dc_node *files = dc_tree_node(tree, DC_NODE_MAP);
    dc_buffer scratch = {0};
    dc_source source;

    if (!files || (size == EMPTY_ZIP_BYTES && memcmp(bytes, "PK\5\6", 4) == 0))
        return files;
    if (size < 4 || memcmp(bytes, "PK\3\4", 4) != 0)
        return dc_tree_fail(tree, DC_DAMAGED, "not a zip file");
    dc_source_from_memory(&source, bytes, size);
    dc_archive *archive = dc_archive_open(&source, tree->limits, tree->err);
    bool ok = archive && add_files(tree, archive, &scratch, files);
    dc_archive_close(archive);
    dc_source_close(&source);
    dc_buffer_free(&scratch);
    return ok ? files : NULL;
}
