#include "io/formula_records.hpp"

#include "io/entries.hpp"
#include "io/records.hpp"

namespace rbfnet::io {

void put_formula(Archive& archive, const interpolate::Formula& formula) {
  const interpolate::Chart& chart = formula.chart();
  put_model(archive, formula.sum());
  archive.put("interpolator/periods", as_row(chart.embedding.periods));
  archive.put("interpolator/is_spherical", Matrix<double>(1, 1, chart.embedding.is_spherical));
  archive.put("interpolator/origin", chart.origin);
  archive.put("interpolator/factor", chart.factor);
  archive.put("interpolator/degree", Matrix<double>(1, 1, formula.degree()));
  archive.put("interpolator/polynomial", formula.polynomial());
}

bool has_formula(const Archive& archive) { return archive.has("interpolator/degree"); }

interpolate::Formula get_formula(const Archive& archive, Executor& executor) {
  return blaming_the_file([&] {
    interpolate::Chart chart;
    chart.embedding.periods = get_vector(archive, "interpolator/periods");
    chart.embedding.is_spherical = get_flag(archive, "interpolator/is_spherical");
    chart.origin = as_row(get_vector(archive, "interpolator/origin"));
    chart.factor = archive.numbers("interpolator/factor");
    return interpolate::Formula(std::move(chart), get_model(archive, executor),
                                int(get_integer(archive, "interpolator/degree", -1, 100)),
                                archive.numbers("interpolator/polynomial"));
  });
}

}  // namespace rbfnet::io
