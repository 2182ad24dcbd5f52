/* Classifies a grey picture with an int8 model, such as the one that `make demo` trains.
 *
 *     classify_c build/demo/shapes.tflite build/demo/sample.pgm
 *
 * It prints the best class's number and its score.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ulna/c_api.h>

static void require(int condition, const char* message) {
  if (condition) return;
  fprintf(stderr, "%s\n", message);
  exit(1);
}

static void check(ulna_status status) { require(status == ULNA_OK, ulna_last_error()); }

/* The model's stored value is the pixel less 128. */
static void read_picture(const char* path, int8_t* pixels, size_t count) {
  FILE* file = fopen(path, "rb");
  size_t width = 0;
  size_t height = 0;
  require(file != NULL, "the picture cannot be opened");
  require(fscanf(file, "P5 %zu %zu 255", &width, &height) == 2 && width * height == count &&
              fgetc(file) != EOF,
          "the picture must be a binary PGM file of the model's size");
  for (size_t i = 0; i < count; ++i) {
    const int pixel = fgetc(file);
    require(pixel != EOF, "the picture is cut short");
    pixels[i] = (int8_t)(pixel - 128);
  }
  fclose(file);
}

int main(int argc, char** argv) {
  require(argc == 3, "usage: classify_c MODEL PICTURE.pgm");

  const ulna_options options = {.threads = 1};
  ulna_model* model = NULL;
  check(ulna_load_file(argv[1], &options, &model));
  ulna_tensor_info input;
  ulna_tensor_info output;
  check(ulna_input_info(model, 0, &input));
  check(ulna_output_info(model, 0, &output));
  require(!strcmp(input.dtype, "int8") && !strcmp(output.dtype, "int8") && output.scale_count == 1,
          "the model must take and give quantised int8");

  /* Bind once. Each run then reads and writes these buffers, and allocates nothing. */
  int8_t* pixels = malloc(input.default_bytes);
  int8_t* scores = malloc(output.default_bytes);
  ulna_session* session = NULL;
  check(ulna_session_new(model, &session));
  check(ulna_bind_input(session, 0, pixels, input.default_bytes, NULL));
  check(ulna_bind_output(session, 0, scores, output.default_bytes));

  read_picture(argv[2], pixels, input.default_bytes);
  check(ulna_run(session));

  size_t best = 0;
  for (size_t i = 1; i < output.default_bytes; ++i) {
    if (scores[i] > scores[best]) best = i;
  }
  printf("%zu %.2f\n", best, (float)(scores[best] - output.zero_points[0]) * output.scales[0]);

  ulna_session_free(session);
  ulna_model_free(model);
  free(pixels);
  free(scores);
  return 0;
}
