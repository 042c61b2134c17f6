/* TAU's instrumentation macros for C and C++, on the runtime of TAU for Rust.
 *
 * They compile to nothing unless PROFILING_ON or TRACING_ON is defined. Even then nothing is
 * recorded until `tau run`, TAU_GROUPS or --profile asks for it.
 *
 * A macro brings its own semicolon where TAU's does, since programs may leave it out there. Use braces
 * around one that comes before an `else`.
 */
#ifndef TAU_H
#define TAU_H

#include <stddef.h>
#include <stdint.h>
/* Programs that were written for TAU rely on these. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

/* Groups, to be joined with `|`. A timer in TAU_DEFAULT runs under every selection. */
typedef unsigned long TauGroup_t;

#define TAU_DEFAULT 0xffffffffUL
#define TAU_MESSAGE (1UL << 0)
#define TAU_PETE (1UL << 1)
#define TAU_VIZ (1UL << 2)
#define TAU_ASSIGN (1UL << 3)
#define TAU_IO (1UL << 4)
#define TAU_FIELD (1UL << 5)
#define TAU_LAYOUT (1UL << 6)
#define TAU_SPARSE (1UL << 7)
#define TAU_DOMAINMAP (1UL << 8)
#define TAU_UTILITY (1UL << 9)
#define TAU_USER (1UL << 10)
#define TAU_USER1 (1UL << 11)
#define TAU_USER2 (1UL << 12)
#define TAU_USER3 (1UL << 13)
#define TAU_USER4 (1UL << 14)
#define TAU_REGION (1UL << 15)
#define TAU_PARTICLE (1UL << 16)
#define TAU_MESHES (1UL << 17)
#define TAU_SUBFIELD (1UL << 18)
#define TAU_COMMUNICATION (1UL << 19)
#define TAU_DESCRIPTOR_OVERHEAD (1UL << 20)
#define TAU_BLITZ (1UL << 21)
#define TAU_HPCXX (1UL << 22)
#define TAU_FFT (1UL << 23)
#define TAU_ACLMPL (1UL << 24)
#define TAU_PAWS1 (1UL << 25)
#define TAU_PAWS2 (1UL << 26)
#define TAU_PAWS3 (1UL << 27)

/* The most values that a query gives for one timer. */
#define TAU_MAX_COUNTERS 25

enum { TAU_EXCLUDE_PARENT_DATA, TAU_INCLUDE_PARENT_DATA };

#ifdef __cplusplus
#include <string>
using std::string; /* Programs that were written for TAU rely on it. */
#endif

/* The macros are the interface. What is named tau_c_ or TAU_C_ may change between versions. */
#if defined(PROFILING_ON) || defined(TRACING_ON)
#include "Profile/tau_c.h"
#define TAU_C_ON(...) __VA_ARGS__
#define TAU_C_EITHER(on, off) on
#else
#define TAU_C_ON(...)
#define TAU_C_EITHER(on, off) off
#endif

/* A statement or declaration that exists only when profiling is compiled in. */
#define TAU_PROFILE_STMT(...) TAU_C_ON(__VA_ARGS__;)

/* The name of an object's type, and a string that is made once for each instantiation. */
#define CT(object) TAU_C_EITHER(TAU_C_TYPE_NAME(object), "")
#define TAU_CT(object) CT(object)
#define TAU_TYPE_STRING(var, text) TAU_C_ON(TAU_C_STRING(var, text))

/* These time the rest of the block. The name and the type are evaluated once for each instantiation. */
#define TAU_PROFILE(name, type, groups) TAU_C_ON(TAU_C_BLOCK(0, name, type, groups))
#define TAU_PHASE(name, type, groups) TAU_C_ON(TAU_C_BLOCK(1, name, type, groups))
/* These give each call a row: `name [1]`, `name [2]` and so on. */
#define TAU_DYNAMIC_PROFILE(name, type, groups) TAU_C_ON(TAU_C_NUMBERED_BLOCK(0, name, type, groups))
#define TAU_DYNAMIC_PHASE(name, type, groups) TAU_C_ON(TAU_C_NUMBERED_BLOCK(1, name, type, groups))

