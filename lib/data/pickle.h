/* Python's pickles, read as data. pickle.c steps through the opcodes. Where Python would import a name and
 * call it, classes.c looks the name up in a fixed table and builds the value itself, so nothing ever runs. */
#pragma once

#include "base/map.h"
#include "data/element.h"

/* The elements that torch keeps outside a pickle. */
typedef struct {
    const dc_map *keys; /* to positions among the items of `files` */
    const dc_node *files;
    bool big_endian;
} dc_storages;

typedef struct dc_object {
    const struct dc_class *class;
    enum { DC_OBJECT_CLASS, DC_OBJECT_DTYPE, DC_OBJECT_EMPTY_ARRAY, DC_OBJECT_STORAGE } role;
    dc_element element; /* of a dtype; a storage has its class's type */
    /* Of a storage */
    bool big_endian;
    const uint8_t *data;
    size_t size;
} dc_object;

typedef struct {
    dc_tree *tree;
    const dc_storages *storages; /* NULL outside torch's zip */
    bool embedded;               /* in another pickle, where a storage's elements come afterwards */
} dc_unpickler;

/* Reads one pickle, and leaves `scan` just after it. */
dc_node *dc_unpickle(const dc_unpickler *u, dc_scan *scan);
/* Whether these bytes start as torch.save's did before it wrote zips. */
bool dc_is_old_torch(const uint8_t *bytes, size_t size);

/* What the opcodes GLOBAL, REDUCE, BUILD and BINPERSID give. */
dc_node *dc_class_find(dc_tree *tree, dc_span module, dc_span name);
dc_node *dc_class_call(const dc_unpickler *u, const dc_node *class, const dc_node *arguments);
bool dc_class_set_state(dc_tree *tree, dc_node *node, const dc_node *state);
dc_node *dc_class_storage(const dc_unpickler *u, const dc_node *id);

/* Always NULL: the error for an object that is left where a value belongs. */
dc_node *dc_class_refuse(dc_tree *tree, const dc_node *node);
