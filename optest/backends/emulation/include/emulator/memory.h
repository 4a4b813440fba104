// Shared memory and the threads' stacks.
#pragma once

namespace optest_cuda {

constexpr size_t kDefaultSharedBytes = 48 << 10, kMaxSharedBytes = 227 << 10;
constexpr size_t kFenceBytes = 64 << 10;  // a multiple of every page size
constexpr size_t kBandBytes = 4 << 10;

// As floats: NaN, huge and hugely negative. It takes all three, since fmaxf and fminf drop a NaN.
inline unsigned char poison_byte() {
  return grid.order == 0 ? 0xff : grid.order % 2 ? 0x7b : 0xfb;
}

inline size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

// Memory with faulting pages on both sides, or null.
inline char* map_fenced(size_t bytes) {
  bytes = round_up(bytes, kFenceBytes);
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void* whole = mmap(nullptr, bytes + 2 * kFenceBytes, PROT_NONE, flags, -1, 0);
  if (whole == MAP_FAILED) return nullptr;
  char* start = (char*)whole + kFenceBytes;
  if (!mprotect(start, bytes, PROT_READ | PROT_WRITE)) return start;
  munmap(whole, bytes + 2 * kFenceBytes);
  return nullptr;
}

inline void unmap_fenced(char* start, size_t bytes) {
  munmap(start - kFenceBytes, round_up(bytes, kFenceBytes) + 2 * kFenceBytes);
}

// A buffer between two bands of poison, where a stray write leaves a trace.
struct BandedBuffer {
  size_t capacity;
  char* data = nullptr;
  unsigned char poison = 0;

  size_t mapped_bytes() const { return round_up(capacity + 2 * kBandBytes, kFenceBytes); }

  bool map() {
    char* start = map_fenced(mapped_bytes());
    if (start) data = start + kBandBytes;
    return start;
  }

  void unmap() { unmap_fenced(data - kBandBytes, mapped_bytes()); }

  void fill() { memset(data - kBandBytes, poison = poison_byte(), mapped_bytes()); }

  // Reports a write outside the first `used` bytes since fill().
  __attribute__((noinline)) OPTEST_UNCHECKED
  void check(size_t used, const char* kind, const char* name) const {
    const ptrdiff_t bands[2][2] = {{ptrdiff_t(used), ptrdiff_t(mapped_bytes() - kBandBytes)},
                                   {-ptrdiff_t(kBandBytes), 0}};
    for (auto& band : bands) {
      const unsigned char *start = (unsigned char*)data + band[0], *stray = start;
      if (*start == poison && !memcmp(start, start + 1, band[1] - band[0] - 1)) continue;
      while (*stray == poison) stray++;
      errors.sticky = report(
          cudaErrorIllegalAddress, "write outside %s%s: at byte %td of %zu%s%s%s", kind, name,
          (char*)stray - data, used, grid.kernel ? " (kernel " : "", grid.kernel ? grid.kernel : "",
          grid.kernel ? ")" : "");
    }
  }
};

// One __shared__ variable, or with no name the dynamic shared memory.
struct SharedVariable {
  const char* name;
  BandedBuffer buffer;
  bool in_use = false, at_file_scope = false;
  SharedVariable* next = nullptr;

  __attribute__((noinline)) void* address() {
    if (!buffer.data && !buffer.map()) fail(cudaErrorMemoryAllocation, "no memory for __shared__");
    return buffer.data;
  }
  // Called each time that a thread passes the declaration.
  bool use() { return in_use || join_launch(); }
  inline bool join_launch();
  inline size_t bytes() const;
};

struct SharedMemory {
  SharedVariable dynamic{nullptr, {kMaxSharedBytes}};
  SharedVariable* in_use = nullptr;
  size_t dynamic_bytes = 0, static_bytes = 0, limit = 0;
};
inline SharedMemory shared;

inline size_t SharedVariable::bytes() const { return name ? buffer.capacity : shared.dynamic_bytes; }

__attribute__((noinline)) inline bool SharedVariable::join_launch() {
  in_use = true;
  // A declaration at file scope is passed once, as the library loads, and may serve any kernel.
  at_file_scope = !grid.kernel;
  next = shared.in_use;
  shared.in_use = this;
  if (at_file_scope) return true;
  buffer.fill();
  if (name) shared.static_bytes += bytes();
  if (shared.static_bytes > kDefaultSharedBytes)
    fail(cudaErrorInvalidValue, "too much shared memory: %zu static bytes, and the limit is %zu",
         shared.static_bytes, kDefaultSharedBytes);
  if (shared.static_bytes + shared.dynamic_bytes > shared.limit)
    fail(cudaErrorInvalidValue,
         "too much shared memory: %zu static and %zu dynamic bytes, and the limit is %zu",
         shared.static_bytes, shared.dynamic_bytes, shared.limit);
  return true;
}

inline void begin_shared_memory(size_t dynamic_bytes, size_t limit) {
  shared.dynamic_bytes = dynamic_bytes;
  shared.static_bytes = 0;
  shared.limit = limit;
  for (SharedVariable* each = shared.in_use; each; each = each->next) each->buffer.fill();
}

OPTEST_UNCHECKED inline void poison_shared_memory() {
  for (SharedVariable* each = shared.in_use; each; each = each->next)
    memset(each->buffer.data, each->buffer.poison, each->bytes());
}

OPTEST_UNCHECKED inline void end_shared_memory() {
  for (SharedVariable** link = &shared.in_use; SharedVariable* each = *link;) {
    if (each->name) each->buffer.check(each->bytes(), "__shared__ ", each->name);
    else each->buffer.check(each->bytes(), "dynamic shared memory", "");
    each->in_use = each->at_file_scope;
    if (each->in_use) link = &each->next;
    else *link = each->next;
  }
}

// One mapping for all: a fence for each would use up the process's mappings in a few dozen builds.
constexpr size_t kAllStacksBytes = kMaxThreads * kStackBytes;

inline bool map_stacks() {
  if (grid.stacks) return true;
  grid.stacks = map_fenced(kAllStacksBytes);
#ifdef MADV_NOHUGEPAGE
  if (grid.stacks) madvise(grid.stacks, kAllStacksBytes, MADV_NOHUGEPAGE);
#endif
  return grid.stacks;
}

inline void unmap_stacks() {
  if (grid.stacks) unmap_fenced(grid.stacks, kAllStacksBytes);
  grid.stacks = nullptr;
}

inline bool is_local(const void* address) {
  return uintptr_t(address) - uintptr_t(grid.stacks) < kAllStacksBytes;
}

}  // namespace optest_cuda
