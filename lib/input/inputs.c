#include "input/inputs.h"

#include <dirent.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/parse.h"
#include "base/text.h"
#include "input/braces.h"
#include "input/manifest.h"
#include "input/spelling.h"
#include "io/output.h"

typedef struct dc_file_id {
    dev_t device;
    ino_t inode;
} file_id;

typedef struct dc_seen_version {
    bool seen;
    dc_version version;
} seen_version;

typedef struct {
    dc_inputs *inputs;
    const dc_file_kind *kind;
    DC_VECTOR(dc_input) unlisted;
    bool failed, took_standard_input;
} lister;

static dc_locator locate(lister *l, const char *text)
{
    dc_locator locator;
    l->failed |= !dc_locator_of(&locator, text, &l->inputs->names);
    return locator;
}

static dc_input input_of(lister *l, dc_locator source, const char *problem)
{
    const char *kept = problem ? dc_arena_text(&l->inputs->names, problem, strlen(problem)) : NULL;
    l->failed |= problem && !kept;
    return (dc_input){source, source.name, source.name, .problem = kept};
}

static void add(lister *l, const char *path, const char *problem)
{
    l->failed |= !DC_PUSH(&l->inputs->list, input_of(l, locate(l, path), problem));
}

static void add_unlisted(lister *l, dc_locator list, const dc_error *err)
{
    l->failed |= !DC_PUSH(&l->unlisted, input_of(l, list, err->text));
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
    file_id id;
} ancestor;

