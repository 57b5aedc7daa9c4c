#include "input/inputs.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/parse.h"
#include "base/text.h"
#include "input/braces.h"
#include "input/manifest.h"
#include "input/spelling.h"
#include "io/source.h"

#define VIDEO_EXTENSIONS "mp4 m4v mov mkv webm avi ogv mpg mpeg wmv h264 hevc mjpeg ts m2ts mts flv 3gp y4m"

const dc_file_kind dc_video_files = {"video", VIDEO_EXTENSIONS, false};
const dc_file_kind dc_media_files = {"video or sound",
                                     VIDEO_EXTENSIONS " wav flac mp3 m4a aac ogg opus wma aiff sox", false};
const dc_file_kind dc_picture_files = {
    "picture",
    "jpg jpeg jpe jfif png apng webp gif bmp dib tif tiff pbm pgm ppm pnm avif qoi jp2 j2k jpc jpf jpx j2c "
    "pcx sgi bw rgb rgba ras tga icb vda vst ico dds psd xbm xpm",
    false};
const dc_file_kind dc_record_files = {"tensor", "safetensors npy stream", false};

const dc_file_kind dc_shard_files = {"shard", "tar tgz tar.gz tar.bz2 tar.xz tar.zst zip", true};

typedef struct {
    dc_inputs *inputs;
    const dc_file_kind *kind;
    dc_part part;
    bool failed, took_standard_input;
} lister;

bool dc_has_extension(const char *path, const char *extensions)
{
    size_t length = strlen(path);
    dc_span rest = dc_span_of(extensions), extension;
    while (dc_span_split(&rest, ' ', &extension)) {
        const char *tail = length > extension.length ? path + length - extension.length : NULL;
        if (tail && tail[-1] == '.' && dc_span_is_like((dc_span){tail, extension.length}, extension))
            return true;
    }
    return false;
}

static const char *keep(lister *l, const char *text)
{
    const char *copy = text ? dc_arena_text(&l->inputs->names, text, strlen(text)) : NULL;
    l->failed |= text && !copy;
    return copy;
}

static bool takes_next(lister *l)
{
    int64_t number = (int64_t)l->inputs->total++;
    return !l->part.count || number % l->part.count == l->part.index;
}

static void keep_input(lister *l, const char *path, const char *problem)
{
    path = keep(l, path);
    l->failed |= !DC_PUSH(&l->inputs->list, (dc_input){path, path, path, .problem = keep(l, problem)});
}

static void add(lister *l, const char *path, const char *problem)
{
    if (takes_next(l))
        keep_input(l, path, problem);
}

static void add_system_problem(lister *l, const char *path)
{
    dc_error err;
    dc_error_from_errno(&err);
    add(l, path, err.text);
}

/* The folders being walked, so that a link back to one of them is not followed for ever. */
typedef struct ancestor {
    const struct ancestor *parent;
    dev_t device;
    ino_t inode;
} ancestor;

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* By bytes, so that every machine of a cluster agrees whatever its locale. */
static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static void add_folder(lister *l, dc_buffer *path, const struct stat *facts, const ancestor *parent)
{
    ancestor self = {parent, facts->st_dev, facts->st_ino};
    struct dirent **entries;

    for (; parent; parent = parent->parent)
        if (parent->device == self.device && parent->inode == self.inode)
            return;
    int count = scandir(dc_buffer_text(path), &entries, is_visible, by_name);
    if (count < 0) {
        add_system_problem(l, dc_buffer_text(path));
        return;
    }
    if (path->data[path->size - 1] != '/')
        dc_buffer_putc(path, '/');
    size_t length = path->size;
    for (int i = 0; i < count; i++) {
        struct stat inner;
        path->size = length;
        dc_buffer_puts(path, entries[i]->d_name);
        const char *name = dc_buffer_text(path);
        if (entries[i]->d_type != DT_REG && stat(name, &inner) == 0 && S_ISDIR(inner.st_mode))
            add_folder(l, path, &inner, &self);
        else if (l->kind->extensions ? dc_has_extension(name, l->kind->extensions)
                                     : entries[i]->d_type != DT_DIR)
            add(l, name, NULL);
        else if (entries[i]->d_type == DT_DIR)
            add_system_problem(l, name);
        free(entries[i]);
    }
    free(entries);
}

static void add_path(lister *l, const char *path)
{
    struct stat facts;
    if (strcmp(path, "-") == 0) {
        add(l, path, l->took_standard_input ? "standard input can be read only once" : NULL);
        l->took_standard_input = true;
    } else if (dc_is_url(path) || stat(path, &facts) != 0 || !S_ISDIR(facts.st_mode)) {
        add(l, path, NULL); /* if it is missing, its job says so */
    } else {
        dc_buffer walked = {0};
        size_t before = l->inputs->total, first = l->inputs->list.count, length = strlen(path);
        l->inputs->several = true;
        dc_buffer_puts(&walked, path);
        add_folder(l, &walked, &facts, NULL);
        l->failed |= walked.failed;
        for (size_t i = first; !l->failed && i < l->inputs->list.count; i++) {
            dc_input *found = &l->inputs->list.at[i];
            found->within = found->path + length + (found->path[length] == '/');
        }
        if (l->inputs->total == before) {
            dc_buffer_clear(&walked);
            dc_buffer_printf(&walked, "the folder has no %s files", l->kind->noun);
            if (l->kind->extensions)
                dc_buffer_printf(&walked, " (%s)", l->kind->extensions);
            if (l->kind == &dc_shard_files)
                dc_buffer_puts(&walked, "; shardcat pack makes them");
            add(l, path, dc_buffer_text(&walked));
        }
        dc_buffer_free(&walked);
    }
}

