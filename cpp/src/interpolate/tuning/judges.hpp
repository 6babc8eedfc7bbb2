// Scores of global splines. Each judge refers to its sample.
//
// Points along lines predict each other well however wild the surface between the lines is. So a *guarded*
// judge also counts it as an error to leave the values' range at the probes.
#pragma once

#include "interpolate/kriging/hierarchy.hpp"
#include "interpolate/problem.hpp"
#include "interpolate/tuning/sample.hpp"

namespace rbfnet::interpolate {

// By the exact leave-one-out error, for n³ operations.
Judge dense_judge(const Sample& sample, int degree, bool is_guarded, Executor& executor);

struct TrialPlan {
  Index count;
  // Whether the sites around each left-out one go too, as far as a probe lies from its nearest site: the
  // distance matching of Milà, Mateu, Pebesma and Meyer (2022).
  bool leaves_gaps = false;
  bool is_guarded = false;
  // Whether to pass over kernels so flat that the iterative solver would not converge.
  bool is_for_iterations = false;
};

// By the error at some sites, each predicted from the patch around it. It serves the kernel and degree of
// `like`.
Judge trial_judge(const Sample& sample, const Hierarchy& hierarchy, const Spline& like, const TrialPlan& plan,
                  Executor& executor);

}  // namespace rbfnet::interpolate
