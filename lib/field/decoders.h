/* Which decoder a shard's member gets: by its field's last extension, unless the user has said otherwise. */
#pragma once

#include "base/parse.h"
#include "field/tree.h"
#include "pixel/options.h"

typedef enum {
    DC_AS_BYTES,
    DC_AS_TEXT,
    DC_AS_INT,
    DC_AS_JSON_TEXT,
    DC_AS_TREE,
    DC_AS_IMAGE,
    DC_AS_MASK,
    DC_AS_VIDEO,
    DC_AS_AUDIO
} dc_member_kind;

typedef struct {
    dc_member_kind kind;
    dc_tree_format tree;
    int spec; /* of an image: a place in dc_image_spec_names, or -1 */
} dc_member_decoder;

/* WebDataset's. */
extern const char *const dc_image_spec_names[];

/* The options for a picture under a spec. Returns whether it then has no channel axis. */
bool dc_apply_image_spec(dc_pixel_options *options, int spec);

/* From an image spec, an extension, "bytes" or "mask". */
bool dc_decoder_by_name(const char *name, dc_member_decoder *decoder);
dc_member_decoder dc_decoder_by_extension(dc_span field);

/* A decoder, a command or a new name, for the fields that end with a suffix. */
typedef struct {
    dc_span suffix;
    dc_member_decoder decoder;
    const char *command, *field;
} dc_suffix_rule;

typedef DC_VECTOR(dc_suffix_rule) dc_suffix_rules;

/* The rule with the longest suffix that is whole parts of the field, in any case; of equals, the last. Or
 * NULL. */
const dc_suffix_rule *dc_find_rule(const dc_suffix_rules *rules, dc_span field);
/* Takes a suffix of whole parts off the field, with its dot, if the field has it. */
bool dc_drop_suffix(dc_span *field, dc_span suffix);

/* How a member becomes a field: it is inflated, passed through a command, and decoded. */
typedef struct {
    bool inflates;
    const char *handler; /* may be NULL */
    dc_member_decoder decoder;
} dc_member_plan;

dc_member_plan dc_plan_member(const char *field, const dc_suffix_rules *as, const dc_suffix_rules *handlers);

bool dc_parse_int_member(dc_span text, int64_t *value, dc_error *err);
/* The decoders that need only the bytes: those up to DC_AS_TREE. */
bool dc_add_plain_member(dc_record *record, const char *field, const dc_member_decoder *decoder,
                         const uint8_t *bytes, size_t size, const dc_limits *limits, dc_error *err);
