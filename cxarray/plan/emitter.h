#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "cxarray/plan/fusion.h"
#include "cxarray/plan/plan.h"

namespace cx {

/// Writes one fused kernel, an output at a time, and computes no value twice.
class Emitter {
 public:
  Emitter(const Subgraph& graph, const Fusion& fusion, const Limits& limits,
          Shape domain);

  /// Adds the output of a stored vertex, or of one piece of a join. Returns false, and
  /// changes nothing, if the kernel would pass its limits.
  bool add_output(uint32_t vertex, uint32_t piece = 0);

  /// After a refusal by an empty kernel: the vertex to store so that less is fused.
  [[nodiscard]] uint32_t best_cut() const { return cut_.vertex; }

  [[nodiscard]] const Kernel& kernel() const { return call_.kernel; }
  [[nodiscard]] const std::vector<Call::Input>& inputs() const { return call_.inputs; }

  /// Appends the vertices that it computes, less those that are `wanted` as outputs.
  void list_fused(std::vector<uint32_t>& vertices,
                  const std::vector<bool>& wanted) const;

  /// The finished call, less the outputs that `wanted` denies. Its `results` are
  /// vertices.
  [[nodiscard]] Call finish(const std::vector<bool>& wanted) &&;

 private:
  using Key = std::tuple<Code, Type, Op, std::array<uint32_t, kMaxArity>>;

  uint32_t emit(const Instruction& instruction);
  uint32_t emit_read(const Read& read);
  uint32_t emit_instance(uint32_t index);
  uint32_t emit_load(const Read& read, Type type, const Access& access);
  uint32_t emit_gather(const Node& node, uint32_t first_read);
  uint32_t find_input(const Call::Input& input, const Access& access);
  uint32_t emit_view(uint32_t value, const Read& read);
  [[nodiscard]] bool is_over_limits() const;

  const Subgraph& graph_;
  const Fusion& fusion_;
  Limits limits_;
  Call call_;
  std::map<Key, uint32_t> numbered_;
  std::unordered_map<uint32_t, uint32_t> instance_values_;
  std::unordered_map<uint32_t, uint32_t> output_values_;  ///< By elementwise vertex.
  struct {
    uint32_t vertex = 0;
    size_t instructions = 0;
  } cut_;
};

}  // namespace cx
