#pragma once

#include <map>

#include "formats/tflite/file.h"
#include "formats/tflite/subgraph.h"

namespace ulna::tflite {

/// Finds what a subgraph keeps from run to run, as it is read. Each resource variable becomes one
/// more tensor of the subgraph, which its steps read and overwrite.
class Variables {
 public:
  /// A tensor whose last value in one run is its first in the next.
  struct Carried {
    int32_t tensor;
    std::string name;
    Constant initial;
  };

  /// Takes a tensor that the file marks as a variable.
  void add_tensor(int32_t index, const schema::Tensor& tensor);

  // One for each operator. All but the first two redirect the step to the variable's tensor.
  void open_handle(const schema::Operator& op, Subgraph& subgraph);
  /// Runs the subgraph of a CALL_ONCE, whose own variables are `assigned`.
  void initialize(Subgraph initializer, const Variables& assigned);
  void redirect_read(Subgraph::Step& step);
  void redirect_assign(Subgraph::Step& step, const ElementType& element);

  bool empty() const { return tensors_.empty() && resources_.empty(); }

  /// Once the subgraph is read: its state. A variable that it never assigns becomes a constant.
  std::vector<Carried> finish(Subgraph& subgraph) const;

 private:
  struct Resource {
    int32_t tensor = 0;
    bool is_assigned = false;
    std::optional<Constant> initial;  ///< If it is read before it is assigned.
  };

  const std::string& name_behind(const Subgraph::Step& step) const;

  std::vector<Carried> tensors_;
  std::map<int32_t, std::string> handles_;
  std::map<std::string, Resource> resources_;
  std::map<std::string, Constant> initial_values_;
};

}  // namespace ulna::tflite
