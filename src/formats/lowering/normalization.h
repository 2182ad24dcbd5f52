// Normalisations along the last axis.
#pragma once

#include "ulna/builder.h"

namespace ulna::lowering {

/// x / max(sqrt(sum(x^2)), epsilon). For a quantised x, the sum is exact, `epsilon` is in steps,
/// and the result is float32.
Value l2_normalize(Builder& builder, Value x, float epsilon);

/// x / (bias + alpha * sum(x^2))^beta, summing the channels within `radius` of each.
struct LocalResponse {
  int64_t radius = 0;
  float bias = 0;
  float alpha = 0;
  float beta = 0;
};

Value local_response_normalize(Builder& builder, Value x, const LocalResponse& response);

}  // namespace ulna::lowering
