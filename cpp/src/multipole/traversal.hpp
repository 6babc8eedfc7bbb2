// One fast sum: the trees of the targets and of the sources, walked down together a level at a time.
//
// A pair of cubes is skipped, translated, summed directly, or opened into the pairs of its children,
// whichever the tolerance allows and costs least. Moments are taken from the points, and expansions evaluated
// at them, on each level anew. That costs little beside the rest, and lets every level have a degree of its
// own.
#pragma once

#include "multipole/direct.hpp"
#include "multipole/fast_sum.hpp"

namespace rbfnet::multipole {

class Traversal {
 public:
  // Adds to `results`, which has the layout of NearSum and the order of `targets`.
  Traversal(const FastSum& sum, const CubeTree& targets, const Charges& charges, View<double> results,
            Executor& executor);
  void run();

 private:
  // Offsets stay below this along each axis wherever a pair is translated or opened.
  static constexpr int kReach = 8, kSlots = kReach * kReach * kReach;

  // A target cube, and the source cubes whose children it has yet to meet.
  struct Visit {
    Index target;
    std::span<const Index> opened;
  };
  struct Pair {
    Index source;
    int slot;      // numbers the offset; −1 beyond the reach
    int symmetry;  // that leads to that offset
    bool is_apart;
  };
  struct Transfer {
    std::int32_t visit, moments;
    std::int16_t slot;
    std::int8_t symmetry, bits;
  };
  // Neighbouring visits, which one thread works on.
  struct Task {
    Range visits;
    std::vector<Index> opened, ends;  // for the next level: each visit's part of `opened`
  };
  // What one level's tasks share.
  struct Level {
    int number;
    double half, scale;
    std::vector<double> bounds;  // on a kernel that decays, by the squared gap between two cubes
    std::array<const KernelExpansion*, kSlots> expansions{};
    std::array<std::shared_ptr<const Translation>, kSlots> translations;
    const KernelExpansion* typical_below = nullptr;
    double scale_below;
    Index first_source;
    std::vector<std::int32_t> rows;  // of each source cube in `magnitudes`, or −1
    std::vector<double> magnitudes;  // of the moments, in tolerances
    Matrix<double> moments;          // a row for each output of each of those cubes
    int degree = -1;
  };
  struct Workspace {
    DirectSum direct;
    std::vector<Range> near;
    std::vector<Transfer> transfers, sorted;
    Buffer<double> locals;
  };

  static Offset offset_of(int slot) {
    return {slot % kReach, slot / kReach % kReach, slot / kReach / kReach};
  }
  template <class Use>
  void for_each_pair(const Visit& visit, Use use) const;
  double direct_work(const Cube& target, const Cube& source) const;
  double translation_work(const Staircase& stairs) const;
  bool may_translate(const Cube& target, const Pair& pair) const;
  bool is_worth_opening(const Cube& target, const Pair& pair) const;

  void start_level(int number);
  std::vector<Task> cut_tasks() const;
  void prepare_translations(std::span<const Task> tasks);
  void take_moments(std::span<const Index> cubes);
  void work_on(Task& task, Workspace& workspace) const;
  void translate(Range visits, Workspace& workspace) const;

  const FastSum& sum_;
  const CubeTree& targets_;
  const Charges& charges_;
  View<double> results_;
  Executor& executor_;
  std::span<const Cube> source_cubes_;
  Index n_outputs_, n_parts_;
  double margin_;     // between the error of one pair and the tolerance
  double pair_work_;  // of one target and one source
  std::vector<Visit> visits_;
  Level level_;
};

}  // namespace rbfnet::multipole
