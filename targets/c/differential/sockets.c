/* Connecting, and moving data through sockets and pipes. */
#include "kernel.h"

#include <netinet/in.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>

enum { MUCH = 300000 };

static const struct timeval BRIEFLY = {0, 10000};
static char sent[MUCH], got[MUCH];
static struct sockaddr_storage address;
static socklen_t length;

static int new_socket(void) { return socket(address.ss_family, SOCK_STREAM, 0); }

static long call(void *client) { return connect(*(int *)client, (struct sockaddr *)&address, length); }

static long answer(void *listener) { return accept4(*(int *)listener, NULL, NULL, 0) >= 0; }

static int listen_at(const void *wanted, socklen_t size) {
    memcpy(&address, wanted, size);
    int listener = new_socket();
    length = sizeof address;
    assert(bind(listener, wanted, size) == 0 && listen(listener, 0) == 0);
    assert(getsockname(listener, (struct sockaddr *)&address, &length) == 0);
    return listener;
}

static void backlog(int listener) {
    struct waiter waiter;
    int first = new_socket(), second = new_socket(), third = new_socket(), fourth = new_socket();
    begin_wait(&waiter, answer, &listener);
    SHOW(call(&first));
    SHOW(end_wait(&waiter));
    SHOW(call(&first));
    SHOW(call(&second));
    struct sockaddr_storage peer;
    int error = 77;
    SHOW(getpeername(second, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) + memcmp(&peer, &address, length));
    SHOW(getsockopt(second, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error}) + error);
    assert(setsockopt(fourth, SOL_SOCKET, SO_SNDTIMEO, &BRIEFLY, sizeof BRIEFLY) == 0);
    SHOW(call(&fourth));
    close(fourth);
    int first_number = listener;
    listener = dup(first_number);
    close(first_number);
    begin_wait(&waiter, call, &third);
    SHOW(waiter.has_returned);
    SHOW(accept(listener, NULL, NULL) >= 0);
    SHOW(end_wait(&waiter));
    SHOW(accept(listener, NULL, NULL) >= 0);
    begin_wait(&waiter, answer, &listener);
    SHOW(shutdown(listener, SHUT_RD));
    SHOW(end_wait(&waiter));
    close(listener);
    int late = new_socket();
    SHOW(call(&late));
}

static long receive_all(void *socket) { return recvfrom(*(int *)socket, got, MUCH, MSG_WAITALL, NULL, NULL); }

static long receive_parts(void *socket) {
    struct iovec parts[] = {{got, 1000}, {got + 1000, MUCH - 1000}};
    return recvmsg(*(int *)socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_WAITALL);
}

static long receive_two(void *socket) {
    struct iovec part = {got, 8};
    struct mmsghdr messages[2] = {{{.msg_iov = &part, .msg_iovlen = 1}, 0}, {{.msg_iov = &part, .msg_iovlen = 1}, 0}};
    return recvmmsg(*(int *)socket, messages, 2, 0, NULL);
}

static long receive_vector(void *socket) { return preadv2(*(int *)socket, &(struct iovec){got, 8}, 1, -1, 0); }

static void streams(void) {
    struct iovec parts[] = {{sent, 7}, {sent + 7, MUCH - 7}};
    struct waiter waiter;
    int ends[2];
    for (int index = 0; index < MUCH; index += 1000) sent[index] = index / 1000;
    assert(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    begin_wait(&waiter, receive_all, ends);
    SHOW(writev(ends[1], parts, 2));
    SHOW(end_wait(&waiter) + memcmp(sent, got, MUCH));
    begin_wait(&waiter, receive_parts, ends);
    SHOW(sendto(ends[1], sent, MUCH, 0, NULL, 0));
    SHOW(end_wait(&waiter) + memcmp(sent, got, MUCH));
    begin_wait(&waiter, receive_all, ends);
    SHOW(sendmsg(ends[1], &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, 0));
    SHOW(end_wait(&waiter));
    begin_wait(&waiter, receive_vector, ends);
    SHOW(pwritev2(ends[1], parts, 1, -1, 0));
    SHOW(end_wait(&waiter));

    SHOW(recv(ends[0], got, 1, MSG_DONTWAIT));
    assert(setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &BRIEFLY, sizeof BRIEFLY) == 0);
    SHOW(read_byte(ends));
    SHOW(write(ends[1], sent, 3));
    SHOW(receive_all(ends));
    SHOW(fcntl(ends[0], F_GETFL) & O_NONBLOCK);
    begin_wait(&waiter, read_byte, ends + 1);
    SHOW(shutdown(ends[1], SHUT_RD));
    SHOW(end_wait(&waiter));
}

