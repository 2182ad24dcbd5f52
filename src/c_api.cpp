#include "ulna/c_api.h"

#include <atomic>

#include "core/text.h"
#include "ulna/model.h"

namespace ulna {
namespace {

static_assert(ULNA_MAX_RANK == max_rank && dynamic_length == -1);

struct Misuse : Error {
  using Error::Error;
};

/// The buffers of a session's inputs, or of its outputs.
class Bindings {
 public:
  Bindings(std::span<const TensorInfo> infos, std::string_view kind)
      : infos_(infos), kind_(kind), is_bound_(infos.size()) {
    for (const TensorInfo& info : infos) tensors_.emplace_back(TensorType{info.dtype, {0}});
  }

  void bind(size_t index, Tensor tensor) {
    tensors_[index] = std::move(tensor);
    is_bound_[index] = true;
  }

  bool any_bound() const { return std::ranges::count(is_bound_, true) > 0; }

  std::span<Tensor> all() {
    for (size_t index = 0; index < infos_.size(); ++index) {
      if (is_bound_[index]) continue;
      throw Misuse(format("{0} {1}, {2:?}, has no buffer; call ulna_bind_{0} for it", kind_, index,
                          infos_[index].name));
    }
    return tensors_;
  }

 private:
  std::span<const TensorInfo> infos_;
  std::string_view kind_;
  std::vector<bool> is_bound_;
  std::vector<Tensor> tensors_;
};

}  // namespace
}  // namespace ulna

// NOLINTBEGIN(readability-identifier-naming): the C header names them
struct ulna_model {
  ulna::Model model;
};

struct ulna_session {
  ulna::Model model;
  ulna::Session session = model.session();
  ulna::Bindings inputs{model.inputs(), "input"};
  ulna::Bindings outputs{model.outputs(), "output"};
  std::vector<ulna::Tensor> fresh{};   // The latest outputs, if none are bound.
  std::vector<ulna_tensor> results{};  // Empty unless the latest run succeeded.
  mutable std::atomic<bool> busy = false;
};
// NOLINTEND(readability-identifier-naming)

