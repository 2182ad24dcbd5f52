#include "flags.h"

#include <getopt.h>

#include <climits>
#include <map>

#include "armnn_options.h"
#include "log.h"

namespace ulna::execute_network {
namespace {

using namespace adapters;

struct Flag {
  const char* name;
  char letter;             ///< Zero for none.
  std::string_view value;  ///< Empty for a switch.
  std::string_view help;   ///< Empty if it has no effect.
  std::string_view why_inert{};
  std::string_view setting{};  ///< Its key, if the adapters share it.
};

constexpr Flag inert(const char* name, char letter, std::string_view value, std::string_view why) {
  return {name, letter, value, {}, why};
}

constexpr Flag shared(const char* name, char letter, std::string_view value, std::string_view key,
                      std::string_view help = {}) {
  return {name, letter, value, help, {}, key};
}

constexpr std::string_view from_model = "it is read from the model";
constexpr std::string_view no_copies = "Ulna never copies inputs or outputs";

constexpr Flag flags[] = {
    {"compute", 'c', "LIST", "Required. CpuAcc, CpuRef, GpuAcc or TosaRef, in order of preference"},
    {"model-path", 'm', "FILE", "Required. A .tflite, .onnx or .armnn file"},
    {"input-name", 'i', "LIST", "The inputs, in the order of their files and shapes"},
    {"output-name", 'o', "LIST", "The outputs, in the order to print and write them"},
    {"input-tensor-data", 'd', "LIST", "Text or .npy files; further sets serve further iterations"},
    {"input-tensor-shape", 's', "SHAPES", "As in 1,224,224,3:1,10"},
    {"iterations", 'I', "COUNT", "How many runs"},
    {"thread-pool-size", 'P', "COUNT", "How many runs go on at once"},
    {"concurrent", 'n', "", "The same as -P 1"},
    {"tflite-executor", 'T', "NAME",
     "parser, delegate or opaquedelegate; all run on Ulna directly"},
    {"subgraph-number", 'x', "0", "Only the main subgraph runs"},
    {"quantize-input", 'q', "", "The input files hold real values"},
    {"dequantize-output", 'l', "", "Print and write real values"},
    {"write-outputs-to-file", 'w', "LIST", "A file for each output; further sets as for -d"},
    {"do-not-print-output", 'N', "", "Keep the outputs off the terminal"},
    {"print-intermediate-layers", 'p', "", "Print each node's outputs as JSON"},
    {"print-intermediate-layers-to-file", 'F', "", "Write them to a file each"},
    {"visualize-optimized-model", 'v', "", "Draw the plan in a .dot file beside the model"},
    {"threshold-time", 'r', "MS", "Fail if a run takes longer"},
    {"compare-output", 'C', "LIST", "Compare the last outputs with files from -w"},
    {"compare-output-with-backend", 'B', "LIST", "Compare them with those of other backends"},
    {"event-based-profiling", 'e', "", "Print each step's times as JSON"},
    {"output-network-details", 0, "", "With -e, list the nodes too"},
    {"output-network-details-only", 0, "", "With -e, list the nodes instead"},
    shared("number-of-threads", 0, "COUNT", "NumberOfThreads",
           "1 to 64, or 0 for one for each CPU"),
    shared("enable-fast-math", 0, "", "FastMathEnabled", "Let backends multiply in bfloat16"),
    shared("fp16-turbo-mode", 0, "", "ReduceFp32ToFp16", "Let backends compute in float16"),
    {"help", 'h', "", "Print this"},
    {"compare-with-tflite", 'A', "", "Refused: there is no TFLite interpreter here"},
    {"serialize-to-armnn", 0, "", "Write a .armnn file and a drawing, and run nothing"},
    shared("infer-output-shape", 0, "", "InferAndValidate"),
    shared("allow-expanded-dims", 0, "", "AllowExpandedDims"),
    shared("dynamic-backends-path", 'b', "FOLDER", "DynamicBackendsPath"),
    shared("save-cached-network", 0, "", "SaveCachedNetwork"),
    shared("cached-network-filepath", 0, "FILE", "CachedNetworkFilePath"),
    shared("tuning-level", 0, "LEVEL", "TuningLevel"),
    shared("tuning-path", 0, "FILE", "TuningFile"),
    shared("MLGOTuningFilePath", 0, "FILE", "MLGOTuningFilePath"),
    inert("parse-unsupported", 0, "", "a model with stand-in layers could not run"),
    inert("reuse-buffers", 'R', "", no_copies),
    inert("import-inputs-if-aligned", 0, "", no_copies),
    inert("enable-external-profiling", 'a', "", no_profiling_stream),
    inert("file-only-external-profiling", 'g', "", no_profiling_stream),
    inert("timeline-profiling", 0, "", no_profiling_stream),
    inert("outgoing-capture-file", 'j', "FILE", no_profiling_stream),
    inert("incoming-capture-file", 'k', "FILE", no_profiling_stream),
    inert("counter-capture-period", 'u', "TIME", no_profiling_stream),
    inert("file-format", 0, "NAME", no_profiling_stream),
    inert("model-format", 'f', "NAME", from_model),
    inert("input-type", 'y', "LIST", from_model),
    inert("output-type", 'z', "LIST", from_model),
    inert("bf16-turbo-mode", 0, "", "use --enable-fast-math"),
};

std::string_view why_inert(const Flag& flag) {
  return flag.setting.empty() ? flag.why_inert : find_setting(flag.setting)->why_inert;
}

void print_help() {
  cli::print_line("Runs a model on Ulna, with the flags and files of Arm NN's ExecuteNetwork.");
  cli::print_line("");
  for (const Flag& flag : flags) {
    const std::string letter = flag.letter ? format("-{},", flag.letter) : "";
    cli::print_line(format("  {:3} --{} {}", letter, flag.name, flag.value));
    cli::print_line(
        format("        {}{}", flag.help.empty() ? "No effect: " : flag.help, why_inert(flag)));
  }
}

/// The values that each flag was given. A switch with none has "true".
class Given {
 public:
  Given(int count, char** words) {
    // A leading "-" keeps the words in order, and ":" tells a missing value from an unknown flag.
    std::string letters = "-:";
    std::vector<option> options;
    for (const Flag& flag : flags) {
      if (flag.letter) letters += format("{}{}", flag.letter, flag.value.empty() ? "" : ":");
      options.push_back({flag.name, flag.value.empty() ? optional_argument : required_argument,
                         nullptr, code_of(flag)});
    }
    options.emplace_back();
    for (int at = optind, code = 0;
         (code = getopt_long(count, words, letters.c_str(), options.data(), nullptr)) != -1;
         at = optind) {
      const std::string_view word = words[at];
      require(code != ':', "{} needs a value", word);
      require(code != '?', "there is no flag {}; --help lists those that there are", word);
      if (code == 1) {
        warn("{:?} belongs to no flag, and has no effect", word);
        continue;
      }
      values_[std::ranges::find(flags, code, code_of)->name].emplace_back(optarg ? optarg : "true");
    }
  }

