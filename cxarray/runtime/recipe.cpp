#include "cxarray/runtime/recipe.h"

#include "cxarray/core/error.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/graph/recorder.h"
#include "cxarray/graph/sources.h"
#include "cxarray/runtime/evaluate.h"
#include "cxarray/runtime/stand_ins.h"

namespace cx {
namespace {

bool is_uniform(const Value& value) {
  for (size_t axis = 0; axis < value.ndim(); ++axis) {
    if (value.shape()[axis] != 1 && value.layout.strides[axis] != 0) return false;
  }
  return value.size() != 0;
}

}  // namespace

class Recipe::Tracer final : public Recorder {
 public:
  Tracer(Recipe& recipe, std::span<const DType> parameters) : recipe_(recipe) {
    for (const DType dtype : parameters) sources_.push_back(stand_in_for(dtype));
    start();
  }
  [[nodiscard]] const std::vector<Value>& sources() const { return sources_; }

  void record(const Record& record) override {
    const bool elementwise = record.kind == Kind::map || record.kind == Kind::cast;
    const bool full_length = record.result.shape() == Shape{kStandInElements};
    if (!elementwise || !full_length) {
      for (const Value& operand : record.operands) {
        if (is_traced(operand)) refuse();
      }
      return;
    }
    Step step{std::nullopt, {}, record.result.dtype};
    if (record.kind == Kind::map) step.op = record.op;
    for (const Value& operand : record.operands) step.operands.push_back(term(operand));
    recipe_.steps_.push_back(std::move(step));
    sources_.push_back(record.result);
  }

  void before_read(const Value& value) override {
    if (is_traced(value)) refuse();
  }

  [[nodiscard]] Term term(const Value& value) const {
    for (size_t i = 0; i < sources_.size(); ++i) {
      const Value& source = sources_[i];
      const int64_t offset = value.layout.offset - source.layout.offset;
      if (value.node == source.node && value.shape() == source.shape() &&
          value.layout.strides == source.layout.strides && offset >= 0 &&
          offset + value.dtype.itemsize() <= source.dtype.itemsize()) {
        return {std::nullopt, i, value.dtype, offset};
      }
    }
    if (is_traced(value) || !is_uniform(value)) refuse();
    const Recording unheard;
    const Value ready = computed(value);
    return {scalar(value.dtype, first_byte(ready)), 0, value.dtype, 0};
  }

  [[noreturn]] void refuse() const {
    fail<TypeError>(
        "{} must compute each element from that element and from constants, with "
        "ufuncs, where, astype and view. It cannot index, reduce, assign to part of an "
        "array, use another array, or read values.",
        recipe_.name_);
  }

 private:
  [[nodiscard]] bool is_traced(const Value& value) const {
    return std::ranges::any_of(
        sources_, [&](const Value& source) { return source.node == value.node; });
  }

  Recipe& recipe_;
  std::vector<Value> sources_;
  KeepPending keep_pending_;
};

Recipe::Recipe(std::string name, const Function& function,
               std::span<const DType> parameters, DType result)
    : name_(std::move(name)) {
  const Recording unheard;
  Tracer tracer(*this, parameters);
  const Value value = function(std::vector<Value>(tracer.sources()));
  if (value.shape() != Shape{kStandInElements}) tracer.refuse();
  if (value.dtype != result) {
    fail<TypeError>("{} must give {}, but it gave {}. End it with .astype or .view.",
                    name_, result, value.dtype);
  }
  // An operation's result is never a view of its operand.
  const bool is_new = tracer.term(value).source >= parameters.size();
  result_ = tracer.term(is_new ? value : map("copy"_op, value));
}

Value Recipe::Term::among(std::span<const Value> sources) const {
  if (constant) return *constant;
  Value value = sources[source].bitcast(dtype);
  if (value.size() != 0) value.layout.offset += offset;
  return value;
}

Value Recipe::operator()(std::span<const Value> operands) const {
  const Recording unheard;
  Shape shape = operands[0].shape();
  Device device = Device::automatic;
  for (const Value& operand : operands) {
    device = common_device(device, operand.device, name_);
    if (broadcast_with(shape, operand.shape())) continue;
    fail<ValueError>(
        "{}: operands could not be broadcast together with shapes {} {}. Counting from "
        "the last axis, lengths must be equal or 1.",
        name_, operands[0].shape(), operand.shape());
  }

  std::vector<Value> sources(operands.begin(), operands.end());
  sources.reserve(operands.size() + steps_.size());
  for (Value& source : sources) source.device = device;
  std::vector<Value> inputs;
  for (const Step& step : steps_) {
    inputs.clear();
    for (const Term& term : step.operands) inputs.push_back(term.among(sources));
    sources.push_back(step.op ? map(*step.op, inputs) : cast(inputs[0], step.dtype));
  }

  // The function may have ignored an operand.
  Value result = result_->among(sources);
  result.device = device;
  if (result.shape() == shape) return result;
  return map("copy"_op, result.view(*result.layout.broadcast(shape)));
}

}  // namespace cx
