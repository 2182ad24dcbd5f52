// IRuntime, its working memory handles, and Threadpool.
#include "armnn/BackendRegistry.hpp"
#include "armnn/Threadpool.hpp"
#include "armnn_options.h"
#include "loaded_network.h"

namespace armnn {
namespace detail {
namespace {

/// Tensors that runs name by number.
template <class Tensors>
class Imports {
 public:
  /// A network that is not asynchronous keeps one for each binding, so it may import for every run.
  std::vector<unsigned> add(const Tensors& tensors, MemorySource source, bool is_async) {
    if (source != MemorySource::Malloc)
      throw MemoryImportException("imported tensors must come from MemorySource::Malloc");
    const std::scoped_lock lock(mutex_);
    std::vector<unsigned> ids;
    for (const auto& tensor : tensors) {
      const auto has_binding = [&](const auto& held) { return held.second.first == tensor.first; };
      const auto old = is_async ? tensors_.end() : std::ranges::find_if(tensors_, has_binding);
      ids.push_back(old == tensors_.end() ? next_id_++ : old->first);
      tensors_.insert_or_assign(ids.back(), tensor);
    }
    return ids;
  }

  void clear(const std::vector<unsigned>& ids) {
    const std::scoped_lock lock(mutex_);
    for (const unsigned id : ids) tensors_.erase(find(id));
  }

  /// An imported tensor takes the place of a given one with the same binding.
  Tensors joined(Tensors given, const std::vector<unsigned>& ids) {
    const std::scoped_lock lock(mutex_);
    for (const unsigned id : ids) {
      const auto& imported = find(id)->second;
      std::erase_if(given, [&](const auto& tensor) { return tensor.first == imported.first; });
      given.push_back(imported);
    }
    return given;
  }

 private:
  auto find(unsigned id) {
    const auto found = tensors_.find(id);
    if (found == tensors_.end()) refuse("no imported tensor has the id {}", id);
    return found;
  }

  std::mutex mutex_;
  std::map<unsigned, typename Tensors::value_type> tensors_;
  unsigned next_id_ = 0;
};

/// A session that is made when it is first needed, and that runs take turns in.
class LazySession {
 public:
  void allocate(const LoadedNetwork& network) {
    const std::scoped_lock lock(mutex_);
    if (!session_) session_ = network.model().session();
  }
  void free() {
    const std::scoped_lock lock(mutex_);
    session_.reset();
  }
  bool is_allocated() {
    const std::scoped_lock lock(mutex_);
    return session_.has_value();
  }
  Status run(LoadedNetwork& network, Bound bound) {
    const std::scoped_lock lock(mutex_);
    allocate(network);
    return network.run(*session_, std::move(bound));
  }

 private:
  std::recursive_mutex mutex_;
  std::optional<ulna::Session> session_;
};

void require_addressable(MemorySource source, const char* what) {
  if (source == MemorySource::Undefined || source == MemorySource::Malloc) return;
  ulna::fail("{} must be MemorySource::Malloc's; map a dma-buf, and give its address", what);
}

void warn_inert(const char* option, std::string_view key) {
  ARMNN_LOG(warning) << option
                     << " changes nothing: " << ulna::adapters::find_setting(key)->why_inert;
}

}  // namespace

/// All that a runtime keeps for one network.
struct Entry {
  Entry(const Optimized& optimized, const IRuntime::CreationOptions& options)
      : network(optimized, options) {}

  Status run(LazySession& session, const InputTensors& inputs, const OutputTensors& outputs,
             const std::vector<unsigned>& input_ids, const std::vector<unsigned>& output_ids) {
    if (input_ids.empty() && output_ids.empty())
      return session.run(network, network.bind(inputs, outputs));
    return session.run(network, network.bind(imported_inputs.joined(inputs, input_ids),
                                             imported_outputs.joined(outputs, output_ids)));
  }

  LoadedNetwork network;
  LazySession own_session;
  Imports<InputTensors> imported_inputs;
  Imports<OutputTensors> imported_outputs;
  bool is_async = false;
  MemorySource input_source{};
  MemorySource output_source{};
};

class Runtime final : public IDeviceSpec {
 public:
  explicit Runtime(IRuntime::CreationOptions given) : options(std::move(given)) {}
  ~Runtime() override = default;

