#pragma once

#include "core/text.h"
#include "ops/loop_driver.h"
#include "runtime/plan.h"

namespace ulna {

/// A Loop node, whose body is a plan over the same backends. No backend needs to know of loops.
class CompiledLoop final : public Executable {
 public:
  CompiledLoop(const Node& node, std::span<const NamedBackend> backends, const Options& options)
      : origin_(node.describe()),
        driver_(*node.op.as<ops::Loop>()),
        body_(*node.op.as<ops::Loop>()->body, backends, options) {}

  const Plan& body() const { return body_; }
  size_t scratch_bytes() const override { return driver_.scratch_bytes() + body_.arena_bytes(); }

  void run(const Buffers& buffers) const override try {
    driver_.run(buffers.inputs, buffers.outputs, buffers.scratch,
                [this, &buffers](auto inputs, auto outputs) {
                  Buffers pass = buffers;
                  pass.inputs = inputs;
                  pass.outputs = outputs;
                  pass.scratch += driver_.scratch_bytes();
                  body_.run_in_host_memory(pass);
                });
  } catch (const Error& error) {
    fail("{}: {}", origin_, error.what());
  }

 private:
  std::string origin_;
  ops::LoopDriver driver_;
  Plan body_;
};

}  // namespace ulna
