// Reads rows from standard input and prints a saved model's outputs, a row at a time.
//
//   cc predict.c $(pkg-config --cflags --libs rbfnet) -o predict
//   ./predict net.rbf < rows.txt
#include <rbfnet/rbfnet.h>
#include <stdio.h>
#include <stdlib.h>

static int read_row(double* x, int64_t n_features) {
  for (int64_t j = 0; j < n_features; ++j)
    if (scanf("%lf", &x[j]) != 1) return 0;
  return 1;
}

static int fail(const char* message) {
  fprintf(stderr, "%s\n", message);
  return EXIT_FAILURE;
}

int main(int argc, char** argv) {
  rbfnet_model* model;
  if (argc != 2) return fail("usage: predict MODEL < ROWS");
  if (rbfnet_load(argv[1], &model) != RBFNET_OK) return fail(rbfnet_last_error());

  const int64_t d = rbfnet_n_features(model), k = rbfnet_n_outputs(model);
  double x[d], y[k];
  while (read_row(x, d)) {
    if (rbfnet_predict_f64(model, x, 1, d, y, k, 0) != RBFNET_OK) return fail(rbfnet_last_error());
    for (int64_t o = 0; o < k; ++o) printf("%.17g%c", y[o], o + 1 < k ? ' ' : '\n');
  }
  rbfnet_free(model);
}
