/* Serves the current folder on a free port of 127.0.0.1, which it prints, until it is killed. Standard error
 * gets "asked START" for each request and "sent BYTES" for each piece of a body. The query chooses how to
 * misbehave:
 *
 *   busy=N      answer the server's first N requests with 503
 *   drop=N      hang up after N bytes
 *   wall=N      hang up at offset N
 *   stall=N     fall silent at offset N
 *   cap=N       give no more than N bytes of a range
 *   whole=1     ignore Range
 *   untagged=1  send no ETag
 *   once=1      do the above in the server's first request only
 *   then=FILE   serve that file after the first request (last in the query)
 *   to=URL      redirect there (last in the query), with a space for each +; /circle redirects to itself
 *
 * As a proxy it opens no tunnel: it answers its first request with 503, and later ones with 407. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/size.h"

#define PIECE 16384
#define NEVER (1L << 40)

typedef struct {
    int socket;
    long number; /* from 0 */
    char head[4096], target[1024];
    const char *query;
    bool is_tunnel;
} request;

static atomic_long requests;

static const char *text_of(const request *r, const char *name)
{
    const char *found = strstr(r->query, name);
    return found ? found + strlen(name) : NULL;
}

static long number_of(const request *r, const char *name, long fallback)
{
    const char *text = r->number && text_of(r, "once=") ? NULL : text_of(r, name);
    return text ? strtol(text, NULL, 10) : fallback;
}

static bool read_request(request *r)
{
    for (size_t size = 0; !strstr(r->head, "\r\n\r\n");) {
        ssize_t count = read(r->socket, r->head + size, sizeof r->head - 1 - size);
        if (count <= 0)
            return false;
        size += (size_t)count;
    }
    r->is_tunnel = strncmp(r->head, "CONNECT ", 8) == 0;
    if (!r->is_tunnel && sscanf(r->head, "GET /%1023s", r->target) != 1)
        return false;
    for (char *plus; (plus = strchr(r->target, '+'));)
        *plus = ' ';
    char *mark = strchr(r->target, '?');
    r->query = mark ? mark + 1 : "";
    if (mark)
        *mark = 0;
    r->number = requests++;
    return true;
}

static void refuse(const request *r, int status, const char *location)
{
    dprintf(STDERR_FILENO, "asked 0\n");
    dprintf(r->socket, "HTTP/1.1 %d No\r\nLocation: %s\r\nConnection: close\r\nContent-Length: 4\r\n\r\nsoon",
            status, location);
}

static void send_body(const request *r, int file, long start, long end)
{
    long stall = number_of(r, "stall=", NEVER), wall = number_of(r, "wall=", NEVER),
         drop = number_of(r, "drop=", NEVER);
    char piece[PIECE];

    end = DC_MIN(DC_MIN(end, start + drop), DC_MIN(stall, wall));
    for (ssize_t count; start < end; start += count) {
        if ((count = pread(file, piece, (size_t)DC_MIN(end - start, PIECE), start)) <= 0)
            return;
        dprintf(STDERR_FILENO, "sent %zd\n", count); /* first, so that the log is never behind the client */
        if (write(r->socket, piece, (size_t)count) != count)
            return;
    }
    while (start >= stall && read(r->socket, piece, sizeof piece) > 0)
        continue;
}

static void send_file(const request *r, int file, const struct stat *info)
{
    char *range = number_of(r, "whole=", 0) ? NULL : strstr(r->head, "\r\nRange: bytes=");
    long size = info->st_size, start = 0, end = size, cap = number_of(r, "cap=", NEVER);

    if (range) {
        start = strtol(strchr(range, '=') + 1, &range, 10);
        long last = range[1] == '\r' ? NEVER : strtol(range + 1, NULL, 10);
        end = DC_MIN(DC_MIN(size, last + 1), start + cap);
    }
    if (range && start >= size) {
        refuse(r, 416, "");
        return;
    }
    dprintf(STDERR_FILENO, "asked %ld\n", start);
    dprintf(r->socket, "HTTP/1.1 %d Yes\r\nConnection: close\r\nContent-Length: %ld\r\n", range ? 206 : 200,
            end - start);
    if (range)
        dprintf(r->socket, "Content-Range: bytes %ld-%ld/%ld\r\n", start, end - 1, size);
    if (!number_of(r, "untagged=", 0))
        dprintf(r->socket, "ETag: \"%lu\"\r\n", (unsigned long)info->st_ino);
    dprintf(r->socket, "\r\n");
    send_body(r, file, start, end);
}

static void answer(const request *r)
{
    const char *name = r->number && text_of(r, "then=") ? text_of(r, "then=") : r->target;
    int file = strchr(name, '/') ? -1 : open(name, O_RDONLY);
    struct stat info;

    if (r->is_tunnel)
        refuse(r, r->number ? 407 : 503, "");
    else if (r->number < number_of(r, "busy=", 0))
        refuse(r, 503, "");
    else if (text_of(r, "to="))
        refuse(r, 302, text_of(r, "to="));
    else if (strcmp(name, "circle") == 0)
        refuse(r, 302, "/circle");
    else if (file < 0 || fstat(file, &info) != 0)
        refuse(r, 404, "");
    else
        send_file(r, file, &info);
    if (file >= 0)
        close(file);
}

static void *attend(void *argument)
{
    request *r = argument;
    if (read_request(r))
        answer(r);
    close(r->socket);
    free(r);
    return NULL;
}

int main(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int handler = socket(AF_INET, SOCK_STREAM, 0);

    signal(SIGPIPE, SIG_IGN);
    /* With little room in the socket, what is sent is close to what the client took. */
    if (setsockopt(handler, SOL_SOCKET, SO_SNDBUF, &(int){4 * PIECE}, sizeof(int)) != 0 ||
        bind(handler, (struct sockaddr *)&address, sizeof address) != 0 || listen(handler, 64) != 0 ||
        getsockname(handler, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0) {
        perror("serve");
        return 1;
    }
    dprintf(STDOUT_FILENO, "%d\n", ntohs(address.sin_port));
    for (;;) {
        request *r = calloc(1, sizeof *r);
        pthread_t thread;
        if (!r || (r->socket = accept(handler, NULL, NULL)) < 0 ||
            pthread_create(&thread, NULL, attend, r) != 0) {
            perror("serve");
            free(r);
            return 1;
        }
        pthread_detach(thread);
    }
}
