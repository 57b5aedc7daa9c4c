#include "tool/tensorcat.h"
#include "cli/groups.h"

#define AT(member) offsetof(dc_tensorcat_options, member)

static const cli_option choosing_options[] = {
    {"select", "FIELDS", cli_text, AT(select), .help = "keep these fields, named with commas"},
    {"head", "N", cli_count, AT(head), .help = "stop after N records, or batches"},
    {0},
};

static bool parse_mask_fill(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_padding *padding = member;
    return padding->has_mask_fill = cli_mask_fill(option, text, &padding->mask_fill, err);
}

static const cli_option padding_options[] = {
    {"mask-fill", "N", parse_mask_fill, 0, .help = "pad masks with this, not with what they were made with"},
    {0},
};

static const cli_option form_options[] = {
    {"list", NULL, cli_flag, AT(list), .letter = 'l',
     .help = "a table of each record's tensors, as on a terminal"},
    {"json", NULL, cli_flag, AT(json), .help = "JSON Lines, with text and small tensors inline"},
    {"stats", NULL, cli_flag, AT(stats), .help = "each tensor's least, greatest, mean and deviation"},
    {"to", "FORMAT", cli_choice, AT(to), .choices = dc_tensorcat_target_names, .help = "another format"},
    {0},
};

static const char examples[] = "  clipsample videos/ | tensorcat --list\n"
                               "  tensorcat --batch 32 --drop-last clips.stream | python train.py\n"
                               "  tensorcat --select video --to npy -o 'arrays/{stem}.npy' clips.stream\n";

int main(int argc, char **argv)
{
    static dc_tensorcat_options options = {.to = -1, .head = -1};
    static cli_tool tool = {.name = "tensorcat",
                            .operands = "[STREAM]...",
                            .summary =
                                "Check, show, batch and convert streams of records, .npy and .safetensors.",
                            .examples = examples,
                            .reads_standard_input = true};
    static const cli_group groups[] = {
        {"Choosing", cli_where_options, &tool},
        {NULL, choosing_options, &options},
        {NULL, cli_batch_options, &tool.run.batch},
        {NULL, padding_options, &tool.run.batch.padding},
        {"Writing, in place of a stream", form_options, &options},
        CLI_STREAM_INPUTS(&tool),
        CLI_RUNNING(&tool),
        {NULL, cli_record_limit_options, &tool.run.limits},
        {NULL, cli_depth_limit_options, &tool.run.limits},
        {0},
    };
    dc_error err;

    tool.groups = groups;
    tool.run.inputs.has_samples = true;
    cli_begin(&tool, argc, argv);
    if (!dc_tensorcat_options_check(&options, &err))
        return cli_misuse(&tool, &err);
    return cli_finish(&tool, dc_tensorcat(&tool.run, &options, &tool.reporter));
}
