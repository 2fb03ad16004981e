#include "python/src/loops.h"

namespace cx::python {
namespace {

constexpr int kAbsent = -1;
/// Stands where the question of a call has its casting rule.
constexpr int kReduction = -2;

int id_of(std::optional<DType> dtype) { return dtype ? dtype->id() : kAbsent; }

nb::handle object_of(std::optional<DType> dtype) {
  return dtype ? dtype_object(*dtype) : Py_None;
}

/// What `resolve_dtypes` takes for an operand: a dtype, or the type of a Python number.
nb::handle promotion_type(const Operand& operand) {
  if (operand.is_weak()) return operand.object().type();
  return dtype_object(operand.array().dtype());
}

/// The rules of the first user's dtype in a tuple, or null.
nb::handle rules_among(nb::handle dtypes) {
  if (!PyTuple_Check(dtypes.ptr())) return {};
  for (const nb::handle item : dtypes) {
    const std::optional<DType> dtype = find_known_dtype(item);
    if (dtype && rules_of(*dtype).is_valid()) return rules_of(*dtype);
  }
  return {};
}

}  // namespace

Loops::Loops(std::string_view name, nb::handle ufunc)
    : name_(name), ufunc_(ufunc), results_(nb::cast<size_t>(ufunc.attr("nout"))) {}

const Loop& Loops::find(std::span<const Operand> operands, std::optional<DType> dtype,
                        Casting casting) {
  Question question{int(casting), id_of(dtype)};
  for (size_t i = 0; i < operands.size(); ++i) question[2 + i] = operands[i].key();
  if (const auto found = answers_.find(question); found != answers_.end()) {
    return *found->second;
  }
  nb::list signature;
  for (size_t i = 0; i < operands.size(); ++i) signature.append(nb::none());
  for (size_t i = 0; i < results_; ++i) signature.append(object_of(dtype));
  const Loop& loop = find_matching(operands, nb::tuple(signature), casting);
  answers_[question] = &loop;
  return loop;
}

const Loop& Loops::find_matching(std::span<const Operand> operands,
                                 nb::handle signature, Casting casting) {
  nb::list dtypes;
  for (const Operand& operand : operands) dtypes.append(promotion_type(operand));
  for (size_t i = 0; i < results_; ++i) dtypes.append(nb::none());
  return ask_numpy(nb::tuple(dtypes), signature, casting, false);
}

const Loop& Loops::find_reduction(DType elements, std::optional<DType> dtype,
                                  std::optional<DType> out) {
  const Question question{kReduction, id_of(dtype), id_of(out), elements.id()};
  if (const auto found = answers_.find(question); found != answers_.end()) {
    return *found->second;
  }
  const Loop& loop = ask_numpy(
      nb::make_tuple(object_of(out), dtype_object(elements), nb::none()),
      nb::make_tuple(object_of(dtype), nb::none(), nb::none()), Casting::unsafe, true);
  answers_[question] = &loop;
  return loop;
}

const Loop& Loops::fill_table(std::span<const Operand> operands) {
  const Loop& loop = find(operands, std::nullopt, Casting::same_kind);
  width_ = Operand::kFirstDType + dtype_id_limit();
  size_t size = 1;
  size_t index = 0;
  for (const Operand& operand : operands) {
    size *= width_;
    index = index * width_ + operand.key();
  }
  if (table_.size() != size) table_.assign(size, nullptr);
  table_[index] = &loop;
  return loop;
}

const Loop& Loops::ask_numpy(nb::handle dtypes, nb::handle signature, Casting casting,
                             bool reduction) {
  // NumPy 2.4 crashes on "equiv" with a Python number. In native byte order it is "no".
  if (casting == Casting::equiv) casting = Casting::no;
  nb::handle rules = rules_among(dtypes);
  if (!rules.is_valid()) rules = rules_among(signature);
  const nb::str rule(name_of(casting));
  const nb::object answer =
      rules.is_valid() ? call(nb::getattr(rules, "resolve_dtypes"),
                              {ufunc_, dtypes, signature, rule, nb::bool_(reduction)})
                       : call(nb::getattr(ufunc_, "resolve_dtypes"),
                              {dtypes, signature, rule, nb::bool_(reduction)},
                              nb::make_tuple("signature", "casting", "reduction"));
  Loop loop;
  for (const nb::handle dtype : answer) loop.push_back(dtype_from(dtype, name_));
  const auto found = std::find(loops_.begin(), loops_.end(), loop);
  return found != loops_.end() ? *found : loops_.emplace_back(std::move(loop));
}

}  // namespace cx::python
