/* A part of every generated library: it lets the program call dlopen from inside that library. */
#include <dlfcn.h>

void announce(void *(*)(const char *, int));

static void *opener(const char *target, int flags) { return dlopen(target, flags); }

__attribute__((constructor)) static void start(void) { announce(opener); }
