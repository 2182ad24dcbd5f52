// The ulna command: its flags and exit codes.

#include <CLI/CLI.hpp>
#include <charconv>
#include <clocale>
#include <cstdio>
#include <cstdlib>

#include "cli/commands.h"
#include "cli/print.h"
#include "cli/terminal.h"
#include "core/text.h"
#include "ulna/convert.h"

namespace ulna::cli {
namespace {

constexpr int exit_refused = 1;
constexpr int exit_usage = 2;

NamedShape parse_shape(std::string_view text) {
  NamedShape parsed;
  if (const size_t equals = text.rfind('='); equals != std::string_view::npos) {
    parsed.name = text.substr(0, equals);
    text.remove_prefix(equals + 1);
  }
  const char* end = text.data() + text.size();
  for (const char* next = text.data(); parsed.shape.rank() < max_rank;) {
    int64_t length = 0;
    const auto [stop, error] = std::from_chars(next, end, length);
    if (error != std::errc() || length < 0 || (stop != end && *stop != 'x')) break;
    parsed.shape.push_back(length);
    if (stop == end) return parsed;
    next = stop + 1;
  }
  throw CLI::ValidationError(
      "--shape", format("'{}' is not up to {} lengths, as in NAME=1x3x224x224", text, max_rank));
}

void parse_backend_option(const std::string& text, Options& options) {
  const size_t dot = text.find('.');
  const size_t equals = text.find('=');
  if (equals == std::string::npos || dot > equals)
    throw CLI::ValidationError("--option", format("'{}' is not like opencl.device=1", text));
  options.backend_options[text.substr(0, dot)][text.substr(dot + 1, equals - dot - 1)] =
      text.substr(equals + 1);
}

Hint parse_hint(const std::string& text) {
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos)
    throw CLI::ValidationError("--hint", format("'{}' is not like Softmax=reference", text));
  return {text.substr(0, equals), text.substr(equals + 1)};
}

/// Adds a flag that may come many times, with one value each.
CLI::Option* add_repeated(CLI::App& command, const std::string& name, const std::string& help,
                          const std::function<void(const std::string&)>& take) {
  return command
      .add_option_function<std::vector<std::string>>(
          name, [take](const auto& texts) { std::ranges::for_each(texts, take); }, help)
      ->allow_extra_args(false);
}

/// Adds a flag that takes a list with commas, and so never swallows the arguments after it.
template <class T>
CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<T>& values,
                      const std::string& help) {
  return command.add_option(name, values, help)->delimiter(',')->allow_extra_args(false);
}

std::string check_not_negative(const std::string& text) {
  return std::strtod(text.c_str(), nullptr) >= 0 ? "" : "it must be zero or more";
}

CLI::Validator at_least(int lowest) {
  return CLI::Range(lowest, std::numeric_limits<int>::max()).description("");
}

void add_engine_flags(CLI::App& command, Options& options) {
  command
      .add_option("--threads", options.threads,
                  "The most threads that a run uses (default: one for each CPU)")
      ->check(at_least(0));
  add_repeated(command, "--option", "Sets one of a backend's options",
               [&options](const auto& text) { parse_backend_option(text, options); })
      ->type_name("BACKEND.KEY=VALUE");
}

void add_shape_flag(CLI::App& command, ModelOptions& options) {
  add_repeated(command, "--shape", "The shape of an input whose lengths may vary",
               [&options](const auto& text) { options.shapes.push_back(parse_shape(text)); })
      ->type_name("NAME=1x3x224x224");
}

void add_model_flags(CLI::App& command, ModelOptions& options) {
  command.add_option("model", options.path, "The model file")->required();
  add_list(
      command, "--backends", options.engine.backends,
      "Names or plug-ins' paths; the first that accepts a node runs it (default: cpu,reference)")
      ->type_name("A,B");
  add_engine_flags(command, options.engine);
  add_repeated(command, "--hint",
               "Offers a primitive, or the nodes whose origin fits a pattern, to one backend first",
               [&options](const auto& text) { options.engine.hints.push_back(parse_hint(text)); })
      ->type_name("NODES=BACKEND");
  command
      .add_option_function<std::string>(
          "--precision",
          [&options](const std::string& name) {
            try {
              options.engine.precision = parse_precision(name);
            } catch (const Error& error) {
              throw CLI::ValidationError("--precision", error.what());
            }
          },
          "Lets backends multiply a float32 model's values in bfloat16 or float16")
      ->type_name("TYPE");
  command.add_flag("--stop-at-nan", options.engine.debug.stop_at_nan,
                   "Fails at the first node whose result holds a NaN");
  command
      .add_option("--signature", options.engine.signature,
                  "Which of a TFLite model's signatures to run")
      ->type_name("NAME");
  add_shape_flag(command, options);
}

