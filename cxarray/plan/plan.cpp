#include "cxarray/plan/plan.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>

#include "cxarray/core/error.h"
#include "cxarray/ops/op.h"
#include "cxarray/plan/access.h"
#include "cxarray/plan/emitter.h"
#include "cxarray/plan/placement.h"

namespace cx {
namespace {

/// How many of the latest steps an output may join. Further back, it would be held in
/// memory long before it is needed.
constexpr size_t kMergeWindow = 8;

bool is_drawn_to_gpu(const Node& node) { return wanted_device(node) == Device::gpu; }

/// Where an opaque node's kernel writes.
Access output_of(const Node& node) {
  if (node.kind == Kind::linalg) return {0, Strides(node.shape.size(), 0), {}};
  if (node.kind == Kind::matmul || node.kind == Kind::argreduce)
    return reduced_access(node.shape, node.reduced, node.type);
  if (node.kind != Kind::fft) return reduced_access(node.shape, 0, node.type);
  Shape shape = node.shape;
  int64_t& extent = shape[std::countr_zero(node.reduced)];
  extent = std::get<FftSettings>(node.settings).result_extent(extent);
  return identity_access(shape, size_of(node.type));
}

/// Whether a node's kernel can write over an input that has the same arrangement.
bool works_in_place(const Node& node) {
  if (node.kind == Kind::fft)
    return std::get<FftSettings>(node.settings).form == FftSettings::Form::complex;
  return node.is_elementwise() || node.kind == Kind::recurrence;
}

/// Deals the stored vertices out to kernels, in an order that respects their inputs.
class Scheduler {
 public:
  Scheduler(const Subgraph& graph, const Fusion& fusion, const Limits& limits)
      : graph_(graph),
        fusion_(fusion),
        limits_(limits),
        step_of_(fusion.vertices.size()),
        earliest_(fusion.instances.size()) {}

  /// Returns a vertex that must be stored as well, if a kernel would be too large.
  std::optional<uint32_t> run() {
    for (uint32_t v = 0; v < fusion_.vertices.size(); ++v) {
      const Node& node = graph_.node(v);
      const Fusion::Vertex& vertex = fusion_.vertices[v];
      if (!node.is_pending()) continue;
      if (!vertex.stored) {
        for (uint32_t i = 0; i < vertex.instances; ++i) {
          find_earliest(vertex.first_instance + i);
        }
      } else if (node.is_opaque()) {
        open_step(v);
      } else if (const bool placed =
                     node.kind == Kind::join || node.kind == Kind::update
                         ? place_pieces(v)
                         : place_output(v);
                 !placed) {
        return steps_.back().emitters.back().best_cut();
      }
    }
    return std::nullopt;
  }

  Plan finish(const std::vector<Estimate>& estimates) && {
    // A vertex that its readers all took from a register need not be stored after all.
    std::vector<bool> wanted(estimates.size());
    for (uint32_t v = 0; v < wanted.size(); ++v) {
      wanted[v] = estimates[v].stored || graph_.vertices()[v].root;
    }
    for (const OpenStep& open : steps_) {
      for (const Emitter& emitter : open.emitters) {
        for (const Call::Input& input : emitter.inputs()) wanted[input.vertex] = true;
      }
    }

    Plan plan;
    for (OpenStep& open : steps_) {
      Step& step = plan.steps.emplace_back();
      if (open.emitters.empty()) step.calls.push_back(opaque_call(open.leader));
      for (Emitter& emitter : open.emitters) {
        emitter.list_fused(step.fused, wanted);
        step.calls.push_back(std::move(emitter).finish(wanted));
      }
      for (Call& call : step.calls) call.kernel.aligned &= is_aligned(call);
      list_results(step);
    }
    for (uint32_t v = 0; v < wanted.size(); ++v) {
      if (wanted[v]) continue;
      const Fusion::Vertex& vertex = fusion_.vertices[v];
      plan.fused.push_back({v, vertex.stored ? graph_.node(v).size : vertex.elements});
    }
    return plan;
  }

