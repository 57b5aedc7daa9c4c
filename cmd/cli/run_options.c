/* The options for inputs, running, limits, time and audio. */
#include <inttypes.h>
#include <string.h>

#include "base/parse.h"
#include "cli/groups.h"
#include "field/audio.h"

#define MOST_JOBS 4096
#define LEAST_RATE 100
#define MOST_RATE 1536000

static bool parse_part(const cli_option *option, const char *text, void *member, dc_error *err)
{
    if (strcmp(text, "auto") == 0)
        return dc_part_from_environment(member, err);
    return dc_parse_part(text, member) || cli_expected(err, "I/N with I from 0 to N-1, such as 0/8, or auto");
}

static bool parse_column(const cli_option *option, const char *text, void *member, dc_error *err)
{
    return dc_columns_set(member, text, err);
}

static bool parse_where(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_where **where = member;

    if (*where)
        return cli_expected(err, "one expression; join several with 'and'");
    *where = dc_where_compile(text, err);
    return *where != NULL;
}

static bool parse_seed(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_seed *seed = member;
    seed->given = dc_parse_unsigned(dc_span_of(text), &seed->value);
    return seed->given || cli_expected(err, "a whole number from 0 to %" PRIu64, UINT64_MAX);
}

static bool parse_jobs(const cli_option *option, const char *text, void *member, dc_error *err)
{
    return cli_int_between(text, 1, MOST_JOBS, member, err);
}

static bool parse_max_errors(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_max_errors *limit = member;
    dc_span number = dc_span_of(text);

    limit->is_percent = number.length && text[number.length - 1] == '%';
    number.length -= limit->is_percent;
    bool ok = dc_parse_ratio(number, &limit->most) && limit->most.num >= 0;
    if (ok && (limit->is_percent ? dc_ratio_compare(limit->most, dc_whole(100)) <= 0 : limit->most.den == 1))
        return true;
    return cli_expected(err, "a count from 0, or a share such as 5%%");
}

bool cli_header(const cli_option *option, const char *text, void *member, dc_error *err)
{
    return dc_headers_add(member, text, err);
}

const cli_option cli_network_options[] = {
    {"header", "'NAME: VALUE'|@FILE", cli_header, offsetof(dc_network_options, headers),
     .help = "send this to each URL's own host, and to no other"},
    {"retry-seconds", "TIME", cli_time, offsetof(dc_network_options, retry_seconds), .fallback = "600",
     .help = "the longest wait for a server"},
    {0},
};

const cli_option cli_cache_options[] = {
    {"cache", "DIR", cli_text, offsetof(dc_network_options, cache),
     .help = "keep remote shards there, for later epochs and runs"},
    {"cache-size", "BYTES", cli_bytes, offsetof(dc_network_options, cache_bytes),
     .help = "drop the least recently used beyond this (default 100G)"},
    {0},
};

#define AT(member) offsetof(cli_tool, member)

const cli_option cli_input_options[] = {
    {"files-from", "LIST", cli_locator, AT(run.inputs.files_from),
     .help = "also read the inputs named in LIST, one a line"},
    {"null", NULL, cli_flag, AT(run.inputs.nul), .letter = '0', .help = "names in that list end with NUL"},
    {"part", "I/N|auto", parse_part, AT(run.inputs.part),
     .help = "take inputs I, I+N, I+2N, ..., from 0; auto asks torchrun, mpirun or srun"},
    {0},
};

/* A tool that takes a manifest can meet this limit in it. */
#define DEPTH_LIMIT(limits)                                                                                  \
    {                                                                                                        \
        "limit-depth", "N", cli_count, (limits) + offsetof(dc_limits, depth), .fallback = "256", .code = 3,  \
                                                                              .help = "deepest JSON"         \
    }

const cli_option cli_manifest_options[] = {
    {"manifest", "TABLE", cli_locator, AT(run.inputs.manifest),
     .help = "also read those in a CSV, TSV or JSON Lines table: path, start, end, key, label"},
    {"column", "NAME=COLUMN", parse_column, AT(run.inputs.columns),
     .help =
         "which is path, start, end, duration, key, label, text or box: a heading, a number or a {template}"},
    {"classes", "FILE", cli_locator, AT(run.inputs.classes),
     .help = "number word labels by its lines, or by an index from pack"},
    {"where", "EXPRESSION", parse_where, AT(run.inputs.where),
     .help = "keep the rows that this jq expression finds true: '.end - .start > 2'"},
    DEPTH_LIMIT(AT(run.limits)),
    {0},
};