  /// Listing the backends starts their drivers, so it waits until it is asked for.
  const BackendIdSet& GetSupportedBackends() const override {
    std::call_once(listed_, [&] { backends_ = BackendRegistryInstance().GetBackendIds(); });
    return backends_;
  }

  NetworkId add(std::shared_ptr<Entry> entry) {
    const std::scoped_lock lock(mutex_);
    entries_[next_id_] = std::move(entry);
    return next_id_++;
  }
  bool remove(NetworkId id) {
    const std::scoped_lock lock(mutex_);
    return entries_.erase(id) > 0;
  }
  /// Null for an unknown id.
  std::shared_ptr<Entry> find(NetworkId id) const {
    const std::scoped_lock lock(mutex_);
    const auto found = entries_.find(id);
    return found == entries_.end() ? nullptr : found->second;
  }
  std::shared_ptr<Entry> at(NetworkId id) const {
    std::shared_ptr<Entry> entry = find(id);
    if (!entry) refuse("no loaded network has the id {}", id);
    return entry;
  }

  const IRuntime::CreationOptions options;

 private:
  mutable std::once_flag listed_;
  mutable BackendIdSet backends_;
  mutable std::mutex mutex_;
  std::map<NetworkId, std::shared_ptr<Entry>> entries_;
  NetworkId next_id_ = 0;
};

namespace {

class WorkingMemHandle final : public IWorkingMemHandle {
 public:
  WorkingMemHandle(NetworkId network, std::shared_ptr<Entry> loaded)
      : id(network), entry(std::move(loaded)) {}

  NetworkId GetNetworkId() override { return id; }
  void Allocate() override { session.allocate(entry->network); }
  void Free() override { session.free(); }
  bool IsAllocated() override { return session.is_allocated(); }
  WorkingMemDescriptor& GetWorkingMemDescriptorAt(unsigned) override { refuse_workloads(); }
  std::pair<BackendId, ExecutionData>& GetExecutionDataAt(unsigned) override { refuse_workloads(); }

  NetworkId id;
  std::shared_ptr<Entry> entry;
  LazySession session;

