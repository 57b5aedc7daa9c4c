#include "cli/hints.h"

#include <ctype.h>
#include <string.h>

#include "base/parse.h"

#define LONGEST_WORD 40

/* Other programs' words, and what answers to them here. The first row that a tool can obey is taken. */
static const struct {
    const char *words; /* in lower case, with dashes for underscores */
    const char *needs; /* an option that the tool must have, or NULL */
    const char *hint;  /* NULL to suggest that option */
} habits[] = {
    {"ss seek from start-time start-pts start-sec", "start", NULL},
    {"to stop end-time end-pts end-sec", "end", NULL},
    {"t duration", "end", "give the time to stop at, with --end"},
    {"r rate framerate frame-rate", "fps", NULL},
    {"n num-frames nframes n-frames vframes frames:v max-frames clip-len num-frames-per-clip", "frames",
     NULL},
    {"frames num-frames nframes n-frames vframes frames:v", "index",
     "take the first N with --index 0:N, or spread them with clipsample --frames"},
    {"n limit", "head", NULL},
    {"num-clips", "clips", NULL},
    {"step frame-step dilation num-indices-between-frames", "stride", NULL},
    {"indices", "index", NULL},
    {"s size resize resolution image-size img-size", "short",
     "resize with --short, --long, --width or --height"},
    {"vf filter:v", "short", "each step has its own option, such as --fps, --short or --crop"},
    {"center-crop centre-crop", "crop", NULL},
    {"normalize normalise", "mean", "give --mean and --std, or --preset"},
    {"hflip mirror", "flip", NULL},
    {"random-horizontal-flip", "random-flip", NULL},
    {"interpolation resample sws-flags", "filter", NULL},
    {"pix-fmt mode gray grey grayscale rgb bgr", "color", NULL},
    {"dimension-order output-format channels-first", "layout", NULL},
    {"ar sr sampling-rate resample", "sample-rate", NULL},
    {"ac mono", "channels", NULL},
    {"vn audio-only", "no-video", NULL},
    {"b batch-size bs", "batch", NULL},
    {"threads workers num-workers num-threads nproc", "jobs", NULL},
    {"out outdir output-dir", "output", NULL},
    {"shard-size samples-per-shard", "max-count", "give --max-count or --max-size"},
    {"manifest csv", "labels", NULL},
    {"csv labels", "manifest", NULL},
    {"recursive r", "files-from", "a folder is always walked whole"},
    {"i input", NULL, "an input needs no option"},
    {"y overwrite force", NULL, "-o replaces a file without asking"},
    {"v", NULL, "did you mean --version?"},
    {"json", "plot", "did you mean --format json?"},
    /* Options that belong elsewhere in decant */
    {"label-by-folder labels max-count max-size", NULL, "it belongs to shardcat pack"},
    {"count", "image", "it belongs to shardcat list"},
    {"list json stats head to", NULL, "it belongs to tensorcat, which this can be piped to"},
    {"quality compression", NULL, "it belongs to imgcodec encode, which this can be piped to"},
    {"cell columns", NULL, "it belongs to imgcodec sheet"},
    {"check resume timeout", NULL, "the audits are vpts --check, imgcodec check and shardcat check"},
    {"info plot", NULL, "see vpts --info for video, and imgcodec info for pictures"},
    {"index at keyframes chunk no-video", NULL, "it belongs to vread"},
    {"sampler frames clips stride plan", NULL, "it belongs to clipsample"},
    {"short long width height crop preset dtype", "input-layout",
     "it belongs to imgcodec decode and transform"},
};

/* The same for the values of options */
static const struct {
    const char *words, *choice;
} synonyms[] = {
    {"float32 float fp32", "f32"},
    {"float16 half fp16", "f16"},
    {"bfloat16", "bf16"},
    {"uint8 byte", "u8"},
    {"uint16", "u16"},
    {"grayscale greyscale l", "gray"},
    {"rgb24", "rgb"},
    {"bgr24", "bgr"},
    {"nchw tchw channels-first", "chw"},
    {"nhwc thwc channels-last", "hwc"},
    {"ncthw", "cthw"},
    {"linear area", "bilinear"},
    {"cubic", "bicubic"},
    {"numpy", "npy"},
    {"csv tsv", "table"},
    {"ignore warn", "skip"},
    {"raise abort fail", "stop"},
};

typedef struct {
    char text[LONGEST_WORD + 1];
    const char *nearest;
    size_t apart; /* what a nearer one must be less than */
    bool tied;
} guess;

static char fold(char c)
{
    return (char)(c == '_' ? '-' : tolower((unsigned char)c));
}

static guess start_guess(const char *word)
{
    guess g = {0};
    size_t length = 0;

    word += strspn(word, "-");
    for (; length < LONGEST_WORD && word[length] && word[length] != '='; length++)
        g.text[length] = fold(word[length]);
    g.apart = length > 5 ? 3 : length > 2 ? 2 : 1;
    return g;
}

