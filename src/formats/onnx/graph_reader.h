#pragma once

#include "formats/onnx/operators.h"
#include "formats/onnx/proto.h"
#include "formats/onnx/subgraph.h"
#include "formats/onnx/tensor_reader.h"
#include "formats/user_operators.h"

namespace ulna::onnx {

/// Decodes the main graph, with all that it holds or calls. Throws Error for damage, or else for
/// all the operators that Ulna lacks at once.
Subgraph read_main_graph(const proto::Model& model, TensorReader& tensors,
                         const UserOperators<Operator>& users);

}  // namespace ulna::onnx
