#include "s3/client/device.h"

#include "base/error.h"
#include "window/exporter.h"

#include <linux/dma-buf.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define CUDA "libcuda.so.1"

/* From the CUDA driver API. Both drivers return 0 for success. */
enum {
    CUDA_ATTRIBUTE_CONTEXT = 1,
    NO_DRIVER = -1
};

typedef struct {
    int (*get_attribute)(void *value, int attribute, uint64_t address);
    int (*push_context)(void *context);
    int (*pop_context)(void **context_p);
    int (*copy)(uint64_t to, uint64_t from, size_t length);
    int (*synchronize)(void *stream);
} cuda_t;

static int copy_cuda(void *to, const void *from, const void *on_device, size_t length)
{
    const cuda_t cuda = {objrdma_gpu_find_call(CUDA, "cuPointerGetAttribute"),
                         objrdma_gpu_find_call(CUDA, "cuCtxPushCurrent_v2"),
                         objrdma_gpu_find_call(CUDA, "cuCtxPopCurrent_v2"),
                         objrdma_gpu_find_call(CUDA, "cuMemcpy"),
                         objrdma_gpu_find_call(CUDA, "cuStreamSynchronize")};
    void *context = NULL;

    if ((cuda.get_attribute == NULL) || (cuda.push_context == NULL) || (cuda.pop_context == NULL) ||
        (cuda.copy == NULL) || (cuda.synchronize == NULL)) {
        return NO_DRIVER;
    }

    /* The thread may have no context. Memory from a pool has none either, and takes the thread's.
     */
    const bool has_pushed =
        (cuda.get_attribute(&context, CUDA_ATTRIBUTE_CONTEXT, (uintptr_t)on_device) == 0) &&
        (context != NULL) && (cuda.push_context(context) == 0);
    int error = cuda.copy((uintptr_t)to, (uintptr_t)from, length);

    /* A copy from pageable memory returns before its last bytes are on the device. */
    error = (error == 0) ? cuda.synchronize(NULL) : error;
    if (has_pushed) {
        cuda.pop_context(&context);
    }
    return error;
}

static int copy_rocm(void *to, const void *from, size_t length)
{
    int (*copy)(void *, const void *, size_t) =
        objrdma_gpu_find_call("libhsa-runtime64.so.1", "hsa_memory_copy");

    return (copy != NULL) ? copy(to, from, length) : NO_DRIVER;
}

static ucs_status_t copy_dmabuf(const ucp_objrdma_window_params_t *memory, void *host,
                                bool is_to_host)
{
    const size_t lead = memory->dmabuf_offset % getpagesize(), length = memory->length;
    const uint64_t direction = is_to_host ? DMA_BUF_SYNC_READ : DMA_BUF_SYNC_WRITE;
    const off_t size = lseek(memory->dmabuf_fd, 0, SEEK_END);

    if ((size < 0) || (memory->dmabuf_offset > (uint64_t)size) ||
        (length > size - memory->dmabuf_offset)) {
        return objrdma_error(UCS_ERR_OUT_OF_RANGE, "the bytes are not all within the dma-buf");
    }

    char *const map = mmap(NULL, lead + length, is_to_host ? PROT_READ : PROT_WRITE, MAP_SHARED,
                           memory->dmabuf_fd, (off_t)(memory->dmabuf_offset - lead));

    if (map == MAP_FAILED) {
        return objrdma_error(UCS_ERR_UNSUPPORTED,
                             "cannot map the dma-buf to copy its bytes through host memory: %m; "
                             "pass the GPU's pointer instead");
    }
    ioctl(memory->dmabuf_fd, DMA_BUF_IOCTL_SYNC,
          &(struct dma_buf_sync){DMA_BUF_SYNC_START | direction});
    memcpy(is_to_host ? host : map + lead, is_to_host ? map + lead : host, length);
    ioctl(memory->dmabuf_fd, DMA_BUF_IOCTL_SYNC,
          &(struct dma_buf_sync){DMA_BUF_SYNC_END | direction});
    munmap(map, lead + length);
    return UCS_OK;
}

ucs_status_t s3_device_copy(const ucp_objrdma_window_params_t *memory, void *host, bool is_to_host)
{
    void *const to = is_to_host ? host : memory->address;
    const void *const from = is_to_host ? memory->address : host;
    int error;

    if (memory->field_mask & UCP_OBJRDMA_WINDOW_FIELD_DMABUF) {
        return copy_dmabuf(memory, host, is_to_host);
    }
    switch (memory->memory_type) {
    case UCS_MEMORY_TYPE_HOST:
        memcpy(to, from, memory->length);
        return UCS_OK;
    case UCS_MEMORY_TYPE_CUDA:
        error = copy_cuda(to, from, memory->address, memory->length);
        break;
    case UCS_MEMORY_TYPE_ROCM:
        error = copy_rocm(to, from, memory->length);
        break;
    default:
        return objrdma_error(UCS_ERR_UNSUPPORTED, "the memory is none of host, CUDA and ROCm");
    }
    if (error == NO_DRIVER) {
        return objrdma_error(UCS_ERR_NO_DEVICE,
                             "this process has not loaded the GPU's driver; check the memory type");
    }
    return (error == 0) ? UCS_OK
                        : objrdma_error(UCS_ERR_IO_ERROR,
                                        "the GPU's driver cannot copy %zu bytes at %p: error %d",
                                        memory->length, memory->address, error);
}
