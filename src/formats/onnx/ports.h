// How a model's inputs and outputs appear to the runtime, which knows only tensors.
//
// A sequence or an optional is two vectors. NAME holds the elements of all its tensors, and the
// int64 NAME.layout holds each tensor's rank and then its lengths, or just -1 for an empty
// optional.
#pragma once

#include <span>
#include <vector>

#include "formats/onnx/subgraph.h"
#include "ulna/tensor_info.h"

namespace ulna::onnx {

std::vector<TensorInfo> describe_ports(std::span<const Annotation> annotations);

std::vector<Item> items_of_ports(Builder& builder, std::span<const Annotation> annotations,
                                 std::span<const Value> ports);
std::vector<Value> ports_of_items(Builder& builder, std::span<const Annotation> annotations,
                                  std::span<const Item> items);

}  // namespace ulna::onnx