  bool has(std::string_view name) const { return values_.contains(name); }

  std::string_view text(std::string_view name, std::string_view otherwise = "") const {
    return has(name) ? std::string_view(values_.at(name).back()) : otherwise;
  }
  bool on(std::string_view name) const { return parse_switch(dashed(name), text(name, "false")); }
  int count(std::string_view name, std::string_view otherwise, int most) const {
    return parse_count(dashed(name), text(name, otherwise), most);
  }
  Strings list(std::string_view name) const { return split(text(name), ','); }

  /// Ulna's names for the ids of every use of the flag.
  Strings backends(std::string_view name) const {
    std::string ids;
    for (const std::string& value : values_.at(name)) append_item(ids, value);
    const BackendChoice choice = choose_backends(split(ids, ','));
    for (const std::string& id : choice.passed_over) warn("{}", passed_over_note(id));
    return choice.names;
  }

  static std::string dashed(std::string_view name) { return format("--{}", name); }

 private:
  static int code_of(const Flag& flag) {
    return flag.letter ? flag.letter : UCHAR_MAX + 1 + static_cast<int>(&flag - flags);
  }

  std::map<std::string_view, Strings> values_;
};

std::vector<Shape> parse_shapes(std::string_view text) {
  std::vector<Shape> shapes;
  for (const std::string& lengths : split(text, ':')) {
    Shape& shape = shapes.emplace_back();
    for (const std::string& length : split(lengths, ',')) {
      shape.push_back(parse_count("each length of --input-tensor-shape", length, INT_MAX));
    }
  }
  return shapes;
}

double parse_threshold(std::string_view text) {
  double milliseconds = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, milliseconds);
  require(error == std::errc() && stop == end && milliseconds >= 0,
          "--threshold-time must be a number of milliseconds, but is {:?}", text);
  return milliseconds;
}

/// Refuses what a script could not do without.
void check_possible(const Given& given) {
  for (const std::string_view name : {"compute", "model-path"}) {
    require(given.has(name), "--{} is required; --help lists the flags", name);
  }
  const std::string_view executor = given.text("tflite-executor", "parser");
  require(executor != "tflite" && !given.on("compare-with-tflite"),
          "this command has no TFLite interpreter; to compare with Ulna's reference backend, use "
          "-B CpuRef");
  require(executor == "parser" || executor == "delegate" || executor == "opaquedelegate",
          "--tflite-executor must be parser, delegate or opaquedelegate, but is {:?}", executor);
  require(given.count("subgraph-number", "0", INT_MAX) == 0,
          "only subgraph 0 runs here; `ulna run --signature` runs a model's others");
}

Options engine_options(const Given& given) {
  Options engine;
  engine.backends = given.backends("compute");
  for (const Flag& flag : flags) {
    if (!given.has(flag.name)) continue;
    if (!why_inert(flag).empty()) {
      warn("--{} has no effect: {}", flag.name, why_inert(flag));
    } else if (!flag.setting.empty()) {
      find_setting(flag.setting)->apply(engine, Given::dashed(flag.name), given.text(flag.name));
    }
  }
  return engine;
}

}  // namespace

