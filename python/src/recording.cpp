// The recording hook, for Python: a Recorder that calls back, and the Tape.

#include <bit>
#include <thread>

#include "cxarray/ops/op.h"
#include "cxarray/runtime/tape.h"
#include "python/src/conversion.h"
#include "python/src/parts.h"

namespace cx::python {
namespace {

/// How many callbacks this thread is inside.
thread_local int callback_depth = 0;

const char* name_of(Kind kind) {
  constexpr const char* kNames[] = {
      "input",  "iota",   "map",    "cast", "gather",  "roll",
      "reduce", "matmul", "scan",   "sort", "argsort", "recurrence",
      "fft",    "linalg", "custom", "join", "update"};
  static_assert(std::size(kNames) == size_t(Kind::update) + 1);
  return kNames[size_t(kind)];
}

class CallbackRecorder final : public Recorder {
 public:
  explicit CallbackRecorder(nb::object callback) : callback(std::move(callback)) {}

  void record(const Record& record) override {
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
    // Nothing may read an update before it has run, so it shows only what it writes.
    const bool writes = record.kind == Kind::update;
    nb::list operands;
    for (const Value& operand : writes ? record.operands.first(1) : record.operands) {
      operands.append(show(operand));
    }
    nb::object op = nb::none();
    if (record.kind == Kind::map || record.kind == Kind::reduce ||
        record.kind == Kind::scan) {
      op = nb::str(info(record.op).name.data(), info(record.op).name.size());
    }
    const nb::object result = show(writes ? record.operands[0] : record.result);

    struct Inside {
      Inside() { ++callback_depth; }
      ~Inside() { --callback_depth; }
    } const inside;
    call(callback, {nb::str(name_of(record.kind)), op, nb::tuple(operands), result});
  }

  nb::object callback;
};

/// A recorder that Python may start, stop and drop in any order and on any thread.
///
/// The core keeps a bare pointer to it in a list for each thread, so it owns itself
/// while it runs, and stops only where that list can be reached.
template <typename Listener>
struct Session {
  template <typename... Args>
  explicit Session(Args... args) : listener(std::move(args)...) {}

  void start() {
    if (running) fail<RuntimeError>("start: this recorder is running already.");
    listener.start();
    running = true;
    thread = std::this_thread::get_id();
    depth = callback_depth;
    nb::find(this).inc_ref();
  }

  void stop() {
    if (!running) return;
    if (thread != std::this_thread::get_id() || depth != callback_depth ||
        !Recorder::listening()) {
      fail<RuntimeError>(
          "stop: a recorder must stop on the thread that started it, and not in the "
          "middle of an operation.");
    }
    listener.stop();
    running = false;
    nb::find(this).dec_ref();
  }

  Listener listener;
  bool running = false;
  std::thread::id thread;
  int depth = 0;
};

using RecorderSession = Session<CallbackRecorder>;
using TapeSession = Session<Tape>;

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

nb::object watch(TapeSession& self, nb::handle argument) {
  return new_array(self.listener.watch(array_argument(argument, "watch").array.read()));
}

nb::list vjp(const TapeSession& self, nb::handle result, nb::handle cotangent) {
  if (self.running) fail<RuntimeError>("vjp: stop the tape first.");
  const Array& output = array_argument(result, "vjp").array;
  const Value seed = value_as(cotangent, output.dtype(), "vjp");
  const auto layout = seed.layout.broadcast(output.shape());
  if (!layout) {
    fail<ValueError>("vjp: the cotangent has shape {}, but the result has shape {}.",
                     seed.shape(), output.shape());
  }
  nb::list cotangents;
  for (Value& value : self.listener.vjp(output.read(), seed.view(*layout))) {
    cotangents.append(new_array(std::move(value)));
  }
  return cotangents;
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
  nb::class_<TapeSession>(module, "Tape", nb::is_final())
      .def(nb::init<>())
      .def("watch", watch)
      .def("start", &TapeSession::start)
      .def("stop", &TapeSession::stop)
      .def("vjp", vjp);
}

}  // namespace cx::python
