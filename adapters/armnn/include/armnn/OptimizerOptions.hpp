#pragma once

#include "armnn/BackendOptions.hpp"
#include "armnn/Enums.hpp"

namespace armnn {

struct OptimizerOptions {
  OptimizerOptions() = default;
  OptimizerOptions(bool reduceFp32ToFp16, bool debug, bool reduceFp32ToBf16, bool importEnabled,
                   ModelOptions modelOptions = {}, bool exportEnabled = false,
                   bool debugToFile = false)
      : OptimizerOptions(reduceFp32ToFp16, debug, reduceFp32ToBf16,
                         ShapeInferenceMethod::ValidateOnly, importEnabled, std::move(modelOptions),
                         exportEnabled, debugToFile) {}
  OptimizerOptions(bool reduceFp32ToFp16, bool debug, bool reduceFp32ToBf16 = false,
                   ShapeInferenceMethod method = ShapeInferenceMethod::ValidateOnly,
                   bool importEnabled = false, ModelOptions modelOptions = {},
                   bool exportEnabled = false, bool debugToFile = false,
                   bool allowExpandedDims = false)
      : m_ReduceFp32ToFp16(reduceFp32ToFp16),
        m_Debug(debug),
        m_DebugToFile(debugToFile),
        m_ReduceFp32ToBf16(reduceFp32ToBf16),
        m_shapeInferenceMethod(method),
        m_ImportEnabled(importEnabled),
        m_ModelOptions(std::move(modelOptions)),
        m_ExportEnabled(exportEnabled),
        m_AllowExpandedDims(allowExpandedDims) {}

  std::string ToString() const;

  bool m_ReduceFp32ToFp16 = false;
  bool m_Debug = false;
  bool m_DebugToFile = false;
  bool m_ReduceFp32ToBf16 = false;  ///< Optimize throws if it is set.
  ShapeInferenceMethod m_shapeInferenceMethod = ShapeInferenceMethod::ValidateOnly;
  bool m_ImportEnabled = false;
  ModelOptions m_ModelOptions;
  bool m_ProfilingEnabled = false;
  bool m_ExportEnabled = false;
  bool m_AllowExpandedDims = false;
};

/// The same settings, behind functions.
class OptimizerOptionsOpaque {
 public:
  OptimizerOptionsOpaque(OptimizerOptions plain = {}) : plain_(std::move(plain)) {}
  OptimizerOptionsOpaque(bool reduceFp32ToFp16, bool debug, bool reduceFp32ToBf16,
                         bool importEnabled, ModelOptions modelOptions = {},
                         bool exportEnabled = false, bool debugToFile = false)
      : plain_(reduceFp32ToFp16, debug, reduceFp32ToBf16, importEnabled, std::move(modelOptions),
               exportEnabled, debugToFile) {}
  OptimizerOptionsOpaque(bool reduceFp32ToFp16, bool debug, bool reduceFp32ToBf16 = false,
                         ShapeInferenceMethod method = ShapeInferenceMethod::ValidateOnly,
                         bool importEnabled = false, ModelOptions modelOptions = {},
                         bool exportEnabled = false, bool debugToFile = false,
                         bool allowExpandedDims = false)
      : plain_(reduceFp32ToFp16, debug, reduceFp32ToBf16, method, importEnabled,
               std::move(modelOptions), exportEnabled, debugToFile, allowExpandedDims) {}

#define ULNA_ARMNN_SETTING(Name, member)                                         \
  decltype(OptimizerOptions::member) Get##Name() const { return plain_.member; } \
  void Set##Name(decltype(OptimizerOptions::member) value) { plain_.member = value; }
  ULNA_ARMNN_SETTING(AllowExpandedDims, m_AllowExpandedDims)
  ULNA_ARMNN_SETTING(DebugEnabled, m_Debug)
  ULNA_ARMNN_SETTING(DebugToFileEnabled, m_DebugToFile)
  ULNA_ARMNN_SETTING(ExportEnabled, m_ExportEnabled)
  ULNA_ARMNN_SETTING(ImportEnabled, m_ImportEnabled)
  ULNA_ARMNN_SETTING(ProfilingEnabled, m_ProfilingEnabled)
  ULNA_ARMNN_SETTING(ReduceFp32ToFp16, m_ReduceFp32ToFp16)
  ULNA_ARMNN_SETTING(ShapeInferenceMethod, m_shapeInferenceMethod)
#undef ULNA_ARMNN_SETTING

  bool GetReduceFp32ToBf16() const { return plain_.m_ReduceFp32ToBf16; }
  ModelOptions GetModelOptions() const { return plain_.m_ModelOptions; }
  void AddModelOption(BackendOptions options) {
    plain_.m_ModelOptions.push_back(std::move(options));
  }
  std::string ToString() const { return plain_.ToString(); }

 private:
  OptimizerOptions plain_;
};

}  // namespace armnn
