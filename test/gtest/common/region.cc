#include "region.h"

#include "wait.h"

#include <sys/mman.h>

/* One spare byte, so that an empty buffer has an address too. */
static char *map_pages(size_t size)
{
    void *pages =
        mmap(nullptr, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    require(pages != MAP_FAILED, "mmap");
    return static_cast<char *>(pages);
}

mapping::mapping(const bytes &contents) : size(contents.size()), data(map_pages(size))
{
    write(contents);
}

mapping::~mapping()
{
    munmap(data, size + 1);
}

void mapping::make_read_only() const
{
    require(mprotect(data, size, PROT_READ) == 0, "mprotect");
}

bytes mapping::contents() const
{
    return bytes(data, size);
}

void mapping::write(const bytes &source, size_t offset) const
{
    source.copy(data + offset, source.size());
}

uint64_t mapping::word(size_t offset) const
{
    return __atomic_load_n(reinterpret_cast<uint64_t *>(data + offset), __ATOMIC_ACQUIRE);
}

remote_key::remote_key(const bytes &packed)
{
    require_ok(uct_rkey_unpack(component(), packed.data(), &bundle), "uct_rkey_unpack");
}

remote_key::~remote_key()
{
    uct_rkey_release(component(), &bundle);
}

region::region(std::shared_ptr<domain> owner, const bytes &contents, unsigned access,
               bool read_only)
    : mapping(contents), m_owner(std::move(owner))
{
    if (read_only) {
        make_read_only();
    }
    require_ok(uct_md_mem_reg(m_owner->md, data, size, access, &m_memh), "uct_md_mem_reg");
    m_key = std::make_unique<remote_key>(packed_key());
}

region::~region()
{
    deregister();
}

void region::deregister()
{
    if (m_memh != UCT_MEM_HANDLE_NULL) {
        uct_md_mem_dereg(m_owner->md, m_memh);
        m_memh = UCT_MEM_HANDLE_NULL;
    }
}

bytes region::packed_key() const
{
    uct_md_attr_t attr;
    require_ok(uct_md_query(m_owner->md, &attr), "uct_md_query");

    bytes packed = zeros(attr.rkey_packed_size);
    require_ok(uct_md_mkey_pack(m_owner->md, m_memh, packed.data()), "uct_md_mkey_pack");
    return packed;
}

uct_iov_t region::slice(size_t offset, size_t length) const
{
    return {data + offset, length, m_memh, 0, 1};
}

uct_iov_t region::whole() const
{
    return slice(0, size);
}

remote_address region::remote(size_t offset) const
{
    return {reinterpret_cast<uintptr_t>(data) + offset, m_key->bundle.rkey};
}
