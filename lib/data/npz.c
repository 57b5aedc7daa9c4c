/* NumPy's arrays: one in an npy, or a zip of those in an npz. */
#include "data/npy.h"
#include "data/zip.h"

#include <string.h>

#define SUFFIX ".npy"

dc_node *dc_parse_npy(dc_tree *tree, const uint8_t *bytes, size_t size)
{
    dc_source source;
    dc_npy npy = {0};

    if (size < 8 || memcmp(bytes, DC_NPY_MAGIC, strlen(DC_NPY_MAGIC)) != 0)
        return dc_tree_fail(tree, DC_DAMAGED, "not an npy file");
    dc_source_from_memory(&source, bytes, size);
    if (!dc_npy_read_any_header(&source, 0, bytes, tree->limits, &npy, tree->err))
        return NULL;
    bytes += npy.header_bytes;
    size -= npy.header_bytes;
    if (npy.element.kind == DC_OBJECTS) /* the pickle is of the whole array */
        return dc_parse_pickle(tree, bytes, size);
    if (size != npy.data_bytes)
        return dc_tree_fail(tree, DC_DAMAGED, "%zu bytes of data where the npy header promises %zu", size,
                            npy.data_bytes);
    dc_array layout = {.shape = npy.shape};
    dc_array_pack(&layout, npy.fortran);
    return dc_tree_elements(tree, &npy.element, &layout, bytes);
}

/* As in numpy.load, a file that is not an array keeps its name and its bytes. */
dc_node *dc_parse_npz(dc_tree *tree, const uint8_t *bytes, size_t size)
{
    dc_node *files = dc_parse_zip(tree, bytes, size);

    for (size_t i = 0; files && i < files->size; i += 2) {
        dc_node *name = files->items[i], **file = &files->items[i + 1];
        if (name->size < strlen(SUFFIX) || strcmp(name->text + name->size - strlen(SUFFIX), SUFFIX) != 0)
            continue;
        *file = dc_parse_npy(tree, (*file)->bytes, (*file)->size);
        if (!*file) {
            dc_error_prefix(tree->err, "%s", dc_show_name(dc_span_of(name->text)).text);
            return NULL;
        }
        name->size -= strlen(SUFFIX);
    }
    return files;
}
