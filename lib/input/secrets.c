#include "input/secrets.h"

#include <ctype.h>
#include <string.h>

#include "base/digest.h"
#include "base/size.h"
#include "base/text.h"
#include "input/kinds.h"
#include "io/hub.h"

#define HASH_DIGITS 16
#define DEEPEST_QUOTING 4
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"

static const char secret_words[] = "token secret password auth credential signature sig apikey key";
static const char signature_names[] = "signature sig";
/* After X-Amz- or X-Goog- */
static const char signing_terms[] =
    "algorithm credential date expires signedheaders signature security-token";
/* Of S3's and Google's older form, CloudFront and Azure: plain words, which count only beside a signature */
static const char signed_terms[] =
    "awsaccesskeyid googleaccessid expires policy key-pair-id sv sp st se sr si sip "
    "spr ses sdd ss srt skoid sktid skt ske sks skv saoid suoid scid";

bool dc_has_scheme(const char *text)
{
    return isalpha((unsigned char)*text) && strncmp(text + strspn(text, LETTERS DIGITS "+.-"), "://", 3) == 0;
}

static void put_hash(dc_buffer *out, dc_span text)
{
    dc_buffer_append(out, dc_digest_of(text.text, text.length).text, HASH_DIGITS);
}

/* URLs */

static bool has_secret_word(const char *name)
{
    for (size_t length; *name; name += length + (name[length] != 0)) {
        length = strcspn(name, "-_");
        if (dc_span_is_listed((dc_span){name, length}, secret_words, ' '))
            return true;
    }
    return false;
}

static bool is_of_signature(const char *name, bool is_signed)
{
    static const char *const vendors[] = {"x-amz-", "x-goog-"};

    for (size_t i = 0; i < DC_COUNT(vendors); i++)
        if (strncasecmp(name, vendors[i], strlen(vendors[i])) == 0)
            return dc_span_is_listed(dc_span_of(name + strlen(vendors[i])), signing_terms, ' ');
    if (dc_span_is_listed(dc_span_of(name), signature_names, ' '))
        return true;
    return is_signed && dc_span_is_listed(dc_span_of(name), signed_terms, ' ');
}

static bool has_signature(dc_span query)
{
    dc_span parameter, name = {0};

    while (dc_span_split(&query, '&', &parameter)) {
        dc_span_split(&parameter, '=', &name);
        if (dc_span_is_listed(name, signature_names, ' '))
            return true;
    }
    return false;
}

/* `query` follows `mark`, which is put only if something stays. */
static void put_query(dc_buffer *out, char mark, dc_span query, bool keeps_tokens)
{
    bool is_signed = has_signature(query);
    dc_buffer spelled = {0}, name = {0};

    for (dc_span parameter; dc_span_split(&query, '&', &parameter);) {
        dc_span value = parameter, head = {0};
        dc_span_split(&value, '=', &head);
        dc_buffer_clear(&spelled);
        dc_buffer_clear(&name);
        dc_buffer_append(&spelled, head.text, head.length);
        dc_put_unescaped_name(&name, dc_buffer_text(&spelled));
        out->failed |= spelled.failed || name.failed;
        const char *text = dc_buffer_text(&name);
        bool is_hashed = !keeps_tokens && strcasecmp(text, "key") == 0;
        if (is_of_signature(text, is_signed))
            continue;
        if (!keeps_tokens && !is_hashed && has_secret_word(text))
            continue;
        dc_span hidden = is_hashed ? value : (dc_span){0};
        dc_buffer_putc(out, mark);
        dc_buffer_append(out, parameter.text, parameter.length - hidden.length);
        if (hidden.length)
            put_hash(out, hidden);
        mark = '&';
    }
    dc_buffer_free(&spelled);
    dc_buffer_free(&name);
}

/* Where the host starts. A password may hold a bare @, or a / ? or # that seems to end the host. What stands
 * before that then has a colon and no port. */
