/* Memory that the CPU cannot touch. softnic takes a memfd for a dma-buf. */
#include "parties.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

namespace windows
{

class device_memory : public checked_test
{
protected:
    static constexpr size_t SIZE = 256 * KIB;
    static constexpr size_t OFFSET = 100;
    static constexpr size_t LENGTH = 70001;

    void SetUp() override
    {
        checked_test::SetUp();
        need_softnic();
        ASSERT_EQ(ssize_t(SIZE), pwrite(file, pattern(SIZE).data(), SIZE, 0));
    }

    ~device_memory() override
    {
        munmap(pointer, SIZE);
        close(file);
    }

    static void need_dmabuf()
    {
        need(exporter().attr().features & UCP_OBJRDMA_FEATURE_DMABUF, "needs dma-bufs");
    }

    ucp_objrdma_window_params_t by_descriptor() const
    {
        ucp_objrdma_window_params_t params = range(nullptr, LENGTH);

        params.field_mask |= UCP_OBJRDMA_WINDOW_FIELD_DMABUF;
        params.dmabuf_fd = file;
        params.dmabuf_offset = OFFSET;
        return params;
    }

    ucp_objrdma_window_params_t by_pointer(ucs_memory_type_t type) const
    {
        ucp_objrdma_window_params_t params = range(static_cast<char *>(pointer) + OFFSET, LENGTH);

        params.field_mask |= UCP_OBJRDMA_WINDOW_FIELD_MEMORY_TYPE;
        params.memory_type = type;
        return params;
    }

    void expect_reaches_the_file(const ucp_objrdma_window_params_t &params) const
    {
        const exporter owner;
        const window exported(owner, params);
        importer holder;
        bytes found = zeros(SIZE);

        EXPECT_SAME(pattern(SIZE).substr(OFFSET, LENGTH), holder.fetch(exported.token()));
        EXPECT_OK(holder.write(exported.token(), pattern(LENGTH, 2)).status);
        EXPECT_EQ(ssize_t(SIZE), pread(file, found.data(), SIZE, 0));
        EXPECT_SAME(pattern(SIZE).replace(OFFSET, LENGTH, pattern(LENGTH, 2)), found);
    }

    void expect_works_with_driver(const std::string &name, ucs_memory_type_t type) const
    {
        need_dmabuf();
        need(dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD) == nullptr, "a real driver is loaded");
        void *driver = dlopen((STAND_IN_DIR "/" + name).c_str(), RTLD_NOW);
        ASSERT_NE(nullptr, driver) << dlerror();

        const auto allocate =
            reinterpret_cast<void (*)(const void *, int)>(dlsym(driver, "stand_in_allocate"));
        allocate(pointer, file);
        expect_reaches_the_file(by_pointer(type));
        dlclose(driver);
    }

    const int file = memfd_create("device", MFD_CLOEXEC);
    void *const pointer = mmap(nullptr, SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
};

TEST_F(device_memory, is_exported_as_a_dmabuf)
{
    need_dmabuf();
    expect_reaches_the_file(by_descriptor());
}

TEST_F(device_memory, is_exported_as_a_cuda_pointer)
{
    expect_works_with_driver("libcuda.so.1", UCS_MEMORY_TYPE_CUDA);
}

TEST_F(device_memory, is_exported_as_a_rocm_pointer)
{
    expect_works_with_driver("libhsa-runtime64.so.1", UCS_MEMORY_TYPE_ROCM);
}

TEST_F(device_memory, is_refused_with_the_reason)
{
    nic::set("DMABUF", "n");
    const exporter owner;
    const ucp_objrdma_window_params_t descriptor = by_descriptor();
    const ucp_objrdma_window_params_t gpu = by_pointer(UCS_MEMORY_TYPE_CUDA);
    ucp_objrdma_window_h handle;

    EXPECT_REFUSED(UCS_ERR_UNSUPPORTED, "no dma-buf",
                   ucp_objrdma_window_open(owner.handle, &descriptor, &handle));
    EXPECT_REFUSED(UCS_ERR_IO_ERROR, "peer-memory",
                   ucp_objrdma_window_open(owner.handle, &gpu, &handle));
}

} // namespace windows
