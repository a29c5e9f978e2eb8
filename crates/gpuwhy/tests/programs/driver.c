/* Both of the driver's libraries, for one GPU, with no header of NVIDIA's. TEST_DRIVER is "hang", "crash", or the
 * result of cuInit. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int behave(void) {
    const char *mode = getenv("TEST_DRIVER") ?: "0";
    while (!strcmp(mode, "hang")) pause();
    if (!strcmp(mode, "crash")) raise(SIGKILL);
    return atoi(mode);
}

int cuInit(unsigned flags) {
    const char *mask = getenv("CUDA_VISIBLE_DEVICES");
    return behave() ?: mask && *mask != '0' ? 100 : 0;
}
int cuDriverGetVersion(int *version) { *version = 12040; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGetName(char *name, int size, int device) { strcpy(name, "Test GPU\033[2J"); return 0; }
int cuDeviceGetUuid(char *uuid, int device) { memset(uuid, 0, 16); return 0; }
int cuDeviceGetAttribute(int *value, int which, int device) { *value = which == 75 ? 8 : which == 76 ? 6 : 32; return 0; }

int nvmlInit_v2(void) { behave(); return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 1; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) { *device = device; return 0; }
int nvmlDeviceGetName(void *device, char *name, unsigned size) { return cuDeviceGetName(name, size, 0); }
int nvmlDeviceGetUUID(void *device, char *uuid, unsigned size) {
    strcpy(uuid, "GPU-00000000-0000-0000-0000-000000000000");
    return 0;
}
