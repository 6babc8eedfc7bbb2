#include "runtime/matrix.hpp"

#include "runtime/host.hpp"
#include "runtime/os/os.hpp"

namespace rbfnet {

void* allocate_aligned(std::size_t bytes) {
  // Jobs state their whole need beforehand. This is for the rest, since Linux grants what it does not have
  // and kills the process later.
  require_memory(double(bytes), "one array of this job", "use fewer rows, features, centres or outputs");
  void* const block = ::operator new(bytes, std::align_val_t{kCacheLine});
  os::prefer_huge_pages(block, bytes);
  return block;
}

}  // namespace rbfnet
