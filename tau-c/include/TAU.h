/* TAU's instrumentation macros for C and C++, on the runtime of TAU for Rust.
 *
 * They compile to nothing unless PROFILING_ON or TRACING_ON is defined. Even then nothing is
 * recorded until `tau run`, TAU_GROUPS or --profile asks for it.
 *
 * Each statement brings its own semicolon, since programs that were written for TAU may leave it
 * out. Use braces around one that comes before an `else`.
 */
#ifndef TAU_H
#define TAU_H

#include <stddef.h>
#include <stdint.h>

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

#ifdef __cplusplus
#include <string>
using std::string; /* Programs that were written for TAU rely on it. */
#endif

#if defined(PROFILING_ON) || defined(TRACING_ON)

/* The macros are the interface. What is named tau_c_ or TAU_C_ may change between versions. */

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tau_c_timer tau_c_timer;

const tau_c_timer *tau_c_define(const char *name, const char *type, TauGroup_t groups,
                                const char *signature, const char *file, uint32_t line);
const tau_c_timer *tau_c_define_event(const char *name);
uint32_t tau_c_begin(const tau_c_timer *timer);
void tau_c_end(uint32_t call);
void tau_c_start(const tau_c_timer *timer);
void tau_c_stop(const tau_c_timer *timer);
void tau_c_start_named(const char *name);
void tau_c_stop_named(const char *name);
void tau_c_event(const tau_c_timer *event, double value);
void tau_c_sent(int tag, int destination, int64_t bytes);
void tau_c_received(int tag, int source, int64_t bytes);
int tau_c_init(int argc, char **argv, int remove_flag);
void tau_c_set_node(int node);
void tau_c_metadata(const char *key, const char *value);
void tau_c_exit(const char *message);
void tau_c_dump(void);

#ifdef __cplusplus
}
#endif

#define TAU_C_INLINE __attribute__((always_inline, no_instrument_function)) inline
#define TAU_C_PASTE(a, b) a##b
#define TAU_C_JOIN(a, b) TAU_C_PASTE(a, b)

/* Makes a handle at first use. Threads that race for it get equal ones. */
#define TAU_C_HANDLE(var, make)                                          \
    static const tau_c_timer *var;                                       \
    if (__builtin_expect(!__atomic_load_n(&var, __ATOMIC_ACQUIRE), 0)) { \
        __atomic_store_n(&var, make, __ATOMIC_RELEASE);                  \
    }
#define TAU_C_GET(var) __atomic_load_n(&var, __ATOMIC_ACQUIRE)

#ifdef __cplusplus

#include <cstdlib>
#include <cxxabi.h>
#include <typeinfo>

/* A name may be a C string or a std::string. */
#define TAU_C_TEXT(text) tau_c_text(text)
#define TAU_C_SIGNATURE __PRETTY_FUNCTION__

TAU_C_INLINE const char *tau_c_text(const char *text) { return text; }
TAU_C_INLINE const char *tau_c_text(const std::string &text) { return text.c_str(); }

__attribute__((no_instrument_function)) inline std::string tau_c_demangled(const char *name) {
    int status;
    char *readable = abi::__cxa_demangle(name, 0, 0, &status);
    std::string result(readable ? readable : name);
    std::free(readable);
    return result;
}

/* The name of an object's type, and a string that is made once for each instantiation. */
#define CT(object) tau_c_demangled(typeid(object).name())
#define TAU_TYPE_STRING(var, text) static const std::string var = (text);

class tau_c_scope {
public:
    TAU_C_INLINE explicit tau_c_scope(uint32_t call) : call_(call) {}
    TAU_C_INLINE ~tau_c_scope() {
        if (call_) tau_c_end(call_);
    }

private:
    tau_c_scope(const tau_c_scope &);
    void operator=(const tau_c_scope &);
    uint32_t call_;
};

#define TAU_C_SCOPE(var, call) tau_c_scope var(call);

#else

#define TAU_C_TEXT(text) (text)
#define TAU_C_SIGNATURE ""
#define TAU_TYPE_STRING(var, text) const char *var = (text);

static TAU_C_INLINE void tau_c_end_scope(const uint32_t *call) {
    if (*call) tau_c_end(*call);
}

