/* Runs a model that Paddock compiled. There is no heap, no exception and no global state but each
 * model's own arenas, so different models may run at once, and one model in one thread at a time.
 *
 *   paddock_init(&paddock_model);
 *   memcpy(paddock_input(&paddock_model, 0), samples, paddock_model.inputs[0].size_bytes);
 *   if (paddock_run(&paddock_model) == PADDOCK_OK) use(paddock_output(&paddock_model, 0));
 *
 * Each method of a model, such as reset or step, is a paddock_model_t too, and paddock_model is the
 * main one. They share the model's state and arenas, so one paddock_init serves all.
 *
 *   paddock_run(paddock_find_method(&paddock_model, "reset"));
 *
 * Later versions only add to this file. No type here depends on the size of an enum. */
#ifndef PADDOCK_H
#define PADDOCK_H

#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming, modernize-redundant-void-arg, modernize-use-nullptr)
 */

#define PADDOCK_API_VERSION 1

typedef int32_t paddock_status_t;
enum {
  PADDOCK_OK = 0,
  PADDOCK_OTHER_VERSION = 1, /* The model and the runtime come from different bundles. */
  PADDOCK_DAMAGED = 2,       /* The model's data fails its checksum. */
  PADDOCK_MISALIGNED = 3,
  PADDOCK_MISSING_KERNEL = 4,
  PADDOCK_MISSING_BUFFER = 5, /* An unplanned input or output has not been lent. */
  PADDOCK_BAD_ARGUMENT = 6,
  /* What the values of an inference can cause. Its outputs and the state then mean nothing. */
  PADDOCK_INDEX_OUT_OF_RANGE = 7,
  PADDOCK_DIVISION_BY_ZERO = 8,
  PADDOCK_INTEGER_OVERFLOW = 9
};

typedef int32_t paddock_dtype_t;
enum {
  PADDOCK_BOOL = 0, /* One byte, 0 or 1. */
  PADDOCK_INT8 = 1,
  PADDOCK_UINT8 = 2,
  PADDOCK_INT16 = 3,
  PADDOCK_INT32 = 4,
  PADDOCK_INT48 = 5, /* In eight bytes. */
  PADDOCK_INT64 = 6,
  PADDOCK_FLOAT16 = 7,
  PADDOCK_BFLOAT16 = 8,
  PADDOCK_FLOAT32 = 9,
  PADDOCK_FLOAT64 = 10
};

/* An input or an output, as the report describes it. */
typedef struct paddock_tensor_t {
  const char* name;
  paddock_dtype_t dtype;
  uint32_t size_bytes;
  uint32_t rank;
  const uint32_t* shape;     /* As PyTorch has it. */
  const uint32_t* dim_order; /* The axes from outermost to innermost in memory. */
  float scale;               /* real = (stored - zero_point) * scale; 0 if it is not quantized. */
  int32_t zero_point;
} paddock_tensor_t;

typedef void (*paddock_kernel_t)(void);

typedef struct paddock_method_t {
  const char* name;
  const struct paddock_model_t* model;
} paddock_method_t;

typedef struct paddock_model_t {
  uint32_t api_version;
  uint32_t input_count;
  uint32_t output_count;
  const paddock_tensor_t* inputs;
  const paddock_tensor_t* outputs;

  /* These five are for the runtime. */
  const void* payload;
  uint32_t payload_size;
  void** arenas;
  const paddock_kernel_t* kernels;
  uint32_t kernel_count;

  /* All of the model's methods, until one whose name is null. Null if it has only forward. */
  const paddock_method_t* methods;
} paddock_model_t;

/* The bundle's model. To link several, compile each model.c with -Dpaddock_model=ITS_NAME. */
extern const paddock_model_t paddock_model;

/* Null if the model has no method of that name. Using one overwrites the others' planned inputs and
 * outputs. */
static inline const paddock_model_t* paddock_find_method(const paddock_model_t* model,
                                                         const char* name) {
  if (model->methods == NULL) return strcmp(name, "forward") == 0 ? model : NULL;
  const paddock_method_t* method = model->methods;
  while (method->name != NULL && strcmp(method->name, name) != 0) ++method;
  return method->model;
}

/* paddock_check and then paddock_reset. Call it before anything below those two. */
paddock_status_t paddock_init(const paddock_model_t* model);

/* Reads all of the model's data, and says whether this runtime can run it. */
paddock_status_t paddock_check(const paddock_model_t* model);

/* Gives the model's state, if it has any, its initial values. */
void paddock_reset(const paddock_model_t* model);

/* Where to write an input and where to read an output; null if there is no such thing, or if it is
 * unplanned and has not been lent. Planned ones share memory: a run may overwrite its inputs, and
 * writing an input may overwrite the last outputs. */
void* paddock_input(const paddock_model_t* model, uint32_t index);
const void* paddock_output(const paddock_model_t* model, uint32_t index);

/* Gives an unplanned input or output your own memory, at a multiple of 16 bytes, for all later
 * runs. For a planned one, the result is PADDOCK_BAD_ARGUMENT. */
paddock_status_t paddock_lend_input(const paddock_model_t* model, uint32_t index, void* memory);
paddock_status_t paddock_lend_output(const paddock_model_t* model, uint32_t index, void* memory);

/* One inference. */
paddock_status_t paddock_run(const paddock_model_t* model);

const char* paddock_status_text(paddock_status_t status);

/* NOLINTEND(readability-identifier-naming, modernize-redundant-void-arg, modernize-use-nullptr) */

#ifdef __cplusplus
}
#endif

#endif
