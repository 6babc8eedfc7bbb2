
#include "io/entries.hpp"
#include "io/records.hpp"
#include "runtime/names.hpp"

#include <cmath>

namespace rbfnet::io {
namespace {

using model::Spread;

constexpr std::pair<const char*, double Spread::*> kNumbers[] = {
    {"uncertainty/noise", &Spread::noise},     {"uncertainty/deviation", &Spread::deviation},
    {"uncertainty/linear", &Spread::linear},   {"uncertainty/quadratic", &Spread::quadratic},
    {"uncertainty/quartic", &Spread::quartic}, {"uncertainty/least", &Spread::least},
    {"uncertainty/most", &Spread::most},       {"uncertainty/signal", &Spread::signal}};

void put_process(Archive& archive, const model::Process& process, const std::vector<Spread>& outputs) {
  const auto& [points, noise_shares, groups, group_variance] = process.sites();
  std::vector<double> components, choices;
  for (const auto& [variance, scale] : process.kernel().components)
    components.insert(components.end(), {variance, scale});
  for (const Spread& output : outputs) choices.push_back(output.nugget);
  archive.put("process/basis", name_of(process.kernel().basis));
  archive.put("process/components", as_row(components));
  archive.put("process/origin", as_row(process.metric().origin));
  archive.put("process/scales", as_row(process.metric().scales));
  archive.put("process/direction", as_row(process.metric().direction));
  archive.put("process/noise_shares", as_row(noise_shares));
  archive.put("process/groups", as_row({groups.begin(), groups.end()}));
  archive.put("process/group_variance", Matrix<double>(1, 1, group_variance));
  archive.put("process/nuggets", as_row(process.nuggets()));
  archive.put("process/choices", as_row(choices));
}

// Its sites are the model's first centres.
model::Process get_process(const Archive& archive, const model::Units& units, std::vector<Spread>& outputs) {
  model::Kernel kernel{parse_option<Basis>("basis", get_name(archive, "process/basis"), kBasisNames), {}};
  const std::vector<double> components = get_vector(archive, "process/components"),
                            nuggets = get_vector(archive, "process/nuggets"),
                            choices = get_vector(archive, "process/choices");
  for (std::size_t c = 0; c + 1 < components.size(); c += 2)
    kernel.components.push_back({components[c], components[c + 1]});
  model::ProcessMetric metric;
  metric.origin = get_vector(archive, "process/origin");
  metric.scales = get_vector(archive, "process/scales");
  metric.direction = get_vector(archive, "process/direction");
  model::Sites sites{{}, get_vector(archive, "process/noise_shares")};
  const Index n = std::ssize(sites.noise_shares), d = units.n_features();
  require(n * std::ssize(kernel.components) == units.count() && n <= units.count() &&
              std::ssize(metric.origin) == d && std::ssize(metric.scales) == d &&
              (metric.direction.empty() || std::ssize(metric.direction) == d) &&
              choices.size() == outputs.size() && nuggets.size() <= outputs.size(),
          "the Gaussian process does not fit the model");
  sites.points = metric.apply(units.centers.view().row_range(0, n));
  for (const double group : get_vector(archive, "process/groups")) sites.groups.push_back(as_position(group));
  sites.group_variance = get_number(archive, "process/group_variance");
  for (std::size_t o = 0; o < outputs.size(); ++o) {
    outputs[o].nugget = as_position(choices[o]);
    require(outputs[o].nugget < std::ssize(nuggets), "the Gaussian process lacks a nugget");
  }
  return {std::move(kernel), std::move(metric), std::move(sites), nuggets};
}

}  // namespace

void put_uncertainty(Archive& archive, const model::Uncertainty& uncertainty) {
  const auto& [anchors, radius, prior_rows, outputs, is_bounded, process] = uncertainty;
  archive.put("uncertainty/anchors", anchors->units().centers);
  archive.put("uncertainty/scales", anchors->units().sigma);
  archive.put("uncertainty/terms", anchors->terms());
  archive.put("uncertainty/radius", Matrix<double>(1, 1, radius));
  archive.put("uncertainty/prior_rows", Matrix<double>(1, 1, prior_rows));
  archive.put("uncertainty/is_bounded", Matrix<double>(1, 1, is_bounded));
  for (const auto& [name, member] : kNumbers) {
    std::vector<double> values;
    for (const Spread& output : outputs) values.push_back(output.*member);
    archive.put(name, as_row(values));
  }
  for (std::size_t o = 0; o < outputs.size(); ++o) {
    if (outputs[o].knots.empty()) continue;
    archive.put(concat("uncertainty/knots/", o), as_row(outputs[o].knots));
    archive.put(concat("uncertainty/factors/", o), as_row(outputs[o].factors));
  }
  if (process) put_process(archive, *process, outputs);
}

model::Uncertainty get_uncertainty(const Archive& archive, const model::Model& model, Executor& executor) {
  return blaming_the_file([&] {
    const bool is_version_1 = !archive.has("uncertainty/terms");
    const Index k = model.n_outputs();
    // Built apart, since GCC 12 destroys a nested aggregate twice if a later member throws.
    model::Units units{archive.numbers("uncertainty/anchors"), archive.numbers("uncertainty/scales")};
    Matrix<double> terms = is_version_1 ? Matrix<double>() : archive.numbers("uncertainty/terms");
    require(units.n_features() == model.units().n_features() && (terms.empty() || terms.rows() == k + 1),
            "the anchors do not fit the model");
    model::Uncertainty uncertainty{
        std::make_shared<model::Anchors>(std::move(units), std::move(terms), executor),
        get_number(archive, "uncertainty/radius")};
    uncertainty.is_bounded = get_flag(archive, "uncertainty/is_bounded");
    std::vector<Spread>& outputs = uncertainty.outputs;
    outputs.resize(k);
    for (const auto& [name, member] : std::span(kNumbers).first(is_version_1 ? 2 : std::size(kNumbers))) {
      const std::vector<double> values = get_vector(archive, name);
      require(std::ssize(values) == k, "it has ", values.size(), " spreads for ", k, " outputs");
      for (Index o = 0; o < k; ++o) outputs[o].*member = values[o];
    }
    if (is_version_1) {
      for (Spread& output : outputs) output.quadratic = std::pow(std::max(uncertainty.radius, 0.25), -2);
      return uncertainty;
    }
    uncertainty.prior_rows = get_number(archive, "uncertainty/prior_rows");
    for (Index o = 0; o < k; ++o) {
      if (!archive.has(concat("uncertainty/knots/", o))) continue;
      outputs[o].knots = get_vector(archive, concat("uncertainty/knots/", o));
      outputs[o].factors = get_vector(archive, concat("uncertainty/factors/", o));
      require(outputs[o].knots.size() > 1 && outputs[o].knots.size() == outputs[o].factors.size(),
              "a curve of the noise needs a factor for each knot");
    }
    if (archive.has("process/basis")) uncertainty.process = get_process(archive, model.units(), outputs);
    return uncertainty;
  });
}

}  // namespace rbfnet::io
