#pragma once

#include "adapter.h"
#include "ulna/scheduler.h"

namespace armnn::detail {

/// The tensors of one run, in the model's order. Most are the caller's own memory.
struct Bound {
  std::vector<ulna::Tensor> inputs;
  std::vector<ulna::Tensor> outputs;
  std::vector<std::pair<size_t, void*>> staged;  ///< Outputs that are copied out afterwards.
};

/// A model, and the binding ids of its inputs and outputs. Many threads may use it at once.
class LoadedNetwork {
 public:
  /// Throws ulna::Error.
  LoadedNetwork(const Optimized& network, const IRuntime::CreationOptions& runtime);

  const ulna::Model& model() const { return model_; }
  const std::shared_ptr<IProfiler>& profiler() const { return profiler_; }
  const TensorInfo& input_info(LayerBindingId id) const;
  const TensorInfo& output_info(LayerBindingId id) const;
  void set_debug_callback(DebugCallbackFunction callback);

  /// Throws InvalidArgumentException unless each input and output has one tensor of its size.
  Bound bind(const InputTensors& inputs, const OutputTensors& outputs) const;
  Status run(ulna::Session& session, Bound bound);
  /// Does what is left to do after a run on a scheduler.
  Status conclude(const Bound& bound, const ulna::RunResult& result) noexcept;

 private:
  struct Port {
    LayerBindingId id;
    TensorInfo info;
    std::optional<ulna::TensorType> type;  ///< Nothing if data decides the shape.
  };
  /// With debugging on, each output slot is one more of the model's outputs.
  struct Watched {
    LayerGuid guid;
    unsigned slot;
    std::string name;
    TensorInfo info;
  };

  static size_t place_of(const std::vector<Port>& ports, LayerBindingId id, const char* kind);
  layers::Network prepare(const Optimized& optimized);
  void finish(const Bound& bound);
  void report(const Watched& watched, const ulna::Tensor& tensor) const;

  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<Watched> watched_;
  bool debugs_to_files_;
  std::shared_ptr<IProfiler> profiler_;
  ulna::Model model_;

  std::mutex debug_mutex_;
  DebugCallbackFunction debug_callback_;
};

}  // namespace armnn::detail
