// The C interface of rbfnet (C99).
//
// Arrays are row-major and contiguous: n rows, d features, m centres, k outputs. Each output array comes with
// its length in elements, which may be more than is needed, and must not overlap the data or another output.
// Paths are in UTF-8.
// `n_threads` is 0 for the default. Any function may be called from any thread, and a model may be shared.
#ifndef RBFNET_RBFNET_H
#define RBFNET_RBFNET_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

// ---- Errors and versions

// What every function of type int returns. The numbers never change.
enum rbfnet_status {
  RBFNET_OK = 0,
  RBFNET_INVALID_ARGUMENT = 1,
  RBFNET_BAD_FILE = 2,  // not a model file, damaged, of a later format, or only for Python
  RBFNET_IO_ERROR = 3,
  RBFNET_OUT_OF_MEMORY = 4,
  RBFNET_INTERNAL_ERROR = 5
};

// The message of this thread's latest failure, in UTF-8, or "". The next failure overwrites it.
const char* rbfnet_last_error(void);

const char* rbfnet_version(void);
// "avx512", "avx2" or "baseline"; NULL, with an error, if RBFNET_ISA names none of them.
const char* rbfnet_isa(void);

// ---- Models

// Immutable. Functions that make one set `*model` to NULL when they fail.
typedef struct rbfnet_model rbfnet_model;

// Reads a saved Model, RBFNetwork, GRNN, PNN, RBFClassifier (whose outputs are its scores) or global
// RBFInterpolator. Any other class gives RBFNET_BAD_FILE.
int rbfnet_load(const char* path, rbfnet_model** model);
// Writes a file that Python loads as a Model. An old file is replaced in one step.
int rbfnet_save(const rbfnet_model* model, const char* path);
// Does nothing with NULL.
void rbfnet_free(rbfnet_model* model);

// Each is -1, with an error, for NULL.
int64_t rbfnet_n_features(const rbfnet_model* model);
int64_t rbfnet_n_outputs(const rbfnet_model* model);
int64_t rbfnet_n_centers(const rbfnet_model* model);

// `out` receives n x k values.
int rbfnet_predict_f64(const rbfnet_model* model, const double* x, int64_t n_rows, int64_t n_features,
                       double* out, int64_t out_len, int n_threads);
int rbfnet_predict_f32(const rbfnet_model* model, const float* x, int64_t n_rows, int64_t n_features,
                       float* out, int64_t out_len, int n_threads);

// `values` and `spreads` receive n x k values each: the predictions, and the standard deviation of a new
// observation about them. Only a fitted regression has error bars, and keeps them in its file.
int rbfnet_predict_with_std_f64(const rbfnet_model* model, const double* x, int64_t n_rows,
                                int64_t n_features, double* values, int64_t values_len, double* spreads,
                                int64_t spreads_len, int n_threads);
int rbfnet_predict_with_std_f32(const rbfnet_model* model, const float* x, int64_t n_rows, int64_t n_features,
                                float* values, int64_t values_len, float* spreads, int64_t spreads_len,
                                int n_threads);

// `values` receives n x k values, and `gradients` their n x k x d derivatives by the features.
int rbfnet_value_and_gradient_f64(const rbfnet_model* model, const double* x, int64_t n_rows,
                                  int64_t n_features, double* values, int64_t values_len, double* gradients,
                                  int64_t gradients_len, int n_threads);
int rbfnet_value_and_gradient_f32(const rbfnet_model* model, const float* x, int64_t n_rows,
                                  int64_t n_features, float* values, int64_t values_len, float* gradients,
                                  int64_t gradients_len, int n_threads);

// `out` receives the n x k x d x d second derivatives.
int rbfnet_hessian_f64(const rbfnet_model* model, const double* x, int64_t n_rows, int64_t n_features,
                       double* out, int64_t out_len, int n_threads);
