#include "cli/views.h"

#include <string.h>

#include "base/parse.h"
#include "cli/groups.h"

#define LONGEST_NAME 64
#define MOST_STACKED 4096

#define IMAGENET_VALUES "--layout chw --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225"
#define IMAGENET_TRAIN "--random-resized-crop 224 --random-flip " IMAGENET_VALUES
#define CLIP_VALUES                                                                                          \
    "--layout chw --mean 0.48145466,0.4578275,0.40821073 --std 0.26862954,0.26130258,0.27577711"

const char *const cli_preset_names[] = {"imagenet-eval",  "imagenet-train", "clip-eval", "clip-train", "deit",
                                        "torchvision-v2", "simclr",         "dino",      "help",       NULL};

/* In the order of those names. Only a value may be quoted. */
static const char *const presets[] = {
    "--short 256 --crop 224 --crop-round even " IMAGENET_VALUES,
    IMAGENET_TRAIN,
    "--filter bicubic --short 224 --crop 224 --crop-round even " CLIP_VALUES,
    "--filter bicubic --random-resized-crop 224 --crop-area 0.9:1 " CLIP_VALUES,
    IMAGENET_TRAIN " --filter bicubic --augment rand-m9-mstd0.5-inc1 --fill 124,116,104"
                   " --random-erase 0.25 --erase-fill noise",
    "--random-resized-crop 176 --random-flip --augment trivial --random-erase 0.1 " IMAGENET_VALUES,
    IMAGENET_TRAIN " --view view:2 --augment 'jitter=0.8,0.8,0.8,0.2@0.8 gray@0.2 blur=0.1:2@0.5'",
    "--filter bicubic --random-flip --augment 'jitter=0.4,0.4,0.2,0.1@0.8 gray@0.2' " IMAGENET_VALUES
    " --view global1 --random-resized-crop 224 --crop-area 0.4:1 --augment blur=0.1:2"
    " --view global2 --random-resized-crop 224 --crop-area 0.4:1 --augment 'blur=0.1:2@0.1 solarize=128@0.2'"
    " --view local:8 --random-resized-crop 96 --crop-area 0.05:0.4 --augment blur=0.1:2@0.5",
};

static dc_arena words; /* which last as long as the process */

static bool is_name(dc_span name)
{
    static const char allowed[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.";
    return dc_in_range(name.length, 1, LONGEST_NAME) && strspn(name.text, allowed) == name.length;
}

bool cli_view(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_pixel_options *all = member, view = *all;
    dc_span count = dc_span_of(text), name;

    dc_span_split(&count, ':', &name);
    if (!is_name(name) || (count.text && !cli_int_between(count.text, 1, MOST_STACKED, &view.stack, err)))
        return cli_expected(
            err, "a name of letters, digits, _, - and ., and perhaps a count up to %d, as in local:8",
            MOST_STACKED);
    for (size_t i = 0; i < all->views.count; i++)
        if (dc_span_is(name, all->views.at[i].name))
            return dc_fail(err, DC_INVALID, "there is a view of that name already");
    memset(&view.views, 0, sizeof view.views);
    view.box = (dc_box){0}; /* the common one is taken later, since a table's row may replace it */
    view.common_augment = all->augment;
    view.augment = (dc_augmentation){0};
    view.name = dc_arena_text(&words, name.text, name.length);
    all->open_views = 1;
    return (view.name && DC_PUSH(&all->views, view)) || dc_fail_memory(err);
}

bool cli_parse_into(const cli_group *group, const cli_option *option, const char *text, void **member,
                    dc_error *err)
{
    dc_pixel_options *all = group->members;
    bool is_of_a_view =
        group->options == cli_pixel_options && option->parse != cli_view && option->parse != cli_preset;
    /* There is one decode, so its options are the same for all. */
    bool is_of_all = group->options == cli_decoding_options;
    size_t count = is_of_all ? all->views.count : is_of_a_view ? all->open_views : 0;

    *member = (char *)group->members + option->offset;
    if ((!count || is_of_all) && !option->parse(option, text, *member, err))
        return false;
    for (; count; count--) {
        *member = (char *)&all->views.at[all->views.count - count] + option->offset;
        if (!option->parse(option, text, *member, err))
            return false;
    }
    return true;
}

static _Noreturn void print_presets(void)
{
    dc_buffer text = {0};

    for (size_t i = 0; i < DC_COUNT(presets); i++)
        dc_buffer_printf(&text, "%-15s %s\n", cli_preset_names[i], presets[i]);
    cli_answer(&text);
}

static const char *take_word(const char **rest)
{
    const char *word = *rest + (**rest == '\'');
    size_t length = strcspn(word, word == *rest ? " " : "'");

    *rest = word + length + (word != *rest);
    *rest += strspn(*rest, " ");
    return dc_arena_text(&words, word, length);
}

/* A preset's normalising gives way to a type or a file that cannot go with it. */
static void mark_values(dc_pixel_options *all)
{
    dc_pixel_options *end = all->open_views ? all->views.at + all->views.count : all + 1;

    for (dc_pixel_options *o = end - DC_MAX(all->open_views, 1); o < end; o++)
        o->mean.from_preset = o->std.from_preset = true;
}

static bool apply_next(dc_pixel_options *all, const char **rest, dc_error *err)
{
    const char *name = take_word(rest), *value = "";
    const cli_option *o = cli_pixel_options;
    void *member;

    while (name && strcmp(o->name, name + strlen("--")) != 0)
        o++;
    if (name && o->value)
        value = take_word(rest);
    if (!name || !value)
        return dc_fail_memory(err);
    if (!cli_parse_into(&(cli_group){NULL, cli_pixel_options, all}, o, value, &member, err))
        return false;
    if (strcmp(o->name, "std") == 0)
        mark_values(all);
    return true;
}

bool cli_preset(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_pixel_options *all = member;
    int preset;

    if (!cli_choice(option, text, &preset, err))
        return false;
    if (preset == DC_COUNT(presets))
        print_presets();
    bool has_views = strstr(presets[preset], "--view") != NULL;
    if (has_views && all->views.count)
        return dc_fail(err, DC_INVALID, "it has views of its own, so it must come before any other view");
    for (const char *rest = presets[preset]; *rest;)
        if (!apply_next(all, &rest, err))
            return false;
    if (has_views)
        all->open_views = all->views.count;
    return true;
}
