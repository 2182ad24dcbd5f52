// What the adapter's sources share.
#pragma once

#include <atomic>
#include <mutex>

#include "armnn/IRuntime.hpp"
#include "armnn_reports.h"
#include "core/text.h"
#include "formats/armnn/network.h"

namespace armnn::detail {

namespace layers = ulna::armnn;

/// Calls `work`, and throws any ulna::Error from it as a `Thrown`.
template <class Thrown, class Work>
auto throwing(const Work& work) {
  try {
    return work();
  } catch (const ulna::Error& error) {
    throw Thrown(error.what());
  }
}

/// Throws InvalidArgumentException.
template <class... T>
[[noreturn]] void refuse(fmt::format_string<const T&...> pattern, const T&... arguments) {
  throw InvalidArgumentException(ulna::format(pattern, arguments...));
}

LayerGuid new_guid();

/// A network as it was at one moment, with an entry for each layer in each list.
struct Snapshot {
  layers::Network network;
  std::vector<LayerGuid> guids{};
  std::vector<std::string> hints{};  ///< A backend's id, or empty.
};

/// Gives new GUIDs to the layers that have none.
Snapshot completed(Snapshot snapshot);

void visit(const Snapshot& snapshot, IStrategy& strategy);
void log_layers(const layers::Network& network);

/// A parsed model becomes layers only when they are asked for. Until they are changed, it is still
/// the model itself that runs, exactly as it does through Ulna's own API.
struct Parsed {
  std::shared_ptr<const ulna::Source> model;
  std::vector<ulna::Shape> shapes;
  layers::Network whole;  ///< As layers::wrap gives it.
};

INetworkPtr network_of(const Snapshot& snapshot);
INetworkPtr network_of(Parsed parsed);

/// What a snapshot is for.
enum class Use : uint8_t {
  running,
  watching,  ///< A parsed model is in layers if it can be.
  saving,    ///< It must be.
};

/// Throws ulna::Error for a slot that is not connected, or unless `inferring`, that has no info.
Snapshot snapshot_of(const INetwork& network, Use use, bool inferring);

struct Optimized {
  Snapshot snapshot;
  std::vector<std::string> preferred;  ///< The ids of the available backends, in order.
  OptimizerOptionsOpaque options;
  ModelOptions model_options;
  LayerGuid guid = new_guid();
  std::shared_ptr<IProfiler> profiler = std::make_shared<IProfiler>();
};

/// Ulna's options for the network, with a runtime's settings. Throws ulna::Error for a bad value.
ulna::Options options_for(const Optimized& network, const IRuntime::CreationOptions& runtime);

class Recorder {
 public:
  std::atomic<bool> enabled = false;
  std::mutex mutex;  ///< For the rest. A profiled run holds it, since runs are timed one by one.
  ProfilingDetailsMethod details = ProfilingDetailsMethod::Undefined;
  std::vector<ulna::PlannedNode> nodes;
  ulna::adapters::InferenceProfile profile;
};

/// Opens the public classes to the adapter.
struct Access {
  static IOptimizedNetwork* new_optimized(Optimized state) {
    return new IOptimizedNetwork(std::make_unique<Optimized>(std::move(state)));
  }
  static EditableNetwork& of(const INetwork& network) { return *network.layers_; }
  static const Optimized& of(const IOptimizedNetwork& network) { return *network.state_; }
  static Recorder& of(const IProfiler& profiler) { return *profiler.recorder_; }
  static Runtime& of(const IRuntime& runtime) { return *runtime.state_; }
};

/// The places of a layer's weights, for either kind of parameters.
template <class Params>
auto lstm_places(const Params& params) {
  std::vector<const typename Params::Item*> places;
#define ULNA_PLACE(Name) places.push_back(params.m_##Name);
  if constexpr (requires { params.m_ProjectionBias; }) {
    ULNA_ARMNN_LSTM_TENSORS(ULNA_PLACE)
  } else {
    ULNA_ARMNN_QUANTIZED_LSTM_TENSORS(ULNA_PLACE)
    places.insert(places.begin() + layers::lstm::peephole, 3, nullptr);
  }
#undef ULNA_PLACE
  return places;
}

}  // namespace armnn::detail
