#include "io/hub.h"

#include <ctype.h>
#include <string.h>

#include "base/size.h"
#include "base/text.h"
#include "io/source.h"

/* All but letters, digits and what is `kept` become %NN. */
static void put_encoded(dc_buffer *out, dc_span text, const char *kept)
{
    for (size_t i = 0; i < text.length; i++) {
        uint8_t letter = (uint8_t)text.text[i];
        if (isalnum(letter) || strchr("-._~", letter) || strchr(kept, letter))
            dc_buffer_putc(out, letter);
        else
            dc_buffer_printf(out, "%%%02X", letter);
    }
}

/* A revision ends at a slash, but for those of pull requests and conversions, which have two in them. */
static size_t revision_length(const char *text)
{
    static const char *const special[] = {"refs/pr/", "refs/convert/"};
    size_t length = 0;

    for (size_t i = 0; i < DC_COUNT(special); i++)
        if (strncmp(text, special[i], strlen(special[i])) == 0)
            length = strlen(special[i]);
    return length + strcspn(text + length, "/");
}

bool dc_hub_put_url(dc_buffer *url, const char *name, dc_error *err)
{
    const char *endpoint = dc_getenv("HF_ENDPOINT");
    dc_span rest = dc_span_of(name + strlen(DC_HUB_SCHEME)), kind = {0}, owner = {0};
    dc_span base = dc_span_of(endpoint ? endpoint : "https://huggingface.co"), revision = dc_span_of("main");

    dc_span_split(&rest, '/', &kind);
    dc_span_split(&rest, '/', &owner);
    dc_span repository = {rest.text, rest.text ? strcspn(rest.text, "@/") : 0};
    const char *path = repository.length ? rest.text + repository.length : "";
    if (*path == '@') {
        revision = (dc_span){path + 1, revision_length(path + 1)};
        path += 1 + revision.length;
    }
    if (!dc_span_is(kind, "datasets") || !owner.length || !revision.length || strlen(path) < 2)
        return dc_fail(err, DC_INVALID, "expected hf://datasets/OWNER/NAME[@REVISION]/PATH");
    while (dc_span_ends_in(base, "/"))
        base.length--;
    dc_buffer_append(url, base.text, base.length);
    dc_buffer_puts(url, "/datasets/");
    put_encoded(url, (dc_span){owner.text, owner.length + 1 + repository.length}, "/");
    dc_buffer_puts(url, "/resolve/");
    put_encoded(url, revision, "%");
    put_encoded(url, dc_span_of(path), "/");
    return dc_buffer_check(url, err);
}

static void read_stored_token(dc_buffer *token)
{
    static const char *const places[][2] = {{"HF_TOKEN_PATH", ""},
                                            {"HF_HOME", "/token"},
                                            {"XDG_CACHE_HOME", "/huggingface/token"},
                                            {"HOME", "/.cache/huggingface/token"}};
    dc_buffer path = {0};
    dc_source file;
    dc_error ignored; /* public files need no token, and the server says so of others */

    for (size_t i = 0; i < DC_COUNT(places) && !path.size; i++)
        if (dc_getenv(places[i][0]))
            dc_buffer_printf(&path, "%s%s", dc_getenv(places[i][0]), places[i][1]);
    if (!dc_source_open(&file, dc_buffer_text(&path), NULL, &ignored) ||
        !dc_source_read_all(&file, 64 * DC_KIB, token, &ignored))
        dc_buffer_clear(token);
    dc_source_close(&file);
    dc_buffer_free(&path);
}

void dc_hub_put_authorization(dc_buffer *header)
{
    dc_buffer token = {0};

    if (dc_getenv("HF_TOKEN"))
        dc_buffer_puts(&token, dc_getenv("HF_TOKEN"));
    else
        read_stored_token(&token);
    const char *text = dc_buffer_text(&token);
    text += dc_utf8_bom(text, token.size);
    text += strspn(text, " \t\r\n");
    if (*text)
        dc_buffer_printf(header, "Authorization: Bearer %.*s", (int)strcspn(text, " \t\r\n"), text);
    dc_buffer_free(&token);
}
