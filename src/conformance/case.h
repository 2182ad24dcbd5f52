#pragma once

#include <string>
#include <vector>

#include "conformance/draft.h"
#include "ulna/model.h"

namespace ulna::test {

/// One seeded case of a family, with the reference backend's results for it.
class Case {
 public:
  /// `replay` tells the reader of a failure how to run this case alone.
  Case(const Family& family, uint64_t seed, std::string replay);

  /// What goes wrong under these options, with the graph; empty if nothing does. A crash prints the
  /// same heading. `configuration` describes the options.
  std::string find_fault(const Options& options, std::string_view configuration) const;

  PlanSummary plan(const Options& options) const;

 private:
  std::string announce(std::string_view configuration) const;

  Draft draft_;
  std::string replay_;
  std::string graph_text_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> decoys_;
  std::vector<Tensor> expected_;
};

}  // namespace ulna::test