static void datagrams(void) {
    struct waiter waiter;
    struct mmsghdr message = {{.msg_iov = &(struct iovec){sent, 3}, .msg_iovlen = 1}, 0};
    int ends[2];
    assert(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0);
    SHOW(send(ends[1], sent, 0, 0));
    SHOW(receive_all(ends));
    SHOW(sendmmsg(ends[1], &message, 1, 0));
    begin_wait(&waiter, receive_two, ends);
    SHOW(waiter.has_returned);
    SHOW(sendmmsg(ends[1], &message, 1, 0));
    SHOW(end_wait(&waiter));
}

static long send_much(void *socket) {
    for (int count = 0; count < 50; count++) {
        if (sendto(*(int *)socket, sent, 1, 0, (struct sockaddr *)&address, length) != 1) return -1;
    }
    return 0;
}

static int bound_datagram_socket(int family, const void *wanted, socklen_t size) {
    int bound = socket(family, SOCK_DGRAM, 0);
    length = sizeof address;
    assert(bind(bound, wanted, size) == 0 && getsockname(bound, (struct sockaddr *)&address, &length) == 0);
    return bound;
}

static void unconnected(struct sockaddr_in *loopback) {
    struct waiter waiter;
    int receiver = bound_datagram_socket(AF_UNIX, &(sa_family_t){AF_UNIX}, sizeof(sa_family_t));
    int sender = socket(AF_UNIX, SOCK_DGRAM, 0), count = 0;
    begin_wait(&waiter, send_much, &sender);
    while (count < 50) count += read_byte(&receiver);
    SHOW(end_wait(&waiter));

    receiver = bound_datagram_socket(AF_INET, loopback, sizeof *loopback);
    sender = socket(AF_INET, SOCK_DGRAM, 0);
    SHOW(sendto(sender, sent, 1, 0, (struct sockaddr *)&address, length));
    SHOW(recvfrom(receiver, got, 1, 0, (struct sockaddr *)&address, &length));
    SHOW(sendto(receiver, sent, 1, 0, (struct sockaddr *)&address, length) + read_byte(&sender));
    begin_wait(&waiter, read_byte, &receiver);
    /* Under control this takes no time, unless the reply above is taken for another process's. */
    if (expected != NULL) sleep(600);
    SHOW(shutdown(receiver, SHUT_RD));
    SHOW(end_wait(&waiter));
}

static int from[2], to[2];

static long by_splice(void *unused) { return splice(from[0], unused, to[1], NULL, 8, 0); }

static long by_tee(void *unused) { return (void)unused, tee(from[0], to[1], 8, 0); }

static void copies(void) {
    struct waiter waiter;
    assert(pipe(from) == 0 && pipe(to) == 0);
    SHOW(splice(from[0], NULL, to[1], NULL, 8, SPLICE_F_NONBLOCK));
    begin_wait(&waiter, by_splice, NULL);
    SHOW(write(from[1], "abc", 3));
    SHOW(end_wait(&waiter));
    begin_wait(&waiter, by_tee, NULL);
    SHOW(write(from[1], "de", 2));
    SHOW(end_wait(&waiter));
    int file = open("/bin/sh", O_RDONLY);
    SHOW(sendfile(to[1], file, NULL, 4));
    SHOW(read(to[0], got, 99));
}

static void observe(void) {
    struct sockaddr_in loopback = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    struct sockaddr_un local = {AF_UNIX, ""};
    snprintf(local.sun_path, sizeof local.sun_path, "%s/socket", getenv("TMPDIR"));
    backlog(listen_at(&loopback, sizeof loopback));
    backlog(listen_at(&local, sizeof local));
    streams();
    datagrams();
    unconnected(&loopback);
    copies();
}