/* Timers and phases to start and stop through a variable. A dynamic one evaluates its name each time. */
#define TAU_PROFILE_DECLARE_TIMER(var) TAU_C_ON(static void *tau_c_timer_##var;)
#define TAU_PROFILE_CREATE_TIMER(var, name, type, groups) \
    TAU_C_ON(TAU_C_FILL(tau_c_timer_##var, TAU_C_MAKE(0, name, type, groups)))
#define TAU_PROFILE_TIMER(var, name, type, groups) \
    TAU_C_ON(TAU_C_HANDLE(tau_c_timer_##var, TAU_C_MAKE(0, name, type, groups)))
#define TAU_PROFILE_TIMER_DYNAMIC(var, name, type, groups) \
    TAU_C_ON(void *tau_c_timer_##var = TAU_C_MAKE(0, name, type, groups);)
#define TAU_PROFILE_CREATE_DYNAMIC_AUTO(var, name, type, groups) \
    TAU_C_ON(TAU_C_NUMBERED(tau_c_timer_##var, 0, name, "[", type, groups))
#define TAU_PROFILE_START(var) TAU_C_ON(tau_c_start(TAU_C_GET(tau_c_timer_##var));)
#define TAU_PROFILE_STOP(var) TAU_C_ON(tau_c_stop(TAU_C_GET(tau_c_timer_##var));)
#define TAU_PHASE_CREATE_STATIC(var, name, type, groups) \
    TAU_C_ON(TAU_C_HANDLE(tau_c_phase_##var, TAU_C_MAKE(1, name, type, groups)))
#define TAU_PHASE_CREATE_DYNAMIC(var, name, type, groups) \
    TAU_C_ON(void *tau_c_phase_##var = TAU_C_MAKE(1, name, type, groups))
#define TAU_PHASE_CREATE_DYNAMIC_AUTO(var, name, type, groups) \
    TAU_C_ON(TAU_C_NUMBERED(tau_c_phase_##var, 1, name, "[", type, groups))
#define TAU_PHASE_START(var) TAU_C_ON(tau_c_start(TAU_C_GET(tau_c_phase_##var)))
#define TAU_PHASE_STOP(var) TAU_C_ON(tau_c_stop(TAU_C_GET(tau_c_phase_##var)))

/* The same by name. The dynamic ones are called `name[0]`, `name[1]` and so on. */
#define TAU_START(name) TAU_C_ON(tau_c_start_named(TAU_C_TEXT(name)))
#define TAU_STOP(name) TAU_C_ON(tau_c_stop_named(TAU_C_TEXT(name)))
#define TAU_STATIC_TIMER_START(name) TAU_START(name)
#define TAU_STATIC_TIMER_STOP(name) TAU_STOP(name)
#define TAU_STATIC_PHASE_START(name) TAU_C_ON(tau_c_start_named_phase(TAU_C_TEXT(name)))
#define TAU_STATIC_PHASE_STOP(name) TAU_STOP(name)
#define TAU_DYNAMIC_TIMER_START(name) TAU_C_ON(tau_c_numbered(TAU_C_TEXT(name), 0, 1);)
#define TAU_DYNAMIC_TIMER_STOP(name) TAU_C_ON(tau_c_numbered(TAU_C_TEXT(name), 0, 0);)
#define TAU_DYNAMIC_PHASE_START(name) TAU_C_ON(tau_c_numbered(TAU_C_TEXT(name), 1, 1);)
#define TAU_DYNAMIC_PHASE_STOP(name) TAU_C_ON(tau_c_numbered(TAU_C_TEXT(name), 1, 0);)

/* The same through a `void *` of the program's. */
#define TAU_PROFILER_CREATE(handle, name, type, groups) TAU_C_ON(handle = TAU_C_MAKE(0, name, type, groups);)
#define TAU_PROFILER_START(handle) TAU_C_ON(tau_c_start(handle);)
#define TAU_PROFILER_STOP(handle) TAU_C_ON(tau_c_stop(handle);)

/* The same from any file. These definitions go outside functions. */
#define TAU_GLOBAL_TIMER(var, name, type, groups) TAU_C_ON(TAU_C_GLOBAL(tau_c_global_##var, 0, name, type, groups))
#define TAU_GLOBAL_PHASE(var, name, type, groups) \
    TAU_C_ON(TAU_C_GLOBAL(tau_c_global_phase_##var, 1, name, type, groups))
#define TAU_GLOBAL_TIMER_EXTERNAL(var) TAU_C_ON(extern void *tau_c_global_##var(void);)
#define TAU_GLOBAL_PHASE_EXTERNAL(var) TAU_C_ON(extern void *tau_c_global_phase_##var(void))
#define TAU_GLOBAL_TIMER_START(var) TAU_C_ON(tau_c_push(tau_c_global_##var());)
#define TAU_GLOBAL_TIMER_STOP() TAU_C_ON(tau_c_pop(0);)
#define TAU_GLOBAL_PHASE_START(var) TAU_C_ON(tau_c_push(tau_c_global_phase_##var());)
#define TAU_GLOBAL_PHASE_STOP(var) TAU_C_ON(tau_c_pop(tau_c_global_phase_##var());)

/* Timers that are found by a key, such as an object's address. */
#define TAU_MAPPING_CREATE(name, type, key, group_name, thread) \
    TAU_C_ON({ tau_c_map((key), TAU_C_MAKE(0, name, type, TAU_GET_PROFILE_GROUP(group_name))); })
#define TAU_MAPPING_REGISTER(name, key) TAU_MAPPING_CREATE(name, "", key, "USER", 0)
#define TAU_MAPPING(statement, key)                                     \
    {                                                                   \
        TAU_C_ON(TAU_C_BLOCK(0, #statement, "", TAU_USER)               \
                 tau_c_map((key), TAU_C_GET(TAU_C_OWN(tau_c_site_)));)  \
        statement;                                                      \
    }
#define TAU_MAPPING_OBJECT(var) TAU_C_ON(void *var;)
#define TAU_MAPPING_LINK(var, key) TAU_C_ON(var = tau_c_mapped(key);)
#define TAU_MAPPING_PROFILE(var) TAU_C_ON(TAU_C_SCOPE(var))
#define TAU_MAPPING_PROFILE_TIMER(var, linked, thread) TAU_C_ON(void *var = (linked);)
#define TAU_MAPPING_PROFILE_START(var, thread) TAU_C_ON(tau_c_push(var);)
#define TAU_MAPPING_PROFILE_STOP(thread) TAU_GLOBAL_TIMER_STOP()
#define TAU_MAPPING_PROFILE_STOP_TIMER(var, thread) TAU_C_ON(if (var) { tau_c_pop(var); })

/* Times the rest of the innermost call as `timer [ <name> = <value> ]`. */
#define TAU_PROFILE_PARAM1L(value, name) TAU_C_ON(tau_c_parameter(TAU_C_TEXT(name), (value)))

/* These apply to the earlier calls too. The last is for the innermost open timer. */
#define TAU_PROFILE_TIMER_SET_NAME(var, name) TAU_C_ON(tau_c_rename(tau_c_timer_##var, TAU_C_TEXT(name));)
#define TAU_PROFILE_TIMER_SET_GROUP(var, groups) TAU_C_ON(tau_c_regroup(tau_c_timer_##var, (groups));)
#define TAU_PROFILE_TIMER_SET_GROUP_NAME(var, name) \
    TAU_C_ON(tau_c_regroup(tau_c_timer_##var, TAU_GET_PROFILE_GROUP(name));)
#define TAU_PROFILE_SET_GROUP_NAME(name) TAU_C_ON(tau_c_regroup_innermost(TAU_GET_PROFILE_GROUP(name));)

/* Groups of the program's own, and switches for the timers of all threads. */
#define TAU_GET_PROFILE_GROUP(name) TAU_C_EITHER(tau_c_group(TAU_C_TEXT(name)), 0UL)
#define TAU_ENABLE_GROUP(groups) TAU_C_ON(tau_c_enable_groups((groups), 1);)
#define TAU_DISABLE_GROUP(groups) TAU_C_ON(tau_c_enable_groups((groups), 0);)
#define TAU_ENABLE_GROUP_NAME(name) TAU_C_ON(tau_c_enable_groups(TAU_GET_PROFILE_GROUP(name), 1))
#define TAU_DISABLE_GROUP_NAME(name) TAU_C_ON(tau_c_enable_groups(TAU_GET_PROFILE_GROUP(name), 0))
#define TAU_ENABLE_ALL_GROUPS() TAU_C_ON(tau_c_enable_groups(TAU_DEFAULT, 1))
#define TAU_DISABLE_ALL_GROUPS() TAU_C_ON(tau_c_enable_groups(TAU_DEFAULT, 0))
#define TAU_ENABLE_INSTRUMENTATION() TAU_C_ON(tau_c_pause(0);)
#define TAU_DISABLE_INSTRUMENTATION() TAU_C_ON(tau_c_pause(1);)

/* User events. A context event also has a row for each call path, such as `name : a => b`. */
#define TAU_REGISTER_EVENT(var, name) TAU_C_ON(TAU_C_EVENT(tau_c_event_##var, name))
#define TAU_REGISTER_CONTEXT_EVENT(var, name) TAU_C_ON(TAU_C_EVENT(tau_c_event_##var, name))
#define TAU_EVENT(var, value) TAU_C_ON(tau_c_event(TAU_C_GET(tau_c_event_##var), (value));)
#define TAU_CONTEXT_EVENT(var, value) TAU_C_ON(tau_c_context_event(TAU_C_GET(tau_c_event_##var), (value));)
#define TAU_TRIGGER_EVENT(name, value) TAU_C_ON(tau_c_event(tau_c_define_event(TAU_C_TEXT(name)), (value)))
#define TAU_TRIGGER_CONTEXT_EVENT(name, value) \
    TAU_C_ON(tau_c_context_event(tau_c_define_event(TAU_C_TEXT(name)), (value)))
#define TAU_ENABLE_CONTEXT_EVENT(var) TAU_C_ON(tau_c_enable_contexts(tau_c_event_##var, 1);)
#define TAU_DISABLE_CONTEXT_EVENT(var) TAU_C_ON(tau_c_enable_contexts(tau_c_event_##var, 0);)
#define TAU_EVENT_SET_NAME(var, name) TAU_C_ON(tau_c_rename(tau_c_event_##var, TAU_C_TEXT(name));)
#define TAU_REPORT_STATISTICS() TAU_C_ON(tau_c_report(0);)
#define TAU_REPORT_THREAD_STATISTICS() TAU_C_ON(tau_c_report(1);)

/* The messages of a transport other than MPI. */
#define TAU_TRACE_SENDMSG(tag, destination, bytes) TAU_C_ON(tau_c_sent((tag), (destination), (bytes));)
#define TAU_TRACE_RECVMSG(tag, source, bytes) TAU_C_ON(tau_c_received((tag), (source), (bytes));)

/* User events about memory, here or once in each interval. */
#define TAU_TRACK_MEMORY_HERE() TAU_C_ON(tau_c_record_memory(TAU_C_HEAP))
#define TAU_TRACK_MEMORY_HEADROOM_HERE() TAU_C_ON(tau_c_record_memory(TAU_C_HEADROOM))
#define TAU_TRACK_MEMORY_FOOTPRINT_HERE() TAU_C_ON(tau_c_record_memory(TAU_C_FOOTPRINT))
#define TAU_TRACK_MEMORY() TAU_C_ON(tau_c_track_memory(TAU_C_HEAP))
#define TAU_TRACK_MEMORY_HEADROOM() TAU_C_ON(tau_c_track_memory(TAU_C_HEADROOM))
#define TAU_TRACK_MEMORY_FOOTPRINT() TAU_C_ON(tau_c_track_memory(TAU_C_FOOTPRINT))
#define TAU_ENABLE_TRACKING_MEMORY() TAU_C_ON(tau_c_enable_memory(TAU_C_HEAP, 1))
#define TAU_DISABLE_TRACKING_MEMORY() TAU_C_ON(tau_c_enable_memory(TAU_C_HEAP, 0))
#define TAU_ENABLE_TRACKING_MEMORY_HEADROOM() TAU_C_ON(tau_c_enable_memory(TAU_C_HEADROOM, 1))
#define TAU_DISABLE_TRACKING_MEMORY_HEADROOM() TAU_C_ON(tau_c_enable_memory(TAU_C_HEADROOM, 0))
#define TAU_SET_INTERRUPT_INTERVAL(seconds) TAU_C_ON(tau_c_set_period(seconds))

/* Both apply --profile. TAU_INIT takes addresses, and removes the flag. */
#define TAU_PROFILE_INIT(argc, argv) TAU_C_ON(tau_c_init((argc), (char **)(argv), 0);)
#define TAU_INIT(argc, argv) TAU_C_ON(*(argc) = tau_c_init(*(argc), *(argv), 1);)
#define TAU_PROFILE_SET_NODE(node) TAU_C_ON(tau_c_set_node(node);)
#define TAU_REGISTER_FORK(node, data) TAU_C_ON(tau_c_forked((node), (data));)
/* Keeps the message and writes the profile, for a program that is about to exit or abort. */
#define TAU_PROFILE_EXIT(message) TAU_C_ON(tau_c_exit(TAU_C_TEXT(message));)

/* Facts for the profile. The key of the second and third begins with the call path. */
#define TAU_METADATA(key, value) TAU_C_ON(tau_c_metadata(TAU_C_TEXT(key), TAU_C_TEXT(value));)
#define TAU_CONTEXT_METADATA(key, value) TAU_C_ON(tau_c_context_metadata(TAU_C_TEXT(key), TAU_C_TEXT(value));)
#define TAU_PHASE_METADATA(key, value) TAU_CONTEXT_METADATA(key, value)
#define TAU_STRUCTURED_METADATA(key, var) TAU_C_ON(tau_c_json_metadata(TAU_C_TEXT(key), var);)
#define TAU_METADATA_STRING(var, text) TAU_C_ON(void *var = tau_c_json_text(TAU_C_TEXT(text));)
#define TAU_METADATA_INTEGER(var, number) TAU_C_ON(void *var = tau_c_json_integer(number);)
#define TAU_METADATA_DOUBLE(var, number) TAU_C_ON(void *var = tau_c_json_number(number);)
#define TAU_METADATA_TRUE(var) TAU_C_ON(void *var = tau_c_json_word("true");)
#define TAU_METADATA_FALSE(var) TAU_C_ON(void *var = tau_c_json_word("false");)
#define TAU_METADATA_NULL(var) TAU_C_ON(void *var = tau_c_json_word("null");)
#define TAU_METADATA_ARRAY(var, length) TAU_C_ON(void *var = tau_c_json_list(length);)
#define TAU_METADATA_ARRAY_PUT(var, index, value) TAU_C_ON(tau_c_json_put(var, "", (index), value);)
#define TAU_METADATA_OBJECT(var, key, value) \
    TAU_C_ON(void *var = tau_c_json_list(-1);) TAU_METADATA_OBJECT_PUT(var, key, value)
#define TAU_METADATA_OBJECT_PUT(var, key, value) TAU_C_ON(tau_c_json_put(var, TAU_C_TEXT(key), 0, value);)

/* These write the profile now: the first in its usual files, the others in further ones. */
#define TAU_DB_DUMP() TAU_C_ON(tau_c_dump();)
#define TAU_DB_DUMP_PREFIX(prefix) TAU_C_ON(tau_c_dump_as(TAU_C_TEXT(prefix), 0);)
#define TAU_DB_DUMP_INCR() TAU_C_ON(tau_c_dump_as("dump", 1);)
#define TAU_DUMP_FUNC_NAMES() TAU_C_ON(tau_c_dump_names();)
#define TAU_DUMP_FUNC_VALS(names, count) TAU_C_ON(tau_c_dump_timers((names), (count), 0);)
#define TAU_DUMP_FUNC_VALS_INCR(names, count) TAU_C_ON(tau_c_dump_timers((names), (count), 1);)
#define TAU_PROFILE_SNAPSHOT(name) TAU_C_ON(tau_c_snapshot(TAU_C_TEXT(name), 0, 0);)
#define TAU_PROFILE_SNAPSHOT_1L(name, number) TAU_C_ON(tau_c_snapshot(TAU_C_TEXT(name), 1, (number));)

/* The figures of the calling thread so far. Times are in microseconds. */
#define TAU_GET_FUNC_NAMES(names, count) TAU_C_ON(tau_c_timer_names(&(names), &(count));)
#define TAU_GET_COUNTER_NAMES(names, count) TAU_C_ON(tau_c_counter_names(&(names), &(count));)
#define TAU_GET_EVENT_NAMES(names, count) TAU_C_ON(tau_c_event_names(&(names), &(count));)
#define TAU_GET_FUNC_VALS(names, count, exclusive, inclusive, calls, child_calls, counters, counter_count) \
    TAU_C_ON(tau_c_timer_values((names), (count), &(exclusive), &(inclusive), &(calls), &(child_calls),    \
                                &(counters), &(counter_count));)
#define TAU_GET_EVENT_VALS(names, count, counts, max, min, mean, squares) \
    TAU_C_ON(tau_c_event_values((names), (count), &(counts), &(max), &(min), &(mean), &(squares));)
#define TAU_PROFILER_GET_CALLS(handle, calls) TAU_C_ON(tau_c_figures(handle, (calls), 0, 0, 0))
#define TAU_PROFILER_GET_CHILD_CALLS(handle, calls) TAU_C_ON(tau_c_figures(handle, 0, (calls), 0, 0);)
#define TAU_PROFILER_GET_EXCLUSIVE_VALUES(handle, values) TAU_C_ON(tau_c_figures(handle, 0, 0, (double *)(values), 0);)
#define TAU_PROFILER_GET_INCLUSIVE_VALUES(handle, values) TAU_C_ON(tau_c_figures(handle, 0, 0, 0, (double *)(values));)
#define TAU_PROFILER_GET_COUNTER_INFO(names, count) TAU_C_ON(tau_c_counter_names((const char ***)(names), (count));)

/* The open calls. Outside all timers the variable is null. */
#define TAU_QUERY_DECLARE_EVENT(var) TAU_C_ON(void *var;)
#define TAU_QUERY_GET_CURRENT_EVENT(var) TAU_C_ON(var = tau_c_innermost_call();)
#define TAU_QUERY_GET_PARENT_EVENT(var) TAU_C_ON(var = tau_c_calling_call(var);)
#define TAU_QUERY_GET_EVENT_NAME(var, name) TAU_C_ON(name = tau_c_call_name(var);)

/* Functions of TAU's that programs call directly. */
#define Tau_start(name) TAU_START(name)
#define Tau_stop(name) TAU_STOP(name)
#define Tau_dump() TAU_C_ON(tau_c_dump())

/* Nothing is taken back from a profile. The run says that this was asked for. */
#define TAU_DB_PURGE() TAU_C_ON(tau_c_purge();)

/* Threads and contexts are numbered without being asked, and an event always has all its statistics. */
#define TAU_REGISTER_THREAD()
#define TAU_PROFILE_SET_CONTEXT(context)
#define TAU_PROFILE_SET_THREAD(thread)
#define TAU_EVENT_DISABLE_MIN(var)
#define TAU_EVENT_DISABLE_MAX(var)
#define TAU_EVENT_DISABLE_MEAN(var)
#define TAU_EVENT_DISABLE_STDDEV(var)

#endif