/* Letters added, dropped or changed, and neighbours swapped. */
static size_t distance(const char *name, const char *typed)
{
    size_t rows[3][LONGEST_WORD + 1] = {0}, length = strlen(typed), i = 0;

    for (size_t j = 0; j <= length; j++)
        rows[0][j] = j;
    for (; name[i]; i++) {
        size_t *row = rows[(i + 1) % 3], *above = rows[i % 3], *earlier = rows[(i + 2) % 3];
        row[0] = i + 1;
        for (size_t j = 1; j <= length; j++) {
            row[j] = DC_MIN(above[j - 1] + (fold(name[i]) != typed[j - 1]), DC_MIN(above[j], row[j - 1]) + 1);
            if (i && j > 1 && name[i] == typed[j - 2] && name[i - 1] == typed[j - 1])
                row[j] = DC_MIN(row[j], earlier[j - 2] + 1);
        }
    }
    return rows[i % 3][length];
}

static void consider(guess *g, const char *name)
{
    size_t length = strlen(g->text), apart = distance(name, g->text);

    if (apart && length > 2 && strncmp(name, g->text, length) == 0)
        apart = 1;
    g->tied |= g->nearest && apart == g->apart;
    if (apart < g->apart) {
        g->nearest = name;
        g->apart = apart;
        g->tied = false;
    }
}

bool cli_has_option(const cli_tool *tool, const char *name)
{
    for (const cli_group *group = tool->groups; group && group->options; group++)
        for (const cli_option *o = group->options; o->name; o++)
            if (strcmp(o->name, name) == 0)
                return true;
    return false;
}

static bool put_command(const cli_tool *tool, guess g, dc_buffer *out)
{
    for (const cli_command *c = tool->commands; c && c->name; c++)
        consider(&g, c->name);
    if (g.nearest)
        dc_buffer_printf(out, "; did you mean '%s %s'%s?", tool->name, g.nearest,
                         g.apart ? "" : ", with the command first");
    return g.nearest != NULL;
}

static bool put_habit(const cli_tool *tool, const char *typed, dc_buffer *out)
{
    for (size_t i = 0; i < DC_COUNT(habits); i++) {
        if (!dc_span_is_listed(dc_span_of(typed), habits[i].words, ' ') ||
            (habits[i].needs && !cli_has_option(tool, habits[i].needs)))
            continue;
        if (habits[i].hint)
            dc_buffer_printf(out, "; %s", habits[i].hint);
        else
            dc_buffer_printf(out, "; did you mean --%s?", habits[i].needs);
        return true;
    }
    return false;
}

bool cli_fail_unknown(const cli_tool *tool, const char *word, dc_error *err)
{
    guess g = start_guess(word), exact = g;
    dc_buffer hint = {0};

    exact.apart = 1;
    for (const cli_group *group = tool->groups; group->options; group++)
        for (const cli_option *o = group->options; o->name; o++)
            consider(&g, o->name);
    consider(&g, "help");
    consider(&g, "version");
    bool is_own = g.nearest && !g.apart;
    if (is_own || !(put_command(tool, exact, &hint) || put_habit(tool, g.text, &hint))) {
        if (g.nearest)
            dc_buffer_printf(&hint, "; did you mean --%s?", g.nearest);
        else
            dc_buffer_puts(&hint, "; see --help");
    }
    dc_error_set(err, DC_INVALID, "unknown option %.*s%s", (int)DC_MIN(strcspn(word, "= "), 60), word,
                 dc_buffer_text(&hint));
    dc_buffer_free(&hint);
    return false;
}

void cli_put_hint_for_choice(const char *const *choices, const char *typed, dc_buffer *out)
{
    guess g = start_guess(typed);

    for (const char *const *choice = choices; *choice; choice++) {
        consider(&g, *choice);
        for (size_t i = 0; i < DC_COUNT(synonyms); i++) {
            if (strcmp(synonyms[i].choice, *choice) == 0 &&
                dc_span_is_listed(dc_span_of(g.text), synonyms[i].words, ' ')) {
                dc_buffer_printf(out, "; did you mean %s?", *choice);
                return;
            }
        }
    }
    if (g.nearest && !g.tied)
        dc_buffer_printf(out, "; did you mean %s?", g.nearest);
}

static bool is_operand(const cli_tool *tool, const char *word)
{
    for (size_t i = 0; i < tool->run.inputs.path_count; i++)
        if (strcmp(tool->run.inputs.paths[i], word) == 0)
            return true;
    return false;
}

void cli_put_hint_for_input(const cli_tool *tool, const char *word, dc_buffer *out)
{
    guess g = start_guess(word);

    if (tool->run.output && strcmp(word, tool->run.output) == 0 && !is_operand(tool, word))
        dc_buffer_puts(out, "; make its folder first");
    if (tool->groups && !is_operand(tool, word))
        return;
    if (strcmp(word, "help") == 0 || cli_has_option(tool, word))
        dc_buffer_printf(out, "; did you mean --%s?", word);
    else if (put_command(tool, g, out) || !tool->groups)
        return;
    else if (strpbrk(word, "*?"))
        dc_buffer_puts(out, "; only a shell expands * and ?, so leave off any quotes, or name the folder");
    else if (dc_parse_ratio(dc_span_of(word), &(dc_ratio){0}))
        dc_buffer_puts(
            out,
            "; if this is an option's value, write all of that as one word, as in 224x224 or 0.5,0.5,0.5");
    else if (tool->run.inputs.path_count > 1 && !tool->run.output &&
             dc_has_extension(word, dc_record_files.extensions) && !tool->reads_standard_input)
        dc_buffer_puts(out, "; to write there, put -o before it");
}
