#include "record/wav.h"

#include "base/parse.h"
#include "base/size.h"

#define HEADER_BYTES 58
#define FLOAT_FORMAT 3

static const dc_tensor *find_audio(const dc_record *record, const char *field, dc_error *err)
{
    const dc_tensor *found = NULL;
    for (size_t i = 0; i < record->tensors.count; i++) {
        const dc_tensor *tensor = &record->tensors.at[i];
        if (!dc_record_kind_is(record, tensor->name, "audio") ||
            (field && tensor != dc_record_tensor(record, field, NULL)))
            continue;
        if (found) {
            dc_error_set(err, DC_INVALID, "it has several audio fields; choose one with --select");
            return NULL;
        }
        found = tensor;
    }
    if (!found)
        dc_error_set(err, DC_ABSENT, "it holds no audio; read a video with --audio");
    return found;
}

static bool check(const dc_record *record, const dc_tensor *audio, uint64_t *rate, dc_error *err)
{
    const char *stated = dc_record_get(record, audio->name, "sample_rate");
    int64_t channels = audio->rank >= 2 ? audio->sides[audio->rank - 1] : 0;

    if (audio->type != DC_F32 || !dc_in_range(channels, 1, UINT8_MAX))
        return dc_fail(err, DC_INVALID, "%.100s is not F32 with a last axis of channels", audio->name);
    if (!stated || !dc_parse_unsigned(dc_span_of(stated), rate) || !dc_in_range(*rate, 1, (1 << 22) - 1))
        return dc_fail(err, DC_INVALID, "%.100s has no single sample rate", audio->name);
    return true;
}

bool dc_find_audio(const dc_record *record, const char *field, dc_record_audio *audio, dc_error *err)
{
    const dc_tensor *tensor = find_audio(record, field, err);
    uint64_t rate;

    if (!tensor || !check(record, tensor, &rate, err))
        return false;
    *audio = (dc_record_audio){tensor, (int)rate, (int)tensor->sides[tensor->rank - 1]};
    return true;
}

void dc_put_wav_start(int sample_rate, int channel_count, size_t bytes, dc_buffer *out)
{
    uint64_t rate = (uint64_t)sample_rate, channels = (uint64_t)channel_count, row = channels * sizeof(float);

    dc_buffer_puts(out, "RIFF");
    dc_buffer_put_le(out, 4, HEADER_BYTES - 8 + bytes);
    dc_buffer_puts(out, "WAVEfmt ");
    dc_buffer_put_le(out, 4, 18);
    dc_buffer_put_le(out, 2, FLOAT_FORMAT);
    dc_buffer_put_le(out, 2, channels);
    dc_buffer_put_le(out, 4, rate);
    dc_buffer_put_le(out, 4, rate * row);
    dc_buffer_put_le(out, 2, row);
    dc_buffer_put_le(out, 2, 32);
    dc_buffer_put_le(out, 2, 0);
    dc_buffer_puts(out, "fact");
    dc_buffer_put_le(out, 4, 4);
    dc_buffer_put_le(out, 4, bytes / row);
    dc_buffer_puts(out, "data");
    dc_buffer_put_le(out, 4, bytes);
}

const dc_tensor *dc_put_wav_header(const dc_record *record, const char *field, dc_buffer *out, dc_error *err)
{
    dc_record_audio audio;

    if (!dc_find_audio(record, field, &audio, err))
        return NULL;
    if (audio.tensor->bytes > DC_WAV_MOST_BYTES) {
        dc_error_set(err, DC_LIMIT, "a WAV file holds at most 4 GiB");
        return NULL;
    }
    dc_put_wav_start(audio.rate, audio.channels, audio.tensor->bytes, out);
    return audio.tensor;
}
