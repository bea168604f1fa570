/* Runs the model once for each set of inputs in input_0.bin, input_1.bin, ..., and writes
 * output_0.bin, ... The files hold raw tensors end to end. Without them it runs once, on zeros.
 *
 * If there is a calls.txt, it runs the methods that it names, one after another. Their files are
 * step.input_0.bin, step.output_0.bin, ... */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "machine.h"
#include "paddock.h"

enum { kLongestName = 128, kMostMethods = 32 };

/* The method to run, and what the names of its files start with. */
static const paddock_model_t* model = &paddock_model;
static char prefix[kLongestName + 2];

static void check(paddock_status_t status) {
  if (status == PADDOCK_OK) return;
  printf("%s\n", paddock_status_text(status));
  exit(EXIT_FAILURE);
}

static FILE* open_tensor(const char* kind, uint32_t index, const char* mode) {
  char name[sizeof prefix + 32];
  snprintf(name, sizeof name, "%s%s_%lu.bin", prefix, kind, (unsigned long)index);
  return fopen(name, mode);
}

static void* allocate(uint32_t size) {
  return (void*)(((uintptr_t)malloc(size + 15) + 15) & ~(uintptr_t)15);
}

/* Only a model that was compiled with unplanned inputs or outputs needs this. */
static void lend_memory(void) {
  for (uint32_t i = 0; i < model->input_count; ++i) {
    if (paddock_input(model, i) != NULL) continue;
    check(paddock_lend_input(model, i, allocate(model->inputs[i].size_bytes)));
  }
  for (uint32_t i = 0; i < model->output_count; ++i) {
    if (paddock_output(model, i) != NULL) continue;
    check(paddock_lend_output(model, i, allocate(model->outputs[i].size_bytes)));
  }
}

/* Returns whether any file had more. */
static bool read_inputs(long call) {
  bool any = false;
  for (uint32_t i = 0; i < model->input_count; ++i) {
    const uint32_t size = model->inputs[i].size_bytes;
    memset(paddock_input(model, i), 0, size);
    FILE* file = open_tensor("input", i, "rb");
    if (file == NULL) continue;
    fseek(file, call * (long)size, SEEK_SET);
    any |= fread(paddock_input(model, i), 1, size, file) > 0;
    fclose(file);
  }
  return any;
}

static void write_outputs(long call) {
  for (uint32_t i = 0; i < model->output_count; ++i) {
    FILE* file = open_tensor("output", i, call == 0 ? "wb" : "ab");
    if (file == NULL) exit(EXIT_FAILURE);
    fwrite(paddock_output(model, i), 1, model->outputs[i].size_bytes, file);
    fclose(file);
  }
}

static void run(void) { check(paddock_run(model)); }

static void run_and_write(long call) {
  printf("%.0f instructions\n", (double)count_instructions(run));
  write_outputs(call);
}

static void run_methods(FILE* names) {
  long calls[kMostMethods] = {0}; /* To each method so far. */
  char name[kLongestName + 1];
  while (fscanf(names, "%128s", name) == 1) {
    model = paddock_find_method(&paddock_model, name);
    if (model == NULL) {
      printf("the model has no method %s\n", name);
      exit(EXIT_FAILURE);
    }
    int index = 0;
    while (model->methods != NULL && model->methods[index].model != model) ++index;
    snprintf(prefix, sizeof prefix, "%s.", name);
    lend_memory();
    read_inputs(calls[index]);
    printf("%s: ", name);
    run_and_write(calls[index]++);
  }
}

int main(void) {
  check(paddock_init(model));
  FILE* names = fopen("calls.txt", "r");
  if (names != NULL) {
    run_methods(names);
    return EXIT_SUCCESS;
  }
  lend_memory();
  for (long call = 0; read_inputs(call) || call == 0; ++call) run_and_write(call);
  return EXIT_SUCCESS;
}
