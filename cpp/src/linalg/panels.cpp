#include "linalg/panels.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace rbfnet {

void prefer_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes) {
#ifdef __linux__
  constexpr std::size_t kHugePage = 2 << 20;
  if (std::align(kHugePage, kHugePage, data, bytes)) madvise(data, bytes - bytes % kHugePage, MADV_HUGEPAGE);
#endif
}

}  // namespace rbfnet
