#include "backends/opencl/driver/compiler.h"

#include "core/text.h"

namespace ulna::opencl {

Compiler::Compiler(const Device& device, const DiskCache& cache)
    : device_(device), cache_(cache), flags_("-cl-std=CL1.2 -w") {
  const DeviceInfo& info = device.info();
  if (info.divides_exactly) flags_ += " -cl-fp32-correctly-rounded-divide-sqrt";
  identity_ = format("{}\n{}\n{}\n{}\n", info.name, info.version, info.driver, flags_);
}

Program Compiler::program(const std::string& source) const {
  const std::scoped_lock lock(mutex_);
  std::erase_if(programs_, [](const auto& entry) { return entry.second.expired(); });
  Program::weak_type& known = programs_[source];
  Program program = known.lock();
  if (program) return program;
  if (const std::optional<std::string> binary = cache_.find(key(source))) program = load(*binary);
  if (!program) {
    program = compile(source);
    save(source, program);
  }
  known = program;
  return program;
}

cl_int Compiler::build(const Program& program) const {
  return device_.api().build_program(program.get(), 1, &device_.info().id, flags_.c_str(), nullptr,
                                     nullptr);
}

Program Compiler::load(const std::string& binary) const {
  const Api& api = device_.api();
  const size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  cl_program loaded = api.program_from_binary(device_.context(), 1, &device_.info().id, &size,
                                              &bytes, nullptr, nullptr);
  if (!loaded) return nullptr;
  const Program program(loaded, api.release_program);
  return build(program) == CL_SUCCESS ? program : nullptr;
}

Program Compiler::compile(const std::string& source) const {
  const Api& api = device_.api();
  const char* text = source.c_str();
  const char** texts = &text;
  Program program(
      created("read a kernel", api.program_from_source, device_.context(), 1U, texts, nullptr),
      api.release_program);
  const cl_int status = build(program);
  if (status == CL_BUILD_PROGRAM_FAILURE) {
    fail(
        "the OpenCL driver could not compile a kernel; use another device or backend. It says:\n{}",
        query<std::string>(api.build_info, program.get(), device_.info().id, CL_PROGRAM_BUILD_LOG));
  }
  check(status, "compile a kernel");
  return program;
}

void Compiler::save(const std::string& source, const Program& program) const {
  if (!cache_.is_writable()) return;  // Some drivers compile again to give a binary.
  const Api& api = device_.api();
  // A caller's context may have other devices, whose binaries are empty.
  const size_t count = query<cl_uint>(api.program_info, program.get(), CL_PROGRAM_NUM_DEVICES);
  std::vector<size_t> sizes(count);
  if (api.program_info(program.get(), CL_PROGRAM_BINARY_SIZES, count * sizeof(size_t), sizes.data(),
                       nullptr) != CL_SUCCESS) {
    return;
  }
  const auto ours = std::ranges::max_element(sizes);
  std::string binary(*ours, 0);
  std::vector<char*> addresses(count);
  addresses[ours - sizes.begin()] = binary.data();
  if (!binary.empty() &&
      api.program_info(program.get(), CL_PROGRAM_BINARIES, count * sizeof(char*),
                       static_cast<void*>(addresses.data()), nullptr) == CL_SUCCESS) {
    cache_.store(key(source), binary);
  }
}

}  // namespace ulna::opencl