int rbfnet_hessian_f32(const rbfnet_model* model, const float* x, int64_t n_rows, int64_t n_features,
                       float* out, int64_t out_len, int n_threads);

// ---- Models from arrays. In these three structs, a member left at zero takes its default.

typedef struct rbfnet_matrix {
  const double* data;
  int64_t rows, cols;
} rbfnet_matrix;

typedef struct rbfnet_units {
  rbfnet_matrix centers;  // m x d
  rbfnet_matrix sigma;    // (1 or m) x (1 or d); by default 1
  rbfnet_matrix inv_cov;  // d x d, or m of them one below another; by default the identity
  const char* basis;      // by default "gaussian"
  const char* norm;       // "euclidean" (the default) or "manhattan"
} rbfnet_units;

typedef struct rbfnet_readout {
  rbfnet_matrix weights;  // m x k
  rbfnet_matrix bias;     // 1 x k; by default 0
  rbfnet_matrix linear;   // d x k; by default 0
  rbfnet_matrix counts;   // m x 1, which weight the units of a normalised network; by default 1
  int64_t normalize;      // 0 or 1
} rbfnet_readout;

// The arrays are copied.
int rbfnet_create(const rbfnet_units* units, const rbfnet_readout* readout, rbfnet_model** model);

// ---- Fitting

// For a number that the library should choose, or that is not set.
#define RBFNET_AUTO INT32_MIN

enum rbfnet_normalize { RBFNET_NORMALIZE_NO = 0, RBFNET_NORMALIZE_YES = 1, RBFNET_NORMALIZE_COUNTS = 2 };
enum rbfnet_refine { RBFNET_REFINE_NO = 0, RBFNET_REFINE_YES = 1, RBFNET_REFINE_ALL = 2 };

// The parameters of RBFNetwork. Start from rbfnet_default_options. A NULL name means the default.
//
// Later versions only append members, with zero as their default. So a smaller struct gets the defaults for
// what it lacks, and a larger one is accepted unless it sets something that this version does not know.
typedef struct rbfnet_options {
  size_t size;
  int64_t n_centers;        // or RBFNET_AUTO
  const char* center_rule;  // "kmeans", "online_kmeans", "random", "greedy" or "all"
  rbfnet_matrix centers;    // in place of the rule; these three are shaped as in rbfnet_units
  rbfnet_matrix sigma;
  rbfnet_matrix inv_cov;
  const char* sigma_rule;  // "auto", "max_distance" or "neighbors"
  int64_t n_neighbors;
  const char* basis;
  const char* norm;
  const char* covariance;  // "auto", "spherical", "diagonal", "full", "local_diagonal" or "local_full"
  double ridge;            // or RBFNET_AUTO
  int64_t degree;          // -1, 0, 1 or RBFNET_AUTO
  int64_t normalize;       // an rbfnet_normalize
  int64_t refine;          // an rbfnet_refine
  const char* solver;      // "cholesky" or "gradient"
  double target_error;     // or RBFNET_AUTO for none
  int64_t max_iter;        // or RBFNET_AUTO
  uint64_t seed;
  int64_t n_threads;
  void (*progress)(const char* line, void* context);  // called on the calling thread
  void* progress_context;
  int64_t no_warp;   // 1 for Python's warp=False
  const char* loss;  // "squared", "huber" or "poisson"
} rbfnet_options;

// `size` is `sizeof *options`.
int rbfnet_default_options(rbfnet_options* options, size_t size);

// Regression on the n x k targets `y`. `sample_weight` (n values) and `options` may be NULL.
int rbfnet_fit_f64(const double* x, int64_t n_rows, int64_t n_features, const double* y, int64_t n_outputs,
                   const double* sample_weight, const rbfnet_options* options, rbfnet_model** model);
int rbfnet_fit_f32(const float* x, int64_t n_rows, int64_t n_features, const float* y, int64_t n_outputs,
                   const double* sample_weight, const rbfnet_options* options, rbfnet_model** model);

