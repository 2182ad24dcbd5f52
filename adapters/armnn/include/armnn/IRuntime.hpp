#pragma once

#include <map>

#include "armnn/IAsyncExecutionCallback.hpp"
#include "armnn/INetwork.hpp"
#include "armnn/IWorkingMemHandle.hpp"
#include "armnn/backends/ICustomAllocator.hpp"
#include "armnn/backends/IMemoryOptimizerStrategy.hpp"

namespace armnn {

using namespace experimental;

namespace detail {
class Runtime;
}

class IRuntime;
using IRuntimePtr = std::unique_ptr<IRuntime, void (*)(IRuntime*)>;

/// Any network may run asynchronously, and every run uses the caller's buffers in place.
struct INetworkProperties {
  INetworkProperties(bool async, MemorySource input, MemorySource output, bool profiling = false,
                     ProfilingDetailsMethod details = ProfilingDetailsMethod::Undefined,
                     bool externalMemory = false)
      : m_ImportEnabled(input != MemorySource::Undefined),
        m_ExportEnabled(output != MemorySource::Undefined),
        m_AsyncEnabled(async),
        m_ProfilingEnabled(profiling),
        m_OutputNetworkDetailsMethod(details),
        m_InputSource(input),
        m_OutputSource(output),
        m_ExternalMemoryManagementEnabled(externalMemory) {}
  virtual ~INetworkProperties() = default;

  const bool m_ImportEnabled, m_ExportEnabled, m_AsyncEnabled, m_ProfilingEnabled;
  const ProfilingDetailsMethod m_OutputNetworkDetailsMethod;
  const MemorySource m_InputSource, m_OutputSource;  ///< Undefined or Malloc.
  const bool m_ExternalMemoryManagementEnabled;
};

class IGpuAccTunedParameters;
using IGpuAccTunedParametersPtr = std::shared_ptr<IGpuAccTunedParameters>;

/// Arm NN's tuning files mean nothing to Ulna, so `Load` and `Save` only log a warning.
class IGpuAccTunedParameters {
 public:
  enum class Mode { UseTunedParameters, UpdateTunedParameters };
  enum class TuningLevel { Rapid = 1, Normal, Exhaustive };

  static IGpuAccTunedParameters* CreateRaw(Mode, TuningLevel) { return new IGpuAccTunedParameters; }
  static IGpuAccTunedParametersPtr Create(Mode mode, TuningLevel level) {
    return {CreateRaw(mode, level), Destroy};
  }
  static void Destroy(IGpuAccTunedParameters* parameters) { delete parameters; }

  void Load(const char* path);
  void Save(const char* path) const;
};

/// Holds loaded networks. It is safe to use from many threads. An id that it does not know throws
/// InvalidArgumentException, unless a Status can say so.
class IRuntime {
 public:
  struct CreationOptions {
    /// Ulna sends no stream to Arm's tools, and logs a warning if asked to.
    struct ExternalProfilingOptions {
      bool m_EnableProfiling = false, m_TimelineEnabled = false;
      std::string m_OutgoingCaptureFile, m_IncomingCaptureFile;
      bool m_FileOnly = false;
      uint32_t m_CapturePeriod = LOWEST_CAPTURE_PERIOD;
      std::string m_FileFormat = "binary";
      std::vector<std::shared_ptr<void>> m_LocalPacketHandlers;
    };

    IGpuAccTunedParametersPtr m_GpuAccTunedParameters;
    bool m_EnableGpuProfiling = false;
    std::string m_DynamicBackendsPath;
    bool m_ProtectedMode = false;  ///< Creation throws if it is set.
    /// A network uses the entry of the first of its preferred backends that has one.
    std::map<BackendId, std::shared_ptr<ICustomAllocator>> m_CustomAllocatorMap;
    std::map<BackendId, std::shared_ptr<IMemoryOptimizerStrategy>> m_MemoryOptimizerStrategyMap;
    ExternalProfilingOptions m_ProfilingOptions;
    std::vector<BackendOptions> m_BackendOptions;
  };

  static IRuntime* CreateRaw(const CreationOptions& options) { return new IRuntime(options); }
  static IRuntimePtr Create(const CreationOptions& options) {
    return {CreateRaw(options), Destroy};
  }
  static void Destroy(IRuntime* runtime) { delete runtime; }

  const IDeviceSpec& GetDeviceSpec() const;

  Status LoadNetwork(NetworkId& id, IOptimizedNetworkPtr network);
  Status LoadNetwork(NetworkId& id, IOptimizedNetworkPtr network, std::string& error);
  Status LoadNetwork(NetworkId& id, IOptimizedNetworkPtr network, std::string& error,
                     const INetworkProperties& properties);
  Status UnloadNetwork(NetworkId id);

  TensorInfo GetInputTensorInfo(NetworkId id, LayerBindingId binding) const;
  TensorInfo GetOutputTensorInfo(NetworkId id, LayerBindingId binding) const;

  /// Both keep the tensors' addresses for later runs to name. They throw MemoryImportException
  /// unless the memory is Malloc's. Without `m_AsyncEnabled`, an import replaces its binding's
  /// last.
  std::vector<ImportedInputId> ImportInputs(NetworkId id, const InputTensors& inputs,
                                            MemorySource source = MemorySource::Undefined);
  std::vector<ImportedOutputId> ImportOutputs(NetworkId id, const OutputTensors& outputs,
                                              MemorySource source = MemorySource::Undefined);
  void ClearImportedInputs(NetworkId id, const std::vector<ImportedInputId>& inputs);
  void ClearImportedOutputs(NetworkId id, const std::vector<ImportedOutputId>& outputs);

  /// Both run a network, and return when it is done. Wrong tensors throw InvalidArgumentException.
  /// A run that fails logs why, and returns Failure.
  Status EnqueueWorkload(NetworkId id, const InputTensors& inputs, const OutputTensors& outputs,
                         const std::vector<ImportedInputId>& input_ids = {},
                         const std::vector<ImportedOutputId>& output_ids = {});
  Status Execute(IWorkingMemHandle& handle, const InputTensors& inputs,
                 const OutputTensors& outputs, const std::vector<ImportedInputId>& input_ids = {},
                 const std::vector<ImportedOutputId>& output_ids = {});
  /// Runs with different handles go on at once.
  std::unique_ptr<IWorkingMemHandle> CreateWorkingMemHandle(NetworkId id);

  /// Null for an unknown id.
  std::shared_ptr<IProfiler> GetProfiler(NetworkId id) const;
  /// For a network that was optimised with debugging on. It takes the place of the printout.
  void RegisterDebugCallback(NetworkId id, const DebugCallbackFunction& callback);

 private:
  friend struct detail::Access;
  explicit IRuntime(const CreationOptions& options);
  ~IRuntime();

  std::unique_ptr<detail::Runtime> state_;
};

}  // namespace armnn
