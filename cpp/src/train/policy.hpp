// The constants of the default fit's search, each with its reason. bench/accuracy measures a change to them.
#pragma once

#include "runtime/view.hpp"

namespace rbfnet::train::policy {

struct Prior {
  double mean, deviation;
};

// Standard errors by which a costlier model must validate better than a cheaper one.
inline constexpr double kMargin = 0.5;
// On so few rows that standard error is itself unsure, and the margin is one more.
inline constexpr double kUnsureRows = 5;
// Multiply-adds for one row's prediction that count as cheap: about the time of a thousand small trees.
inline constexpr double kCheapWork = 12'000;
// Beyond that, each doubling of the work has to cut the loss by this factor.
inline constexpr double kPriceOfDoubling = 1.05;

namespace warps {
// Nats a row by which a warp must make a feature more normal, so that mild skew costs no time at prediction.
inline constexpr double kLeastGain = 0.08;
// A warp's linear part covers at least this share of a typical distance from its centre. Tied values would
// otherwise draw it to nothing.
inline constexpr double kLeastScale = 0.1;
// The share of a trial's steps with which a network is tried on warped and on plain features.
inline constexpr double kPilotEffort = 0.2;
}  // namespace warps

namespace table {
// A level with fewer rows is rare. An identifier has only those, and so has no effect.
inline constexpr Index kRowsPerLevel = 2;
// Up to this many levels each get a corner of a simplex, which takes no more coordinates than learned ones.
inline constexpr Index kFewLevels = 3;
// Rows that a level needs to show slopes of its own, or a missing cell to get a coordinate.
inline constexpr Index kRowsPerSlope = 8;
// Rows from which a level's vector is not cross-fitted.
inline constexpr Index kCommonLevel = 50;
// Coordinates of a column for its effects on the outputs, and as many for its interactions.
inline constexpr Index kMostInteractions = 3;
// Times the largest variance that chance gives, since the residuals are not quite normal.
inline constexpr double kBeyondChance = 1.3;
// Interactions cost this many operations for each cell.
inline constexpr Index kMostProbes = 96;
// Quantiles of each kind at which a curve can bend.
inline constexpr Index kKnots = 32;
// Nats by which an effect must beat none, so that useless columns cost nothing at prediction.
inline constexpr double kLeastEvidence = 0.5;
// Backfitting passes. The sum of the effects settles long before each of them does.
inline constexpr Index kSweeps = 8;
// With more outputs there is no additive model, and levels are learned from the first.
inline constexpr Index kMostOutputs = 16;
}  // namespace table

namespace process {
// Fitting takes n³ operations, and the spread n² a row. A classifier has no spread.
inline constexpr Index kMostRows = 2000, kMostLabelledRows = 5000;
// Up to here it predicts about as fast as a network and has better error bars, so it is preferred.
inline constexpr Index kCheapRows = 600;
// Under this many rows a network has too few to learn its units from, and is not tried beside it.
inline constexpr Index kRowsForNetwork = 100;
// The forms are compared on few rows, and the best goes on with more.
inline constexpr Index kExploredRows = 240, kRefinedRows = 600;
inline constexpr Index kIterations = 25, kRefiningIterations = 10;
// It goes no further if, on this many rows, its held-out loss is more than kHopeless times a network's, after
// allowing for the rows that it lacks.
inline constexpr Index kPilotRows = 800;
inline constexpr double kHopeless = 1.5;
// Held-out losses are too low by about this for each setting and row, and the posterior's variance by a power
// of that.
inline constexpr double kOptimism = 2, kSpreadOptimism = 1;
// The outputs that settings are learned from, and the levels of noise among which each output chooses.
inline constexpr Index kMostOutputs = 12, kMostNuggets = 3;
// Nats. It stands in for the Occam factor, which a maximum leaves out.
inline constexpr double kCostPerSetting = 1;
// Features share one length unless there are this many rows for each.
inline constexpr Index kRowsPerSetting = 3;
// A warp learned from fewer distinct values would fit them by chance, and be sure of the gaps between them.
inline constexpr Index kValuesToWarp = 10;
// A held-out loss under which the target is so smooth and clean that no network comes near.
inline constexpr double kUnbeatable = 1e-6;
// An oblique axis makes the metric a full matrix.
inline constexpr Index kMostObliqueFeatures = 32;
// Priors, for features in their deviations. They are weak, and only decide where rows are few.
inline constexpr Prior kLogScale{-0.5, 2}, kOwnLogScale{0, 1.5}, kRangePower{0, 1}, kLogNugget{-6, 6},
    kLogDetailScale{3, 2}, kSkew{0, 0.3}, kLogTail{-2.3, 1};
inline constexpr double kObliqueDeviation = 2;  // times the steepest axis's scale
}  // namespace process

namespace network {
// Fewer rows cannot both train a layer and judge it.
inline constexpr Index kLeastRows = 40;
// Automatic sizes double between these.
inline constexpr Index kSmallestSize = 12, kLargestSize = 768;
// From here on a given size gets one trial, not a search.
inline constexpr Index kDearSize = 1000;
// Beyond, a width for each unit and feature costs more than it gains.
inline constexpr Index kMaxLocalFeatures = 128;
// Of the inv_cov that an automatic network may amount to.
inline constexpr double kMaxMatrixCells = 2.5e7;
// Standard errors by which a linear tail must win, since it extrapolates without bound.
inline constexpr double kLinearMargin = 2;
// Rows × outputs up to which fixed units are tried for classes.
inline constexpr Index kCheapLogistic = 6000;
// The most that a smaller network may lose, however noisy the comparison.
inline constexpr double kMostLost = 1.02;
// Operations to train on one row, under which a doubling that tied is followed by another.
inline constexpr double kCheapRow = 4e4;
// The factor between the weight decays that are tried.
inline constexpr double kDecayStep = 3;
// Mean squared errors over the targets' variance: under which a linear tail is tried, under which noisy steps
// limit the fit and L-BFGS takes over, and under which nothing is left to gain.
inline constexpr double kMostlyLinear = 0.25, kSmooth = 1e-3, kExact = 1e-16;
// Networks whose mean is the fit. Together they stay within the largest size, and cheap.
inline constexpr Index kMostMembers = 5;
// A mixed table's members may be this many times dearer, since noise dominates there and pruning takes most
// away.
inline constexpr double kTableWork = 4;
// Such a table's first trials have this weight decay.
inline constexpr double kTableDecay = 3;
// The error in gaps is measured with a network like the chosen one, but up to this size and with this share
// of steps.
inline constexpr Index kRetrainedSize = 96;
inline constexpr double kRetrainedEffort = 0.3;
}  // namespace network

namespace pruning {
// Shares of the loss that may be lost: by any network, and by a dear one through its axes and in all. New
// rows show about half of it.
inline constexpr double kFreeMiss = 0.001, kMissOfAxes = 0.01, kMostMiss = 0.03;
// Multiply-adds that take less time than reading the row.
inline constexpr double kNegligibleWork = 1000;
// Rows that output layers are refitted on, and rows that rank the axes.
inline constexpr Index kLeastRows = 6000, kRowsPerUnit = 16, kRowsToRankAxes = 480;
// Priors, as shares of the Gram matrix's diagonal: on the units against rounding, and on the tail because a
// table's coordinates are nearly collinear.
inline constexpr double kRounding = 1e-10, kTailPrior = 1e-5;
}  // namespace pruning

}  // namespace rbfnet::train::policy
