// The form and the settings of a Gaussian process, by the marginal likelihood.
#pragma once

#include "train/process/settings.hpp"
#include "train/study.hpp"

namespace rbfnet::train {

// From a few of the study's rows, whose features are not warped.
ProcessSettings explore_process(const Study& study, bool tries_warps);

// Goes on with more of them, in the same form.
void refine_process(ProcessSettings& settings, const Study& study);

// The exponential basis with one length, under which the function cannot wander far between the rows.
ProcessSettings roughen_process(ProcessSettings settings, const Study& study);

}  // namespace rbfnet::train
