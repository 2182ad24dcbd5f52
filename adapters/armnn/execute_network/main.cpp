#include <clocale>

#include "execution.h"
#include "log.h"
#include "tensor_files.h"

namespace ulna::execute_network {
namespace {

void print_difference(const Tensor& first, const Tensor& second) {
  cli::print_line(format("Byte level root mean square error: {:g}", byte_error(first, second)));
}

void compare(Job job, const std::vector<Tensor>& outputs) {
  for (size_t i = 0; const std::string& file : job.comparison_files) {
    const Tensor& output = outputs[i++];
    print_difference(output, read_output(file, output.type()));
  }
  if (job.comparison_backends.empty()) return;
  job.engine.backends = job.comparison_backends;
  job.output_files.clear();
  job.draw = false;
  job.write_layers = false;
  job.threshold_ms = 0;
  for (size_t i = 0; const Tensor& other : execute(job).outputs)
    print_difference(outputs[i++], other);
}

void run(const Job& job) {
  info("Ulna v{}", version());
  if (job.serialize) return serialize(job);
  const Outcome outcome = execute(job);
  compare(job, outcome.outputs);
  require(!outcome.too_slow, "a run took longer than --threshold-time");
}

}  // namespace
}  // namespace ulna::execute_network

int main(int count, char** words) try {
  using namespace ulna;
  std::setlocale(LC_CTYPE, "C.UTF-8");
  if (const auto job = execute_network::parse_flags(count, words)) execute_network::run(*job);
  cli::finish_printing();
  return 0;
} catch (const std::exception& error) {
  ulna::cli::print_line(ulna::format("Fatal: {}", error.what()));
  return 1;
}