const cli_option cli_where_options[] = {
    {"where", "EXPRESSION", parse_where, AT(run.inputs.where),
     .help = "keep what this jq expression finds true of the key and fields: '.json.score > 5'"},
    {0},
};

const cli_option cli_seed_options[] = {
    {"seed", "N", parse_seed, AT(run.seed),
     .help = "fix every random choice; otherwise a seed is drawn and recorded"},
    {0},
};

const cli_option cli_output_options[] = {
    {"output", "FILE", cli_text, AT(run.output), .letter = 'o',
     .help = "write FILE, whole or not at all; with {n}, {key}, {stem}, {i}, {index}, {seconds} or {label} "
             "in it, a file for each result"},
    {"skip-existing", NULL, cli_flag, AT(run.skip_existing),
     .help = "leave out each input whose file is there"},
    {0},
};

const cli_option cli_run_options[] = {
    {"jobs", "N", parse_jobs, AT(run.jobs), .letter = 'j', .help = "threads (default: the CPUs allowed)"},
    {"memory", "BYTES", cli_bytes, AT(run.memory), .fallback = "1G", .help = "for records in flight"},
    {"on-error", "WHAT", cli_choice, AT(run.on_error), .choices = dc_on_error_names, .fallback = "continue",
     .help = "after a bad input"},
    {"max-errors", "N|P%", parse_max_errors, AT(run.max_errors),
     .help = "fail once more are bad, in all or of the last 1000 (with --repeat, 50%)"},
    {"progress", NULL, cli_flag, AT(progress),
     .help = "show progress even where standard error is not a terminal"},
    {"quiet", NULL, cli_flag, AT(quiet), .letter = 'q', .help = "never show progress"},
    {0},
};

const cli_option cli_salvage_options[] = {
    {"salvage", NULL, cli_flag, AT(run.salvage),
     .help = "give what can be read of a damaged input, marked as damaged"},
    {0},
};

const cli_option cli_picture_limit_options[] = {
    {"limit-pixels", "N", cli_pixels, offsetof(dc_limits, pixels), .fallback = "256M",
     .help = "largest picture"},
    {0},
};

const cli_option cli_member_limit_options[] = {
    {"limit-member", "BYTES", cli_bytes, offsetof(dc_limits, member), .fallback = "2G",
     .help = "largest member, once inflated"},
    {0},
};

const cli_option cli_record_limit_options[] = {
    {"limit-record", "BYTES", cli_bytes, offsetof(dc_limits, record), .fallback = "4G",
     .help = "largest record"},
    {"limit-header", "BYTES", cli_bytes, offsetof(dc_limits, header), .fallback = "16M",
     .help = "largest header"},
    {0},
};

const cli_option cli_depth_limit_options[] = {DEPTH_LIMIT(0), {0}};

const cli_option cli_window_options[] = {
    {"start", "TIME", cli_time, offsetof(dc_window, start),
     .help = "from this time: 1.5, 1:02:03.5 or 1001/30000"},
    {"end", "TIME", cli_time, offsetof(dc_window, end), .help = "up to this time, but not including it"},
    {0},
};

const cli_option cli_stream_options[] = {
    {"stream", "N", cli_int, 0, .help = "the container's stream N (default: the best video)"},
    {0},
};

static bool parse_rate(const cli_option *option, const char *text, void *member, dc_error *err)
{
    size_t rate;
    if (!dc_parse_size(dc_span_of(text), 1000, &rate) || rate < LEAST_RATE || rate > MOST_RATE)
        return cli_expected(err, "samples a second, from %d to %d", LEAST_RATE, MOST_RATE);
    *(int *)member = (int)rate;
    return true;
}

static bool parse_channels(const cli_option *option, const char *text, void *member, dc_error *err)
{
    return cli_int_between(text, 1, DC_MOST_CHANNELS, member, err);
}

bool cli_audio_stream(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_audio_options *audio = member;
    return audio->has_stream = cli_int(option, text, &audio->stream, err);
}