 private:
  [[noreturn]] static void refuse_workloads() {
    throw UnimplementedException(
        "Ulna has no workloads; a backend keeps its data in a BackendState");
  }
};

Status unknown_network(NetworkId id) {
  ARMNN_LOG(error) << "no loaded network has the id " << id;
  return Status::Failure;
}

}  // namespace
}  // namespace detail

using namespace detail;

void IGpuAccTunedParameters::Load(const char*) {
  warn_inert("loading tuned parameters", "TuningFile");
}
void IGpuAccTunedParameters::Save(const char*) const {
  warn_inert("saving tuned parameters", "TuningFile");
}

IRuntime::IRuntime(const CreationOptions& options) : state_(std::make_unique<Runtime>(options)) {
  Expect(!options.m_ProtectedMode, "no backend of Ulna's runs in protected memory");
  for (const auto& [backend, allocator] : options.m_CustomAllocatorMap) {
    Expect(allocator != nullptr, "a custom allocator must not be null");
    const MemorySource source = allocator->GetMemorySourceType();
    throwing<InvalidArgumentException>(
        [&] { require_addressable(source, "a custom allocator's memory"); });
  }
  if (!options.m_DynamicBackendsPath.empty())
    warn_inert("m_DynamicBackendsPath", "DynamicBackendsPath");
  if (options.m_ProfilingOptions.m_EnableProfiling) {
    ARMNN_LOG(warning) << "m_ProfilingOptions changes nothing: "
                       << ulna::adapters::no_profiling_stream;
  }
}

IRuntime::~IRuntime() = default;

const IDeviceSpec& IRuntime::GetDeviceSpec() const { return *state_; }

Status IRuntime::LoadNetwork(NetworkId& id, IOptimizedNetworkPtr network) {
  std::string error;
  return LoadNetwork(id, std::move(network), error);
}

Status IRuntime::LoadNetwork(NetworkId& id, IOptimizedNetworkPtr network, std::string& error) {
  return LoadNetwork(id, std::move(network), error,
                     {false, MemorySource::Undefined, MemorySource::Undefined});
}

Status IRuntime::LoadNetwork(NetworkId& id, IOptimizedNetworkPtr network, std::string& error,
                             const INetworkProperties& properties) {
  try {
    ulna::require(network != nullptr, "the optimised network is null");
    require_addressable(properties.m_InputSource, "the inputs' memory");
    require_addressable(properties.m_OutputSource, "the outputs' memory");
    const auto entry = std::make_shared<Entry>(Access::of(*network), state_->options);
    network.reset();
    entry->input_source = properties.m_InputSource;
    entry->output_source = properties.m_OutputSource;
    entry->is_async = properties.m_AsyncEnabled;
    IProfiler& profiler = *entry->network.profiler();
    if (properties.m_ProfilingEnabled) profiler.EnableProfiling(true);
    profiler.EnableNetworkDetailsToStdOut(properties.m_OutputNetworkDetailsMethod);
    id = state_->add(entry);
    return Status::Success;
  } catch (const ulna::Error& failure) {
    error = failure.what();
    ARMNN_LOG(error) << error;
    return Status::Failure;
  }
}

Status IRuntime::UnloadNetwork(NetworkId id) {
  return state_->remove(id) ? Status::Success : unknown_network(id);
}

TensorInfo IRuntime::GetInputTensorInfo(NetworkId id, LayerBindingId binding) const {
  return state_->at(id)->network.input_info(binding);
}

TensorInfo IRuntime::GetOutputTensorInfo(NetworkId id, LayerBindingId binding) const {
  return state_->at(id)->network.output_info(binding);
}

std::vector<ImportedInputId> IRuntime::ImportInputs(NetworkId id, const InputTensors& inputs,
                                                    MemorySource source) {
  const std::shared_ptr<Entry> entry = state_->at(id);
  for (const auto& [binding, tensor] : inputs) entry->network.input_info(binding);
  return entry->imported_inputs.add(
      inputs, source == MemorySource::Undefined ? entry->input_source : source, entry->is_async);
}

std::vector<ImportedOutputId> IRuntime::ImportOutputs(NetworkId id, const OutputTensors& outputs,
                                                      MemorySource source) {
  const std::shared_ptr<Entry> entry = state_->at(id);
  for (const auto& [binding, tensor] : outputs) entry->network.output_info(binding);
  return entry->imported_outputs.add(
      outputs, source == MemorySource::Undefined ? entry->output_source : source, entry->is_async);
}

void IRuntime::ClearImportedInputs(NetworkId id, const std::vector<ImportedInputId>& inputs) {
  state_->at(id)->imported_inputs.clear(inputs);
}

void IRuntime::ClearImportedOutputs(NetworkId id, const std::vector<ImportedOutputId>& outputs) {
  state_->at(id)->imported_outputs.clear(outputs);
}

Status IRuntime::EnqueueWorkload(NetworkId id, const InputTensors& inputs,
                                 const OutputTensors& outputs,
                                 const std::vector<ImportedInputId>& input_ids,
                                 const std::vector<ImportedOutputId>& output_ids) {
  const std::shared_ptr<Entry> entry = state_->find(id);
  if (!entry) return unknown_network(id);
  return entry->run(entry->own_session, inputs, outputs, input_ids, output_ids);
}

Status IRuntime::Execute(IWorkingMemHandle& handle, const InputTensors& inputs,
                         const OutputTensors& outputs,
                         const std::vector<ImportedInputId>& input_ids,
                         const std::vector<ImportedOutputId>& output_ids) {
  auto* ours = dynamic_cast<WorkingMemHandle*>(&handle);
  if (ours == nullptr || state_->find(ours->id) != ours->entry)
    return unknown_network(handle.GetNetworkId());
  return ours->entry->run(ours->session, inputs, outputs, input_ids, output_ids);
}

std::unique_ptr<IWorkingMemHandle> IRuntime::CreateWorkingMemHandle(NetworkId id) {
  return std::make_unique<WorkingMemHandle>(id, state_->at(id));
}

std::shared_ptr<IProfiler> IRuntime::GetProfiler(NetworkId id) const {
  const std::shared_ptr<Entry> entry = state_->find(id);
  return entry ? entry->network.profiler() : nullptr;
}

void IRuntime::RegisterDebugCallback(NetworkId id, const DebugCallbackFunction& callback) {
  state_->at(id)->network.set_debug_callback(callback);
}

// The scheduler takes sessions from each model's own pool, so the handles only name the networks.
struct Threadpool::State {
  Runtime& runtime;
  std::mutex mutex{};
  std::condition_variable finished{};
  std::set<NetworkId> networks{};
  size_t unfinished = 0;
  std::unique_ptr<ulna::Scheduler> scheduler{};
};

Threadpool::Threadpool(size_t threads, IRuntime* runtime,
                       std::vector<std::shared_ptr<IWorkingMemHandle>> handles)
    : state_(new State{Access::of(Given(runtime, "the runtime"))}) {
  Expect(threads > 0 && std::in_range<int>(threads), "a pool needs one or more threads");
  state_->scheduler = throwing<InvalidArgumentException>(
      [&] { return std::make_unique<ulna::Scheduler>(static_cast<int>(threads)); });
  LoadMemHandles(std::move(handles));
}

Threadpool::~Threadpool() { TerminateThreadPool(); }

// NOLINTNEXTLINE(performance-unnecessary-value-param): the signature is Arm NN's
void Threadpool::LoadMemHandles(std::vector<std::shared_ptr<IWorkingMemHandle>> handles) {
  ConditionalThrow<RuntimeException>(!handles.empty() && std::ranges::count(handles, nullptr) == 0,
                                     "a pool needs working memory handles");
  const NetworkId network = handles[0]->GetNetworkId();
  for (const auto& handle : handles) {
    ConditionalThrow<RuntimeException>(handle->GetNetworkId() == network,
                                       "the handles must belong to one network");
  }
  const std::scoped_lock lock(state_->mutex);
  state_->networks.insert(network);
}

void Threadpool::UnloadMemHandles(NetworkId network) {
  const std::scoped_lock lock(state_->mutex);
  ConditionalThrow<RuntimeException>(state_->networks.erase(network) > 0,
                                     "the pool has no handles for that network");
}

void Threadpool::Schedule(NetworkId network, const InputTensors& inputs,
                          const OutputTensors& outputs, QosExecPriority priority,
                          std::shared_ptr<IAsyncExecutionCallback> callback) {
  State& state = *state_;
  const std::shared_ptr<Entry> entry = state.runtime.at(network);
  Bound bound = entry->network.bind(inputs, outputs);
  ulna::Request request{bound.inputs, bound.outputs, static_cast<ulna::Priority>(priority)};
  request.on_finish = [&state, entry, bound = std::move(bound),
                       callback = std::move(callback)](const ulna::RunResult& result) {
    const HighResolutionClock end = HighResolutionClock::clock::now();
    const Status status = entry->network.conclude(bound, result);
    if (callback) callback->Notify(status, {end - (result.finished - result.started), end});
    const std::scoped_lock lock(state.mutex);
    --state.unfinished;
    state.finished.notify_all();
  };
  const std::scoped_lock lock(state.mutex);
  ConditionalThrow<RuntimeException>(state.scheduler && state.networks.contains(network),
                                     "the pool is terminated, or has no handles for that network");
  throwing<InvalidArgumentException>(
      [&] { state.scheduler->submit(entry->network.model(), std::move(request)); });
  ++state.unfinished;
}

void Threadpool::TerminateThreadPool() noexcept {
  std::unique_lock lock(state_->mutex);
  state_->finished.wait(lock, [&] { return state_->unfinished == 0; });
  const std::unique_ptr<ulna::Scheduler> stopping = std::move(state_->scheduler);
  lock.unlock();
}

}  // namespace armnn
