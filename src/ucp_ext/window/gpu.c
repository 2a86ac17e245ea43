/* GPU pointers as dma-bufs. The drivers' calls are looked up at run time, so no toolkit is needed.
 */
#include "window/exporter.h"

#include <dlfcn.h>
#include <unistd.h>

/* From the CUDA driver API. Both drivers return 0 for success. */
enum {
    CUDA_ATTRIBUTE_SYNC_MEMOPS = 6,
    CUDA_HANDLE_DMABUF = 1
};

/* A process that has a GPU's pointer has its driver loaded, and keeps it so. */
void *objrdma_gpu_find_call(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    if (handle == NULL) {
        return NULL;
    }

    void *call = dlsym(handle, name);
    dlclose(handle);
    return call;
}

static bool export_cuda(void *address, size_t length, int *fd_p, uint64_t *offset_p)
{
    int (*set_attribute)(const void *, int, uint64_t) =
        objrdma_gpu_find_call("libcuda.so.1", "cuPointerSetAttribute");
    int (*get_handle)(void *, uint64_t, size_t, int, unsigned long long) =
        objrdma_gpu_find_call("libcuda.so.1", "cuMemGetHandleForAddressRange");
    const size_t page = getpagesize();
    const unsigned yes = 1;

    /* Otherwise a copy to the buffer may return before the adapter can see its bytes. */
    if (set_attribute != NULL) {
        set_attribute(&yes, CUDA_ATTRIBUTE_SYNC_MEMOPS, (uintptr_t)address);
    }

    /* CUDA exports whole pages; the window takes its exact bytes from them. */
    *offset_p = (uintptr_t)address % page;
    return get_handle != NULL &&
           get_handle(fd_p, (uintptr_t)address - *offset_p,
                      (*offset_p + length + page - 1) / page * page, CUDA_HANDLE_DMABUF, 0) == 0;
}

static bool export_rocm(void *address, size_t length, int *fd_p, uint64_t *offset_p)
{
    int (*export_dmabuf)(const void *, size_t, int *, uint64_t *) =
        objrdma_gpu_find_call("libhsa-runtime64.so.1", "hsa_amd_portable_export_dmabuf");

    return export_dmabuf != NULL && export_dmabuf(address, length, fd_p, offset_p) == 0;
}

bool objrdma_gpu_export(ucs_memory_type_t type, void *address, size_t length, int *fd_p,
                        uint64_t *offset_p)
{
    return type == UCS_MEMORY_TYPE_CUDA ? export_cuda(address, length, fd_p, offset_p)
                                        : export_rocm(address, length, fd_p, offset_p);
}
