#include "data/encoder.hpp"
#include "convert.hpp"

namespace rbfnet::python {

void bind_encoder(py::module_& module) {
  using data::Encoder;
  using FeatureTuple = std::tuple<Index, double, std::optional<std::array<double, 3>>>;
  using LookupTuple = std::tuple<Index, Index, std::vector<double>, Doubles>;
  py::class_<Encoder, std::shared_ptr<Encoder>>(module, "Encoder")
      .def(py::init([](Index n_columns, const std::vector<FeatureTuple>& given,
                       const std::vector<LookupTuple>& tables) {
        std::vector<data::Feature> features;
        for (const auto& [column, fill, warp] : given) {
          features.push_back({column, fill});
          if (warp) features.back().warp = {(*warp)[0], (*warp)[1], (*warp)[2]};
        }
        std::vector<data::Lookup> lookups;
        for (const auto& [column, first, knots, values] : tables)
          lookups.push_back({column, first, knots, to_matrix(values)});
        return std::make_shared<Encoder>(n_columns, std::move(features), std::move(lookups));
      }))
      .def_property_readonly("n_columns", &Encoder::n_columns)
      .def_property_readonly("n_coordinates", &Encoder::n_coordinates)
      .def_property_readonly("is_identity", &Encoder::is_identity)
      .def_property_readonly(
          "features",
          [](const Encoder& encoder) {
            py::list features;
            for (const auto& [column, fill, warp] : encoder.features()) {
              const py::object numbers =
                  warp ? py::object(py::make_tuple(warp->center, warp->scale, warp->offset)) : py::none();
              features.append(py::make_tuple(column, fill, numbers));
            }
            return features;
          })
      .def_property_readonly(
          "lookups",
          [](const Encoder& encoder) {
            py::list lookups;
            for (const auto& [column, first, knots, values] : encoder.lookups())
              lookups.append(py::make_tuple(column, first, to_array(knots), to_array(values)));
            return lookups;
          })
      .def("encode",
           [](const Encoder& encoder, const py::array& X) {
             const Table rows = as_table(X);
             return to_array(without_gil(1, [&](Executor&) { return encoder.encode(rows); }));
           })
      .def("decode", [](const Encoder& encoder, const Doubles& coordinates) {
        const Matrix<double> points = to_matrix(coordinates);
        return to_array(without_gil(1, [&](Executor&) { return encoder.decode(points); }));
      });
}

}  // namespace rbfnet::python
