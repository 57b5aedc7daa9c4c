#include "tool/shardcat.h"

#include <string.h>

#include "archive/archive.h"
#include "base/text.h"
#include "cli/audit.h"
#include "cli/groups.h"
#include "field/pixels.h"
#include "image/image.h"
#include "pack/pack.h"

/* Returns what follows the equals sign, or NULL. */
static const char *parse_suffix(const char *text, dc_span *suffix)
{
    const char *equals = strchr(text += *text == '.', '=');
    *suffix = (dc_span){text, equals ? (size_t)(equals - text) : 0};
    dc_drop_suffix(suffix, dc_span_of("gz"));
    return equals && equals > text && equals[1] ? equals + 1 : NULL;
}

static bool parse_as(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_suffix_rule rule = {0};
    const char *name = parse_suffix(text, &rule.suffix);
    if (!name || !dc_decoder_by_name(name, &rule.decoder))
        return cli_expected(err, "SUFFIX=DECODER, with an image spec, a known extension, bytes or mask");
    return DC_PUSH((dc_suffix_rules *)member, rule) || dc_fail_memory(err);
}

static bool parse_handler(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_suffix_rule rule = {0};
    if (!(rule.command = parse_suffix(text, &rule.suffix)))
        return cli_expected(err, "SUFFIX=COMMAND");
    return DC_PUSH((dc_suffix_rules *)member, rule) || dc_fail_memory(err);
}

static bool parse_rename(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_span suffixes;
    dc_suffix_rule rule = {.field = parse_suffix(text, &suffixes)};

    if (!rule.field || strpbrk(rule.field, ":,;=") || !dc_utf8_valid(rule.field, strlen(rule.field)))
        return cli_expected(err, "SUFFIXES=FIELD, such as jpg,jpeg,png=image");
    while (dc_span_split(&suffixes, ',', &rule.suffix))
        if (!DC_PUSH((dc_suffix_rules *)member, rule))
            return dc_fail_memory(err);
    return true;
}

#define AT(member) offsetof(dc_shardcat_options, member)

static const cli_option field_options[] = {
    {"select", "FIELDS", cli_text, AT(sample.select),
     .help = "keep these fields, named with commas; the rest go unread"},
    {"only", "FIELDS", cli_text, AT(sample.only), .help = "decode these, and leave the rest as bytes"},
    {"raw", NULL, cli_flag, AT(sample.raw), .help = "decode nothing"},
    {"require", "FIELDS", cli_text, AT(sample.require), .help = "a sample without these is an error"},
    {"as", "SUFFIX=DECODER", parse_as, AT(sample.as),
     .help = "an image spec, an extension, bytes or mask, for fields that end so"},
    {"handler", "SUFFIX=COMMAND", parse_handler, AT(sample.handlers),
     .help = "pipe such members through a shell command first"},
    {0},
};

static const cli_option spec_options[] = {
    {"image", "SPEC", cli_choice, AT(sample.image_spec), .choices = dc_image_spec_names,
     .help = "pictures as WebDataset gives them", .needs = DC_MET_PICTURE},
    {"rename", "SUFFIXES=FIELD", parse_rename, AT(sample.renamings),
     .help = "give such fields one name in the record: jpg,png=image"},
    {0},
};

static const cli_option buffer_options[] = {
    {"buffer", "N", cli_count, AT(mixing.buffer), .code = 1,
     .help = "without an index, samples that --shuffle mixes at a time (default 1000)"},
    {"interleave", "K", cli_count, AT(mixing.interleave), .code = 1,
     .help = "and shards that it reads at once (default 8)"},
    {0},
};

static const cli_option list_options[] = {
    {"count", NULL, cli_flag, AT(count), .help = "print only the number of samples"},
    {0},
};

static void put_libraries(dc_buffer *out)
{
    dc_archive_put_versions(out);
    dc_image_put_versions(out);
}

static dc_shardcat_options options = {.sample = {.image_spec = -1, .sampling.sampler = -1}};

static int list(cli_tool *tool, int argc, char **argv)
{
    tool->examples = "  shardcat list train-000000.tar | head\n"
                     "  shardcat list --count 'train-{000000..000146}.tar'\n";
    tool->groups =
        (cli_group[]){{"Listing", list_options, &options}, CLI_SHARD_INPUTS(tool), CLI_RUNNING(tool), {0}};
    cli_begin(tool, argc, argv);
    return cli_finish(tool, dc_shardcat_list(&tool->run, &options, &tool->reporter));
}