#define TAU_C_SCOPE(var, call) \
    const uint32_t var __attribute__((cleanup(tau_c_end_scope), unused)) = (call);

#endif

#define TAU_C_TIMER(var, name, type, groups)                                                     \
    TAU_C_HANDLE(var, tau_c_define(TAU_C_TEXT(name), TAU_C_TEXT(type), (groups), TAU_C_SIGNATURE, \
                                   __FILE__, __LINE__))

/* Times the rest of the block. The name and the type are evaluated once for each instantiation. */
#define TAU_PROFILE(name, type, groups)                                \
    TAU_C_TIMER(TAU_C_JOIN(tau_c_site_, __LINE__), name, type, groups) \
    TAU_C_SCOPE(TAU_C_JOIN(tau_c_call_, __LINE__),                     \
                tau_c_begin(TAU_C_GET(TAU_C_JOIN(tau_c_site_, __LINE__))))

/* Timers to start and stop by hand, through a variable or by name. */
#define TAU_PROFILE_TIMER(var, name, type, groups) TAU_C_TIMER(tau_c_timer_##var, name, type, groups)
#define TAU_PROFILE_START(var) tau_c_start(TAU_C_GET(tau_c_timer_##var));
#define TAU_PROFILE_STOP(var) tau_c_stop(TAU_C_GET(tau_c_timer_##var));
#define TAU_START(name) tau_c_start_named(TAU_C_TEXT(name));
#define TAU_STOP(name) tau_c_stop_named(TAU_C_TEXT(name));

/* User events, and the messages of a transport other than MPI. */
#define TAU_REGISTER_EVENT(var, name) \
    TAU_C_HANDLE(tau_c_event_##var, tau_c_define_event(TAU_C_TEXT(name)))
#define TAU_EVENT(var, value) tau_c_event(TAU_C_GET(tau_c_event_##var), (value));
#define TAU_TRACE_SENDMSG(tag, destination, bytes) tau_c_sent((tag), (destination), (bytes));
#define TAU_TRACE_RECVMSG(tag, source, bytes) tau_c_received((tag), (source), (bytes));

/* Both apply --profile. TAU_INIT takes addresses, and removes the flag. */
#define TAU_PROFILE_INIT(argc, argv) tau_c_init((argc), (char **)(argv), 0);
#define TAU_INIT(argc, argv) *(argc) = tau_c_init(*(argc), *(argv), 1);

#define TAU_PROFILE_SET_NODE(node) tau_c_set_node(node);
#define TAU_METADATA(key, value) tau_c_metadata(TAU_C_TEXT(key), TAU_C_TEXT(value));
#define TAU_DB_DUMP() tau_c_dump();

/* Keeps the message and writes the profile, for a program that is about to exit or abort. */
#define TAU_PROFILE_EXIT(message) tau_c_exit(TAU_C_TEXT(message));

/* A statement or declaration that exists only when profiling is compiled in. */
#define TAU_PROFILE_STMT(...) __VA_ARGS__;

#else

#define CT(object) ""
#define TAU_TYPE_STRING(var, text)
#define TAU_PROFILE(name, type, groups)
#define TAU_PROFILE_TIMER(var, name, type, groups)
#define TAU_PROFILE_START(var)
#define TAU_PROFILE_STOP(var)
#define TAU_START(name)
#define TAU_STOP(name)
#define TAU_REGISTER_EVENT(var, name)
#define TAU_EVENT(var, value)
#define TAU_TRACE_SENDMSG(tag, destination, bytes)
#define TAU_TRACE_RECVMSG(tag, source, bytes)
#define TAU_PROFILE_INIT(argc, argv)
#define TAU_INIT(argc, argv)
#define TAU_PROFILE_SET_NODE(node)
#define TAU_METADATA(key, value)
#define TAU_DB_DUMP()
#define TAU_PROFILE_EXIT(message)
#define TAU_PROFILE_STMT(...)

#endif

/* Threads and contexts are numbered without being asked. */
#define TAU_REGISTER_THREAD()
#define TAU_PROFILE_SET_CONTEXT(context)

#endif
