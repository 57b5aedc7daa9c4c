/* What shardcat pack reads: tables of labels, and JSON that goes back into a structured format. */
#include "fuzz.h"

#include "pack/labels.h"
#include "pack/structure.h"

static void take_message(void *context, const dc_input *input, bool is_warning, const dc_error *err)
{
    (void)context, (void)input, (void)is_warning;
    require_refusal(err);
}

/* Every sample is labelled or dropped, and a word's number is among the classes. */
void fuzz_labels(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"a.jpg", "a.txt", "b c.jpg", "sub/é.png", "1.jpg"};
    const dc_input input = {.source.name = "in", .key = "in", .name = "in"};
    dc_inputs inputs = {.options = &(dc_input_options){0}};
    dc_catalog catalog = {&inputs, .on_problem = take_message};
    dc_classes classes = {0};
    dc_buffer text = {0};
    dc_error err;

    for (size_t i = 0; i < DC_COUNT(names); i++)
        REQUIRE(dc_catalog_add_file(&catalog, &input, names[i], &err));
    REQUIRE(dc_catalog_group(&catalog, &err));
    dc_buffer_append(&text, data, size);
    if (dc_label_from_table(&catalog, &input, dc_span_of(dc_buffer_text(&text)), &fuzz_limits, &classes,
                            &err)) {
        for (size_t i = 0; i < catalog.samples.count; i++) {
            const dc_pack_sample *sample = &catalog.samples.at[i];
            REQUIRE(sample->dropped ||
                    (sample->labelled && (!classes.count || (size_t)sample->label < classes.count)));
        }
    } else {
        require_refusal(&err);
    }
    dc_classes_free(&classes);
    dc_buffer_free(&text);
    dc_catalog_free(&catalog);
}

/* Whatever is encoded decodes again, unless that meets a limit. */
void fuzz_structure(const uint8_t *data, size_t size)
{
    dc_record record = {0}, again = {0};
    dc_buffer out = {0};
    dc_error err;

    dc_record_add(&record, "x", "a", DC_F32, DC_SHAPE(2, 1), (float[]){1, 2});
    dc_record_add(&record, "x", "b", DC_U8, DC_SHAPE(3), "abc");
    dc_record_add_bytes(&record, "x", "json", data, size);
    for (dc_tree_format format = DC_NPZ; format <= DC_PTH; format++) {
        dc_buffer_clear(&out);
        dc_record_reset(&again);
        if (dc_put_structure(&record, dc_record_tensor(&record, "x", NULL), format, &fuzz_limits, &out))
            REQUIRE(dc_add_tree(&again, "x", format, (const uint8_t *)dc_buffer_text(&out), out.size,
                                &fuzz_limits, &err) ||
                    err.fault == DC_LIMIT);
    }
    dc_buffer_free(&out);
    dc_record_free(&record);
    dc_record_free(&again);
}