 private:
  struct OpenStep {
    uint32_t leader;
    std::deque<Emitter> emitters;
  };

  OpenStep& open_step(uint32_t v) {
    step_of_[v] = steps_.size();
    return steps_.emplace_back(OpenStep{v, {}});
  }

  /// The first step in which a read could happen.
  size_t earliest_for(const Read& read) const {
    if (read.instance >= 0) return earliest_[read.instance];
    if (read.window >= 0) return 0;
    const Node& source = graph_.node(read.vertex);
    const bool from_register = !read.is_table && source.is_elementwise() &&
                               fusion_.loops[read.loop].domain == source.shape &&
                               whole_elements(read, source.type) ==
                                   identity_access(source.shape, size_of(source.type));
    return step_of_[read.vertex] + !from_register;
  }

  size_t find_earliest(uint32_t index) {
    const Instance& instance = fusion_.instances[index];
    for (uint32_t i = 0; i < graph_.node(instance.vertex).input_count; ++i) {
      earliest_[index] = std::max(earliest_[index],
                                  earliest_for(fusion_.reads[instance.first_read + i]));
    }
    return earliest_[index];
  }

  bool can_share(const OpenStep& step, const Node& node) const {
    const Node& leader = graph_.node(step.leader);
    if (!(leader.is_elementwise() || leader.kind == Kind::reduce) ||
        leader.device != node.device || leader.shape != node.shape ||
        is_drawn_to_gpu(leader) != is_drawn_to_gpu(node)) {
      return false;
    }
    const Kernel& kernel = step.emitters[0].kernel();
    if (node.kind != Kind::reduce) return !kernel.is_ordered();
    return is_reorderable(node.op, node.type) && !kernel.is_ordered() &&
           (kernel.reduced == 0 || kernel.reduced == node.reduced);
  }

  bool place_output(uint32_t v) {
    const Node& node = graph_.node(v);
    const uint32_t start = fusion_.vertices[v].start;
    const size_t earliest = node.is_elementwise() ? find_earliest(start)
                                                  : earliest_for(fusion_.reads[start]);
    const size_t recent = steps_.size() - std::min(steps_.size(), kMergeWindow);
    for (size_t s = std::max(earliest, recent); s < steps_.size(); ++s) {
      if (can_share(steps_[s], node) && steps_[s].emitters[0].add_output(v)) {
        step_of_[v] = s;
        return true;
      }
    }
    auto& emitters = open_step(v).emitters;
    return emitters.emplace_back(graph_, fusion_, limits_, node.shape).add_output(v);
  }

  bool place_pieces(uint32_t v) {
    const auto& regions = graph_.node(v).details->regions;
    auto& emitters = open_step(v).emitters;
    for (uint32_t piece = 0; piece < regions.size(); ++piece) {
      const Shape& domain = regions[piece].shape;
      if (!emitters.empty() && emitters.back().kernel().domain == domain &&
          emitters.back().add_output(v, piece)) {
        continue;
      }
      if (!emitters.emplace_back(graph_, fusion_, limits_, domain)
               .add_output(v, piece)) {
        return false;
      }
    }
    return true;
  }

  Call opaque_call(uint32_t v) const {
    using Family = Kernel::Family;
    constexpr Family kFamilies[] = {
        Family::matmul,  Family::scan,      Family::sort,
        Family::argsort, Family::argreduce, Family::recurrence,
        Family::fft,     Family::linalg,    Family::custom};
    const Node& node = graph_.node(v);
    Call call;
    Kernel& kernel = call.kernel;
    kernel.family = kFamilies[int(node.kind) - int(Kind::matmul)];
    kernel.type = node.kind == Kind::matmul ? node.type : node.edges[0].type;
    kernel.settings = node.settings;
    kernel.op = node.op;
    kernel.attachment = node.attachment();
    kernel.domain = node.shape;
    kernel.reduced = node.reduced;
    for (uint32_t i = 0; i < node.input_count; ++i) {
      const Read& read = fusion_.reads[fusion_.vertices[v].start + i];
      call.inputs.push_back({read.vertex, read.window, read.type});
      kernel.inputs.push_back(read.access);
      kernel.input_types.push_back(read.type);
    }
    kernel.outputs.push_back(output_of(node));
    call.results.push_back(v);
    return call;
  }