void add_convert_command(CLI::App& app, ModelOptions& options, std::filesystem::path& output) {
  CLI::App& command = *app.add_subcommand("convert", "Writes a model in another format");
  command.add_option("model", options.path, "A model file")->required();
  command.add_option("output", output, "Its extension picks the format: .armnn")->required();
  add_shape_flag(command, options);
  command.callback([&] {
    NamedShapes shapes;
    for (const auto& [name, shape] : options.shapes) shapes[name] = shape;
    convert(options.path, output, shapes);
  });
}

void add_input_flags(CLI::App& command, InputOptions& options) {
  command.add_option("inputs", options.files,
                     "A file for each input (.npy, .raw, .txt, PNG, JPEG, BMP, WAV), or one .npz");
  CLI::Option* mean = add_list(command, "--mean", options.mean,
                               "A picture's values are (pixel - mean) / std; one value, or R,G,B");
  CLI::Option* stddev = add_list(command, "--std", options.stddev, "See --mean")->needs(mean);
  mean->needs(stddev);
  command.add_flag("--signed-pixels", options.signed_pixels,
                   "Pictures hold int8 bytes, with black as -128");
  command.add_option("--rate", options.sample_rate, "The model takes audio samples at this rate")
      ->type_name("HZ")
      ->check(at_least(1));
  command.add_flag("--quantize", options.quantize,
                   "Text and float files hold real values, to be quantised for the model");
}

void add_run_flags(CLI::App& command, RunOptions& options) {
  command.add_option("--labels", options.labels, "A file with one label on each line")
      ->type_name("FILE");
  command.add_option("--top", options.top, "How many labels to print (default: 5)")
      ->check(at_least(1));
  command.add_option("-o,--output", options.output, "Writes the outputs' stored values")
      ->type_name("OUT.npz")
      ->check([](const std::string& path) {
        return std::string(path.ends_with(".npz") ? "" : "the name must end in .npz");
      });
}

void add_bench_flags(CLI::App& command, BenchOptions& options) {
  constexpr int most_runs = 100'000'000;
  command.add_option("--warmup", options.warmup, "Untimed runs after the first (default: 3)")
      ->check(at_least(0));
  CLI::Option* runs = command.add_option("--runs", options.runs, "How many runs to time")
                          ->check(CLI::Range(1, most_runs).description(""));
  command.add_option("--seconds", options.seconds, "How long to time runs for (default: 2)")
      ->check(check_not_negative)
      ->excludes(runs);
}

void add_profile_flags(CLI::App& command, ProfileOptions& options) {
  command.add_option("--runs", options.runs, "How many runs to take the fastest of (default: 20)")
      ->check(at_least(1));
  command.add_option("--trace", options.trace, "Writes that run for Perfetto or chrome://tracing")
      ->type_name("OUT.json");
}

void add_inspect_flags(CLI::App& command, InspectOptions& options) {
  command.add_flag("--nodes", options.list_nodes, "Lists each node");
  command.add_flag("--imported", options.imported,
                   "--nodes and --dot show the graph as imported, before any rewrite");
  command.add_option("--dot", options.dot, "Writes the graph for Graphviz")->type_name("OUT.dot");
  command.add_option("--html", options.html, "Runs the model, and writes a page about it")
      ->type_name("OUT.html");
}

void add_compare_flags(CLI::App& command, CompareOptions& options) {
  add_list(command, "--against", options.against,
           "The backends to trust, which run the graph as imported (default: reference)")
      ->type_name("A,B");
  command.add_option("--expect", options.expect, "Takes the expected outputs from a file")
      ->type_name("OUT.npz");
  command
      .add_option("--tolerance", options.tolerance.fraction,
                  "For floats, as a fraction of a tensor's largest value (default: 0.001)")
      ->check(check_not_negative);
  command.add_option("--steps", options.tolerance.steps, "For quantised values (default: 0)")
      ->check(at_least(0));
}

