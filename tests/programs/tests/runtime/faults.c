/* Preloaded stand-ins for a suspend of the machine, and for an NFS client that is over its quota. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static long suspended_seconds;

/* The program calls this to suspend. The cycle counter goes on, and the monotonic clock does not. */
int rmdir(const char *path) {
    (void)path;
    sleep(1);
    suspended_seconds++;
    return 0;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_MONOTONIC)
        time->tv_sec -= suspended_seconds;
    return result;
}

/* Once the file `over-quota` exists, what was written to a draft is lost, and only `close` says so. */
int close(int descriptor) {
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    int is_lost = readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".draft") &&
                  access("over-quota", F_OK) == 0 && ftruncate(descriptor, 0) == 0;
    int result = syscall(SYS_close, descriptor);
    return is_lost ? (errno = EDQUOT, -1) : result;
}