static int by_id(const void *left, const void *right)
{
    const file_id *a = left, *b = right;
    if (a->device != b->device)
        return a->device < b->device ? -1 : 1;
    return (a->inode > b->inode) - (a->inode < b->inode);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* By bytes, so that every machine of a cluster agrees whatever its locale. */
static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static void add_folder(lister *l, dc_buffer *path, const struct stat *info, const ancestor *parent)
{
    ancestor self = {parent, {info->st_dev, info->st_ino}};
    struct dirent **entries;

    for (; parent; parent = parent->parent)
        if (by_id(&parent->id, &self.id) == 0)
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

/* False if it is to be taken as any other file, as is a sample's JSON for shardcat pack. */
static bool add_index(lister *l, const char *path)
{
    dc_locator source = locate(l, path);
    dc_error err;

    if (l->failed || !dc_is_named_as_index(source))
        return false;
    dc_index *index = dc_index_read(source, &l->inputs->names, &err);
    if (!index) {
        if (!l->kind->extensions && err.fault == DC_FOREIGN)
            return false;
        add_unlisted(l, source, &err);
        l->inputs->lost_indexes++;
        return true;
    }
    index->next = l->inputs->indexes;
    l->inputs->indexes = index;
    l->inputs->several = true;
    for (size_t i = 0; i < index->shard_count; i++) {
        dc_input input = input_of(l, index->shards[i].source, NULL);
        input.listed = &index->shards[i];
        l->failed |= !DC_PUSH(&l->inputs->list, input);
    }
    return true;
}

static void add_path(lister *l, const char *path)
{
    struct stat info;
    if (strcmp(path, "-") == 0) {
        add(l, path, l->took_standard_input ? "standard input can be read only once" : NULL);
        l->took_standard_input = true;
    } else if (stat(path, &info) != 0 || !S_ISDIR(info.st_mode)) {
        if (!l->kind->is_shards || !add_index(l, path))
            add(l, path, NULL); /* if it is missing, its job says so */
    } else {
        dc_buffer walked = {0};
        size_t first = l->inputs->list.count, length = strlen(path);
        l->inputs->several = true;
        dc_buffer_puts(&walked, path);
        add_folder(l, &walked, &info, NULL);
        l->failed |= walked.failed;
        for (size_t i = first; !l->failed && i < l->inputs->list.count; i++) {
            dc_input *found = &l->inputs->list.at[i];
            found->within = found->source.name + length + (found->source.name[length] == '/');
        }
        if (l->inputs->list.count == first) {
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
    size_t prefix = strlen(DC_COMMAND_PREFIX);
    lister *l = context;
    dc_locator command;

    if (strncmp(name, DC_COMMAND_PREFIX, prefix) != 0 || dc_name_exists(name))
        add_path(l, name);
    else if (!dc_locator_of_command(&command, name + prefix, &l->inputs->names) ||
             !DC_PUSH(&l->inputs->list, input_of(l, command, NULL)))
        l->failed = true;
}

/* Only the command line can name a command: a list is data. So is a name that exists, whatever is in it,
 * since a shell's * may have put it there. */
static void add_operand(lister *l, const char *operand)
{
    dc_error err;
    if (!l->kind->is_shards || dc_name_exists(operand))
        add_path(l, operand);
    else if (!dc_expand_braces(operand, add_shard, l, &err))
        add_unlisted(l, locate(l, operand), &err);
}

static void add_lines(lister *l, dc_buffer *text, bool nul)
{
    char *start = (char *)text->data + dc_utf8_bom((char *)text->data, text->size);
    dc_span rest = {start, text->size - (size_t)(start - (char *)text->data)}, line;
    const char *end = nul ? "" : memchr(rest.text, '\n', rest.length) ? "\n" : "\r";
    dc_buffer path = {0};

    while (dc_span_split(&rest, *end, &line)) {
        line.length -= !nul && dc_span_ends_in(line, "\r");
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

static void add_list(lister *l, dc_locator list, bool nul)
{
    dc_buffer text = {0};
    dc_error err;

    bool ok = dc_locator_read(list, &text, &err);
    if (ok && !nul && memchr(text.data, 0, text.size))
        ok = dc_fail(&err, DC_INVALID,
                     "the list has NUL bytes: save it as UTF-8, or give -0 if they end the names");
    if (ok && strncmp(dc_buffer_text(&text), "{\"source\":", strlen("{\"source\":")) == 0)
        ok = dc_fail(&err, DC_INVALID, "it is a report, not a list; give it to --manifest");
    if (ok)
        add_lines(l, &text, nul);
    else
        add_unlisted(l, list, &err);
    dc_buffer_free(&text);
}

/* For the latest input, which is a row. */
static void find_sharer(lister *l, dc_map *files)
{
    size_t place = l->inputs->list.count - 1, first;
    const dc_input *inputs = l->inputs->list.at;
    dc_row *row = (dc_row *)inputs[place].row;

    row->file = place;
    if (inputs[place].problem)
        return;
    if (!dc_map_get(files, inputs[place].source.name, &first)) {
        l->failed |= !dc_map_put(files, inputs[place].source.name, place);
    } else if (dc_locator_is_same(inputs[first].source, inputs[place].source)) {
        row->file = first;
        row->is_shared = ((dc_row *)inputs[first].row)->is_shared = true;
    }
}

static bool add_manifest(lister *l, const dc_limits *limits, dc_error *err)
{
    dc_manifest manifest;
    dc_map files = {0};
    bool opened = dc_manifest_open(&manifest, l->inputs, limits, err);

    if (!opened && err->fault != DC_INVALID)
        add_unlisted(l, manifest.file, err);
    for (size_t row = 0; opened && row < manifest.table.rows.count; row++) {
        dc_input input;
        if (!dc_manifest_keeps(&manifest, row))
            continue;
        l->failed |= !dc_manifest_input(&manifest, row, &input) || !DC_PUSH(&l->inputs->list, input);
        if (!l->failed)
            find_sharer(l, &files);
    }
    dc_map_free(&files);
    dc_manifest_close(&manifest);
    return opened || err->fault != DC_INVALID || dc_context(err, "%s", manifest.file.name);
}

bool dc_input_leads_to(const dc_input *input, const dc_input *next)
{
    const double longest_gap = 2, longest_run = 20; /* seconds */

    if (!input->row || !next->row || !next->row->is_shared || input->row->file != next->row->file)
        return false;
    dc_window a = input->row->segment, b = next->row->segment;
    if (!dc_given(a.end) || !dc_given(b.start))
        return false;
    double start = dc_given(a.start) ? dc_ratio_value(a.start) : 0,
           gap = dc_ratio_value(b.start) - dc_ratio_value(a.end);
    return gap >= 0 && gap <= longest_gap &&
           floor(start / longest_run) == floor(dc_ratio_value(b.start) / longest_run);
}

bool dc_input_has_segment(const dc_input *input)
{
    return input->row && dc_window_is_given(&input->row->segment);
}

dc_window dc_input_window(const dc_input *input, dc_window window)
{
    dc_window segment = input->row ? input->row->segment : window;
    return (dc_window){dc_ratio_max(segment.start, window.start), dc_ratio_min(segment.end, window.end)};
}

bool dc_input_options_check(const dc_input_options *options, dc_error *err)
{
    if (options->nul && !options->files_from.name)
        return dc_fail(err, DC_INVALID, "-0 applies to --files-from");
    bool has_table = options->manifest.name || options->takes_labels;
    if (!has_table && (dc_columns_are_given(&options->columns) || options->classes.name))
        return dc_fail(err, DC_INVALID, "--column and --classes apply to a table, such as --manifest");
    bool names_files = options->path_count || options->files_from.name;
    if (options->where && names_files && !options->has_samples)
        return dc_fail(err, DC_INVALID,
                       "--where chooses among the rows of --manifest, and a file named outside it has none");
    if (!names_files && !options->manifest.name)
        return dc_fail(err, DC_INVALID, "expected a file, a folder, or - for standard input");
    return true;
}

bool dc_inputs_list(dc_inputs *inputs, const dc_input_options *options, const dc_file_kind *kind,
                    const dc_limits *limits, dc_error *err)
{
    lister l = {.inputs = inputs, .kind = kind};
    dc_locator list = options->files_from, table = options->manifest;

    *inputs = (dc_inputs){
        .several = options->path_count > 1 || list.name || table.name, .options = options, .kind = kind};
    l.took_standard_input = dc_locator_is_standard_input(list) || dc_locator_is_standard_input(table);
    if (options->classes.name && !dc_classes_read(&inputs->classes, options->classes, limits, err))
        return false;
    for (size_t i = 0; i <= options->path_count; i++) {
        l.failed |= !DC_PUSH(&inputs->operands, inputs->list.count);
        if (i < options->path_count)
            add_operand(&l, options->paths[i]);
    }
    if (list.name)
        add_list(&l, list, options->nul);
    bool ok = !table.name || add_manifest(&l, limits, err);
    for (; inputs->unlisted < l.unlisted.count; inputs->unlisted++)
        l.failed |= !DC_PUSH(&inputs->list, l.unlisted.at[inputs->unlisted]);
    free(l.unlisted.at);
    return l.failed ? dc_fail_memory(err) : ok;
}

void dc_inputs_free(dc_inputs *inputs)
{
    free(inputs->list.at);
    free(inputs->operands.at);
    dc_index_close(inputs->indexes);
    free(inputs->versions);
    free(inputs->files.at);
    dc_classes_free(&inputs->classes);
    dc_arena_free(&inputs->names);
    *inputs = (dc_inputs){0};
}

bool dc_inputs_watch(dc_inputs *inputs, dc_error *err)
{
    inputs->versions = dc_alloc((inputs->list.count + 1) * sizeof *inputs->versions, err);
    return inputs->versions != NULL;
}

bool dc_input_open(const dc_inputs *inputs, const dc_input *input, dc_source *source, const atomic_bool *stop,
                   dc_error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    *source = DC_NO_SOURCE;
    if (input->problem)
        return dc_fail(err, DC_SYSTEM, "%s", input->problem);
    if (!dc_locator_open(source, input->source, inputs->kind->is_shards, stop, err))
        return false;
    if (!inputs->versions)
        return true;
    seen_version *first = &inputs->versions[input - inputs->list.at];
    pthread_mutex_lock(&lock);
    if (!first->seen)
        *first = (seen_version){true, source->version};
    pthread_mutex_unlock(&lock);
    return dc_source_is_still(source, first->version, err);
}

static bool note_file(dc_inputs *inputs, const char *path)
{
    struct stat info;
    int failed = strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &info) : stat(path, &info);
    return failed || DC_PUSH(&inputs->files, (file_id){info.st_dev, info.st_ino});
}

static bool find_files(dc_inputs *inputs)
{
    if (!DC_RESERVE(&inputs->files, 1))
        return false;
    for (size_t i = 0; i < inputs->list.count; i++) {
        dc_locator source = inputs->list.at[i].source;
        if (!dc_locator_is_remote(source) && !note_file(inputs, source.name))
            return false;
    }
    for (size_t i = 0; i < inputs->options->tables.count; i++)
        if (!note_file(inputs, inputs->options->tables.at[i]))
            return false;
    for (const dc_index *index = inputs->indexes; index; index = index->next)
        if (!note_file(inputs, index->source.name) || !note_file(inputs, index->places_source.name))
            return false;
    qsort(inputs->files.at, inputs->files.count, sizeof *inputs->files.at, by_id);
    return inputs->knows_files = true;
}

/* The inputs are looked at only once an output turns out to be there already. */
bool dc_inputs_check_output(dc_inputs *inputs, const char *path, dc_error *err)
{
    struct stat info;

    if (!dc_is_regular_file(path, &info))
        return true;
    if (!inputs->knows_files && !find_files(inputs))
        return dc_fail_memory(err);
    if (bsearch(&(file_id){info.st_dev, info.st_ino}, inputs->files.at, inputs->files.count, sizeof(file_id),
                by_id))
        return dc_fail(err, DC_INVALID, "%.300s is an input, and -o would replace it", path);
    return true;
}
