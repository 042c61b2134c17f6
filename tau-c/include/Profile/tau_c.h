/* What the macros of TAU.h are made of. Nothing here is meant for programs, and all of it may change. */
#ifndef TAU_C_H
#define TAU_C_H

#ifdef __cplusplus
extern "C" {
#endif

void *tau_c_define(const char *name, const char *type, TauGroup_t groups, const char *signature,
                   const char *file, uint32_t line);
void *tau_c_define_as(int is_phase, const char *name, const char *bracket, long number, const char *type,
                      TauGroup_t groups, const char *signature, const char *file, uint32_t line);
uint32_t tau_c_begin(void *timer);
void tau_c_end(uint32_t call);
void tau_c_start(void *timer);
void tau_c_stop(void *timer);
void tau_c_start_named(const char *name);
void tau_c_start_named_phase(const char *name);
void tau_c_stop_named(const char *name);
void tau_c_numbered(const char *name, int is_phase, int starts);
void tau_c_push(void *timer);
void tau_c_pop(void *timer);
void tau_c_map(unsigned long key, void *timer);
void *tau_c_mapped(unsigned long key);
void tau_c_parameter(const char *name, long value);
void tau_c_rename(void *timer, const char *name);
void tau_c_regroup(void *timer, TauGroup_t groups);
void tau_c_regroup_innermost(TauGroup_t groups);
TauGroup_t tau_c_group(const char *names);
void tau_c_enable_groups(TauGroup_t groups, int is_enabled);
void tau_c_pause(int is_paused);

void *tau_c_define_event(const char *name);
void tau_c_event(void *event, double value);
void tau_c_context_event(void *event, double value);
void tau_c_enable_contexts(void *event, int is_enabled);
void tau_c_sent(int tag, int destination, int64_t bytes);
void tau_c_received(int tag, int source, int64_t bytes);

enum { TAU_C_HEAP, TAU_C_HEADROOM, TAU_C_FOOTPRINT };
void tau_c_record_memory(int figure);
void tau_c_track_memory(int figure);
void tau_c_enable_memory(int figure, int is_enabled);
void tau_c_set_period(int seconds);

void tau_c_metadata(const char *key, const char *value);
void tau_c_context_metadata(const char *key, const char *value);
void *tau_c_json_word(const char *word);
void *tau_c_json_text(const char *text);
void *tau_c_json_integer(int64_t number);
void *tau_c_json_number(double number);
void *tau_c_json_list(int length);
void tau_c_json_put(void *list, const char *key, int index, void *value);
void tau_c_json_metadata(const char *key, void *value);

int tau_c_init(int argc, char **argv, int remove_flag);
void tau_c_set_node(int node);
void tau_c_forked(int node, int wants_parents_calls);
void tau_c_exit(const char *message);
void tau_c_dump(void);
void tau_c_dump_as(const char *prefix, int is_dated);
void tau_c_dump_timers(const char *const *names, int count, int is_dated);
void tau_c_dump_names(void);
void tau_c_snapshot(const char *name, int has_number, long number);
void tau_c_purge(void);
void tau_c_report(int for_each_thread);

void tau_c_timer_names(const char ***names, int *count);
void tau_c_counter_names(const char ***names, int *count);
void tau_c_event_names(const char ***names, int *count);
void tau_c_timer_values(const char *const *names, int count, double ***exclusive, double ***inclusive,
                        int **calls, int **child_calls, const char ***counters, int *counter_count);
void tau_c_event_values(const char *const *names, int count, int **counts, double **max, double **min,
                        double **mean, double **squares);
void tau_c_figures(void *timer, long *calls, long *child_calls, double *exclusive, double *inclusive);
void *tau_c_innermost_call(void);
void *tau_c_calling_call(void *call);
const char *tau_c_call_name(void *call);

#ifdef __cplusplus
}
#endif

