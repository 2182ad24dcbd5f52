#include "ulna/formats.h"

#include "formats/onnx/operators.h"
#include "formats/tflite/operators.h"

namespace ulna {

std::vector<SupportedOperator> supported_operators() {
  std::vector<SupportedOperator> all;
  for (const tflite::Family& family : tflite::families()) {
    for (const tflite::Operator& row : family.operators) {
      all.push_back({"TFLite", family.title, row.name, row.note});
    }
  }
  for (const onnx::Family& family : onnx::families()) {
    for (const onnx::Operator& row : family.operators) {
      all.push_back({"ONNX", family.title, row.name, row.note});
    }
  }
  return all;
}

}  // namespace ulna
