/* Calls on files, sockets and pipes whose numbers are known. The argument names what to do. */
#define _GNU_SOURCE
#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN __attribute__((noinline)) static void
static char data[1 << 22];
static int ends[2];

static int create(const char *name) { return open(name, O_CREAT | O_RDWR | O_TRUNC, 0600); }

OWN posix(void) {
    struct iovec two[] = {{data, 10}, {data, 20}};
    errno = EDOM;
    int file = create("posix.dat"), copy = create("copy.dat");
    assert(write(file, data, 5000) == 5000 && pwrite(file, data, 100, 0) == 100);
    assert(writev(file, two, 2) == 30 && pwritev(file, two, 2, 0) == 30);
    assert(fsync(file) == 0 && fdatasync(file) == 0 && lseek(file, 0, SEEK_SET) == 0);
    assert(read(file, data, 4000) == 4000 && pread(file, data, 9, 0) == 9);
    assert(readv(file, two, 2) == 30 && preadv(file, two, 2, 0) == 30);
    assert(sendfile(copy, file, 0, 9000) == 1000 && read(file, data, 1) == 0);
    assert(close(file) == 0 && close(copy) == 0 && errno == EDOM);
    assert(open("missing", O_RDONLY) == -1 && errno == ENOENT);
    assert(read(file, data, 1) == -1 && errno == EBADF);
}

OWN streams(void) {
    FILE *file = fopen("stream.dat", "w");
    for (int i = 0; i < 100000; i++) putc('x', file), fprintf(file, "%d\n", i % 10);
    assert(freopen("stream.dat", "r", file));
    while (getc(file) != EOF) {}
    fclose(file);
}

OWN messages(void) {
    struct sockaddr_in at = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t length = sizeof at;
    int server = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    assert(!bind(server, (void *)&at, length) && !listen(server, 1) && !getsockname(server, (void *)&at, &length));
    assert(!connect(client, (void *)&at, length));
    int peer = accept(server, 0, 0);
    assert(send(client, data, 70, 0) == 70 && recv(peer, data, 70, MSG_PEEK) == 70 && recv(peer, data, 70, 0) == 70);
    assert(recv(peer, data, 1, MSG_DONTWAIT) == -1 && errno == EAGAIN);
    assert(!socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    struct iovec part = {data, 11};
    struct mmsghdr two[2] = {{{0, 0, &part, 1}}, {{0, 0, &part, 1}}};
    assert(sendmmsg(ends[0], two, 2, 0) == 2 && recvmmsg(ends[1], two, 2, 0, 0) == 2);
    assert(!pipe(ends) && write(ends[1], data, 3) == 3 && read(ends[0], data, 9) == 3);
}

/* Each of these files gets one byte, through a number that has just stood for another. */
OWN numbers(void) {
    int first = create("first"), second = create("second");
    assert(write(first, data, 1) == 1 && dup2(second, first) == first && write(first, data, 1) == 1);
    syscall(SYS_close, first);
    assert(!pipe(ends) && ends[0] == first && write(ends[1], data, 1) == 1 && read(first, data, 1) == 1);
    close_range(first, first, 0);
    assert(syscall(SYS_openat, AT_FDCWD, "third", O_CREAT | O_WRONLY, 0600) == first);
    if (!vfork()) dup2(second, first), write(first, data, 0), close(second), execl("/bin/sh", "sh", "-c", ":", NULL);
    wait(0);
    assert(write(first, data, 1) == 1);
    if (!fork()) close(create("child")), execl("/bin/sh", "sh", "-c", ":", NULL);
    wait(0);
    close(create("password=hunter2"));
}

OWN log_bytes(void) {
    int file = create("bytes.log");
    for (int i = 0; i < 30000; i++) write(file, data, 3); /* tiny */
}

OWN commit_records(void) {
    int file = create("records.db");
    for (int i = 0; i < 40; i++) write(file, data, 1000), fsync(file); /* synced */
}

OWN read_settings(void) {
    close(create("settings"));
    for (int i = 0; i < 10000; i++) close(open("settings", O_RDONLY)); /* reopened */
}

OWN many(void) {
    char name[32];
    for (int i = 0; i < 3000; i++) {
        sprintf(name, "d%d", i / 300), mkdir(name, 0700), sprintf(name, "d%d/%d", i / 300, i);
        int file = create(name);
        write(file, data, 2), close(file);
    }
}

OWN hidden(void) {
    int file = create("hidden.dat");
    assert(syscall(SYS_write, file, data, sizeof data) == sizeof data);
    assert(mmap(0, 8192, PROT_READ, MAP_SHARED, file, 0) != MAP_FAILED);
}

static void *wait_for_job(void *unused) { return read(ends[0], data, 1), unused; }

OWN cancelled(void) {
    pthread_t worker;
    void *result;
    assert(!pipe(ends) && !pthread_create(&worker, 0, wait_for_job, 0));
    usleep(300000);
    assert(!pthread_cancel(worker) && !pthread_join(worker, &result) && result == PTHREAD_CANCELED);
    usleep(600000);
}

static int alarms, alarm_log;
static sigjmp_buf timed_out;
static void note_alarm(int unused) { alarms += write(alarm_log, data, 1); }
static void jump(int unused) { siglongjmp(timed_out, 1); }

OWN interrupted(void) {
    int file = create("main.dat");
    alarm_log = create("alarms");
    signal(SIGALRM, note_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, 0);
    for (int i = 0; i < 50000; i++) assert(pwrite(file, data, 1, 0) == 1);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, 0);
    assert(lseek(alarm_log, 0, SEEK_END) == alarms && !pipe(ends));
    signal(SIGALRM, jump);
    for (volatile int i = 0; i < 4; i++) {
        if (i == 3) write(ends[1], data, 1);
        if (!sigsetjmp(timed_out, 1)) ualarm(i < 3 ? 50000 : 0, 0), read(ends[0], data, 1);
    }
    usleep(600000);
}

/* It writes for each line of its input, and then waits for the next. */
OWN service(void) {
    int file = create("service.log");
    while (read(0, data, 1) == 1) write(file, data, 100), write(1, "\n", 1);
}

int main(int count, char **words) {
#define IF_ASKED(name) if (!strcmp(words[i], #name)) name();
    for (int i = 1; i < count; i++) {
        IF_ASKED(posix) IF_ASKED(streams) IF_ASKED(messages) IF_ASKED(numbers) IF_ASKED(log_bytes)
        IF_ASKED(commit_records) IF_ASKED(read_settings) IF_ASKED(many) IF_ASKED(hidden) IF_ASKED(cancelled)
        IF_ASKED(interrupted) IF_ASKED(service)
    }
}
