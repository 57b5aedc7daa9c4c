#include "tool/imgcodec.h"
#include "cli/audit.h"
#include "cli/groups.h"

#define AT(member) offsetof(dc_imgcodec_options, member)

static bool parse_cell(const cli_option *option, const char *text, void *member, dc_error *err)
{
    return cli_int_between(text, 16, 8192, member, err);
}

static const cli_option encoding_options[] = {
    {"format", "NAME", cli_choice, AT(encoding.format), .choices = dc_encoding_names,
     .help = "unless the name in -o says"},
    {"quality", "N", cli_quality, AT(encoding.quality), .help = "of JPEG, 1 to 100 (default 75)"},
    {"compression", "N", cli_compression, AT(encoding.compression), .help = "of PNG, 0 to 9 (default 6)"},
    {0},
};

static const char *const array_layouts[] = {"hwc", "chw", NULL};

static const cli_option array_options[] = {
    {"input-layout", "NAME", cli_choice, AT(input_layout), .choices = array_layouts, .fallback = "hwc",
     .help = "of your own .npy or .safetensors"},
    {0},
};

static const cli_option epoch_options[] = {
    {"epoch", "N", cli_count, AT(epoch), .help = "varies the random choices (default: each record's own)"},
    {0},
};

static const cli_option sheet_options[] = {
    {"cell", "N", parse_cell, AT(cell), .fallback = "256", .help = "pixels along a picture's longer side"},
    {"columns", "N", cli_int, AT(columns), .code = 1,
     .help = "pictures in a row (default: for a page of about 3:2)"},
    {0},
};

static dc_imgcodec_options options = {.encoding = {-1, -1, -1}, .epoch = -1};

static int run(cli_tool *tool, dc_imgcodec_command *command)
{
    dc_error err;
    if (!dc_pixel_options_finish(&options.pixels, &err) ||
        !dc_load_mean_picture(&options.pixels, &tool->run.limits, &err))
        return cli_misuse(tool, &err);
    return cli_finish(tool, command(&tool->run, &options, &tool->reporter));
}

static int decode(cli_tool *tool, int argc, char **argv)
{
    tool->examples = "  imgcodec decode --preset imagenet-eval val/ > val.stream\n"
                     "  imgcodec decode --color keep --dtype u16 depth.png | tensorcat --stats\n";
    tool->groups = (cli_group[]){CLI_PIXELS("Pixels", &options.pixels),
                                 CLI_TRAINING(tool),
                                 CLI_FILE_INPUTS(tool),
                                 CLI_DECODING_RUN(tool),
                                 CLI_PICTURE_LIMITS(tool),
                                 {0}};
    cli_begin(tool, argc, argv);
    return run(tool, dc_imgcodec_decode);
}

static int info(cli_tool *tool, int argc, char **argv)
{
    tool->examples = "  imgcodec info photos/\n"
                     "  imgcodec info photos/ | awk -F'\\t' 'NR > 1 && $3 < 224'\n";
    tool->groups = (cli_group[]){CLI_FILE_INPUTS(tool), CLI_RUNNING(tool), CLI_PICTURE_LIMITS(tool), {0}};
    cli_begin(tool, argc, argv);
    return run(tool, dc_imgcodec_info);
}

static int check(cli_tool *tool, int argc, char **argv)
{
    static dc_audit_options audit;
    tool->examples = "  imgcodec check photos/ | jq -c 'select(.status != \"ok\")'\n"
                     "  imgcodec check --timeout 60 --resume report.jsonl -o report.jsonl photos/\n";
    tool->groups = (cli_group[]){{"Auditing", cli_audit_options, &audit},
                                 CLI_FILE_INPUTS(tool),
                                 CLI_RUNNING(tool),
                                 CLI_PICTURE_LIMITS(tool),
                                 {0}};
    cli_begin(tool, argc, argv);
    cli_begin_audit(tool);
    return cli_finish_audit(tool, dc_audit_pictures(&tool->run, &audit, &tool->reporter));
}

