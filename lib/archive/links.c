#include "archive/links.h"

#include <stdlib.h>

typedef struct dc_link_target {
    enum { MISSING, IN_PLACE, COPIED } where;
    int64_t offset;
    size_t size;
} target;

typedef bool visitor(dc_links *links, dc_archive *archive, const dc_member *member, dc_error *err);

static bool note_link(dc_links *links, dc_archive *archive, const dc_member *member, dc_error *err)
{
    (void)archive;
    if (member->type != DC_MEMBER_HARD_LINK || dc_map_get(&links->numbers, member->target, NULL))
        return true;
    if (!DC_PUSH(&links->targets, (target){MISSING, 0, 0}) ||
        !dc_map_put_copy(&links->numbers, &links->names, member->target, links->targets.count - 1))
        return dc_fail_memory(err);
    return true;
}

/* A target that is damaged or too large costs only its own links. */
static bool find_target(dc_links *links, dc_archive *archive, const dc_member *member, dc_error *err)
{
    dc_buffer bytes = {0};
    size_t number;

    if (member->type != DC_MEMBER_FILE || !dc_map_get(&links->numbers, member->name, &number))
        return true;
    target *t = &links->targets.at[number];
    *t = (target){member->offset >= 0 ? IN_PLACE : MISSING, member->offset, (size_t)member->size};
    if (t->where == IN_PLACE)
        return true;
    bool ok = dc_archive_read(archive, &bytes, err);
    if (ok) {
        *t = (target){COPIED, 0, bytes.size};
        ok = dc_spool_append(&links->copies, bytes.data, bytes.size, &t->offset, err);
    } else {
        ok = err->fault < DC_SYSTEM;
    }
    dc_buffer_free(&bytes);
    return ok;
}

static bool visit_all(dc_links *links, dc_source *source, const dc_limits *limits, visitor *visit,
                      dc_error *err)
{
    dc_archive *again = dc_archive_open(source, limits, err);
    dc_member member;
    dc_error ignored; /* damage further on is the first reader's to find */
    bool ok = again != NULL, found;

    while (ok && dc_archive_next(again, &member, &found, &ignored) && found)
        ok = visit(links, again, &member, err);
    dc_archive_close(again);
    return ok;
}

bool dc_links_read(dc_links *links, dc_source *source, const dc_limits *limits, const char *name,
                   dc_buffer *into, dc_error *err)
{
    target t = {MISSING, 0, 0};
    size_t number;

    if (!source->seekable)
        return dc_fail(err, DC_UNSUPPORTED, "it is a hard link to %.200s, and a pipe cannot go back to that",
                       name);
    if (!links->listed && !(visit_all(links, source, limits, note_link, err) &&
                            visit_all(links, source, limits, find_target, err)))
        links->trouble = *err;
    links->listed = true;
    if (!dc_check_kept(&links->trouble, err))
        return false;
    if (dc_map_get(&links->numbers, name, &number))
        t = links->targets.at[number];
    if (!dc_limit_member(limits, t.size, err))
        return false;
    if (t.where == MISSING)
        return dc_fail(err, DC_DAMAGED, "it is a hard link to %.200s, which is not in the archive", name);
    dc_source *from = t.where == COPIED ? &links->copies : source;
    if (!dc_source_need(from, t.offset, NULL, t.size, "a member", err))
        return false;
    void *room = dc_buffer_extend(into, t.size);
    if (!room)
        return dc_fail_memory(err);
    return dc_source_need(from, t.offset, room, t.size, "a member", err);
}

void dc_links_free(dc_links *links)
{
    dc_spool_close(&links->copies);
    dc_map_free(&links->numbers);
    dc_arena_free(&links->names);
    free(links->targets.at);
}
