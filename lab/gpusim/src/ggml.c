/* The simulated runtime, with enough more of it and of cuBLAS for ggml to place a model. Nothing is copied or computed.
 * It is a library of its own, because the frameworks' scenarios end where the real cuBLAS fails to start. */
#include "cudart.c"

int cudaMalloc(CUdeviceptr *address, size_t size) { return start() ?: (int)DRIVER(cuMemAlloc_v2)(address, size ?: 1); }
int cudaMallocHost(CUdeviceptr *address, size_t size) { return cudaMalloc(address, size); }
int cudaStreamEndCapture(CUstream stream, void **graph) { *graph = NULL; return 0; }
int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks) { *blocks = 1; return 0; }
int cublasCreate_v2(void **handle) { *handle = &driver; return 0; }

#define SUCCEEDS(name) int name(void) { return 0; }
SUCCEEDS(cudaEventCreateWithFlags)
SUCCEEDS(cudaFreeHost)
SUCCEEDS(cudaMemcpyAsync)
SUCCEEDS(cudaMemset)
SUCCEEDS(cudaMemsetAsync)
SUCCEEDS(cudaStreamSynchronize)
SUCCEEDS(cudaStreamBeginCapture)
SUCCEEDS(cudaGraphDestroy)
SUCCEEDS(cudaFuncSetAttribute)
SUCCEEDS(cudaDeviceReset)
SUCCEEDS(cublasSetMathMode)
SUCCEEDS(cublasSetStream_v2)
SUCCEEDS(cublasSgemm_v2)
