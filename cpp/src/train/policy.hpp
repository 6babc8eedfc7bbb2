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

// The normal equations of a plane grow with the square of its features.
inline constexpr Index kMostLinearFeatures = 1000;

namespace rows {
// The search's sample. More rows hardly change its choices, and the winner goes on to all of them.
inline constexpr Index kMost = 60'000, kMostCells = 8'000'000;
// A given number of centres gets enough rows to place them.
inline constexpr Index kPerCenter = 8;
// A fold holds out one part. Beyond these rows, its loss is sure enough; the second is for an eval_set.
inline constexpr Index kParts = 6, kMostHeldOut = 8000, kMostEvaluated = 20'000;
// Each fold costs a training, so they are fewer where one holds out many rows.
constexpr Index n_folds(Index n) { return n < 600 ? kParts : n < 2000 ? 4 : n < 7000 ? 2 : 1; }
}  // namespace rows

namespace screening {
// With fewer features, training finds the relevant ones by itself.
inline constexpr Index kLeastFeatures = 24;
// Quantile bins of a feature, enough to show a bend or a wave, and the rows that fill them.
inline constexpr Index kBins = 6, kMostRows = 10'000;
}  // namespace screening

namespace warps {
// Nats a row by which a warp must make a feature more normal, so that mild skew costs no time at prediction.
inline constexpr double kLeastGain = 0.08;
// A warp's linear part covers at least this share of a typical distance from its centre. Tied values would
// otherwise draw it to nothing.
inline constexpr double kLeastScale = 0.1;
// A network is tried on warped and on plain features, up to this size and with this share of a trial's steps.
inline constexpr Index kPilotSize = 48;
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
// It goes no further if, on this many rows, its held-out loss is so many times a network's. The loss is taken
// to fall with a power of the rows that it lacks.
inline constexpr Index kPilotRows = 800;
inline constexpr double kHopeless = 1.5, kLearningCurve = 0.3;
// The posterior's variance between clumps or tracks, over the targets', from which it takes a rough basis.
inline constexpr double kMostDoubt = 0.15;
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
// Forms are compared at a size that the rows can support.
constexpr Index first_size(Index n_rows) { return n_rows < 200 ? 24 : n_rows < 500 ? 48 : 96; }
// With fewer rows for each, units would only follow the noise.
inline constexpr Index kRowsPerUnit = 3;
// Units with one width each start this many times wider, so that the shared metric sees far enough to learn.
inline constexpr double kWide = 2;
// Beyond the first number of features, shared axes have the second as their rank, which keeps a step cheap.
inline constexpr Index kMaxFullRank = 64, kLowRank = 32;
// From here on a given size gets one trial, not a search.
inline constexpr Index kDearSize = 1000;
// Beyond, a width for each unit and feature costs more than it gains.
inline constexpr Index kMaxLocalFeatures = 128;
// Of the inv_cov that an automatic network may amount to.
inline constexpr double kMaxMatrixCells = 2.5e7;
// Standard errors by which screened features must win, since they were picked with the held-out rows in view.
inline constexpr double kScreeningMargin = 2;
// Beyond the smallest sizes, fixed units are a match for trained ones only where each doubling cuts their
// loss by this factor.
inline constexpr double kNeededGain = 3;
// Rows × outputs up to which fixed units are tried for classes.
inline constexpr Index kCheapLogistic = 6000;
// The most that a smaller network may lose, however noisy the comparison.
inline constexpr double kMostLost = 1.02;
// The factor between the weight decays that are tried, and the steps that may follow the first.
inline constexpr double kDecayStep = 3;
inline constexpr int kMoreDecaySteps = 2;
// Mean squared errors over the targets' variance: under which noisy steps limit the fit and L-BFGS takes
// over, and under which nothing is left to gain.
inline constexpr double kSmooth = 1e-3, kExact = 1e-16;
// L-BFGS solves for the weights at each step, so it has a budget of rows and operations. Fewer iterations
// than the least gain nothing.
inline constexpr Index kPolishedRows = 8000, kLeastPolish = 15, kMostPolish = 150;
inline constexpr double kPolishWork = 2.5e10;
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

namespace adam {
// Blocks of rows in a step. Small steps learn more from each row, and large ones can be shared among threads.
constexpr Index blocks_per_step(Index n_rows, Index n_units) {
  return n_rows < 400 ? 1 : n_rows < 4000 || n_units < 192 ? 2 : n_rows < 50'000 ? 4 : 8;
}
// Steps grow as a power of the rows, so the passes over them grow fewer.
inline constexpr double kLeastSteps = 400, kStepsScale = 80, kStepsPower = 0.45;
// On wide data they are cut to a budget of operations for each unit, of which small networks get that of
// more.
inline constexpr double kWorkPerUnit = 4e8;
inline constexpr Index kLeastPaidUnits = 96;
// Shares of those steps: for a metric alone, which has few numbers; and for networks that have come most of
// the way, after a split and on all rows.
inline constexpr double kStiffEffort = 0.25, kStepsAfterSplit = 0.6, kFinalSteps = 0.4;
// The learning rate for standardised features and logarithms of widths, and its share on all rows.
inline constexpr double kRate = 0.02, kFinalRate = 0.7;
// Shares of it for parameters whose steps add up in every distance or output. That of the axes is over the
// root of the number of features.
inline constexpr double kCenterRate = 0.7, kMatrixRate = 0.4, kSlopeRate = 0.3, kAxisRate = 2,
                        kMostAxisRate = 0.5;
// On wide data, a shorter schedule speeds up the features' scales, so that it can still switch one off.
inline constexpr double kStepsToSwitchOff = 1200, kMostArdRate = 3;
// The halves of a split unit start this many steps apart, which breaks their symmetry.
inline constexpr double kSplitDistance = 10;
}  // namespace adam

namespace pruning {
// Shares of the loss that may be lost: by any network, and by a dear one through its axes and in all. New
// rows show about half of it.
inline constexpr double kFreeMiss = 0.001, kMissOfAxes = 0.02, kMostMiss = 0.06;
// Multiply-adds: that take less time than reading the row, and to which a dear network is cut, leaving room
// for its encoder.
inline constexpr double kNegligibleWork = 1000, kEnoughWork = 0.85 * kCheapWork;
// Rows that output layers are refitted on, and rows that rank the axes.
inline constexpr Index kLeastRows = 6000, kRowsPerUnit = 16, kRowsToRankAxes = 480;
// The share of a sum of squares below which rounding shows: the least prior on a unit, and the least
// residual.
inline constexpr double kRounding = 1e-10;
// A prior on the tail, as a share of its squares, because a table's coordinates are nearly collinear.
inline constexpr double kTailPrior = 1e-5;
}  // namespace pruning

}  // namespace rbfnet::train::policy