static int make_index(cli_tool *tool, int argc, char **argv)
{
    static const cli_option output_options[] = {
        {"output", "NAME.json", cli_text, offsetof(cli_tool, run.output), .letter = 'o',
         .help = "the index; NAME.places is written beside it"},
        {0},
    };
    dc_error err;

    tool->operands = "-o NAME.json SHARD...";
    tool->examples = "  shardcat index -o train-index.json 'train-{000000..000146}.tar'\n"
                     "  shardcat index -o remote-index.json 'https://example.org/train-{000..146}.tar'\n";
    tool->groups = (cli_group[]){{"Index", output_options, tool},
                                 {NULL, cli_where_options, tool},
                                 CLI_SHARD_INPUTS(tool),
                                 {"Running", cli_run_options, tool},
                                 {0}};
    cli_begin(tool, argc, argv);
    if (!dc_shardcat_index_check(&tool->run, &err))
        return cli_misuse(tool, &err);
    return cli_finish(tool, dc_shardcat_index(&tool->run, &tool->reporter));
}

#define PACK(member) offsetof(dc_pack_options, member)

static const cli_option shard_options[] = {
    {"output", "NAME", cli_text, offsetof(cli_tool, run.output), .letter = 'o',
     .help = "numbered by %06d or {n:06}; ending in .tar, .tar.gz, .tar.bz2, .tar.xz, .tar.zst or .zip"},
    {0},
};

static const cli_option pack_options[] = {
    {"max-count", "N", cli_count, PACK(max_count), .code = 1, .help = "samples in a shard"},
    {"max-size", "BYTES", cli_bytes, PACK(max_bytes), .help = "of a shard (1G if neither is given)"},
    {"shuffle", NULL, cli_flag, PACK(shuffle), .help = "mix all the samples"},
    {"labels", "TABLE", cli_locator, PACK(labels),
     .help = "add cls from rows of a name and a label, and pack only those"},
    {"label-by-folder", NULL, cli_flag, PACK(label_by_folder),
     .help = "add cls by numbering the top folders"},
    {"format", "NAME", cli_choice, PACK(format), .choices = dc_pack_format_names, .fallback = "webdataset",
     .help = "with paddle, -o is a folder for pickled batches"},
    {0},
};

static bool parse_to(const cli_option *option, const char *text, void *member, dc_error *err)
{
    return dc_recoding_set_formats(member, text, err);
}

static const cli_option recoding_options[] = {
    {"to", "EXT,...", parse_to, PACK(recoding),
     .help = "encode each kind as its format here: mp4, webm; flac, opus, wav; jpg, png, ppm"},
    {"quality", "N", cli_quality, PACK(recoding.quality), .help = "of JPEG, 1 to 100 (default 75)"},
    {"compression", "N", cli_compression, PACK(recoding.compression), .help = "of PNG, 0 to 9 (default 6)"},
    {"as", "SUFFIX=mask|bytes", parse_as, PACK(recoding.as),
     .help = "keep such pictures' values, or leave them as they are"},
    {0},
};

static int pack(cli_tool *tool, int argc, char **argv)
{
    static dc_pack_options packing = {
        .recoding = {.quality = -1, .compression = -1, .video = {DC_UNSET_ENCODING, .stream = -1}},
        .written = cli_print_line};
    cli_option seed_options[] = {cli_seed_options[0], {0}};
    dc_error err;

    seed_options[0].help = "for the shuffle, and for random crops and flips (default 0)";
    tool->operands = "-o NAME INPUT...";
    tool->examples =
        "  shardcat pack --label-by-folder --shuffle -o 'train-%06d.tar' imagenet/train\n"
        "  shardcat pack --labels val.csv --short 256 --quality 90 -o 'val-%03d.tar' val.zip\n"
        "  shardcat pack --manifest clips.csv --to mp4 --short 256 --shuffle -o 'train-%06d.tar'\n"
        "  shardcat --raw --select jpg,cls old.tar | shardcat pack -o new.tar -\n";
    tool->groups = (cli_group[]){
        {"Shards", shard_options, tool},
        {NULL, pack_options, &packing},
        {"Re-encoding, if any of these is given (but no floats, planes or BGR)", recoding_options, &packing},
        {NULL, cli_encoding_options, &packing.recoding.video},
        {NULL, CLI_CONVERTING_AUDIO, &packing.recoding.video.audio},
        CLI_PIXELS(NULL, &packing.recoding.pixels),
        CLI_SHARD_INPUTS(tool),
        {NULL, cli_manifest_options, tool},
        {"Running", seed_options, tool},
        {NULL, cli_run_options, tool},
        CLI_PICTURE_LIMITS(tool),
        {NULL, cli_member_limit_options, &tool->run.limits},
        {0}};
    tool->run.inputs.takes_labels = true;
    cli_begin(tool, argc, argv);
    if (!dc_pack_options_finish(&packing, &tool->run, &err))
        return cli_misuse(tool, &err);
    return cli_finish(tool, dc_shardcat_pack(&tool->run, &packing, &tool->reporter));
}