#define TAU_C_INLINE __attribute__((always_inline, no_instrument_function)) inline
#define TAU_C_PASTE(a, b) a##b
#define TAU_C_JOIN(a, b) TAU_C_PASTE(a, b)
#define TAU_C_OWN(stem) TAU_C_JOIN(stem, __LINE__)

/* Makes a handle at first use. Threads that race for it get equal ones. */
#define TAU_C_GET(var) __atomic_load_n(&var, __ATOMIC_ACQUIRE)
#define TAU_C_FILL(var, make)                          \
    if (__builtin_expect(!TAU_C_GET(var), 0)) {        \
        __atomic_store_n(&var, make, __ATOMIC_RELEASE); \
    }
#define TAU_C_HANDLE(var, make) \
    static void *var;           \
    TAU_C_FILL(var, make)

#define TAU_C_MAKE_AS(is_phase, name, bracket, number, type, groups)                         \
    tau_c_define_as(is_phase, TAU_C_TEXT(name), bracket, number, TAU_C_TEXT(type), (groups), \
                    TAU_C_SIGNATURE, __FILE__, __LINE__)
#define TAU_C_MAKE(is_phase, name, type, groups) TAU_C_MAKE_AS(is_phase, name, "", 0, type, groups)

/* Declares a handle whose name has a new number each time that it is reached. */
#define TAU_C_NUMBERED(var, is_phase, name, bracket, type, groups)                                  \
    static long TAU_C_OWN(tau_c_count_);                                                            \
    void *var = TAU_C_MAKE_AS(is_phase, name, bracket,                                              \
                              __atomic_add_fetch(&TAU_C_OWN(tau_c_count_), 1, __ATOMIC_RELAXED), type, groups);

#define TAU_C_BLOCK(is_phase, name, type, groups)                                 \
    TAU_C_HANDLE(TAU_C_OWN(tau_c_site_), TAU_C_MAKE(is_phase, name, type, groups)) \
    TAU_C_SCOPE(TAU_C_GET(TAU_C_OWN(tau_c_site_)))
#define TAU_C_NUMBERED_BLOCK(is_phase, name, type, groups)                    \
    TAU_C_NUMBERED(TAU_C_OWN(tau_c_site_), is_phase, name, " [", type, groups) \
    TAU_C_SCOPE(TAU_C_OWN(tau_c_site_))

#define TAU_C_GLOBAL(function, is_phase, name, type, groups)             \
    void *function(void);                                                \
    __attribute__((no_instrument_function)) void *function(void) {       \
        TAU_C_HANDLE(tau_c_own, TAU_C_MAKE(is_phase, name, type, groups)) \
        return TAU_C_GET(tau_c_own);                                     \
    }

#ifdef __cplusplus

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
    free(readable);
    return result;
}

#define TAU_C_TYPE_NAME(object) tau_c_demangled(typeid(object).name())
#define TAU_C_STRING(var, text) static const std::string var = (text);
/* In C++ an event may be registered outside functions too. */
#define TAU_C_EVENT(var, name) static void *var = tau_c_define_event(TAU_C_TEXT(name));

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

#define TAU_C_SCOPE(timer) tau_c_scope TAU_C_OWN(tau_c_call_)(tau_c_begin(timer));

#else

#define TAU_C_TEXT(text) (text)
#define TAU_C_SIGNATURE ""
#define TAU_C_TYPE_NAME(object) ""
#define TAU_C_STRING(var, text) const char *var = (text);
#define TAU_C_EVENT(var, name) TAU_C_HANDLE(var, tau_c_define_event(name))

static TAU_C_INLINE void tau_c_end_scope(const uint32_t *call) {
    if (*call) tau_c_end(*call);
}

#define TAU_C_SCOPE(timer) \
    const uint32_t TAU_C_OWN(tau_c_call_) __attribute__((cleanup(tau_c_end_scope), unused)) = tau_c_begin(timer);

#endif
#endif
