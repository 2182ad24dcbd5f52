// Networks that let a test watch, hold up and stop a run.
#pragma once

#include <atomic>

#include "unit/support.h"

namespace ulna::test {

/// Gives back its input, and calls a function each time that it runs.
struct Call {
  std::shared_ptr<std::function<void()>> function;

  static constexpr std::string_view name = "Call";
  TensorType infer(InputTypes inputs) const { return inputs[0]; }
  void evaluate(Inputs inputs, Outputs outputs) const {
    (*function)();
    std::copy_n(inputs[0].bytes(), inputs[0].type().bytes(), outputs[0].bytes());
  }
  bool operator==(const Call&) const = default;
};

inline Value call(Builder& b, Value x, std::function<void()> function) {
  return b.add(Call{std::make_shared<std::function<void()>>(std::move(function))}, {x});
}

/// Takes float32 [1], and gives it back.
inline Graph calling(std::function<void()> function) {
  Builder b;
  b.output("y", call(b, b.input("x", type_of(f32, {1})), std::move(function)));
  return std::move(b).finish();
}

/// Takes float32 [1], and gives it back after a loop that calls `function` on each pass.
inline Graph looping(int64_t passes, std::function<void()> function) {
  Builder body;
  body.input("pass", {DType::int64});
  const Value carried = body.input("x", type_of(f32, {1}));
  body.output("go", body.constant(Tensor::scalar(true)));
  body.output("y", call(body, carried, std::move(function)));
  Builder b;
  const ops::Loop loop{std::make_shared<const Graph>(std::move(body).finish()), 1};
  b.output("y", b.add_multiple(
                    loop, {b.constant(Tensor::scalar(passes)), b.constant(Tensor::scalar(true)),
                           b.input("x", type_of(f32, {1}))})[1]);
  return std::move(b).finish();
}

/// Takes float32 [rows, 64] of one value, and gives 4096 times that. From about 256 rows, it uses
/// the pool. `midway` is called between its two layers.
inline Graph products(int64_t rows, std::function<void()> midway = {}) {
  Builder b;
  const Value ones = b.constant(tensor(f32, {64, 64}, Numbers(4096, 1)));
  Value hidden = b.add(ops::MatMul{}, {b.input("x", type_of(f32, {rows, 64})), ones});
  if (midway) hidden = call(b, hidden, std::move(midway));
  b.output("y", b.add(ops::MatMul{}, {hidden, ones}));
  return std::move(b).finish();
}

inline Tensor rows_of(int64_t rows, double value) {
  return tensor(f32, {rows, 64}, Numbers(rows * 64, value));
}

inline bool multiplies(const Model& model, double value = 1, const RunOptions& options = {}) {
  const int64_t rows = model.inputs()[0].shape[0];
  return stored(model.run({rows_of(rows, value)}, options)[0]) == Numbers(rows * 64, 4096 * value);
}

/// Takes a digit, float32 [1], and gives the number that all its digits so far spell.
inline Model digits(Options options = {}) {
  Builder b;
  const Value digit = b.input("digit", type_of(f32, {1}));
  const Value before = b.input("before", type_of(f32, {1}));
  const Value shifted =
      b.add(ops::Binary{ops::BinaryFn::mul}, {before, b.constant(vector(f32, {10}))});
  b.output("number", b.add(ops::Binary{ops::BinaryFn::add}, {shifted, digit}));
  options.ties = {{"number", "before"}};
  return load(std::move(b).finish(), options);
}

/// Holds threads up until it is opened.
class Gate {
 public:
  void pass() {
    reached_ = 1;
    reached_.notify_all();
    open_.wait(0);
  }
  void wait_until_reached() const { reached_.wait(0); }
  void open() {
    open_ = 1;
    open_.notify_all();
  }

 private:
  std::atomic<int> reached_ = 0;
  std::atomic<int> open_ = 0;
};

}  // namespace ulna::test
