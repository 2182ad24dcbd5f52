// Optimize, its result, and what its options and a runtime's mean in Ulna.
#include <set>

#include "adapter.h"
#include "armnn_options.h"
#include "core/integers.h"

namespace armnn {
namespace detail {
namespace {

namespace adapters = ulna::adapters;

size_t aligned(size_t bytes) {
  return ulna::ceil_div(bytes, ulna::buffer_alignment) * ulna::buffer_alignment;
}

ulna::Allocator allocator_from(const std::shared_ptr<ICustomAllocator>& custom) {
  // Networks may share an allocator, which expects one call at a time.
  static std::mutex mutex;
  return [custom](size_t bytes) {
    const auto give_back = [custom](std::byte* memory) {
      const std::scoped_lock lock(mutex);
      if (memory != nullptr) custom->free(memory);
    };
    std::unique_lock lock(mutex);
    auto* memory =
        static_cast<std::byte*>(custom->allocate(aligned(bytes), ulna::buffer_alignment));
    lock.unlock();
    return std::shared_ptr<std::byte>(memory, give_back);
  };
}

ulna::MemoryPlanner planner_from(const std::shared_ptr<IMemoryOptimizerStrategy>& strategy) {
  static std::mutex mutex;
  return [strategy](std::span<const ulna::Block> blocks) {
    std::vector<MemBlock> asked;
    for (const ulna::Block& block : blocks) {
      asked.emplace_back(block.first, block.last, aligned(block.bytes), 0, asked.size());
    }
    const std::scoped_lock lock(mutex);
    ulna::ArenaLayout layout{std::vector<size_t>(blocks.size(), SIZE_MAX)};
    for (const MemBin& bin : asked.empty() ? std::vector<MemBin>() : strategy->Optimize(asked)) {
      for (const MemBlock& block : bin.m_MemBlocks) {
        ulna::require(block.m_Index < blocks.size() && layout.offsets[block.m_Index] == SIZE_MAX,
                      "the strategy {:?} makes up block {}, or places it twice",
                      strategy->GetName(), block.m_Index);
        layout.offsets[block.m_Index] = layout.bytes + block.m_Offset;
      }
      layout.bytes += aligned(bin.m_MemSize);
    }
    ulna::require(std::ranges::count(layout.offsets, SIZE_MAX) == 0,
                  "the strategy {:?} leaves a block out", strategy->GetName());
    return layout;
  };
}

ulna::ArenaLayout plan_without_reuse(std::span<const ulna::Block> blocks) {
  ulna::ArenaLayout layout;
  for (const ulna::Block& block : blocks) {
    layout.offsets.push_back(layout.bytes);
    layout.bytes += aligned(block.bytes);
  }
  return layout;
}

void apply(ulna::Options& options, const std::string& key, const std::string& value) {
  if (key == "MemoryOptimizerStrategy") {
    if (value == "ConstantMemoryStrategy") {
      options.planner = plan_without_reuse;
    } else {
      ARMNN_LOG(info) << "Ulna's own memory planner stands in for " << value;
    }
  } else if (const adapters::Setting* setting = adapters::find_setting(key); setting == nullptr) {
    ARMNN_LOG(warning) << "the option " << key << " is unknown, and changes nothing";
  } else if (setting->apply == nullptr) {
    ARMNN_LOG(info) << "the option " << key << " changes nothing: " << setting->why_inert;
  } else {
    setting->apply(options, key, value);
  }
}

/// The entry of the first backend that has one, or null.
template <class T>
std::shared_ptr<T> first_of(const std::map<BackendId, std::shared_ptr<T>>& entries,
                            const std::vector<std::string>& backends) {
  for (const std::string& backend : backends) {
    if (const auto found = entries.find(backend); found != entries.end()) return found->second;
  }
  return nullptr;
}

void require_unique_bindings(const layers::Network& network) {
  std::set<std::pair<LayerType, int>> taken;
  for (const layers::Layer& layer : network) {
    if (layer.type != LayerType::Input && layer.type != LayerType::Output) continue;
    ulna::require(taken.emplace(layer.type, layer.binding).second, "two {} layers have the id {}",
                  GetLayerTypeAsCString(layer.type), layer.binding);
  }
}

size_t count_layers(const Optimized& optimized, LayerType type) {
  return std::ranges::count(optimized.snapshot.network, type, &layers::Layer::type);
}

}  // namespace

ulna::Options options_for(const Optimized& network, const IRuntime::CreationOptions& runtime) {
  ulna::Options options{.backends = adapters::choose_backends(network.preferred).names};
  const auto take = [&](const std::string& key, const BackendOptions::Var& value) {
    apply(options, key, value.ToString());
  };
  // The first backend's settings win, and those of one that is not preferred do not count.
  for (auto id = network.preferred.rbegin(); id != network.preferred.rend(); ++id) {
    ParseOptions(runtime.m_BackendOptions, *id, take);
    ParseOptions(network.model_options, *id, take);
  }
  if (network.options.GetReduceFp32ToFp16()) apply(options, "ReduceFp32ToFp16", "true");
  if (const auto allocator = first_of(runtime.m_CustomAllocatorMap, network.preferred)) {
    options.allocator = allocator_from(allocator);
  }
  if (const auto strategy = first_of(runtime.m_MemoryOptimizerStrategyMap, network.preferred)) {
    options.planner = planner_from(strategy);
  }
  for (size_t place = 0; place < network.snapshot.hints.size(); ++place) {
    const std::string backend = adapters::backend_name(network.snapshot.hints[place]);
    if (std::ranges::count(options.backends, backend) == 0) continue;
    options.hints.push_back({layers::label_of(network.snapshot.network[place], place), backend});
  }
  return options;
}

}  // namespace detail

std::string OptimizerOptions::ToString() const {
  const bool infers = m_shapeInferenceMethod == ShapeInferenceMethod::InferAndValidate;
  std::string text = ulna::format(
      "OptimizerOptions: \n\tReduceFp32ToFp16: {:d}\n\tReduceFp32ToBf16: {:d}\n\tDebug: {:d}\n"
      "\tDebug to file: {:d}\n\tShapeInferenceMethod: {}\n\tImportEnabled: {:d}\n"
      "\tExportEnabled: {:d}\n\tProfilingEnabled: {:d}\n\tAllowExpandedDims: {:d}\n\tModelOptions: "
      "\n",
      m_ReduceFp32ToFp16, m_ReduceFp32ToBf16, m_Debug, m_DebugToFile,
      infers ? "InferAndValidate" : "ValidateOnly", m_ImportEnabled, m_ExportEnabled,
      m_ProfilingEnabled, m_AllowExpandedDims);
  for (const BackendOptions& group : m_ModelOptions) {
    for (size_t i = 0; i < group.GetOptionCount(); ++i) {
      text += ulna::format("\t\tBackend: {}\n\t\t\tOption: {}\n\t\t\tValue: {}\n",
                           group.GetBackendId().Get(), group.GetOption(i).GetName(),
                           group.GetOption(i).GetValue().ToString());
    }
  }
  return text;
}

IOptimizedNetworkPtr Optimize(const INetwork& network, const std::vector<BackendId>& backends,
                              const IDeviceSpec&, const OptimizerOptionsOpaque& options,
                              Optional<std::vector<std::string>&> messages) {
  using namespace detail;
  Expect(!options.GetReduceFp32ToBf16(),
         "ReduceFp32ToBf16 is gone; use the option FastMathEnabled");
  Optimized optimized{.preferred = {backends.begin(), backends.end()},
                      .options = options,
                      .model_options = options.GetModelOptions()};
  if (options.GetDebugToFileEnabled()) optimized.options.SetDebugEnabled(true);
  const adapters::BackendChoice choice = throwing<InvalidArgumentException>(
      [&] { return adapters::choose_backends(optimized.preferred); });
  for (const std::string& id : choice.passed_over) {
    std::erase(optimized.preferred, id);
    ARMNN_LOG(warning) << adapters::passed_over_note(id);
    if (messages) messages.value().push_back(adapters::passed_over_note(id));
  }
  throwing<InvalidArgumentException>([&] { options_for(optimized, {}); });
  throwing<LayerValidationException>([&] {
    const bool infers = options.GetShapeInferenceMethod() == ShapeInferenceMethod::InferAndValidate;
    optimized.snapshot = snapshot_of(
        network, optimized.options.GetDebugEnabled() ? Use::watching : Use::running, infers);
    require_unique_bindings(optimized.snapshot.network);
    layers::infer_shapes(optimized.snapshot.network);
  });
  optimized.profiler->EnableProfiling(options.GetProfilingEnabled());
  return {Access::new_optimized(std::move(optimized)), IOptimizedNetwork::Destroy};
}

IOptimizedNetwork::IOptimizedNetwork(std::unique_ptr<detail::Optimized> state)
    : state_(std::move(state)) {}

IOptimizedNetwork::IOptimizedNetwork(const IOptimizedNetwork& other, const ModelOptions& options)
    : state_(std::make_unique<detail::Optimized>(*other.state_)) {
  state_->model_options = options;
  state_->guid = detail::new_guid();
  state_->profiler = std::make_shared<IProfiler>();
}

IOptimizedNetwork::~IOptimizedNetwork() = default;

Status IOptimizedNetwork::PrintGraph() {
  detail::log_layers(state_->snapshot.network);
  return Status::Success;
}

Status IOptimizedNetwork::SerializeToDot(std::ostream& stream) const {
  const auto& [network, guids, hints] = state_->snapshot;
  stream << "digraph Optimized {\n  node [shape=box];\n";
  for (size_t place = 0; place < network.size(); ++place) {
    const std::string label = ulna::armnn::label_of(network[place], place);
    stream << "  " << guids[place] << ulna::format(" [label={:?}];\n", label);
    for (const auto& [from, slot, view] : network[place].inputs) {
      stream << "  " << guids[from] << " -> " << guids[place] << " [label=\""
             << network[from].outputs[slot].GetShape() << "\"];\n";
    }
  }
  return stream << "}\n" ? Status::Success : Status::Failure;
}

void IOptimizedNetwork::ExecuteStrategy(IStrategy& strategy) const {
  detail::visit(state_->snapshot, strategy);
}
arm::pipe::ProfilingGuid IOptimizedNetwork::GetGuid() const { return state_->guid; }
size_t IOptimizedNetwork::GetNumInputs() const {
  return detail::count_layers(*state_, LayerType::Input);
}
size_t IOptimizedNetwork::GetNumOutputs() const {
  return detail::count_layers(*state_, LayerType::Output);
}
const std::shared_ptr<IProfiler>& IOptimizedNetwork::GetProfiler() const {
  return state_->profiler;
}

}  // namespace armnn