// Classification. `labels` holds n class numbers from 0, and every class must occur. The model's outputs are
// log probabilities up to a constant; for two classes, the one output is the log odds of class 1.
int rbfnet_fit_classes_f64(const double* x, int64_t n_rows, int64_t n_features, const int32_t* labels,
                           int64_t n_classes, const double* sample_weight, const rbfnet_options* options,
                           rbfnet_model** model);
int rbfnet_fit_classes_f32(const float* x, int64_t n_rows, int64_t n_features, const int32_t* labels,
                           int64_t n_classes, const double* sample_weight, const rbfnet_options* options,
                           rbfnet_model** model);

// What the fit that made `model` warned of, a line each, or "". It lives as long as the model. NULL for NULL.
const char* rbfnet_warnings(const rbfnet_model* model);

// ---- The kernels

// `out` receives the n x m distances in the units' metric, or their squares. The basis plays no part.
int rbfnet_distances_f64(const rbfnet_units* units, const double* x, int64_t n_rows, int64_t n_features,
                         int squared, double* out, int64_t out_len, int n_threads);
int rbfnet_distances_f32(const rbfnet_units* units, const float* x, int64_t n_rows, int64_t n_features,
                         int squared, float* out, int64_t out_len, int n_threads);

// `out` receives the n x m values of the units.
int rbfnet_activations_f64(const rbfnet_units* units, const double* x, int64_t n_rows, int64_t n_features,
                           double* out, int64_t out_len, int n_threads);
int rbfnet_activations_f32(const rbfnet_units* units, const float* x, int64_t n_rows, int64_t n_features,
                           float* out, int64_t out_len, int n_threads);

// Start from rbfnet_default_kmeans_options. It grows as rbfnet_options does.
typedef struct rbfnet_kmeans_options {
  size_t size;
  rbfnet_matrix init;  // the starting centres; by default k-means++ chooses them
  int64_t max_iter;
  double tol;  // with 0, runs until no label changes
  uint64_t seed;
  int64_t n_threads;
  int64_t n_init;  // the starts, of which the best is kept; 0 is 1
} rbfnet_kmeans_options;

int rbfnet_default_kmeans_options(rbfnet_kmeans_options* options, size_t size);

// The caller provides the arrays and their lengths, and rbfnet_kmeans sets the rest.
typedef struct rbfnet_clustering {
  double* centers;  // n_clusters x d
  int64_t centers_len;
  int32_t* labels;  // n, or NULL
  int64_t labels_len;
  double* counts;  // each cluster's summed weight, or NULL
  int64_t counts_len;
  int64_t n_clusters;  // fewer than asked only if there are fewer distinct rows
  double inertia;
  int64_t n_iter;
} rbfnet_clustering;

// `sample_weight` (n values) and `options` may be NULL.
int rbfnet_kmeans_f64(const double* x, int64_t n_rows, int64_t n_features, int64_t n_clusters,
                      const double* sample_weight, const rbfnet_kmeans_options* options,
                      rbfnet_clustering* result);
int rbfnet_kmeans_f32(const float* x, int64_t n_rows, int64_t n_features, int64_t n_clusters,
                      const double* sample_weight, const rbfnet_kmeans_options* options,
                      rbfnet_clustering* result);

// `out` receives the shortest n_cols x n_targets x that minimises |ax - b|^2 + ridge |x|^2. With RBFNET_AUTO,
// the ridge is chosen by leave-one-out error.
int rbfnet_lstsq_f64(const double* a, int64_t n_rows, int64_t n_cols, const double* b, int64_t n_targets,
                     double ridge, double* out, int64_t out_len, int n_threads);
int rbfnet_lstsq_f32(const float* a, int64_t n_rows, int64_t n_cols, const float* b, int64_t n_targets,
                     double ridge, float* out, int64_t out_len, int n_threads);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif
#endif
