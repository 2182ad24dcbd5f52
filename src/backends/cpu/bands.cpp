#include "backends/cpu/bands.h"

#include <algorithm>

namespace ulna::cpu {
namespace {

ChainSchedule schedule_alone(const Layer& layer, const Chain& chain) {
  const bool by_parts = chain.split == Split::parts || chain.split == Split::channels;
  const Range all = {0, layer.rows};
  ChainSchedule schedule{.rings = {{}}};
  for (int task = 0; task < chain.tasks; ++task) {
    schedule.tasks.push_back({by_parts ? Slice{chain.first, all, task, chain.tasks}
                                       : Slice{chain.first, all.share(task, chain.tasks)}});
  }
  return schedule;
}

/// Plays one task through, to find its calls and the rings that they need.
class Strip {
 public:
  Strip(const Dataflow& flow, const Chain& chain, int task)
      : flow_(flow), chain_(chain), rows_(chain.last - chain.first + 1), readers_(rows_.size()) {
    for (int position = chain.last; position >= chain.first; --position) {
      const Dataflow::Vertex& vertex = flow.vertices[position];
      if (chain.exports(vertex))
        rows(position) = Range{0, vertex.layer->rows}.share(task, chain.tasks);
      for (size_t input = 0; input < vertex.inputs.size() && !rows(position).empty(); ++input) {
        const int producer = vertex.inputs[input].producer;
        if (producer < chain.first) continue;
        rows(producer) = hull(rows(producer), vertex.needs(input, rows(position)));
        readers_[producer - chain.first].push_back({position, input});
      }
    }
  }

  /// In each band, every layer does its share of the rows, or as much of it as its inputs allow.
  std::vector<Slice> play(std::vector<Ring>& rings) {
    const std::vector<Range> whole = rows_;
    std::vector<Slice> slices;
    for (int64_t band = 0; !std::ranges::all_of(rows_, &Range::empty); ++band) {
      for (int position = chain_.first; position <= chain_.last; ++position) {
        const Range all = whole[position - chain_.first];
        Range& left = rows(position);
        if (left.empty()) continue;
        const int64_t granule = flow_.vertices[position].layer->row_granule;
        const int64_t due = std::min(all.share(band, chain_.bands).end - left.begin,
                                     ceil_div(all.size(), chain_.bands));
        Range next = {left.begin,
                      std::min(all.end, left.begin + round_up(std::max<int64_t>(due, 0), granule))};
        while (!next.empty() && !has_inputs(position, next)) --next.end;
        if (next.end != all.end) next.end -= next.size() % granule;
        if (next.empty()) continue;
        Ring& ring = rings[position - chain_.first];
        ring.rows = std::max(
            ring.rows, round_up(next.end - std::min(oldest_needed(position), next.begin), granule));
        slices.push_back({.position = position, .rows = next, .band = band});
        left.begin = next.end;
      }
      for (int position = chain_.first; position <= chain_.last; ++position) {
        const int64_t made = rows(position).begin;
        const bool has_begun = made > whole[position - chain_.first].begin;
        if (has_begun && oldest_needed(position) < made)
          rings[position - chain_.first].carries_rows = true;
      }
    }
    return slices;
  }

 private:
  struct Reader {
    int position;
    size_t input;
  };

  Range& rows(int position) { return rows_[position - chain_.first]; }

  bool has_inputs(int position, Range wanted) {
    const Dataflow::Vertex& vertex = flow_.vertices[position];
    for (size_t input = 0; input < vertex.inputs.size(); ++input) {
      const int producer = vertex.inputs[input].producer;
      if (producer < chain_.first || rows(producer).empty()) continue;
      if (vertex.needs(input, wanted).end > rows(producer).begin) return false;
    }
    return true;
  }

  /// The first row of a layer's output that some reader has yet to finish with.
  int64_t oldest_needed(int position) {
    int64_t oldest = Address::no_ring;
    for (const auto [reader, input] : readers_[position - chain_.first]) {
      if (rows(reader).empty()) continue;
      oldest = std::min(oldest, flow_.vertices[reader].needs(input, rows(reader)).begin);
    }
    return oldest;
  }

  const Dataflow& flow_;
  const Chain& chain_;
  std::vector<Range> rows_;  // What is left to compute of each layer.
  std::vector<std::vector<Reader>> readers_;
};

std::vector<Slice> split_at_wraps(const std::vector<Slice>& slices, const Dataflow& flow,
                                  const Chain& chain, const std::vector<Ring>& rings) {
  std::vector<Slice> pieces;
  for (const Slice& slice : slices) {
    const Dataflow::Vertex& vertex = flow.vertices[slice.position];
    for (Slice piece = slice; !piece.rows.empty(); piece.rows = {piece.rows.end, slice.rows.end}) {
      const auto stop_at_wrap = [&](int position) {
        if (position < chain.first || chain.exports(flow.vertices[position])) return;
        const Ring& ring = rings[position - chain.first];
        if (ring.carries_rows)
          piece.rows.end = std::min(piece.rows.end, round_up(piece.rows.begin + 1, ring.rows));
      };
      stop_at_wrap(slice.position);
      for (size_t input = 0; input < vertex.inputs.size(); ++input) {
        if (vertex.layer->inputs[input].is_in_step) stop_at_wrap(vertex.inputs[input].producer);
      }
      pieces.push_back(piece);
    }
  }
  return pieces;
}

}  // namespace

ChainSchedule schedule_chain(const Dataflow& flow, const Chain& chain) {
  if (chain.first == chain.last) return schedule_alone(*flow.vertices[chain.first].layer, chain);
  ChainSchedule schedule{.rings = std::vector<Ring>(chain.last - chain.first + 1)};
  for (int task = 0; task < chain.tasks; ++task) {
    schedule.tasks.push_back(Strip(flow, chain, task).play(schedule.rings));
  }
  for (std::vector<Slice>& slices : schedule.tasks)
    slices = split_at_wraps(slices, flow, chain, schedule.rings);
  return schedule;
}

}  // namespace ulna::cpu