static int transform(cli_tool *tool, int argc, char **argv)
{
    tool->operands = "[STREAM]...";
    tool->reads_standard_input = true;
    tool->examples = "  imgcodec transform --preset imagenet-train --seed 1 pictures.stream > train.stream\n"
                     "  imgcodec transform --short 64 own.npy | tensorcat --to npy > small.npy\n";
    tool->groups = (cli_group[]){
        {"Pixels; colour, type and layout stay unless given", cli_pixel_options, &options.pixels},
        CLI_STREAM_INPUTS(tool),
        {NULL, array_options, &options},
        CLI_RUNNING(tool),
        {NULL, cli_seed_options, tool},
        {NULL, epoch_options, &options},
        CLI_PICTURE_LIMITS(tool),
        {NULL, cli_depth_limit_options, &tool->run.limits},
        {0}};
    cli_begin(tool, argc, argv);
    return run(tool, dc_imgcodec_transform);
}

static int encode(cli_tool *tool, int argc, char **argv)
{
    dc_error err;
    tool->operands = "[STREAM]...";
    tool->reads_standard_input = true;
    tool->examples = "  vread --fps 1 talk.mp4 | imgcodec encode -o 'frames/{n:04}.jpg'\n"
                     "  imgcodec encode --input-layout chw own.npy -o own.png\n";
    tool->groups = (cli_group[]){{"Encoding", encoding_options, &options},
                                 CLI_STREAM_INPUTS(tool),
                                 {NULL, array_options, &options},
                                 CLI_RUNNING(tool),
                                 CLI_PICTURE_LIMITS(tool),
                                 {NULL, cli_depth_limit_options, &tool->run.limits},
                                 {0}};
    cli_begin(tool, argc, argv);
    if (!dc_encoding_finish(&options.encoding, tool->run.output, -1, &err))
        return cli_misuse(tool, &err);
    return run(tool, dc_imgcodec_encode);
}

static int sheet(cli_tool *tool, int argc, char **argv)
{
    dc_error err;
    tool->operands = "[PICTURE|STREAM]...";
    tool->reads_standard_input = true;
    tool->examples = "  imgcodec sheet -o look.png photos/\n"
                     "  clipsample talk.mp4 | imgcodec sheet -o look.png\n";
    tool->groups = (cli_group[]){
        {"The sheet", sheet_options, &options}, {NULL, encoding_options, &options}, CLI_STREAM_INPUTS(tool),
        {NULL, array_options, &options},        {NULL, cli_manifest_options, tool}, CLI_RUNNING(tool),
        {NULL, cli_salvage_options, tool},      CLI_PICTURE_LIMITS(tool),           {0}};
    cli_begin(tool, argc, argv);
    if (!dc_encoding_finish(&options.encoding, tool->run.output, DC_PNG, &err))
        return cli_misuse(tool, &err);
    return run(tool, dc_imgcodec_sheet);
}

int main(int argc, char **argv)
{
    static const cli_command commands[] = {
        {"decode", "Decode pictures to records.", decode},
        {"encode", "Write the pictures and frames of a stream as JPEG or PNG.", encode},
        {"transform", "Resize, crop and normalise the pictures and frames of a stream.", transform},
        {"info", "List pictures' formats and sizes, from their headers.", info},
        {"check", "Decode all of each picture, and print a JSON line on its health.", check},
        {"sheet", "Make a contact sheet of pictures, or of a stream.", sheet},
        {0},
    };
    static cli_tool tool = {.name = "imgcodec",
                            .operands = "INPUT...",
                            .summary = "Decode, transform, encode and look at pictures.",
                            .examples = "  imgcodec decode --preset imagenet-eval val/ > val.stream\n"
                                        "  vread --fps 1 talk.mp4 | imgcodec encode -o 'frames/{n:04}.jpg'\n"
                                        "  clipsample talk.mp4 | imgcodec sheet -o look.png\n",
                            .put_libraries = dc_image_put_versions};
    return cli_dispatch(&tool, commands, argc, argv);
}
