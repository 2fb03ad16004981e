#include "cxarray/runtime/combiner.h"

#include <limits>

#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/recorder.h"
#include "cxarray/plan/access.h"
#include "cxarray/plan/plan.h"
#include "cxarray/runtime/stand_ins.h"

namespace cx {
namespace {

constexpr int64_t kMostInstructions = 2048;

Value traced(const std::function<Value(Value, Value)>& combine,
             const Value (&operands)[2]) {
  const KeepPending keep_pending;
  // By way of a copy, every view of an operand comes from one load.
  const Value result = combine(fresh_copy(operands[0]), fresh_copy(operands[1]));
  return fresh_copy(
      result.view(result.layout.broadcast({kStandInElements}).value_or(result.layout)));
}

}  // namespace

std::shared_ptr<const Combiner> trace_combiner(
    const std::function<Value(Value, Value)>& combine, DType element, DType update,
    bool reorderable) {
  const Recording unheard;
  const Value operands[] = {stand_in_for(element), stand_in_for(update)};
  const Value result = traced(combine, operands);
  if (result.dtype != element || result.shape() != operands[0].shape()) return nullptr;
  Node* const root = result.node.get();
  const Subgraph graph({&root, 1});
  if (graph.is_blocked()) return nullptr;
  constexpr int64_t kAny = std::numeric_limits<int64_t>::max();
  Plan plan = make_plan(
      graph, {{kAny, kMostInstructions, kAny}, [](const Step&) { return false; }});
  Call& call = plan.steps[0].calls[0];
  if (plan.steps.size() != 1 || call.results.size() != 1) return nullptr;

  auto combiner = std::make_shared<Combiner>();
  combiner->program = std::move(call.kernel.program);
  combiner->reorderable = reorderable;
  for (Instruction& instruction : combiner->program.instructions) {
    if (instruction.code == Code::index || instruction.code == Code::gather)
      return nullptr;
    if (instruction.code != Code::load) continue;
    uint32_t& input = instruction.args[0];
    const Node* source = &graph.node(call.inputs[input].vertex);
    if (call.kernel.inputs[input] !=
        identity_access({kStandInElements}, size_of(source->type)))
      return nullptr;
    input = source != operands[0].node.get();
    if (source != operands[input].node.get()) return nullptr;
  }
  combiner->scalars = scalars_of(call, graph);
  return combiner;
}

}  // namespace cx
