/* For programs that signal TAU's plugins. No plugin is ever loaded, so as under TAU without one, nothing happens. */
#ifndef TAU_C_PLUGIN_TYPES_H
#define TAU_C_PLUGIN_TYPES_H

#include "../TAU.h"

#define TAU_CREATE_TRIGGER(name) ((size_t)0)
#define TAU_TRIGGER(trigger, data) ((void)(trigger), (void)(data))
#define TAU_ENABLE_PLUGIN_FOR_TRIGGER_EVENT(event, trigger, plugin) ((void)(trigger))
#define TAU_DISABLE_PLUGIN_FOR_TRIGGER_EVENT(event, trigger, plugin) ((void)(trigger))
#define Tau_enable_plugin_for_trigger_event TAU_ENABLE_PLUGIN_FOR_TRIGGER_EVENT
#define Tau_disable_plugin_for_trigger_event TAU_DISABLE_PLUGIN_FOR_TRIGGER_EVENT

#endif
