/* Enough of libcuda for Taichi to compile kernels to PTX and launch them. Nothing is computed.
 *
 * It saves each module as module_<n>.ptx, and logs launches and waits to driver.log, in the working directory.
 * Its "device memory" has no access rights, so the host crashes if it touches any, as it would on a GPU.
 */
#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { OK = 0, OUT_OF_MEMORY = 2, DEVICE_MEMORY = 2 };
enum { N_MULTIPROCESSORS = 16, MAJOR = 75, MINOR = 76, BLOCKS_A_MULTIPROCESSOR = 106, HAS_POOLS = 115 };

static int note(const char *event, const char *detail) {
    FILE *log = fopen("driver.log", "a");
    fprintf(log, "%s %s\n", event, detail);
    return fclose(log);
}

static int reserve(void **address, size_t n_bytes) {
    *address = mmap(NULL, n_bytes + 1, PROT_NONE, MAP_ANONYMOUS | MAP_NORESERVE | MAP_PRIVATE, -1, 0);
    return *address == MAP_FAILED ? OUT_OF_MEMORY : OK;
}

int cuMemAlloc_v2(void **address, size_t n_bytes) { return reserve(address, n_bytes); }
int cuMemAllocAsync(void **address, size_t n_bytes) { return reserve(address, n_bytes); }
int cuMemAllocManaged(void **address, size_t n_bytes) { return reserve(address, n_bytes); }
int cuMemGetInfo_v2(size_t *unused, size_t *all) { return *unused = *all = (size_t)1 << 34, OK; }
int cuPointerGetAttribute(unsigned *memory_type) { return *memory_type = DEVICE_MEMORY, OK; }

int cuDriverGetVersion(int *version) { return *version = 12040, OK; }
int cuDeviceGetCount(int *count) { return *count = 1, OK; }
int cuDeviceGet(int *device) { return *device = 0, OK; }
int cuDeviceGetName(char *name, int room) { return snprintf(name, room, "no GPU") < 0; }
int cuGetErrorName(int code, const char **name) { return *name = "stand-in error", OK; }
int cuGetErrorString(int code, const char **text) { return cuGetErrorName(code, text); }

int cuDeviceGetAttribute(int *value, int which) {
    static const int known[] = {
        [N_MULTIPROCESSORS] = 108, [MAJOR] = 8, [MINOR] = 6, [BLOCKS_A_MULTIPROCESSOR] = 16, [HAS_POOLS] = 1};
    return *value = which <= HAS_POOLS && known[which] ? known[which] : 1024, OK;
}

int cuModuleLoadDataEx(uintptr_t *module, const char *ptx) {
    static uintptr_t n_modules;
    char name[40];
    snprintf(name, sizeof name, "module_%d.ptx", (int)(*module = ++n_modules));
    FILE *file = fopen(name, "w");
    fputs(ptx, file);
    return fclose(file);
}

/* A function's handle is its name, after its module's number. */
int cuModuleGetFunction(char **function, uintptr_t module, const char *name) {
    return asprintf(function, "%d:%s", (int)module, name) < 0;
}

int cuLaunchKernel(const char *function) { return note("launch", function); }
int cuStreamSynchronize(void) { return note("wait", "stream"); }

/* While it starts, Taichi fetches sizes and addresses, which it divides by. */
int cuMemcpyDtoH_v2(void *host, const void *device, size_t n_bytes) {
    const uint64_t page = 4096;
    memcpy(host, &page, n_bytes < sizeof page ? n_bytes : sizeof page);
    return note("wait", "copy");
}

/* Taichi looks all of these up. */
#define IDLE(name) \
    int name(void) { return OK; }
IDLE(cuInit) IDLE(cuDevicePrimaryCtxRetain) IDLE(cuDeviceGetDefaultMemPool) IDLE(cuStreamCreate)
IDLE(cuCtxCreate_v2) IDLE(cuCtxGetCurrent) IDLE(cuCtxSetCurrent) IDLE(cuCtxSetLimit)
IDLE(cuMemFree_v2) IDLE(cuMemFreeAsync) IDLE(cuMemAdvise) IDLE(cuMemPoolSetAttribute) IDLE(cuMemsetD8_v2) IDLE(cuMemsetD32_v2)
IDLE(cuMemcpyHtoD_v2) IDLE(cuMemcpyHtoDAsync_v2) IDLE(cuMemcpyDtoHAsync_v2) IDLE(cuMemcpyDtoD_v2)
IDLE(cuEventCreate) IDLE(cuEventRecord) IDLE(cuEventSynchronize) IDLE(cuEventElapsedTime) IDLE(cuEventDestroy)
IDLE(cuFuncGetAttribute) IDLE(cuFuncSetAttribute) IDLE(cuOccupancyMaxActiveBlocksPerMultiprocessor)
IDLE(cuImportExternalMemory) IDLE(cuExternalMemoryGetMappedBuffer) IDLE(cuExternalMemoryGetMappedMipmappedArray)
IDLE(cuImportExternalSemaphore) IDLE(cuSignalExternalSemaphoresAsync) IDLE(cuWaitExternalSemaphoresAsync)
IDLE(cuMipmappedArrayGetLevel) IDLE(cuSurfObjectCreate)
