/* NumPy's arrays: one in an npy, or a zip of those in an npz. */
#include "data/npy.h"
#include "data/zip.h"

#include <string.h>

#define SUFFIX ".npy"

dc_node *dc_parse_npy(dc_tree *tree, const uint8_t *bytes, size_t size)
{
    dc_array array;
    return dc_npy_view(bytes, size, tree->limits, &array, tree->err) ? dc_tree_array(tree, &array) : NULL;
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
