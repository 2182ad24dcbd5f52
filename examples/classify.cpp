// Classifies a picture with the model that train_shapes.py writes:
//
//     classify shapes.tflite sample.pgm labels.txt
//
// The picture is a binary PGM file of the model's size, which takes no library to read.

#include <ulna/ulna.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <stdexcept>
#include <string>

namespace {

/// Scales pixels as the model's metadata says, and quantises them for its int8 input.
ulna::Tensor read_picture(const char* path, const ulna::TensorInfo& input) {
  std::ifstream file(path, std::ios::binary);
  std::string kind;
  int64_t width = 0;
  int64_t height = 0;
  int white = 0;
  file >> kind >> width >> height >> white;
  file.ignore();
  if (kind != "P5" || white != 255) throw std::runtime_error("the picture is not an 8-bit PGM");

  const float mean = input.metadata.mean.at(0);
  const float stddev = input.metadata.stddev.at(0);
  const auto zero_point = static_cast<float>(input.quantization.zero_point());
  ulna::Tensor picture({ulna::DType::int8, {1, height, width, 1}});
  for (int8_t& stored : picture.values<int8_t>()) {
    const float real = (static_cast<float>(file.get()) - mean) / stddev;
    if (!file) throw std::runtime_error("the picture is truncated");
    const float steps = std::round(real / input.quantization.scale()) + zero_point;
    stored = static_cast<int8_t>(std::clamp(steps, -128.0F, 127.0F));
  }
  return picture;
}

std::string read_label(const char* path, ptrdiff_t index) {
  std::ifstream file(path);
  std::string label;
  for (ptrdiff_t line = 0; line <= index; ++line) std::getline(file, label);
  if (!file) throw std::runtime_error("the labels are missing or too few");
  return label;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fputs("usage: classify MODEL PICTURE.pgm LABELS\n", stderr);
    return 2;
  }
  try {
    const ulna::Model model = ulna::load(argv[1]);
    const ulna::Tensor output = model.run({read_picture(argv[2], model.inputs()[0])}).at(0);

    const std::span<const int8_t> scores = output.values<int8_t>();
    const auto best = std::ranges::max_element(scores);
    const ulna::Quantization& quantization = model.outputs()[0].quantization;
    std::printf("%s %.2f\n", read_label(argv[3], best - scores.begin()).c_str(),
                static_cast<float>(*best - quantization.zero_point()) * quantization.scale());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
