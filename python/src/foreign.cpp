#include "python/src/foreign.h"

#include "cxarray/core/counters.h"
#include "python/src/conversion.h"
#include "python/src/numpy_memory.h"

namespace cx::python {
namespace {

/// Carries the arrays of one call to NumPy, and its results back.
class Crossing {
 public:
  explicit Crossing(std::string_view caller) : caller_(caller) {}

  /// An argument with a NumPy array in place of each of ours.
  nb::object send(nb::handle argument, bool written) {
    if (!PyTuple_CheckExact(argument.ptr())) return send_one(argument, written);
    nb::list items;
    for (const nb::handle item : argument) items.append(send_one(item, written));
    return nb::tuple(items);
  }

  [[nodiscard]] nb::object receive(nb::handle result) const {
    if (!PyTuple_CheckExact(result.ptr())) return receive_one(result);
    nb::list items;
    for (const nb::handle item : result) items.append(receive_one(item));
    return nb::tuple(items);
  }

 private:
  struct Output {
    nb::handle given;
    nb::object sent;
  };

  nb::object send_one(nb::handle argument, bool written) {
    nb::object sent = nb::borrow(argument);
    if (is_array(argument)) {
      const ArrayObject& self = array_object(argument);
      device_ = common_device(device_, self.array().device(), caller_);
      if (written) require_writeable(self, caller_);
      sent =
          written ? call(numpy.asarray, {argument}) : numpy_view(self.array().read());
      if (is_scalar(self)) sent = sent[nb::tuple()];
    }
    if (written) outputs_.push_back({argument, sent});
    return sent;
  }

  [[nodiscard]] nb::object receive_one(nb::handle result) const {
    for (const auto& [given, sent] : outputs_) {
      if (result.is(sent)) return nb::borrow(given);
    }
    const bool scalar = is_instance(result, numpy.generic);
    const bool plain = scalar || result.type().is(numpy.ndarray);
    if (!plain || !find_dtype(nb::getattr(result, "dtype"))) return nb::borrow(result);
    Value value = array_of(as_ndarray(result, caller_)).read();
    value.device = device_;
    return scalar ? new_result(std::move(value)) : new_array(std::move(value));
  }

  std::string_view caller_;
  Device device_ = Device::automatic;
  std::vector<Output> outputs_;
};

}  // namespace

void count_fallback(std::string_view name) {
  if (options().forbid_fallback) {
    fail<RuntimeError>(
        "{}: cxarray cannot run this itself. Set fallback=\"allow\" to run it in "
        "NumPy, or pass it numpy.asarray(x).",
        name);
  }
  ++counters.cpu_kernels;
  ++counters.fallbacks;
  if (kernel_log.profiles > 0)
    ++kernel_log.totals[{Device::cpu, format("{} (in NumPy, untimed)", name)}].calls;
}

nb::object run_in_numpy(nb::handle ufunc, std::string_view method,
                        Arguments arguments) {
  const nb::object name = nb::getattr(ufunc, "__name__");
  const std::string_view caller = text_from(name, "__array_ufunc__", "the name");
  Crossing crossing(caller);
  // Outputs go first: sharing an array whose old value is held would copy it.
  nb::dict keywords;
  for (size_t i = 0; i < arguments.named_count(); ++i) {
    const nb::handle key = PyTuple_GET_ITEM(arguments.names, i);
    const bool written = PyUnicode_CompareWithASCIIString(key.ptr(), "out") == 0;
    keywords[key] = crossing.send(arguments.values[arguments.count + i], written);
  }
  nb::list inputs;
  for (size_t i = 0; i < arguments.count; ++i) {
    inputs.append(crossing.send(arguments.values[i], i == 0 && method == "at"));
  }
  count_fallback(caller);

  const nb::object function = nb::getattr(ufunc, str_of(method));
  const nb::tuple operands(inputs);
  return crossing.receive(trapped(
      [&] { return PyObject_Call(function.ptr(), operands.ptr(), keywords.ptr()); }));
}

nb::object compare_in_numpy(nb::handle array, nb::handle other, int relation) {
  Crossing crossing("comparison");
  const nb::object sent = crossing.send(array, false);
  return crossing.receive(
      trapped([&] { return PyObject_RichCompare(sent.ptr(), other.ptr(), relation); }));
}

}  // namespace cx::python
