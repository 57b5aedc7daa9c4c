/* Warnings of what packing will do as asked, though it is seldom what was meant. */
#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "archive/key.h"
#include "job/packing.h"

static void warn(const dc_packing *p, const dc_error *err)
{
    p->catalog.complain(p->catalog.context, NULL, true, err);
}

typedef bool field_test(const char *field, const void *context);

/* The name of the first member whose field passes, or NULL. */
static const char *find_member(const dc_packing *p, field_test *test, const void *context)
{
    for (size_t i = 0; i < p->catalog.entries.count; i++) {
        const char *name = p->catalog.entries.at[i].name, *dot = dc_end_of_key(name);
        if (dot && test(dot + 1, context))
            return name;
    }
    return NULL;
}

static bool is_named(const char *field, const void *name)
{
    return strcasecmp(field, name) == 0;
}

static bool is_recoded(const char *field, const void *recoding)
{
    return dc_recodes(recoding, field);
}

static bool has_suffix(const char *field, const void *suffix)
{
    dc_span name = dc_span_of(field);
    dc_drop_suffix(&name, dc_span_of("gz"));
    return dc_drop_suffix(&name, *(const dc_span *)suffix);
}

static void advise_on_recoding(const dc_packing *p)
{
    const dc_recoding *recoding = &p->options->recoding;
    dc_error err;

    if (dc_recoding_is_wanted(recoding) && !find_member(p, is_recoded, recoding)) {
        dc_error_set(&err, DC_INVALID, "no member is a picture that the options would re-encode");
        warn(p, &err);
    }
    for (size_t i = 0; i < recoding->as.count; i++) {
        const dc_suffix_rule *rule = &recoding->as.at[i];
        if (find_member(p, has_suffix, &rule->suffix))
            continue;
        dc_error_set(&err, DC_INVALID, "no member has the suffix of --as %.*s",
                     (int)DC_MIN(rule->suffix.length, 100), rule->suffix.text);
        warn(p, &err);
    }
}

static void advise_on_nesting(const dc_packing *p)
{
    const char *first = NULL;
    size_t count = 0;
    dc_error err;

    for (size_t i = 0; i < p->catalog.entries.count; i++) {
        const dc_entry *entry = &p->catalog.entries.at[i];
        if (entry->input->within && dc_has_extension(entry->name, dc_shard_files.extensions) && !count++)
            first = entry->input->path;
    }
    if (2 * count < p->catalog.entries.count)
        return;
    dc_error_set(
        &err, DC_INVALID,
        "archives in a folder, such as %.300s, are packed as files; to take their members, name them", first);
    warn(p, &err);
}

static int by_name(const void *name, const void *class)
{
    return strcmp(name, *(const char *const *)class);
}

/* A test set that lacks one class would number the rest unlike the training set. */
static void advise_on_empty_classes(const dc_packing *p, const char *path)
{
    DIR *folder = opendir(path);
    struct stat facts;
    dc_error err;

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (entry->d_name[0] == '.' ||
            bsearch(entry->d_name, p->classes.at, p->classes.count, sizeof *p->classes.at, by_name) ||
            fstatat(dirfd(folder), entry->d_name, &facts, 0) != 0 || !S_ISDIR(facts.st_mode))
            continue;
        dc_error_set(&err, DC_INVALID, "%.200s has no sample in %.200s, so that class gets no number", path,
                     entry->d_name);
        warn(p, &err);
    }
    if (folder)
        closedir(folder);
}

void dc_pack_advise(const dc_packing *p)
{
    const dc_input_options *named = &p->task->run->options->inputs;
    const dc_part *part = &p->shelf.part, *old = &p->shelf.old_part;
    dc_error err;

    if (!p->catalog.entries.count)
        return;
    const char *label =
        dc_pack_is_labelled(p->options) && !p->catalog.ungrouped ? find_member(p, is_named, "cls") : NULL;
    if (label) {
        dc_error_set(&err, DC_INVALID, "the labels replace the cls members, such as %.300s", label);
        warn(p, &err);
    }
    if (old->count && old->count == part->count && old->index != part->index) {
        dc_error_set(&err, DC_INVALID,
                     "this replaces the shards of --part %" PRId64 "/%" PRId64 "; give each part its own -o",
                     old->index, old->count);
        warn(p, &err);
    }
    for (size_t i = 0; p->options->label_by_folder && i < named->path_count; i++)
        advise_on_empty_classes(p, named->paths[i]);
    advise_on_recoding(p);
    advise_on_nesting(p);
}
