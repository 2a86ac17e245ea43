/* Memory to transfer from and to. */
#pragma once

#include "domain.h"

#include <memory>

struct remote_address {
    uint64_t address;
    uct_rkey_t rkey;
};

/** Whole pages of fresh memory. */
class mapping
{
public:
    explicit mapping(const bytes &contents);
    mapping(const mapping &) = delete;
    ~mapping();

    void make_read_only() const;
    bytes contents() const;
    void write(const bytes &source, size_t offset = 0) const;
    uint64_t word(size_t offset = 0) const;

    const size_t size;
    char *const data;
};

/** A packed key, unpacked. */
class remote_key
{
public:
    explicit remote_key(const bytes &packed);
    remote_key(const remote_key &) = delete;
    ~remote_key();

    uct_rkey_bundle_t bundle = {};
};

/** Registered memory. */
class region : public mapping
{
public:
    region(std::shared_ptr<domain> owner, const bytes &contents,
           unsigned access = UCT_MD_MEM_ACCESS_ALL, bool read_only = false);
    ~region();

    void deregister();
    bytes packed_key() const;
    uct_iov_t slice(size_t offset, size_t length) const;
    uct_iov_t whole() const;
    remote_address remote(size_t offset = 0) const;

private:
    std::shared_ptr<domain> m_owner;
    uct_mem_h m_memh = UCT_MEM_HANDLE_NULL;
    std::unique_ptr<remote_key> m_key;
};
