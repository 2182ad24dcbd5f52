// The structs of TensorFlow Lite's classic delegate interface, laid out as in LiteRT's
// tflite/core/c/common.h. No package ships that header. A struct that we only point to ends at the
// last field that we use.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace ulna::litert::abi {

enum class Status : int { ok, error };

/// A count, with the items right behind it.
template <class T>
struct Array {
  int size;
};
using IntArray = Array<int>;

/// Empty for null.
template <class T>
std::span<const T> items(const Array<T>* array) {
  if (array == nullptr) return {};
  return {reinterpret_cast<const T*>(array + 1), static_cast<size_t>(array->size)};
}

/// These numbers are not the schema's.
enum class Type : int {
  float32 = 1,
  int32 = 2,
  uint8 = 3,
  int64 = 4,
  boolean = 6,
  int16 = 7,
  complex64 = 8,
  int8 = 9,
  float16 = 10,
  float64 = 11,
  uint64 = 13,
  uint32 = 16,
  uint16 = 17,
  int4 = 18,
  bfloat16 = 19,
  int2 = 20,
};

enum class Allocation : int {
  constant = 1,
  dynamic = 4,      ///< From malloc, and sized while the graph runs.
  precomputed = 5,  ///< From malloc, and filled while the graph is prepared.
};

enum class QuantizationKind : int { none, affine };

struct AffineQuantization {
  Array<float>* scales;
  IntArray* zero_points;
  int32_t axis;
};

struct SparseLevel {
  int format;  ///< Zero is dense.
  int dense_size;
  IntArray* segments;
  IntArray* indices;
};

struct Sparsity {
  IntArray* order;
  IntArray* blocked_axes;
  SparseLevel* levels;
  int level_count;
};

struct Delegate;

/// The context holds an array of these, so every field counts.
struct Tensor {
  Type type;
  void* data;
  IntArray* dims;
  float scale;
  int32_t zero_point;
  Allocation allocation;
  size_t bytes;
  const void* mapping;
  const char* name;
  Delegate* delegate;
  int buffer_handle;
  bool data_is_stale;
  bool is_variable;
  struct {
    QuantizationKind kind;
    void* parameters;
  } quantization;
  Sparsity* sparsity;
  const IntArray* dims_signature;
};

struct Node {
  IntArray* inputs;
  IntArray* outputs;
  IntArray* intermediates;
  IntArray* temporaries;
  void* user_data;
  void* builtin_data;
  const void* custom_data;
  int custom_data_size;
  Delegate* delegate;
};

/// The `builtin_data` of a node that stands for some that a delegate took.
struct Partition {
  Delegate* delegate;
  IntArray* nodes;
  IntArray* inputs;
  IntArray* outputs;  ///< Those that other nodes or the application read.
};

struct Context;

/// It is passed by value, so every field counts.
struct Registration {
  void* (*init)(Context*, const char*, size_t);
  void (*free)(Context*, void* user_data);
  Status (*prepare)(Context*, Node*);
  Status (*invoke)(Context*, Node*);
  void (*profiling_string)();
  int32_t builtin_code;
  const char* custom_name;
  int version;
  void* external;
  void (*async_kernel)();
  uint64_t in_place;
};

struct Context {
  size_t tensor_count;
  Status (*get_execution_plan)(Context*, IntArray**);
  Tensor* tensors;
  void* implementation;
  Status (*resize_tensor)(Context*, Tensor*, IntArray* from_malloc);
  void (*report_error)(Context*, const char* pattern, ...);
  void (*add_tensors)();
  Status (*get_node)(Context*, int index, Node**, Registration**);
  Status (*replace_nodes)(Context*, Registration, const IntArray* nodes, Delegate*);
  int recommended_threads;
  void (*get_external_context)();
  void (*set_external_context)();
  bool allows_float16;
  void* profiler;
  void (*allocate_persistent_buffer)();
  void (*allocate_buffer_for_eval)();
  void (*request_scratch_buffer)();
  void (*get_scratch_buffer)();
  void (*resize_tensor_explicit)();
  Status (*preview_partitions)(Context*, const IntArray* nodes, Partition**, int* count);
};

inline constexpr int64_t allows_dynamic_tensors = 1;

struct Delegate {
  void* data;
  Status (*prepare)(Context*, Delegate*);
  void (*copy_from_buffer_handle)();
  void (*copy_to_buffer_handle)();
  void (*free_buffer_handle)();
  int64_t flags;
  void* opaque_builder;  ///< Null for a classic delegate.
};

}  // namespace ulna::litert::abi
