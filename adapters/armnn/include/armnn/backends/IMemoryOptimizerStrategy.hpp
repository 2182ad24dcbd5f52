#pragma once

#include "armnn/Types.hpp"

namespace armnn {

/// Memory that is needed from one step to another, both included.
struct MemBlock {
  MemBlock(unsigned int first, unsigned int last, size_t bytes, size_t offset, unsigned int index)
      : m_StartOfLife(first),
        m_EndOfLife(last),
        m_MemSize(bytes),
        m_Offset(offset),
        m_Index(index) {}

  const unsigned int m_StartOfLife, m_EndOfLife;
  const size_t m_MemSize;
  size_t m_Offset;  ///< Within its bin.
  const unsigned int m_Index;
};

struct MemBin {
  std::vector<MemBlock> m_MemBlocks;
  size_t m_MemSize;
};

/// Puts each block in one bin. Ulna lays the bins end to end, and checks the answer.
class IMemoryOptimizerStrategy {
 public:
  virtual ~IMemoryOptimizerStrategy() = default;

  virtual std::string GetName() const = 0;
  virtual MemBlockStrategyType GetMemBlockStrategyType() const = 0;
  virtual std::vector<MemBin> Optimize(std::vector<MemBlock>& blocks) = 0;
};

}  // namespace armnn
