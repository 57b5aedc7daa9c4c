#include "audio/edits.h"

#include "base/size.h"

static int64_t samples_in(dc_ratio seconds, int rate)
{
    return dc_ratio_round(dc_ratio_mul(seconds, dc_whole(rate)));
}

static int64_t row_at(const dc_audio_edits *edits, dc_ratio time, int rate)
{
    return samples_in(dc_ratio_sub(time, edits->zero), rate);
}

dc_audio_piece dc_edit_piece(const dc_audio_edits *edits, size_t number, int rate)
{
    const dc_edit *edit = &edits->list->at[number];
    return (dc_audio_piece){row_at(edits, edit->start, rate), row_at(edits, edit->end, rate),
                            samples_in(edit->from, edits->media_rate),
                            (int)samples_in(edit->speed, edits->media_rate)};
}

dc_audio_piece dc_piece_at(const dc_audio_edits *edits, int64_t row, int rate)
{
    size_t low = 0, high = edits->list->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (row_at(edits, edits->list->at[middle].end, rate) > row)
            high = middle;
        else
            low = middle + 1;
    }
    if (low == edits->list->count)
        return (dc_audio_piece){row, INT64_MAX, .rate = 0};
    dc_audio_piece piece = dc_edit_piece(edits, low, rate);
    return piece.first <= row ? piece : (dc_audio_piece){row, piece.first, .rate = 0};
}

int64_t dc_piece_row(dc_audio_piece piece, int64_t sample, int rate)
{
    if (!piece.rate)
        return piece.end;
    int64_t rows = dc_ratio_round(dc_ratio_of(((dc_wide)sample - piece.from) * rate, piece.rate));
    return piece.first + DC_CLAMP(rows, 0, piece.end - piece.first);
}

int64_t dc_edits_end(const dc_audio_edits *edits, int64_t media_end, int rate)
{
    dc_audio_piece last = dc_edit_piece(edits, edits->list->count - 1, rate);
    int64_t end = row_at(edits, edits->list->end, rate);
    return last.end < end ? end : dc_piece_row(last, media_end, rate);
}
