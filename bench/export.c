// One call for each float32 row: of an exported file, and of the library.
#include <rbfnet/rbfnet.h>

void net_predict(const float* x, float* out);

void each_row_exported(const float* x, int n_rows, int n_features, float* out, int n_outputs) {
  for (int i = 0; i < n_rows; ++i) net_predict(x + i * n_features, out + i * n_outputs);
}

void each_row_library(const float* x, int n_rows, int n_features, float* out, int n_outputs,
                      const rbfnet_model* model) {
  for (int i = 0; i < n_rows; ++i)
    rbfnet_predict_f32(model, x + i * n_features, 1, n_features, out + i * n_outputs, n_outputs, 1);
}