std::optional<Job> parse_flags(int count, char** words) {
  constexpr int max_pool_size = 256;
  const Given given(count, words);
  if (count <= 1 || given.has("help")) {
    print_help();
    return {};
  }
  check_possible(given);
  const bool profile = given.on("event-based-profiling");
  const bool only_details = given.on("output-network-details-only");
  Job job{
      .model = given.text("model-path"),
      .engine = engine_options(given),
      .input_names = given.list("input-name"),
      .output_names = given.list("output-name"),
      .input_files = given.list("input-tensor-data"),
      .output_files = given.list("write-outputs-to-file"),
      .input_shapes = parse_shapes(given.text("input-tensor-shape")),
      .iterations = given.count("iterations", "1", INT_MAX),
      .pool_size =
          given.count("thread-pool-size", given.on("concurrent") ? "1" : "0", max_pool_size),
      .threshold_ms = parse_threshold(given.text("threshold-time", "0")),
      .as_delegate = given.text("tflite-executor", "parser") != "parser",
      .quantize = given.on("quantize-input"),
      .dequantize = given.on("dequantize-output"),
      .print_outputs = !given.on("do-not-print-output"),
      .serialize = given.on("serialize-to-armnn"),
      .draw = given.on("visualize-optimized-model"),
      .print_layers = given.on("print-intermediate-layers"),
      .write_layers = given.on("print-intermediate-layers-to-file"),
      .profile_times = profile && !only_details,
      .profile_details = only_details || given.on("output-network-details"),
      .comparison_files = given.list("compare-output"),
      .comparison_backends = given.has("compare-output-with-backend")
                                 ? given.backends("compare-output-with-backend")
                                 : Strings(),
  };
  require(job.iterations > 0, "--iterations must be at least 1");
  require(profile || !job.profile_details, "the network's details are part of the profile; add -e");
  require(job.pool_size == 0 || !(job.profile_times || job.print_layers || job.write_layers),
          "-e, -p and -F follow one run at a time; leave out --thread-pool-size");
  return job;
}

}  // namespace ulna::execute_network
