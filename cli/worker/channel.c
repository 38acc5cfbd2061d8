/* Messages between a worker and its parent. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/worker/private.h"

enum {
    READ_BYTES = 64 * 1024
};

/* The text follows, with its terminator. */
typedef struct {
    vkml_message message;
    size_t text_bytes;
} frame_header;

bool vkml_channel_send(const vkml_channel *channel, vkml_message message, const char *text)
{
    frame_header header = {message, strlen(text) + 1};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)text, header.text_bytes}};
    struct msghdr frame = {.msg_iov = parts, .msg_iovlen = VKML_COUNT(parts)};
    while (parts[1].iov_len) {
        ssize_t sent = sendmsg(channel->fd, &frame, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR) {
            return false;
        }
        for (struct iovec *part = parts; sent > 0; part++) {
            size_t taken = vkml_min(part->iov_len, (size_t)sent);
            *part = (struct iovec){(char *)part->iov_base + taken, part->iov_len - taken};
            sent -= (ssize_t)taken;
        }
    }
    return true;
}

static bool make_room(vkml_channel *channel)
{
    if (channel->start) {
        channel->end -= channel->start;
        memmove(channel->received, channel->received + channel->start, channel->end);
        channel->start = 0;
    }
    if (channel->capacity - channel->end < READ_BYTES) {
        size_t capacity = 2 * channel->end + READ_BYTES;
        char *grown = realloc(channel->received, capacity);
        if (!grown) {
            return false;
        }
        channel->received = grown;
        channel->capacity = capacity;
    }
    return true;
}

bool vkml_channel_read(vkml_channel *channel, bool wait)
{
    if (!make_room(channel)) {
        return false;
    }
    ssize_t length = recv(channel->fd, channel->received + channel->end,
                          channel->capacity - channel->end, wait ? 0 : MSG_DONTWAIT);
    if (length <= 0) {
        return length < 0 && (errno == EINTR || errno == EAGAIN);
    }
    channel->end += (size_t)length;
    return true;
}

const char *vkml_channel_take(vkml_channel *channel, vkml_message *message)
{
    frame_header header;
    size_t length = channel->end - channel->start;
    if (length < sizeof header) {
        return NULL;
    }
    char *frame = channel->received + channel->start;
    memcpy(&header, frame, sizeof header);
    if (length - sizeof header < header.text_bytes) {
        return NULL;
    }
    channel->start += sizeof header + header.text_bytes;
    *message = header.message;
    return frame + sizeof header;
}

void vkml_channel_close(vkml_channel *channel)
{
    if (channel->fd >= 0) {
        close(channel->fd);
    }
    free(channel->received);
    *channel = (vkml_channel){.fd = -1};
}