  /// The call's `results` are still vertices.
  bool is_aligned(const Call& call) const {
    const auto fits = [](const Access& access, int64_t offset, Type type) {
      const int64_t unit = size_of(real_of(type));
      return (offset + access.offset) % unit == 0 && steps_by(access, unit);
    };
    bool aligned = true;
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      const auto [vertex, window, type, is_table] = call.inputs[i];
      aligned &= fits(call.kernel.inputs[i],
                      window < 0 ? 0 : graph_.windows()[window].offset, type);
    }
    for (size_t i = 0; i < call.results.size(); ++i) {
      const Node& node = graph_.node(call.results[i]);
      const Access& access = call.kernel.outputs[i];
      if (node.kind == Kind::update) {
        aligned &= fits(access, node.details->regions[0].offset, node.edges[1].type);
      } else if (node.kind == Kind::join) {
        aligned &= fits(access, 0, call.kernel.program.output_type(i));
      }
    }
    return aligned;
  }

  /// Turns the vertices in the calls' `results` into the step's results.
  void list_results(Step& step) const {
    for (Call& call : step.calls) {
      for (uint32_t& result : call.results) {
        if (step.results.empty() || step.results.back().vertex != result) {
          step.results.push_back({result, donors_for(graph_.node(result), call)});
        }
        result = step.results.size() - 1;
      }
    }
  }

  static std::vector<uint32_t> donors_for(const Node& node, const Call& call) {
    std::vector<uint32_t> donors;
    if (!works_in_place(node)) return donors;
    const Access own = identity_access(node.shape, size_of(node.type));
    for (size_t i = 0; i < call.inputs.size(); ++i) {
      const Call::Input& input = call.inputs[i];
      if (!input.is_table && size_of(input.type) == size_of(node.type) &&
          call.kernel.inputs[i] == own &&
          std::ranges::count(call.inputs, input.vertex, &Call::Input::vertex) == 1) {
        donors.push_back(i);
      }
    }
    return donors;
  }

  const Subgraph& graph_;
  const Fusion& fusion_;
  Limits limits_;
  std::deque<OpenStep> steps_;
  std::vector<size_t> step_of_;   ///< By stored vertex.
  std::vector<size_t> earliest_;  ///< By instance.
};

}  // namespace

std::vector<Scalar> scalars_of(const Call& call, const Subgraph& graph) {
  std::vector<Scalar> scalars(call.scalars.size());
  for (size_t i = 0; i < scalars.size(); ++i) {
    const Subgraph::Window& window = graph.windows()[call.scalars[i]];
    std::memcpy(scalars[i].bytes, graph.node(window.vertex).immediate + window.offset,
                size_of(window.type));
  }
  return scalars;
}

Plan make_plan(const Subgraph& graph, const Target& target) {
  std::vector<Estimate> estimates = estimate(graph);
  while (true) {
    const Fusion fusion = fuse(graph, estimates);
    Scheduler scheduler(graph, fusion, target.limits);
    const std::optional<uint32_t> cut = scheduler.run();
    if (!cut) {
      Plan plan = std::move(scheduler).finish(estimates);
      for (Step& step : plan.steps) place(step, graph, target);
      const std::vector<uint32_t> strays = misplaced(plan, graph);
      if (strays.empty()) return plan;
      for (const uint32_t vertex : strays) estimates[vertex].stored = true;
      continue;
    }
    if (estimates[*cut].stored) {
      fail<RuntimeError>(
          "eval: one operation needs more arguments than a kernel on this device "
          "takes. Reshape its operands to fewer axes.");
    }
    estimates[*cut].stored = true;
  }
}

}  // namespace cx