namespace ulna {
namespace {

thread_local std::string last_error;

/// Call it while handling an exception.
ulna_status report_exception() noexcept {
  const auto report = [](ulna_status status, const char* message) {
    last_error = message;
    return status;
  };
  try {
    throw;
  } catch (const Misuse& error) {
    return report(ULNA_MISUSE, error.what());
  } catch (const Cancelled& error) {
    return report(ULNA_CANCELLED, error.what());
  } catch (const std::bad_alloc&) {
    return report(ULNA_FAILED, "out of memory");
  } catch (const std::exception& error) {
    return report(ULNA_FAILED, error.what());
  }
}

template <class Work>
ulna_status guarded(const Work& work) noexcept {
  try {
    work();
    return ULNA_OK;
  } catch (...) {
    return report_exception();
  }
}

template <class T>
T& needed(T* pointer, std::string_view name) {
  if (pointer == nullptr) throw Misuse(format("the argument `{}` is null", name));
  return *pointer;
}

/// Makes a session the caller's, or refuses if it is in another call.
class Turn {
 public:
  explicit Turn(const ulna_session* session) : busy_(needed(session, "session").busy) {
    if (!busy_.exchange(true, std::memory_order_acquire)) return;
    throw Misuse("another call is using this session; give each thread a session of its own");
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { busy_.store(false, std::memory_order_release); }

 private:
  std::atomic<bool>& busy_;
};

const TensorInfo& pick(std::span<const TensorInfo> infos, size_t index, std::string_view kind) {
  if (index < infos.size()) return infos[index];
  throw Misuse(format("there is no {} {}; the model has {}", kind, index, infos.size()));
}

Options from_c(const ulna_options* given) {
  Options options;
  if (given == nullptr) return options;
  options.threads = given->threads;
  if (given->signature != nullptr) options.signature = given->signature;
  if (given->backends != nullptr) {
    options.backends.clear();
    for (const char* const* name = given->backends; *name != nullptr; ++name) {
      options.backends.emplace_back(*name);
    }
  }
  return options;
}

Shape from_c(const ulna_shape& shape) {
  if (shape.rank >= 0 && shape.rank <= max_rank) return {shape.lengths, shape.lengths + shape.rank};
  throw Misuse(format("a rank is from 0 to {}, but this one is {}", max_rank, shape.rank));
}

ulna_shape to_c(const Shape& shape) {
  ulna_shape converted{.rank = shape.rank()};
  std::ranges::copy(shape, converted.lengths);
  return converted;
}

ulna_tensor_info to_c(const TensorInfo& info) {
  return {.name = info.name.c_str(),
          .dtype = to_string(info.dtype).data(),
          .element_bytes = size_of(info.dtype),
          .shape = info.any_rank ? ulna_shape{.rank = -1} : to_c(info.shape),
          .default_shape = to_c(info.default_shape),
          .default_bytes = TensorType{info.dtype, info.default_shape}.bytes(),
          .scale_count = info.quantization.scales().size(),
          .scales = info.quantization.scales().data(),
          .zero_points = info.quantization.zero_points().data(),
          .quantized_axis = info.quantization.axis()};
}

/// A null or unaligned pointer, or an impossible shape, is the caller's mistake.
Tensor borrow(const TensorInfo& info, const Shape& shape, const void* data) try {
  return {{info.dtype, shape}, data};
} catch (const Error& error) {
  throw Misuse(format("{:?}: {}", info.name, error.what()));
}

void run(ulna_session& self, const RunOptions& options) {
  const auto add_result = [&](const TensorType& type, const Tensor& memory) {
    self.results.push_back({memory.bytes(), type.bytes(), to_c(type.shape)});
  };
  const Turn turn(&self);
  self.results.clear();
  if (self.outputs.any_bound()) {
    const std::span<Tensor> buffers = self.outputs.all();
    for (const TensorType& type : self.session.run_into(self.inputs.all(), buffers, options)) {
      add_result(type, buffers[self.results.size()]);
    }
  } else {
    self.fresh = self.session.run(self.inputs.all(), options);
    for (const Tensor& output : self.fresh) add_result(output.type(), output);
  }
}

}  // namespace
}  // namespace ulna

using namespace ulna;

const char* ulna_last_error() { return last_error.c_str(); }
const char* ulna_version() { return version().data(); }

ulna_status ulna_load_file(const char* path, const ulna_options* options, ulna_model** model) {
  return guarded([&] {
    needed(model, "model") = nullptr;
    *model = new ulna_model{load(&needed(path, "path"), from_c(options))};
  });
}

ulna_status ulna_load_bytes(const void* data, size_t bytes, const ulna_options* options,
                            ulna_model** model) {
  return guarded([&] {
    needed(model, "model") = nullptr;
    const std::span file(&needed(static_cast<const std::byte*>(data), "data"), bytes);
    *model = new ulna_model{load(file, from_c(options))};
  });
}

void ulna_model_free(ulna_model* model) { delete model; }

size_t ulna_input_count(const ulna_model* model) {
  return model == nullptr ? 0 : model->model.inputs().size();
}

size_t ulna_output_count(const ulna_model* model) {
  return model == nullptr ? 0 : model->model.outputs().size();
}

ulna_status ulna_input_info(const ulna_model* model, size_t index, ulna_tensor_info* info) {
  return guarded([&] {
    needed(info, "info") = to_c(pick(needed(model, "model").model.inputs(), index, "input"));
  });
}

ulna_status ulna_output_info(const ulna_model* model, size_t index, ulna_tensor_info* info) {
  return guarded([&] {
    needed(info, "info") = to_c(pick(needed(model, "model").model.outputs(), index, "output"));
  });
}

ulna_status ulna_session_new(const ulna_model* model, ulna_session** session) {
  return guarded([&] {
    needed(session, "session") = nullptr;
    *session = new ulna_session{needed(model, "model").model};
  });
}

void ulna_session_free(ulna_session* session) { delete session; }

ulna_status ulna_bind_input(ulna_session* session, size_t index, const void* data, size_t bytes,
                            const ulna_shape* shape) {
  return guarded([&] {
    const Turn turn(session);
    const TensorInfo& info = pick(session->model.inputs(), index, "input");
    Tensor tensor = borrow(info, shape == nullptr ? info.default_shape : from_c(*shape), data);
    if (tensor.type().bytes() != bytes) {
      throw Misuse(format("input {:?} is {}, which is {} bytes, but its buffer has {}", info.name,
                          tensor.type(), tensor.type().bytes(), bytes));
    }
    session->inputs.bind(index, std::move(tensor));
  });
}

ulna_status ulna_bind_output(ulna_session* session, size_t index, void* data, size_t bytes) {
  return guarded([&] {
    const Turn turn(session);
    const TensorInfo& info = pick(session->model.outputs(), index, "output");
    const auto elements = static_cast<int64_t>(bytes / size_of(info.dtype));
    session->outputs.bind(index, borrow(info, {elements}, data));
  });
}

ulna_status ulna_run(ulna_session* session) {
  return guarded([&] { run(needed(session, "session"), {}); });
}

ulna_status ulna_run_until(ulna_session* session, int (*cancelled)(void*), void* context) {
  return guarded([&] {
    needed(cancelled, "cancelled");
    run(needed(session, "session"), {.cancelled = [=] { return cancelled(context) != 0; }});
  });
}

ulna_status ulna_get_output(const ulna_session* session, size_t index, ulna_tensor* output) {
  return guarded([&] {
    const Turn turn(session);
    pick(session->model.outputs(), index, "output");
    if (session->results.empty()) throw Misuse("there are no outputs until a run has succeeded");
    needed(output, "output") = session->results[index];
  });
}

ulna_status ulna_reset(ulna_session* session) {
  return guarded([&] {
    const Turn turn(session);
    session->session.reset();
    session->results.clear();
    session->fresh.clear();
  });
}
