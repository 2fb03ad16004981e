// The recording hook, for Python: a Recorder that calls back.

#include <bit>

#include "cxarray/ops/op.h"
#include "python/src/conversion.h"
#include "python/src/parts.h"
#include "python/src/session.h"

namespace cx::python {
namespace {

const char* name_of(Kind kind) {
  constexpr const char* kNames[] = {
      "input",      "iota",   "map",    "cast",   "gather",  "roll",
      "reduce",     "matmul", "scan",   "sort",   "argsort", "argreduce",
      "recurrence", "fft",    "linalg", "custom", "join",    "update"};
  static_assert(std::size(kNames) == size_t(Kind::update) + 1);
  return kNames[size_t(kind)];
}

/// Python would let another thread run in the middle of the write, and one of the two
/// threads' writes would then be lost. None of these does arithmetic.
bool may_be_part_of_write(const Record& record) {
  return record.kind == Kind::update ||
         (record.kind == Kind::map &&
          (record.op == "copy"_op || record.op == "where"_op));
}

class CallbackRecorder final : public Recorder {
 public:
  explicit CallbackRecorder(nb::object callback) : callback(std::move(callback)) {}

  void record(const Record& record) override {
    if (may_be_part_of_write(record)) return;
    const auto show = [&](Value value) {
      const Recording unheard;
      if (record.kind == Kind::scan) {
        // The callback is told no axis, so it sees the scanned one first.
        Order order = c_order(value.ndim());
        std::swap(order[0], order[std::countr_zero(record.axes)]);
        value.layout = value.layout.permuted(order);
      }
      return wrap(Array(std::move(value)), Access::frozen);
    };
    nb::list operands;
    for (const Value& operand : record.operands) operands.append(show(operand));
    nb::object op = nb::none();
    if (record.kind == Kind::map || record.kind == Kind::reduce ||
        record.kind == Kind::scan) {
      op = str_of(info(record.op).name);
    }
    const nb::object result = show(record.result);

    struct Inside {
      Inside() { ++callback_depth; }
      ~Inside() { --callback_depth; }
    } const inside;
    call(callback, {nb::str(name_of(record.kind)), op, nb::tuple(operands), result});
  }

  nb::object callback;
};

using RecorderSession = Session<CallbackRecorder>;

/// The callback is often a method of the recorder's owner, which makes a cycle.
int visit_callback(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  if (nb::inst_ready(self)) {
    Py_VISIT(nb::inst_ptr<RecorderSession>(self)->listener.callback.ptr());
  }
  return 0;
}

int clear_callback(PyObject* self) {
  if (nb::inst_ready(self))
    nb::inst_ptr<RecorderSession>(self)->listener.callback = nb::none();
  return 0;
}

}  // namespace

void define_recording(nb::module_& module) {
  static PyType_Slot slots[] = {
      {Py_tp_traverse, reinterpret_cast<void*>(visit_callback)},
      {Py_tp_clear, reinterpret_cast<void*>(clear_callback)},
      {}};
  nb::class_<RecorderSession>(module, "Recorder", nb::type_slots(slots), nb::is_final())
      .def(nb::init<nb::callable>(), nb::arg("callback"))
      .def("start", &RecorderSession::start)
      .def("stop", &RecorderSession::stop);
}

}  // namespace cx::python
