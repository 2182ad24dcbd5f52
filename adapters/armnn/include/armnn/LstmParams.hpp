// The constant tensors of the LSTM layers. Adding a layer copies them.
#pragma once

#include "armnn/Tensor.hpp"

namespace armnn {

// Both lists are in the order of the places in a layer.
// clang-format off
#define ULNA_ARMNN_LSTM_TENSORS(X) \
  X(InputToInputWeights) X(InputToForgetWeights) X(InputToCellWeights) X(InputToOutputWeights) \
  X(RecurrentToInputWeights) X(RecurrentToForgetWeights) X(RecurrentToCellWeights) \
  X(RecurrentToOutputWeights) X(CellToInputWeights) X(CellToForgetWeights) \
  X(CellToOutputWeights) X(InputGateBias) X(ForgetGateBias) X(CellBias) X(OutputGateBias) \
  X(ProjectionWeights) X(ProjectionBias) X(InputLayerNormWeights) X(ForgetLayerNormWeights) \
  X(CellLayerNormWeights) X(OutputLayerNormWeights)
#define ULNA_ARMNN_QUANTIZED_LSTM_TENSORS(X) \
  X(InputToInputWeights) X(InputToForgetWeights) X(InputToCellWeights) X(InputToOutputWeights) \
  X(RecurrentToInputWeights) X(RecurrentToForgetWeights) X(RecurrentToCellWeights) \
  X(RecurrentToOutputWeights) X(InputGateBias) X(ForgetGateBias) X(CellBias) X(OutputGateBias)
// clang-format on

namespace detail {

template <class T>
const T& Given(const T* pointer, const char* name) {
  if (pointer == nullptr) throw InvalidArgumentException(std::string(name) + " is null");
  return *pointer;
}

}  // namespace detail

/// Each tensor has a member such as m_CellBias, and a getter such as GetCellBias.
#define ULNA_ARMNN_MEMBER(Name)   \
  const Item* m_##Name = nullptr; \
  const Item& Get##Name() const { return detail::Given(m_##Name, "m_" #Name); }

struct LstmInputParams {
  using Item = ConstTensor;
  ULNA_ARMNN_LSTM_TENSORS(ULNA_ARMNN_MEMBER)
};

struct LstmInputParamsInfo {
  using Item = TensorInfo;
  ULNA_ARMNN_LSTM_TENSORS(ULNA_ARMNN_MEMBER)
};

struct QuantizedLstmInputParams {
  using Item = ConstTensor;
  ULNA_ARMNN_QUANTIZED_LSTM_TENSORS(ULNA_ARMNN_MEMBER)
};

struct QuantizedLstmInputParamsInfo {
  using Item = TensorInfo;
  ULNA_ARMNN_QUANTIZED_LSTM_TENSORS(ULNA_ARMNN_MEMBER)
};

#undef ULNA_ARMNN_MEMBER

}  // namespace armnn
