// One thread calls a function for the first time while another is loading a library, whose
// constructor waits for that and then calls one too.
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

extern sem_t loading, called;

#ifdef LIBRARY

void in_library() {}

__attribute__((constructor)) void load() {
    sem_post(&loading);
    sem_wait(&called);
    in_library();
}

#else

sem_t loading, called;

void meanwhile() {}

void *other(void *) {
    sem_wait(&loading);
    meanwhile();
    sem_post(&called);
    return 0;
}

int main() {
    pthread_t thread;
    alarm(60);
    sem_init(&loading, 0, 0), sem_init(&called, 0, 0);
    pthread_create(&thread, 0, other, 0);
    return !dlopen("./library.so", RTLD_NOW) || pthread_join(thread, 0);
}

#endif
