// A simulation's inner loop: one call for each row.
#include <rbfnet/rbfnet.h>

int predict_each_row(const rbfnet_model* model, const double* x, int64_t n_rows, int64_t n_features,
                     double* out) {
  int status = RBFNET_OK;
  for (int64_t i = 0; i < n_rows && status == RBFNET_OK; ++i)
    status = rbfnet_predict_f64(model, x + i * n_features, 1, n_features, out + i, 1, 0);
  return status;
}