static int check(cli_tool *tool, int argc, char **argv)
{
    static dc_audit_options audit;
    dc_error err;

    tool->examples = "  shardcat check --require jpg,cls 'train-{000000..000146}.tar'\n"
                     "  shardcat check --timeout 600 --resume report.jsonl -o report.jsonl shards/\n";
    tool->groups = (cli_group[]){{"Auditing", cli_audit_options, &audit},
                                 {"Fields", field_options, &options},
                                 CLI_SHARD_INPUTS(tool),
                                 CLI_RUNNING(tool),
                                 CLI_SHARD_LIMITS(tool),
                                 {0}};
    cli_begin(tool, argc, argv);
    cli_begin_audit(tool);
    if (!dc_shardcat_options_finish(&options, &tool->run, &err))
        return cli_misuse(tool, &err);
    return cli_finish_audit(tool, dc_audit_shards(&tool->run, &audit, &options.sample, &tool->reporter));
}

static int decode(cli_tool *tool, int argc, char **argv)
{
    dc_error err;
    tool->groups = (cli_group[]){{"Fields", field_options, &options},
                                 {NULL, spec_options, &options},
                                 {NULL, cli_where_options, tool},
                                 CLI_TRAINING(tool),
                                 {NULL, buffer_options, &options},
                                 CLI_PIXELS("Pixels", &options.sample.pixels),
                                 {"Clips from video, as by clipsample; without --sampler, every frame",
                                  cli_sampling_options, &options.sample.sampling},
                                 {NULL, cli_spread_options, &options.sample.sampling},
                                 {NULL, cli_start_options, &options.sample.sampling},
                                 {"Audio", cli_audio_options, &options.sample.audio},
                                 {NULL, cli_length_options, &options.sample.audio},
                                 CLI_SHARD_INPUTS(tool),
                                 CLI_DECODING_RUN(tool),
                                 CLI_SHARD_LIMITS(tool),
                                 {0}};
    cli_begin(tool, argc, argv);
    if (!dc_shardcat_options_finish(&options, &tool->run, &err) ||
        !dc_load_mean_picture(&options.sample.pixels, &tool->run.limits, &err))
        return cli_misuse(tool, &err);
    return cli_finish(tool, dc_shardcat(&tool->run, &options, &tool->reporter));
}

int main(int argc, char **argv)
{
    static const cli_command commands[] = {
        {"list", "List the members of shards.", list},
        {"index", "Note where each sample lies, for a true shuffle and equal parts.", make_index},
        {"pack", "Make shards from folders, archives, files and streams of records.", pack},
        {"check", "Decode all of each shard, and print a JSON line on its health.", check},
        {.main = decode},
    };
    static cli_tool tool = {
        .name = "shardcat",
        .operands = "SHARD...",
        .summary = "Decode the samples of WebDataset shards to records.",
        .examples =
            "  shardcat --preset imagenet-train --shuffle --seed 1 'train-{000..146}.tar'\n"
            "  shardcat --crop 224 --shuffle --seed 1 --part auto --even --batch 256 train-index.json\n"
            "  shardcat --sampler uniform --short 224 videos-000.tar | tensorcat --list\n"
            "  shardcat --select jpg,seg.png --as seg.png=mask 'pipe:gsutil cat gs://b/a.tar'\n",
        .put_libraries = put_libraries};
    tool.run.inputs.has_samples = true;
    return cli_dispatch(&tool, commands, argc, argv);
}
