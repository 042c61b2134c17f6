/* Stands in for the CUDA driver and for CUPTI, with two simulated devices.
 *
 * It is built against NVIDIA's headers, so its callbacks and records have their real layouts. A kernel
 * takes as many nanoseconds as its first argument says. As in CUPTI, a record is put into a buffer at
 * the launch, and a buffer is given back only when all its work has ended.
 *
 * STAND_IN_VERSION, STAND_IN_BUSY and STAND_IN_DROP make it another version, taken, or lose every
 * so many records. STAND_IN_START makes it allocate so many blocks as it starts. */
#include <cupti.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#define LATENCY 5000
#define QUEUE 1024
#define LARGER(a, b) ((a) > (b) ? (a) : (b))

struct CUctx_st { uint32_t device; uint64_t free_at; };
struct CUstream_st { uint32_t id; uint64_t free_at; CUgraph capture; uint64_t launches, *ends; };
struct CUevent_st { uint64_t at; };
struct CUgraph_st { int count; struct { const char *name; uint64_t length; } nodes[8]; };

static struct CUctx_st contexts[2] = {{0}, {1}};
static struct CUstream_st legacy[2] = {{7}, {8}};
static __thread CUcontext current;
static __thread uint32_t correlation;
static uint32_t calls, streams = 13;

static CUpti_CallbackFunc subscriber;
static char is_watched[CUPTI_DRIVER_TRACE_CBID_SIZE], is_enabled[CUPTI_ACTIVITY_KIND_COUNT];
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;

static uint64_t wall_clock(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return time.tv_sec * 1000000000ull + time.tv_nsec;
}
static CUpti_TimestampCallbackFunc now = wall_clock;

static int setting(const char *name) { return getenv(name) ? atoi(getenv(name)) : 0; }

static void sleep_until(uint64_t end) {
    for (uint64_t at; (at = now()) < end;)
        nanosleep(&(struct timespec){(end - at) / 1000000000, (end - at) % 1000000000}, NULL);
}

/* Buffers. */

static struct Buffer { uint8_t *bytes; size_t size, used, room; uint64_t end; struct Buffer *earlier; } *latest;
static pthread_mutex_t buffers = PTHREAD_MUTEX_INITIALIZER;
static size_t dropped;

static size_t size_of(const CUpti_Activity *record) {
    switch (record->kind) {
    case CUPTI_ACTIVITY_KIND_MEMCPY: return sizeof(CUpti_ActivityMemcpy7);
    case CUPTI_ACTIVITY_KIND_MEMCPY2: return sizeof(CUpti_ActivityMemcpyPtoP5);
    case CUPTI_ACTIVITY_KIND_MEMSET: return sizeof(CUpti_ActivityMemset5);
    default: return sizeof(CUpti_ActivityKernel13);
    }
}

static void add_record(const void *any, uint64_t end) {
    static int count, every = -1;
    const CUpti_Activity *record = any;
    if (!is_enabled[record->kind]) return;
    pthread_mutex_lock(&buffers);
    if (every < 0) every = setting("STAND_IN_DROP");
    if (every && ++count % every == 0) {
        dropped++;
    } else {
        if (!latest || !latest->room || latest->used + size_of(record) > latest->size) {
            struct Buffer *next = calloc(1, sizeof *next);
            request(&next->bytes, &next->size, &next->room);
            next->room = next->room ? next->room : SIZE_MAX;
            next->earlier = latest;
            latest = next;
        }
        memcpy(latest->bytes + latest->used, record, size_of(record));
        latest->used += size_of(record);
        latest->room--;
        latest->end = LARGER(latest->end, end);
    }
    pthread_mutex_unlock(&buffers);
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record) {
    uint8_t *next = *record ? (uint8_t *)*record + size_of(*record) : buffer;
    *record = (CUpti_Activity *)next;
    return next < buffer + used && (*record)->kind ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

/* It gives the newest buffer back first, since CUPTI promises no order. */
CUptiResult cuptiActivityFlushAll(uint32_t flag) {
    for (;;) {
        pthread_mutex_lock(&buffers);
        struct Buffer **link = &latest, *buffer;
        while (*link && (*link)->end > now() && flag != CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) link = &(*link)->earlier;
        if ((buffer = *link)) *link = buffer->earlier;
        pthread_mutex_unlock(&buffers);
        if (!buffer) return CUPTI_SUCCESS;
        for (CUpti_Activity *record = NULL; !cuptiActivityGetNextRecord(buffer->bytes, buffer->used, &record);) {
            CUpti_ActivityKernel13 *kernel = (void *)record;
            if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernel->end > now())
                kernel->start = kernel->end = CUPTI_TIMESTAMP_UNKNOWN;
        }
        complete(NULL, 0, buffer->bytes, buffer->size, buffer->used);
        free(buffer);
    }
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
    pthread_mutex_lock(&buffers);
    *count = dropped;
    dropped = 0;
    pthread_mutex_unlock(&buffers);
    return CUPTI_SUCCESS;
}