static const char *pass_login(const char *start)
{
    const char *end = start + strcspn(start, "/?#"), *at = memrchr(start, '@', (size_t)(end - start));
    const char *host = at ? at + 1 : start, *colon = memchr(host, ':', (size_t)(end - host));

    if (!colon || *host == '[' || colon + 1 + strspn(colon + 1, DIGITS) == end)
        return host;
    return strrchr(end, '@') ? strrchr(end, '@') + 1 : host;
}

static void put_url(dc_buffer *out, const char *url, bool keeps_tokens)
{
    if (strncasecmp(url, DC_HUB_SCHEME, strlen(DC_HUB_SCHEME)) == 0) { /* whose path is not encoded */
        dc_buffer_puts(out, url);
        return;
    }
    const char *start = strstr(url, "://") + 3, *host = pass_login(start);
    const char *query = host + strcspn(host, "?#"), *fragment = query + strcspn(query, "#");

    dc_buffer_append(out, url, (size_t)(start - url));
    dc_buffer_append(out, host, (size_t)(query - host));
    if (*query == '?')
        put_query(out, '?', (dc_span){query + 1, (size_t)(fragment - query - 1)}, keeps_tokens);
    if (*fragment)
        put_query(out, '#', dc_span_of(fragment + 1), keeps_tokens);
}

void dc_put_url_name(dc_buffer *out, const char *url)
{
    put_url(out, url, false);
}

void dc_put_url_identity(dc_buffer *out, const char *url)
{
    put_url(out, url, true);
}

/* Commands */

/* Moves the next word to `word`, without its quoting, about as a shell would. False if there is none. */
static bool take_word(const char **rest, dc_buffer *word)
{
    static const char separators[] = " \t\n|&;<>()`";
    const char *at = *rest + strspn(*rest, separators), *start = at;

    dc_buffer_clear(word);
    for (char quote = 0; !strchr(quote ? "" : separators, *at); at++) {
        if (*at == quote)
            quote = 0;
        else if (!quote && DC_IS_ONE_OF(*at, '"', '\''))
            quote = *at;
        else if (*at == '\\' && quote != '\'' && at[1])
            dc_buffer_putc(word, *++at);
        else
            dc_buffer_putc(word, *at);
    }
    *rest = at;
    return at > start;
}

/* What follows NAME= or --option=, or else the word. */
static const char *value_of(const char *word)
{
    size_t length = strspn(word, LETTERS DIGITS "_-");
    return length && word[length] == '=' ? word + length + 1 : word;
}

/* Ahead of a colon, rclone takes settings and ftp a login. */
static void put_shard_name(dc_buffer *out, const char *word)
{
    const char *colon = strrchr(word, ':');
    bool has_login = colon && word + strcspn(word, "=:") < colon;

    dc_buffer_puts(out, has_login ? colon + 1 : word);
}

static bool put_subject(dc_buffer *out, const char *command, int depth)
{
    dc_buffer word = {0};
    size_t before = out->size;

    while (out->size == before && take_word(&command, &word)) {
        const char *text = dc_buffer_text(&word), *value = value_of(text);
        bool is_shard = dc_has_extension(text, dc_shard_files.extensions);
        if (dc_has_scheme(value) && (value == text || *text == '-' || is_shard))
            dc_put_url_name(out, value);
        else if (strpbrk(text, " \t\n"))
            put_subject(out, depth < DEEPEST_QUOTING ? text : "", depth + 1);
        else if (is_shard && !strstr(text, "://"))
            put_shard_name(out, *text == '-' ? value : text);
    }
    out->failed |= word.failed;
    dc_buffer_free(&word);
    return out->size > before;
}

void dc_put_command_name(dc_buffer *out, const char *command)
{
    dc_buffer word = {0};
    const char *rest = command;

    if (put_subject(out, command, 0))
        return;
    while (take_word(&rest, &word) && strchr(dc_buffer_text(&word), '='))
        continue;
    const char *program = dc_buffer_text(&word), *slash = strrchr(program, '/');
    dc_buffer_puts(out, slash ? slash + 1 : program);
    dc_buffer_putc(out, '#');
    put_hash(out, dc_span_of(command));
    dc_buffer_free(&word);
}
