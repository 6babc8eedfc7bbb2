// A demanding host program. `host CASE` exits with 0 if the library behaves.
#define _GNU_SOURCE
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <rbfnet/rbfnet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                                              \
  ((condition)                                                                                         \
       ? (void)0                                                                                       \
       : (fprintf(stderr, "line %d: %s; last error: %s\n", __LINE__, #condition, rbfnet_last_error()), \
          exit(1)))
#define OK(call) EXPECT((call) == RBFNET_OK)
#define REJECTS(call, words) EXPECT((call) == RBFNET_INVALID_ARGUMENT && strstr(rbfnet_last_error(), words))

enum { N = 2000, D = 4, M = 256 };
static double x[N * D], y[N], out[N * D], slopes[N * D];
static float x32[N * D];
static int32_t labels[N];
static rbfnet_units units = {.centers = {x, M, D}};
static rbfnet_readout readout = {.weights = {y, M, 1}};
static rbfnet_options options;
static rbfnet_model *model, *made;

#ifdef __GLIBC__
static float out32[N], slopes32[N * D];
static __thread long n_allocations;
#ifndef SANITIZED
// These replace the allocators that operator new calls.
void* __libc_malloc(size_t);
void* __libc_memalign(size_t, size_t);
void* malloc(size_t size) { return ++n_allocations, __libc_malloc(size); }
void* aligned_alloc(size_t alignment, size_t size) {
  return ++n_allocations, __libc_memalign(alignment, size);
}
#endif

static void allocations(void) {
  EXPECT(n_allocations > 0);  // making the model was seen
  n_allocations = 0;
  for (int n = 0; n <= 40; ++n) {
    OK(rbfnet_predict_f64(model, x, n, D, out, n, 0));
    OK(rbfnet_predict_f32(model, x32, n, D, out32, n, 0));
  }
  OK(rbfnet_value_and_gradient_f64(model, x, 3, D, out, 3, slopes, 3 * D, 0));
  OK(rbfnet_value_and_gradient_f32(model, x32, 3, D, out32, 3, slopes32, 3 * D, 0));
  EXPECT(n_allocations == 0);

  enum { WIDE = 200 };  // too many features for the stack
  units.centers.rows = readout.weights.rows = 2, units.centers.cols = WIDE;
  OK(rbfnet_create(&units, &readout, &made));
  for (int call = 0; call < 2; ++call) {
    n_allocations = 0;
    OK(rbfnet_value_and_gradient_f64(made, x, 1, WIDE, out, 1, slopes, WIDE, 0));
    OK(rbfnet_predict_f32(made, x32, 1, WIDE, out32, 1, 0));
  }
  EXPECT(n_allocations == 0);
}

static void traps(void) {
  static double expected[N];
  const double far[D] = {1e300, -1e300}, invalid[D] = {NAN, INFINITY};
  OK(rbfnet_predict_f64(model, x, N, D, expected, N, 1));
  fesetround(FE_UPWARD);
  feclearexcept(FE_ALL_EXCEPT);
  const int wanted = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
  const int trapped = feenableexcept(wanted) == -1 ? 0 : wanted;  // most Arm CPUs cannot trap
  fenv_t before, after;
  fegetenv(&before);

  OK(rbfnet_predict_f64(model, x, N, D, out, N, 2));
  EXPECT(memcmp(out, expected, sizeof expected) == 0);
  OK(rbfnet_predict_f64(model, far, 1, D, out, 1, 0));
  REJECTS(rbfnet_predict_f64(model, invalid, 1, D, out, 1, 0), "NaN");
  REJECTS(rbfnet_lstsq_f64(x, N, D, y, 1, NAN, out, D, 0), "ridge");
  OK(rbfnet_lstsq_f64(x, N, D, y, 1, RBFNET_AUTO, out, D, 0));
  rbfnet_clustering clustering = {.centers = out, .centers_len = N};
  OK(rbfnet_kmeans_f32(x32, N, D, 10, NULL, NULL, &clustering));
  units.basis = "thin_plate";
  OK(rbfnet_activations_f64(&units, x, 4, D, out, 4 * M, 0));
  OK(rbfnet_create(&units, &readout, &made));
  OK(rbfnet_save(made, "trapped.rbf"));
  OK(rbfnet_load("trapped.rbf", &made));
  OK(rbfnet_value_and_gradient_f32(made, x32, N, D, out32, N, slopes32, N * D, 2));
  OK(rbfnet_fit_f64(x, 200, D, y, 1, NULL, &options, &made));
  OK(rbfnet_fit_classes_f32(x32, 200, D, labels, 3, NULL, &options, &made));

  fegetenv(&after);
  EXPECT(fegetexcept() == trapped && fegetround() == FE_UPWARD && fetestexcept(FE_ALL_EXCEPT) == 0);
#ifdef __x86_64__
  EXPECT(after.__mxcsr == before.__mxcsr);
#endif
}
#endif

static void* predict_and_fail(void* own_width) {
  const int width = *(int*)own_width;
  char own_error[32];
  double mine[N];
  sprintf(own_error, "but is %d", width);
  EXPECT(*rbfnet_last_error() == 0);
  REJECTS(rbfnet_predict_f64(model, x, 1, width, mine, N, 0), own_error);
  for (int i = 0; i < 20; ++i) {
    OK(rbfnet_predict_f64(model, x, N, D, mine, N, i % 3));
    EXPECT(memcmp(mine, out, sizeof mine) == 0);
  }
  EXPECT(strstr(rbfnet_last_error(), own_error));
  return NULL;
}

static void threads(void) {
  pthread_t threads[4];
  int widths[4] = {5, 6, 7, 8};
  OK(rbfnet_predict_f64(model, x, N, D, out, N, 1));
  for (int i = 0; i < 4; ++i) OK(pthread_create(&threads[i], NULL, predict_and_fail, &widths[i]));
  for (int i = 0; i < 4; ++i) OK(pthread_join(threads[i], NULL));
}

static void bad_arrays(void) {
  OK(rbfnet_predict_f64(model, NULL, 0, D, NULL, 0, 0));
  OK(rbfnet_predict_f64(model, out, 1, D, out + D, N, 0));
  REJECTS(rbfnet_predict_f64(NULL, x, 1, D, out, 1, 0), "model must not be NULL");
  REJECTS(rbfnet_predict_f64(model, NULL, 1, D, out, 1, 0), "x must point to");
  REJECTS(rbfnet_predict_f32(model, x32, 1, D, NULL, 1, 0), "out must point to");
  REJECTS(rbfnet_predict_f64(model, x, -1, D, out, 1, 0), "negative");
  REJECTS(rbfnet_predict_f64(model, x, INT64_C(1) << 62, D, out, INT64_MAX, 0), "fit in memory");
  REJECTS(rbfnet_predict_f64(model, x, 5, D, out, 4, 0), "out_len is 4");
  REJECTS(rbfnet_predict_f64(model, x, 5, D, out, -1, 0), "out_len is -1");
  REJECTS(rbfnet_predict_f64(model, x, 5, D, x + 5 * D - 1, 5, 0), "out must not overlap x");
  REJECTS(rbfnet_predict_f64(model, x, 1, D, out, 1, -1), "n_threads");
  REJECTS(rbfnet_value_and_gradient_f64(model, x, 2, D, out, 2, slopes, 7, 0), "gradients_len is 7");
  REJECTS(rbfnet_value_and_gradient_f64(model, x, 2, D, out, 2, out + 1, 8, 0), "overlap values");
  REJECTS(rbfnet_hessian_f64(model, x, 2, D, out, 2 * D * D - 1, 0), "out_len is 31");
  REJECTS(rbfnet_distances_f64(NULL, x, 1, D, 0, out, M, 0), "units must not be NULL");
  REJECTS(rbfnet_distances_f64(&units, x, 1, D, 0, out, M - 1, 0), "out_len");
  REJECTS(rbfnet_activations_f64(&units, x, 1, D - 1, out, M, 0), "features");
  REJECTS(rbfnet_lstsq_f64(x, N, D, y, 1, 0, y, D, 0), "overlap b");
  REJECTS(rbfnet_kmeans_f64(x, N, D, 3, NULL, NULL, NULL), "result must not be NULL");
  rbfnet_clustering clustering = {.centers = out, .centers_len = N, .labels = labels, .labels_len = N - 1};
  REJECTS(rbfnet_kmeans_f64(x, N, D, 3, NULL, NULL, &clustering), "labels_len");
  REJECTS(rbfnet_kmeans_f64(x, N, D, 0, NULL, NULL, &clustering), "n_clusters");
  EXPECT(rbfnet_n_features(NULL) == -1 && rbfnet_n_outputs(NULL) == -1 && rbfnet_n_centers(NULL) == -1);
  rbfnet_free(NULL);
}

static void bad_models(void) {
  made = model;
  EXPECT(rbfnet_load("missing.rbf", &made) == 3 && !made && strstr(rbfnet_last_error(), "missing.rbf"));
  EXPECT(rbfnet_load(__FILE__, &made) == 2);
  EXPECT(rbfnet_save(model, "missing/net.rbf") == 3);
  EXPECT(rbfnet_load(NULL, &made) == 1);
  REJECTS(rbfnet_load("net.rbf", NULL), "NULL");
  readout.weights.rows = M - 1;
  REJECTS(rbfnet_create(&units, &readout, &made), "weights");
  readout.weights.rows = INT64_C(1) << 50;
  EXPECT(rbfnet_create(&units, &readout, &made) == 4);
  units.basis = "gauss";
  REJECTS(rbfnet_distances_f64(&units, x, 1, D, 0, out, M, 0), "basis must be one of");
}

static int fit(const rbfnet_options* given) { return rbfnet_fit_f64(x, 50, D, y, 1, NULL, given, &made); }

#define REJECTS_OPTION(member, value) \
  do {                                \
    rbfnet_options changed = options; \
    changed.member = value;           \
    REJECTS(fit(&changed), #member);  \
  } while (0)

static void bad_fits(void) {
  REJECTS_OPTION(size, 0);
  REJECTS_OPTION(size, 13);
  REJECTS_OPTION(n_centers, 0);
  REJECTS_OPTION(n_neighbors, 0);
  REJECTS_OPTION(ridge, -1);
  REJECTS_OPTION(degree, 2);
  REJECTS_OPTION(normalize, 3);
  REJECTS_OPTION(refine, -1);
  REJECTS_OPTION(target_error, NAN);
  REJECTS_OPTION(max_iter, 0);
  REJECTS_OPTION(solver, "newton");
  REJECTS_OPTION(inv_cov, ((rbfnet_matrix){x, D + 1, D}));
  REJECTS(rbfnet_fit_f64(x, 50, D, NULL, 1, NULL, NULL, &made), "y must point to");
  REJECTS(rbfnet_fit_f64(x, 50, D, y, 0, NULL, NULL, &made), "n_outputs");
  REJECTS(rbfnet_fit_classes_f64(x, 50, D, labels, 2, NULL, NULL, &made), "has 2 in row 2");
  REJECTS(rbfnet_fit_classes_f64(x, 50, D, labels, 4, NULL, NULL, &made), "none for class 3");
}

static void other_versions(void) {
  rbfnet_options older;
  memset(&older, 0xff, sizeof older);
  OK(rbfnet_default_options(&older, offsetof(rbfnet_options, ridge)));
  EXPECT(older.degree == -1 && older.seed == UINT64_MAX);  // neither written now nor read below
  older.n_centers = 3;
  OK(fit(&older));
  EXPECT(rbfnet_n_centers(made) == 3);

  struct {
    rbfnet_options known;
    int64_t unknown;
  } newer = {.unknown = 7};
  OK(rbfnet_default_options(&newer.known, sizeof newer));
  newer.known.n_centers = 5;
  OK(fit(&newer.known));
  EXPECT(rbfnet_n_centers(made) == 5);
  newer.unknown = 1;
  REJECTS(fit(&newer.known), "upgrade rbfnet");
}

static void count_line(const char* line, void* count) { *(int*)count += *line != 0; }

static void messages(void) {
  int n_lines = 0;
  options.progress = count_line;
  options.progress_context = &n_lines;
  OK(fit(&options));
  EXPECT(n_lines > 0 && *rbfnet_warnings(made) == 0);
  options.n_centers = 60;
  OK(fit(&options));
  EXPECT(strstr(rbfnet_warnings(made), "only 50 distinct rows"));
}

static void files(void) {
  const char* path = "gr\303\266\303\237e.rbf";
  OK(rbfnet_save(model, path));
  OK(fit(&options));
  OK(rbfnet_save(made, path));
  OK(rbfnet_load(path, &made));
  EXPECT(rbfnet_n_centers(made) == options.n_centers);
  EXPECT(rbfnet_save(model, ".") == RBFNET_IO_ERROR);
}

int main(int argc, char** argv) {
  for (int i = 0; i < N * D; ++i) x[i] = x32[i] = (float)rand() / (float)RAND_MAX;
  for (int i = 0; i < N; ++i) y[i] = sin(5 * x[i * D]), labels[i] = i % 3;
  OK(rbfnet_create(&units, &readout, &model));
  OK(rbfnet_default_options(&options, sizeof options));
  options.n_centers = 8;

#define RUN_IF_NAMED(test) \
  if (argc == 2 && strcmp(argv[1], #test) == 0) return test(), 0
#ifdef __GLIBC__
  RUN_IF_NAMED(allocations);
  RUN_IF_NAMED(traps);
#endif
  RUN_IF_NAMED(threads);
  RUN_IF_NAMED(bad_arrays);
  RUN_IF_NAMED(bad_models);
  RUN_IF_NAMED(bad_fits);
  RUN_IF_NAMED(other_versions);
  RUN_IF_NAMED(messages);
  RUN_IF_NAMED(files);
  return 2;
}
