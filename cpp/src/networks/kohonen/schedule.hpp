// How a Kohonen map's radius and learning rate fall during training.
#pragma once

#include <cmath>
#include <string_view>

#include "runtime/view.hpp"

namespace rbfnet::kohonen {

enum class Decay { exponential, linear, inverse };
inline constexpr std::string_view kDecayNames[] = {"exponential", "linear", "1/k"};

// `epoch` counts from 0. `progress` runs from 0 to 1, and may advance within an epoch.
struct KohonenSchedule {
  Decay decay;
  Index n_epochs;
  double initial_radius, final_radius, learning_rate;

  double radius(Index epoch, double progress) const {
    if (decay != Decay::inverse) return between(initial_radius, final_radius, progress);
    const double share = n_epochs == 1 ? 0 : (double(n_epochs) / (epoch + 1) - 1) / (n_epochs - 1);
    return std::lerp(final_radius, initial_radius, share);
  }

  double rate(Index epoch, double progress) const {
    constexpr double kFinalShare = 0.02;
    return learning_rate * (decay == Decay::inverse ? 1.0 / (epoch + 1) : between(1, kFinalShare, progress));
  }

 private:
  // No exponential reaches 0, so it heads for a radius that leaves neighbours all but alone, and then drops.
  double between(double first, double last, double progress) const {
    if (decay == Decay::linear || progress == 1 || first == last) return std::lerp(first, last, progress);
    return first * std::pow(std::max(last, std::min(first, 0.2)) / first, progress);
  }
};

}  // namespace rbfnet::kohonen