static void add_shard(void *context, const char *name)
{
    static const char prefix[] = "pipe:";
    lister *l = context;
    size_t before = l->inputs->list.count;

    if (strncmp(name, prefix, strlen(prefix)) != 0) {
        add_path(l, name);
        return;
    }
    add(l, name, NULL);
    if (l->inputs->list.count > before && !l->failed)
        l->inputs->list.at[before].command = l->inputs->list.at[before].path + strlen(prefix);
}

/* Only the command line can name a command: a list is data. A file that has braces in its name is taken as it
 * is. */
static void add_operand(lister *l, const char *operand)
{
    dc_error err;
    if (!l->kind->is_shards || (strncmp(operand, "pipe:", 5) != 0 && access(operand, F_OK) == 0))
        add_path(l, operand);
    else if (!dc_expand_braces(operand, add_shard, l, &err))
        keep_input(l, operand, err.text);
}

static void add_lines(lister *l, dc_buffer *text, bool nul)
{
    char *start = (char *)text->data + dc_utf8_bom((char *)text->data, text->size);
    dc_span rest = {start, text->size - (size_t)(start - (char *)text->data)}, line;
    const char *end = nul ? "" : memchr(rest.text, '\n', rest.length) ? "\n" : "\r";
    dc_buffer path = {0};

    while (dc_span_split(&rest, *end, &line)) {
        line.length -= !nul && line.length && line.text[line.length - 1] == '\r';
        if (!(nul ? line.length : dc_span_trim(line).length))
            continue;
        dc_buffer_clear(&path);
        dc_buffer_append(&path, line.text, line.length);
        if (!nul)
            dc_respell_path(&path);
        l->failed |= path.failed;
        add_path(l, dc_buffer_text(&path));
    }
    dc_buffer_free(&path);
}

static void add_list(lister *l, const char *path, bool nul)
{
    dc_source source;
    dc_buffer text = {0};
    dc_error err;

    bool ok = dc_source_open(&source, path, NULL, &err) && dc_source_read_all(&source, SIZE_MAX, &text, &err);
    dc_source_close(&source);
    if (ok && !nul && memchr(text.data, 0, text.size))
        ok = dc_fail(&err, DC_INVALID,
                     "the list has NUL bytes: save it as UTF-8, or give -0 if they end the names");
    if (ok && strncmp(dc_buffer_text(&text), "{\"source\":", strlen("{\"source\":")) == 0)
        ok = dc_fail(&err, DC_INVALID,
                     "it is a report, not a list; take the good files' names with jq -r 'select(.status | "
                     "IN(\"ok\", \"warning\")).source'");
    if (ok)
        add_lines(l, &text, nul);
    else
        keep_input(l, path, err.text); /* in every part, since each has lost its inputs */
    dc_buffer_free(&text);
}

static void add_manifest(lister *l, const char *path, const dc_limits *limits)
{
    dc_manifest manifest;
    dc_error err;

    if (!dc_manifest_open(&manifest, path, limits, &err))
        keep_input(l, path, err.text);
    for (size_t row = 0; row < manifest.table.rows.count; row++) {
        dc_input input;
        if (takes_next(l))
            l->failed |= !dc_manifest_input(&manifest, row, &l->inputs->names, &input) ||
                         !DC_PUSH(&l->inputs->list, input);
    }
    dc_manifest_close(&manifest);
}

bool dc_input_has_segment(const dc_input *input)
{
    return input->row && (dc_given(input->row->segment.start) || dc_given(input->row->segment.end));
}

dc_window dc_input_window(const dc_input *input, dc_window window)
{
    dc_window segment = input->row ? input->row->segment : window;
    if (dc_given(segment.start) &&
        (!dc_given(window.start) || dc_ratio_compare(segment.start, window.start) > 0))
        window.start = segment.start;
    if (dc_given(segment.end) && (!dc_given(window.end) || dc_ratio_compare(segment.end, window.end) < 0))
        window.end = segment.end;
    return window;
}

bool dc_input_options_check(const dc_input_options *options, dc_error *err)
{
    if (options->nul && !options->files_from)
        return dc_fail(err, DC_INVALID, "-0 applies to --files-from");
    if (!options->path_count && !options->files_from && !options->manifest)
        return dc_fail(err, DC_INVALID, "expected a file, a folder, or - for standard input");
    return true;
}

bool dc_inputs_list(dc_inputs *inputs, const dc_input_options *options, const dc_file_kind *kind,
                    const dc_limits *limits, dc_error *err)
{
    lister l = {.inputs = inputs, .kind = kind, .part = options->part};

    *inputs = (dc_inputs){.several = options->path_count > 1 || options->files_from || options->manifest};
    l.took_standard_input = (options->files_from && strcmp(options->files_from, "-") == 0) ||
                            (options->manifest && strcmp(options->manifest, "-") == 0);
    for (size_t i = 0; i < options->path_count; i++)
        add_operand(&l, options->paths[i]);
    if (options->files_from)
        add_list(&l, options->files_from, options->nul);
    if (options->manifest)
        add_manifest(&l, options->manifest, limits);
    return !l.failed || dc_fail_memory(err);
}

void dc_inputs_free(dc_inputs *inputs)
{
    free(inputs->list.at);
    dc_arena_free(&inputs->names);
    *inputs = (dc_inputs){0};
}
