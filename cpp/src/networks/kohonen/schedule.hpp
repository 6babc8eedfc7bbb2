// How a Kohonen map's radius and learning rate fall during training.
#pragma once

#include <cmath>
#include <string_view>

#include "runtime/view.hpp"

namespace rbfnet::kohonen {

enum class Decay { exponential, linear, inverse };
inline constexpr std::string_view kDecayNames[] = {"exponential", "linear", "1/k"};

// `epoch` counts from 0. `progress` runs from 0 to 1, and may advance within an epoch.
struct Schedule {
  Decay decay;
  Index n_epochs;
  double initial_radius, final_radius, learning_rate;

  double radius(Index epoch, double progress) const {
    if (decay != Decay::inverse) return between(initial_radius, final_radius, progress);
    const double remaining = n_epochs == 1 ? 0 : (double(n_epochs) / (epoch + 1) - 1) / (n_epochs - 1);
    return std::lerp(final_radius, initial_radius, remaining);
  }

  double rate(Index epoch, double progress) const {
    constexpr double kFinalFraction = 0.02;
    return learning_rate *
           (decay == Decay::inverse ? 1.0 / (epoch + 1) : between(1, kFinalFraction, progress));
  }

 private:
  // An exponential cannot reach 0, so it falls to 0.2, where neighbours hardly move, and jumps to `last` at
  // the end.
  double between(double first, double last, double progress) const {
    if (decay == Decay::linear || progress == 1 || first == last) return std::lerp(first, last, progress);
    return first * std::pow(std::max(last, std::min(first, 0.2)) / first, progress);
  }
};

}  // namespace rbfnet::kohonen