void add_conform_flags(CLI::App& command, ConformOptions& options) {
  command.add_option("backend", options.backend, "A name, or a plug-in's path")->required();
  add_engine_flags(command, options.engine);
  add_list(command, "--family", options.families, "Runs only these families")->type_name("A,B");
  CLI::Option* seed =
      command.add_option("--seed", options.seed, "Runs only this case of each")->check(at_least(0));
  command.add_option("--scale", options.scale, "Multiplies the number of cases")
      ->check(check_not_negative)
      ->check(CLI::Range(0.0, 1e4).description(""))
      ->excludes(seed);
}

int dispatch(int argc, char** argv) {
  ModelOptions model;
  InputOptions inputs;
  RunOptions run_options;
  BenchOptions bench_options;
  ProfileOptions profile_options;
  InspectOptions inspect_options;
  CompareOptions compare_options;
  ConformOptions conform_options;
  std::filesystem::path converted;
  bool json = false;
  bool failed = false;
  log_to_terminal(0);

  CLI::App app("Runs trained neural networks on edge devices.", "ulna");
  app.set_version_flag("--version", format("ulna {}", version()));
  app.require_subcommand(0, 1);
  const auto add_command = [&](const char* name, const char* help, auto work) -> CLI::App& {
    CLI::App* command = app.add_subcommand(name, help);
    command->add_flag("--json", json, "Prints JSON");
    command->add_flag_function("-v,--verbose", log_to_terminal,
                               "Logs plans and fallbacks; twice, each rewrite too");
    command->callback([&, work] {
      const auto report = work();
      json ? print_json(report) : print_text(report);
      if constexpr (requires { report.failed(); }) failed = report.failed();
    });
    return *command;
  };

  // Making flags takes time that shows in a small model's first result, so only one command does.
  const auto add_flags_if_chosen = [&](CLI::App& command, auto add_own_flags, auto& options) {
    command.preparse_callback([&model, &inputs, &command, add_own_flags, &options](size_t) {
      add_model_flags(command, model);
      add_input_flags(command, inputs);
      add_own_flags(command, options);
    });
  };

  add_flags_if_chosen(add_command("run", "Runs a model once, and sums up its outputs",
                                  [&] { return run(model, inputs, run_options); }),
                      add_run_flags, run_options);
  add_flags_if_chosen(add_command("bench", "Measures a model's latency and memory",
                                  [&] { return bench(model, inputs, bench_options); }),
                      add_bench_flags, bench_options);
  add_flags_if_chosen(add_command("profile", "Times each step of a model",
                                  [&] { return profile(model, inputs, profile_options); }),
                      add_profile_flags, profile_options);
  add_flags_if_chosen(
      add_command("inspect", "Shows a model's inputs, outputs and graph, and where it runs",
                  [&] { return inspect(model, inputs, inspect_options); }),
      add_inspect_flags, inspect_options);
  add_flags_if_chosen(
      add_command("compare", "Checks a model's outputs, and finds where they go wrong",
                  [&] { return compare(model, inputs, compare_options); }),
      add_compare_flags, compare_options);
  add_conform_flags(add_command("conform", "Tests a backend against reference, on seeded cases",
                                [&] { return conform(conform_options); }),
                    conform_options);
  add_convert_command(app, model, converted);
  add_command("backends", "Lists the backends", [] { return BackendsReport{backends()}; });

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    print_note(format("{} (see ulna --help)", error.what()));
    return exit_usage;
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return exit_usage;
  }
  finish_printing();
  return failed ? exit_refused : 0;
}

}  // namespace
}  // namespace ulna::cli

int main(int argc, char** argv) {
  // Text is UTF-8 everywhere, and numbers are written one way, whatever the user's locale.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  try {
    return ulna::cli::dispatch(argc, argv);
  } catch (const std::bad_alloc&) {
    ulna::cli::print_note("out of memory");
  } catch (const std::exception& error) {
    ulna::cli::print_note(error.what());
  }
  return ulna::cli::exit_refused;
}
