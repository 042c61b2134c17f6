/* Uses the macros beyond plain timers, as C and as C++, and prints what its queries answer. */
#include <Profile/Profiler.h>

TAU_GLOBAL_TIMER(whole, "global", "", TAU_USER)

static void step(int size) {
    TAU_PROFILE("step", "(int)", TAU_GET_PROFILE_GROUP("SOLVER"));
    TAU_REGISTER_CONTEXT_EVENT(cells, "cells");
    TAU_CONTEXT_EVENT(cells, size);
    TAU_PROFILE_PARAM1L(size, "size");
}

static void numbered(void) { TAU_DYNAMIC_PROFILE("pass", "", TAU_USER); }

static void timers(void) {
    for (int i = 0; i < 2; i++) {
        char name[16];
        snprintf(name, sizeof name, "round %d", i);
        TAU_PHASE_CREATE_DYNAMIC(round, name, "", TAU_USER);
        TAU_PHASE_START(round);
        numbered();
        TAU_PHASE_STOP(round);
        TAU_DYNAMIC_TIMER_START("turn");
        TAU_DYNAMIC_TIMER_STOP("turn");
    }
    TAU_GLOBAL_TIMER_START(whole);
    TAU_MAPPING_CREATE("mapped", "", 42, "TAU_IO", 0);
    for (int key = 42; key < 44; key++) {
        TAU_MAPPING_OBJECT(linked)
        TAU_MAPPING_LINK(linked, key);
        TAU_MAPPING_PROFILE(linked);
    }
    TAU_GLOBAL_TIMER_STOP();
    TAU_PROFILE_TIMER(renamed, "before", "()", TAU_USER);
    TAU_PROFILE_START(renamed);
    TAU_PROFILE_TIMER_SET_NAME(renamed, "after");
    TAU_PROFILE_SET_GROUP_NAME("OTHER");
    TAU_PROFILE_STOP(renamed);
}

static void switches(void) {
    TAU_DISABLE_GROUP_NAME("SOLVER");
    step(100);
    TAU_START("kept");
    TAU_DISABLE_INSTRUMENTATION();
    TAU_START("left out");
    TAU_ENABLE_INSTRUMENTATION();
    TAU_STOP("left out");
    TAU_DISABLE_ALL_GROUPS();
    TAU_STOP("kept");
    TAU_ENABLE_ALL_GROUPS();
}

#ifdef PROFILING_ON
static void queries(void) {
    const char **names, **counters, *wanted[] = {"step", "unknown"}, *open;
    int count, counter_count, *calls, *child_calls, *counts;
    double **exclusive, **inclusive, *max, *min, *mean, *squares, own[TAU_MAX_COUNTERS];
    long handle_calls;
    void *handle;
    TAU_GET_FUNC_NAMES(names, count);
    TAU_GET_FUNC_VALS(wanted, 2, exclusive, inclusive, calls, child_calls, counters, counter_count);
    printf("%s; %d %d %d %s\n", names[count > 1], calls[0], calls[1], counter_count, counters[0]);
    wanted[0] = "cells";
    TAU_GET_EVENT_VALS(wanted, 1, counts, max, min, mean, squares);
    printf("%d %g %g %g %g\n", counts[0], max[0], min[0], mean[0], squares[0]);

    TAU_PROFILER_CREATE(handle, "handle", "", TAU_USER);
    TAU_PROFILER_START(handle);
    TAU_QUERY_DECLARE_EVENT(call);
    TAU_QUERY_GET_CURRENT_EVENT(call);
    TAU_QUERY_GET_PARENT_EVENT(call);
    TAU_QUERY_GET_EVENT_NAME(call, open);
    usleep(2000);
    TAU_PROFILER_GET_CALLS(handle, &handle_calls);
    TAU_PROFILER_GET_INCLUSIVE_VALUES(handle, own);
    TAU_PROFILER_STOP(handle);
    printf("%s %ld %d\n", open ? open : "none", handle_calls, own[0] > 1000 && own[0] < 1e8);
    TAU_DUMP_FUNC_VALS(names + 1, count > 1);
}
#endif

int main(void) {
    TAU_PROFILE("main", "", TAU_DEFAULT);
    static char *volatile block;
    step(1), step(1), step(4);
    timers();
    switches();
    TAU_PROFILE_STMT(queries());

    TAU_TRACK_MEMORY_HERE();
    block = (char *)malloc(8 << 20);
    TAU_TRACK_MEMORY_HERE();
    free(block);
    TAU_METADATA_INTEGER(seven, 7);
    TAU_METADATA_STRING(word, "a \"b\"");
    TAU_METADATA_ARRAY(list, 2);
    TAU_METADATA_ARRAY_PUT(list, 1, word);
    TAU_METADATA_OBJECT(facts, "n", seven);
    TAU_METADATA_OBJECT_PUT(facts, "list", list);
    TAU_STRUCTURED_METADATA("facts", facts);
    TAU_DB_DUMP_PREFIX("early");
    return 0;
}
