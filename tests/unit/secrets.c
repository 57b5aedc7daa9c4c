/* Names without their secrets. */
#include "input/secrets.h"

#include "chance.h"
#include "check.h"

static bool gives(void (*put)(dc_buffer *, const char *), const char *given, const char *wanted)
{
    dc_buffer out = {0};

    put(&out, given);
    size_t length = strlen(wanted);
    bool hashed = length && wanted[length - 1] == '*';
    bool same =
        strncmp(dc_buffer_text(&out), wanted, length - hashed) == 0 && out.size == length + (hashed ? 15 : 0);
    if (!same)
        printf("# %s gave %s\n", given, dc_buffer_text(&out));
    dc_buffer_free(&out);
    return same;
}

static void a_url_loses_what_grants_access(void)
{
    static const char *const cases[][2] = {
        {"https://u:p@h:8/a@b.tar", "https://h:8/a@b.tar"},
        {"https://u:p@q@h/a", "https://h/a"},
        {"s3://id:se/cr#et@bucket/a", "s3://bucket/a"},
        {"http://[::1]:80/a?to=b@c", "http://[::1]:80/a?to=b@c"},
        {"http://h/a?v=1&Access_Token=2&api%5Fkey=3&monkey=4", "http://h/a?v=1&monkey=4"},
        {"http://h/a?versionId=3&X-Amz-Date=1&X-Amz-Signature=2", "http://h/a?versionId=3"},
        {"http://h/a?Expires=1&sp=r", "http://h/a?Expires=1&sp=r"},
        {"http://h/a?Expires=1&sp=r&sig=2", "http://h/a"},
        {"http://h/a#t=5&token=1", "http://h/a#t=5"},
        {"http://h/a?key=b", "http://h/a?key=*"},
        {"hf://datasets/o/n@v/a?token=1", "hf://datasets/o/n@v/a?token=1"},
    };
    for (size_t i = 0; i < DC_COUNT(cases); i++)
        CHECK(gives(dc_put_url_name, cases[i][0], cases[i][1]));
    CHECK(gives(dc_put_url_identity, "http://u:p@h/a?share_token=1&se=2&sig=3", "http://h/a?share_token=1"));
}

static void a_command_is_named_by_its_subject(void)
{
    static const char *const cases[][2] = {
        {"curl -H 'Auth: x y' \"https://u:'a b'@h/get?id=1&token=2\" c.tar", "https://h/get?id=1"},
        {"curl https://u:'p;q'@h/a\\?b=1\\&sig=2|cat", "https://h/a?b=1"},
        {"https_proxy=http://u:p@proxy get --url=https://u:p@h/a", "https://h/a"},
        {"ssh h 'cat \"d/a.tar.gz\"'", "d/a.tar.gz"},
        {"cat date=1/a.tar", "date=1/a.tar"},
        {"rclone cat store:b/a.tar", "store:b/a.tar"},
        {"rclone cat :s3,secret_access_key=x:b/a.tar", "b/a.tar"},
        {"KEY=x /opt/fetch -p y", "fetch#*"},
    };
    for (size_t i = 0; i < DC_COUNT(cases); i++)
        CHECK(gives(dc_put_command_name, cases[i][0], cases[i][1]));
}

static void no_password_survives_whatever_is_in_it(void)
{
    static const char signs[] = "@:/?#&=%;()! \\ab";
    dc_buffer text = {0}, name = {0};

    for (int trial = 0; trial < 20000; trial++) {
        dc_buffer_clear(&text);
        dc_buffer_clear(&name);
        dc_buffer_puts(&text, trial % 2 ? "get 'https://user:Z" : "https://user:Z");
        for (int i = between(0, 6); i > 0; i--)
            dc_buffer_printf(&text, "%cZ", signs[between(0, sizeof signs - 2)]);
        dc_buffer_puts(&text, trial % 2 ? "@host/a.tar?token=Z'" : "@host/a.tar?token=Z");
        const char *whole = dc_buffer_text(&text), *at = strchr(whole, '@');
        if (strpbrk(at, "/?#") < strrchr(whole, '@')) /* it is then a valid URL, of another host */
            continue;
        (trial % 2 ? dc_put_command_name : dc_put_url_name)(&name, whole);
        CHECK(strcmp(dc_buffer_text(&name), "https://host/a.tar") == 0);
    }
    dc_buffer_free(&text);
    dc_buffer_free(&name);
}

int main(void)
{
    RUN(a_url_loses_what_grants_access);
    RUN(a_command_is_named_by_its_subject);
    RUN(no_password_survives_whatever_is_in_it);
    return check_status();
}
