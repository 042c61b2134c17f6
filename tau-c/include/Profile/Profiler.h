/* The older name of TAU.h. Programs that include it rely on these system headers too. */
#include "../TAU.h"

#include <pthread.h>
#include <sys/types.h>
#include <unistd.h>
