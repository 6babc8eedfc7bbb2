#include "runtime/matrix.hpp"

#include <sys/mman.h>

#include "runtime/host.hpp"

namespace rbfnet {

void* allocate_aligned(std::size_t bytes) {
  // Jobs state their whole need beforehand. This is for the rest, since Linux grants what it does not have
  // and kills the process later.
  require_memory(double(bytes), "one array of this job", "use fewer rows, features, centres or outputs");
  void* const block = ::operator new(bytes, std::align_val_t{kCacheLine});
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = 2 << 20;  // fewer page faults to fill, and fewer TLB misses to read
  if (void* start = block; std::align(kHugePage, kHugePage, start, bytes))
    madvise(start, bytes - bytes % kHugePage, MADV_HUGEPAGE);
#endif
  return block;
}

}  // namespace rbfnet
