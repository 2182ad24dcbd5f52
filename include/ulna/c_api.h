/* Ulna for C99, and for other languages through their foreign function interfaces. */
#pragma once

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this is C */

#include <stddef.h>
#include <stdint.h>

#include "ulna/export.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ulna_status {
  ULNA_OK = 0,
  /** The model, an option or a tensor was refused, or the run failed. */
  ULNA_FAILED = 1,
  /** A null pointer, an index out of range, a wrong input size, or a call out of order. */
  ULNA_MISUSE = 2,
  ULNA_CANCELLED = 3
} ulna_status;

/** Says why the calling thread's latest failed call failed. It lasts until its next one. */
ULNA_API const char* ulna_last_error(void);
ULNA_API const char* ulna_version(void);

/** A loaded network, which many threads may use at once. */
typedef struct ulna_model ulna_model;
/** Memory, state and bound buffers, for one thread at a time. It may outlive its model. */
typedef struct ulna_session ulna_session;

/** A field that is zero has its default, as they all do if the pointer to the options is null. */
typedef struct ulna_options {
  int threads;
  const char* const* backends; /**< Names in order of preference, ending with a null pointer. */
  const char* signature;
} ulna_options;

#define ULNA_MAX_RANK 8

typedef struct ulna_shape {
  int rank;
  int64_t lengths[ULNA_MAX_RANK];
} ulna_shape;

/** An input or output. Its pointers last as long as the model. */
typedef struct ulna_tensor_info {
  const char* name;
  const char* dtype; /**< NumPy's name for it, such as "float32" or "int8". */
  size_t element_bytes;
  ulna_shape shape;         /**< With -1 where a length may vary, and a rank of -1 if that may. */
  ulna_shape default_shape; /**< With the lengths that the model was saved with in those places. */
  size_t default_bytes;
  /** A stored q means (q - zero_point) * scale. There is no such pair if the tensor is not
      quantised, one for the whole of it, or one for each index of `quantized_axis`. */
  size_t scale_count;
  const float* scales;
  const int32_t* zero_points;
  int quantized_axis;
} ulna_tensor_info;

/** Dense, row-major elements. */
typedef struct ulna_tensor {
  const void* data;
  size_t bytes;
  ulna_shape shape;
} ulna_tensor;

/** Maps the file, which must not be overwritten in place while the model or a session lives. */
ULNA_API ulna_status ulna_load_file(const char* path, const ulna_options* options,
                                    ulna_model** model);
/** Copies the bytes. */
ULNA_API ulna_status ulna_load_bytes(const void* data, size_t bytes, const ulna_options* options,
                                     ulna_model** model);
/** Does nothing with a null pointer. */
ULNA_API void ulna_model_free(ulna_model* model);

ULNA_API size_t ulna_input_count(const ulna_model* model);
ULNA_API size_t ulna_output_count(const ulna_model* model);
ULNA_API ulna_status ulna_input_info(const ulna_model* model, size_t index, ulna_tensor_info* info);
ULNA_API ulna_status ulna_output_info(const ulna_model* model, size_t index,
                                      ulna_tensor_info* info);

ULNA_API ulna_status ulna_session_new(const ulna_model* model, ulna_session** session);
/** Does nothing with a null pointer. */
ULNA_API void ulna_session_free(ulna_session* session);

/** Each run from now on reads the input in place from `data`, which is aligned for its dtype and
    has just the bytes of `shape`. A null `shape` means the default one. */
ULNA_API ulna_status ulna_bind_input(ulna_session* session, size_t index, const void* data,
                                     size_t bytes, const ulna_shape* shape);
/** Each run from now on writes the output to the start of `data`, which is aligned for its dtype,
    has room for it and overlaps no other buffer. Bind all outputs, or none for Ulna to allocate. */
ULNA_API ulna_status ulna_bind_output(ulna_session* session, size_t index, void* data,
                                      size_t bytes);

/** A run that fails leaves the state as it was. */
ULNA_API ulna_status ulna_run(ulna_session* session);
/** Calls `cancelled(context)` at the start and between steps, and stops if that is not zero. */
ULNA_API ulna_status ulna_run_until(ulna_session* session, int (*cancelled)(void*), void* context);
/** An output of the latest run, bound or not. It lasts until the next run or reset. */
ULNA_API ulna_status ulna_get_output(const ulna_session* session, size_t index,
                                     ulna_tensor* output);
/** Returns the state to its start, and gives back the working memory. The buffers stay bound. */
ULNA_API ulna_status ulna_reset(ulna_session* session);

#ifdef __cplusplus
}
#endif

/* NOLINTEND(modernize-*, readability-identifier-naming) */
