/* Calls the real dlopen for each line of input: the calling library or "-", the target, and "global" or "local".
 * Prints a line for the start and for each call: its result, then every object that is loaded. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

typedef void *(*opener)(const char *, int);
static opener openers[256];
static int count;

void announce(opener library) { openers[count++] = library; }

static void *own(const char *target, int flags) { return dlopen(target, flags); }

static opener caller(const char *name) {
    Dl_info found;
    for (int i = 0; i < count; i++)
        if (dladdr(openers[i], &found) && !strcmp(found.dli_fname, name)) return openers[i];
    return own;
}

static int show(struct dl_phdr_info *object, size_t size, void *unused) { return printf("\t%s", object->dlpi_name) < 0; }

static void report(const char *result) {
    fputs(result, stdout);
    dl_iterate_phdr(show, NULL);
    puts("");
    fflush(stdout);
}

int main(void) {
    char from[4096], target[4096], scope[16];
    report("ok");
    while (scanf("%4095s %4095s %15s", from, target, scope) == 3)
        report(caller(from)(target, RTLD_NOW | (strcmp(scope, "global") ? 0 : RTLD_GLOBAL)) ? "ok" : dlerror());
}