/* The rest of CUPTI. */

CUptiResult cuptiGetVersion(uint32_t *version) {
    *version = getenv("STAND_IN_VERSION") ? setting("STAND_IN_VERSION") : CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}
CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback, void *data) {
    if (subscriber || setting("STAND_IN_BUSY")) return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    return subscriber = callback, CUPTI_SUCCESS;
}
CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) { return subscriber = NULL, CUPTI_SUCCESS; }
CUptiResult cuptiEnableCallback(uint32_t on, CUpti_SubscriberHandle handle, CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    return is_watched[id] = on && domain == CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_SUCCESS;
}
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) { return now = clock, CUPTI_SUCCESS; }
CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc lend, CUpti_BuffersCallbackCompleteFunc take) {
    return request = lend, complete = take, CUPTI_SUCCESS;
}
CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) { return is_enabled[kind] = 1, CUPTI_SUCCESS; }
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) { return is_enabled[kind] = 0, CUPTI_SUCCESS; }
CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *device) { return *device = context->device, CUPTI_SUCCESS; }

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
#define NAME(function) if (id == CUPTI_DRIVER_TRACE_CBID_##function) return *name = #function, CUPTI_SUCCESS;
    NAME(cuLaunchKernel) NAME(cuGraphLaunch) NAME(cuMemcpyHtoDAsync_v2) NAME(cuMemcpyDtoH_v2) NAME(cuMemcpyPeer)
    NAME(cuMemsetD8Async) NAME(cuEventRecord) NAME(cuStreamWaitEvent) NAME(cuStreamSynchronize) NAME(cuCtxSynchronize)
    NAME(cuStreamCreate) NAME(cuStreamBeginCapture_v2) NAME(cuStreamEndCapture) NAME(cuMemAlloc_v2) NAME(cuMemFree_v2)
    NAME(cuEventQuery)
    return CUPTI_ERROR_INVALID_PARAMETER;
}

/* The driver. */

static void notify(CUpti_CallbackId id, CUpti_ApiCallbackSite site, const void *arguments, CUresult result) {
    uint64_t shared = 0;
    CUpti_CallbackData data = {.callbackSite = site, .functionParams = arguments, .functionReturnValue = &result,
                               .context = current, .correlationData = &shared, .correlationId = correlation};
    if (subscriber && is_watched[id]) subscriber(NULL, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

#define ENTER(function, ...) \
    function##_params arguments = {__VA_ARGS__}; \
    BEGIN(CUPTI_DRIVER_TRACE_CBID_##function, &arguments)
#define BEGIN(function, pointer) \
    CUpti_CallbackId id = function; \
    const void *given = pointer; \
    correlation = __atomic_add_fetch(&calls, 1, __ATOMIC_RELAXED); \
    notify(id, CUPTI_API_ENTER, given, 0)
#define LEAVE(result) return notify(id, CUPTI_API_EXIT, given, result), result

static CUstream named(CUstream stream) { return stream ? stream : &legacy[current->device]; }

/* Puts work at the end of a stream, fills in the fields that all records have, and adds the record. */
#define RUN(record, stream, length) \
    uint64_t earliest = now() + LATENCY; \
    record.start = LARGER(earliest, (stream)->free_at); \
    (stream)->free_at = record.end = record.start + (length); \
    current->free_at = LARGER(current->free_at, record.end); \
    record.deviceId = current->device, record.streamId = (stream)->id, record.correlationId = correlation; \
    add_record(&record, record.end)

static void run_kernel(const char *name, uint64_t length, CUstream stream, int grid, int block) {
    CUpti_ActivityKernel13 record = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = name, .gridX = grid,
                                     .gridY = 1, .gridZ = 1, .blockX = block, .blockY = 1, .blockZ = 1};
    RUN(record, stream, length);
}

/* A launch spins until the queue has room. */
static void queue_kernel(const char *name, uint64_t length, CUstream stream, int grid, int block) {
    if (!stream->ends) stream->ends = calloc(QUEUE, sizeof *stream->ends);
    uint64_t *end = &stream->ends[stream->launches++ % QUEUE];
    while (now() < *end) {}
    run_kernel(name, length, stream, grid, block);
    *end = stream->free_at;
}

static void run_copy(CUpti_ActivityMemcpyKind direction, size_t bytes, CUstream stream) {
    CUpti_ActivityMemcpy7 record = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY, .copyKind = direction, .bytes = bytes};
    RUN(record, stream, bytes / 10);
}

CUresult cuInit(unsigned flags) {
    for (int left = setting("STAND_IN_START"); left > 0; left--) free(malloc(2000));
    const char *path = getenv("CUDA_INJECTION64_PATH");
    int (*initialise)(void) = path ? dlsym(dlopen(path, RTLD_NOW), "InitializeInjection") : NULL;
    return !path || (initialise && initialise()) ? CUDA_SUCCESS : CUDA_ERROR_UNKNOWN;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                        unsigned shared, CUstream stream, void **values, void **extra) {
    ENTER(cuLaunchKernel, f, gx, gy, gz, bx, by, bz, shared, stream, values, extra);
    if (bx > 1024) LEAVE(CUDA_ERROR_INVALID_VALUE);
    CUgraph graph = named(stream)->capture;
    if (graph) graph->nodes[graph->count].name = (char *)f, graph->nodes[graph->count++].length = *(uint64_t *)values[0];
    else queue_kernel((char *)f, *(uint64_t *)values[0], named(stream), gx, bx);
    LEAVE(CUDA_SUCCESS);
}

/* Each node follows the one before it, on a stream that is the graph's own. */
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    ENTER(cuGraphLaunch, executable, stream);
    CUgraph graph = (CUgraph)executable;
    for (int node = 0; node < graph->count; node++) {
        struct CUstream_st own = {100 + node, stream->free_at};
        run_kernel(graph->nodes[node].name, graph->nodes[node].length, &own, 1, 1);
        stream->free_at = own.free_at;
    }
    LEAVE(CUDA_SUCCESS);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    ENTER(cuMemcpyHtoDAsync_v2, to, from, bytes, stream);
    run_copy(CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, bytes, named(stream));
    LEAVE(CUDA_SUCCESS);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t bytes) {
    ENTER(cuMemcpyDtoH_v2, to, from, bytes);
    run_copy(CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, bytes, named(NULL));
    sleep_until(named(NULL)->free_at);
    LEAVE(CUDA_SUCCESS);
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext its, CUdeviceptr from, CUcontext own, size_t bytes) {
    ENTER(cuMemcpyPeer, to, its, from, own, bytes);
    CUpti_ActivityMemcpyPtoP5 record = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY2, .bytes = bytes};
    RUN(record, named(NULL), bytes / 10);
    LEAVE(CUDA_SUCCESS);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream) {
    ENTER(cuMemsetD8Async, to, value, bytes, stream);
    CUpti_ActivityMemset5 record = {.kind = CUPTI_ACTIVITY_KIND_MEMSET, .bytes = bytes};
    RUN(record, named(stream), bytes / 100);
    LEAVE(CUDA_SUCCESS);
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
    ENTER(cuEventRecord, event, stream);
    event->at = named(stream)->free_at;
    LEAVE(CUDA_SUCCESS);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    ENTER(cuStreamWaitEvent, stream, event, flags);
    named(stream)->free_at = LARGER(named(stream)->free_at, event->at);
    LEAVE(CUDA_SUCCESS);
}

