/* The few POSIX calls that the simulator makes, for its Windows build. */
#ifndef _WIN32
#include <dlfcn.h>
#include <fcntl.h>
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

static inline void *own_function(const char *name) {
    Dl_info self;
    dladdr(own_function, &self);
    void *library = dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD), *function = dlsym(library, name);
    dlclose(library);
    return function;
}

static inline int is_alive(unsigned pid) { return (!kill(pid, 0) || errno == EPERM); }

static inline unsigned pid_namespace(void) {
    struct stat found;
    return stat("/proc/self/ns/pid", &found) ? 0 : found.st_ino;
}

/* Keeps a device node open, with `bytes` of it mapped. */
static inline void hold_node(const char *path, size_t bytes) {
    int node = open(path, O_RDWR | O_CLOEXEC);
    if (node >= 0 && bytes) mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, node, 0);
}
#else
#include <windows.h>

#define dlopen(path, flags) ((void *)LoadLibraryA(path))
#define dlsym(library, name) ((void *)GetProcAddress(library, name))
#define strdupa(text) strcpy(__builtin_alloca(strlen(text) + 1), text)
#define mmap(address, size, ...) VirtualAlloc(address, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE)
#define MAP_FAILED NULL
#define pid_namespace() 0u
#define hold_node(path, bytes) (void)(path)

static inline void *own_function(const char *name) { return dlsym(GetModuleHandleA("nvcuda.dll"), name); }

static inline int is_alive(unsigned pid) {
    HANDLE process = OpenProcess(SYNCHRONIZE, FALSE, pid);
    int alive = process && WaitForSingleObject(process, 0) == WAIT_TIMEOUT;
    if (process) CloseHandle(process);
    return alive;
}

static inline char *strsep(char **rest, const char *marks) {
    char *item = *rest, *end = item ? strpbrk(item, marks) : NULL;
    *rest = end ? end + 1 : NULL;
    if (end) *end = 0;
    return item;
}
#endif
