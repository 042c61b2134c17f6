/* Every form of NVTX's ranges, marks and thread names. It fails if a call returns a wrong level. */
#define _GNU_SOURCE
#include <assert.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#define ATTRIBUTES(...) (&(nvtxEventAttributes_t){NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE, __VA_ARGS__})
#define TEXT(text) .messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = text

static void *worker(void *request) {
    nvtxNameOsThreadA(gettid(), "loader");
    nvtxRangePushW(L"wide \u00e9");
    nvtxRangePop();
    nvtxRangeEnd(*(nvtxRangeId_t *)request);
    nvtxRangeEnd(*(nvtxRangeId_t *)request);
    return NULL;
}

int main(void) {
    nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
    nvtxStringHandle_t reduce = nvtxDomainRegisterStringA(domain, "reduce");
    assert(nvtxRangePop() < 0);
    for (int round = 0; round < 3; round++) {
        assert(nvtxRangePushA("outer") == 0);
        assert(nvtxDomainRangePushEx(domain, ATTRIBUTES(.messageType = NVTX_MESSAGE_TYPE_REGISTERED, .message.registered = reduce)) == 0);
        assert(nvtxRangePushEx(ATTRIBUTES(TEXT("inner"))) == 1);
        nvtxMarkA("tick");
        nvtxMarkEx(ATTRIBUTES(TEXT("loss"), .payloadType = NVTX_PAYLOAD_TYPE_DOUBLE, .payload.dValue = 0.5));
        nvtxDomainMarkEx(domain, ATTRIBUTES(TEXT("rank"), .payloadType = NVTX_PAYLOAD_TYPE_INT32, .payload.iValue = -2));
        assert(nvtxRangePop() == 1 && nvtxDomainRangePop(domain) == 0 && nvtxRangePop() == 0);
    }

    nvtxRangePushA("early");
    nvtxDomainRangePushEx(domain, ATTRIBUTES(TEXT("late")));
    nvtxRangePop();
    nanosleep(&(struct timespec){0, 20000000}, NULL);
    nvtxDomainRangePop(domain);

    pthread_t thread;
    nvtxRangeId_t request = nvtxRangeStartA("request");
    nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, ATTRIBUTES(TEXT("send"))));
    pthread_create(&thread, NULL, worker, &request);
    pthread_join(thread, NULL);
    nvtxRangeEnd(12345);
    nvtxRangePushA(NULL), nvtxRangePop();
    nvtxRangePushA("postgres://me:hunter2@db/x"), nvtxRangePop();
    nvtxRangePushA("login password=hunter2"), nvtxRangePop();

    if (!fork()) return nvtxRangePushA("in child"), nvtxRangePop();
    wait(NULL);
}