const cli_option cli_audio_options[] = {
    {"audio", NULL, cli_flag, offsetof(dc_audio_options, wanted),
     .help = "add the audio that plays during the frames", .needs = DC_MET_AUDIO},
    {"audio-stream", "N", cli_audio_stream, 0, .help = "the container's stream N (default: the best audio)",
     .needs = DC_MET_AUDIO},
    {"sample-rate", "HZ", parse_rate, offsetof(dc_audio_options, rate), .help = "resample it",
     .needs = DC_MET_AUDIO},
    {"channels", "N", parse_channels, offsetof(dc_audio_options, channels),
     .help = "mix it to N channels, at the same level", .needs = DC_MET_AUDIO},
    {0},
};

const cli_option cli_length_options[] = {
    {"audio-seconds", "S", cli_duration, offsetof(dc_audio_options, seconds),
     .help = "cut or pad it to this length in each record", .needs = DC_MET_AUDIO},
    {"random-start", NULL, cli_flag, offsetof(dc_audio_options, random_start),
     .help = "draw where that lies, in audio without frames", .needs = DC_MET_AUDIO_WINDOW},
    {0},
};

static bool parse_skip(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_order_options *order = member;
    order->resumes = dc_parse_int(dc_span_of(text), &order->skip) && order->skip >= 0;
    return order->resumes || cli_expected(err, "a position from 0 up");
}

static bool parse_steps(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_part *steps = member;
    dc_span stride = dc_span_of(text), first;

    dc_span_split(&stride, '/', &first);
    bool is_pair = stride.text && dc_parse_int(first, &steps->index) && dc_parse_int(stride, &steps->count);
    if (!is_pair || steps->index < 0 || steps->count < 1)
        return cli_expected(err, "I/N with I from 0 and N from 1, such as 1/4");
    return true;
}

static bool parse_weights(const cli_option *option, const char *text, void *member, dc_error *err)
{
    dc_weights *weights = member;
    bool has_some = false;
    dc_ratio weight;

    weights->count = 0;
    for (dc_span rest = dc_span_of(text), word; dc_span_split(&rest, ',', &word);) {
        if (!dc_parse_ratio(dc_span_trim(word), &weight) || weight.num < 0)
            return cli_expected(err, "a number from 0 up for each input, such as 3,1");
        if (!DC_PUSH(weights, dc_ratio_value(weight)))
            return dc_fail_memory(err);
        has_some |= weight.num > 0;
    }
    return has_some || cli_expected(err, "some weight above 0");
}

const cli_option cli_order_options[] = {
    {"shuffle", NULL, cli_flag, offsetof(dc_order_options, shuffle),
     .help = "in an order that the seed and the epoch decide"},
    {"epoch", "N", cli_count, offsetof(dc_order_options, epoch), .fallback = "0",
     .help = "varies that order, and every other random choice"},
    {"repeat", NULL, cli_flag, offsetof(dc_order_options, repeat),
     .help = "that epoch and the later ones, without end"},
    {"skip", "N", parse_skip, 0, .help = "resume at position N, decoding nothing before it"},
    {"even", NULL, cli_flag, offsetof(dc_order_options, even),
     .help = "as many records in every part, with positions that resume on any number of parts"},
    {"steps", "I/N", parse_steps, offsetof(dc_order_options, steps),
     .help = "of an even part, only batches (or records) I, I+N, I+2N, ..."},
    {"weights", "W,W,...", parse_weights, offsetof(dc_order_options, weights),
     .help = "with --repeat, mix the inputs in these proportions"},
    {"describe", NULL, cli_flag, offsetof(dc_order_options, describe),
     .help = "print the order's ID and length as JSON, and decode nothing"},
    {"order-id", "ID|-", cli_text, offsetof(dc_order_options, id),
     .help = "state the order's ID in each record, and refuse any order but this"},
    {0},
};

static bool parse_copies(const cli_option *option, const char *text, void *member, dc_error *err)
{
    return cli_int_between(text, 1, 4096, member, err);
}

const cli_option cli_copy_options[] = {
    {"copies", "N", parse_copies, offsetof(cli_tool, run.copies),
     .help = "N records from each decode, each with its own draws"},
    {0},
};

const cli_option cli_batch_options[] = {
    {"batch", "N", cli_count, offsetof(dc_batch_options, size), .code = 1,
     .help = "stack N records on a new leading axis"},
    {"drop-last", NULL, cli_flag, offsetof(dc_batch_options, drop_last),
     .help = "leave out a last batch that is short"},
    {"pad-batch", NULL, cli_flag, offsetof(dc_batch_options, padding.wanted),
     .help = "pad unequal shapes with zeros, and add FIELD:shape"},
    {0},
};