CUresult cuStreamSynchronize(CUstream stream) {
    ENTER(cuStreamSynchronize, stream);
    sleep_until(named(stream)->free_at);
    LEAVE(CUDA_SUCCESS);
}

CUresult cuEventQuery(CUevent event) {
    ENTER(cuEventQuery, event);
    CUresult result = now() < event->at ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
    LEAVE(result);
}

CUresult cuCtxSynchronize(void) {
    BEGIN(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, NULL);
    sleep_until(current->free_at);
    LEAVE(CUDA_SUCCESS);
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    ENTER(cuStreamCreate, stream, flags);
    (*stream = calloc(1, sizeof **stream))->id = streams++;
    LEAVE(CUDA_SUCCESS);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    ENTER(cuStreamBeginCapture_v2, stream, mode);
    stream->capture = calloc(1, sizeof *stream->capture);
    LEAVE(CUDA_SUCCESS);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    ENTER(cuStreamEndCapture, stream, graph);
    *graph = stream->capture, stream->capture = NULL;
    LEAVE(CUDA_SUCCESS);
}

CUresult cuMemAlloc(CUdeviceptr *block, size_t bytes) {
    static CUdeviceptr next = 0x7f0000000000;
    ENTER(cuMemAlloc_v2, block, bytes);
    *block = next, next += bytes;
    LEAVE(CUDA_SUCCESS);
}

CUresult cuMemFree(CUdeviceptr block) {
    ENTER(cuMemFree_v2, block);
    sleep_until(current->free_at);
    LEAVE(CUDA_SUCCESS);
}

CUresult cuDeviceGetCount(int *count) { return *count = 2, CUDA_SUCCESS; }
CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) { return *context = &contexts[device], CUDA_SUCCESS; }
CUresult cuCtxSetCurrent(CUcontext context) { return current = context, CUDA_SUCCESS; }
CUresult cuModuleLoadData(CUmodule *module, const void *image) { return CUDA_SUCCESS; }
CUresult cuModuleGetFunction(CUfunction *f, CUmodule module, const char *name) { return *f = (CUfunction)strdup(name), CUDA_SUCCESS; }
CUresult cuMemAllocHost(void **block, size_t bytes) { return *block = malloc(bytes), CUDA_SUCCESS; }
CUresult cuEventCreate(CUevent *event, unsigned flags) { return *event = calloc(1, sizeof **event), CUDA_SUCCESS; }
CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph, unsigned long long flags) {
    return *executable = (CUgraphExec)graph, CUDA_SUCCESS;
}
