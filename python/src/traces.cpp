// The traces from which cxarray._transforms makes `grad`, `jvp` and `vmap`.

#include "python/src/traces.h"

#include "cxarray/runtime/trace/batch.h"
#include "cxarray/runtime/trace/tangents.h"
#include "cxarray/runtime/trace/tape.h"
#include "python/src/conversion.h"
#include "python/src/parts.h"
#include "python/src/session.h"

namespace cx::python {
namespace {

constexpr std::string_view kCaller = "trace";

Value value_of(nb::handle array) {
  // nanobind's functions are not `guarded`, and would see the shapes of an outer call.
  const OpenCall open;
  return array_argument(array, kCaller).array().read();
}

std::vector<Value> values_of(nb::handle arrays) {
  std::vector<Value> values;
  for (const nb::handle array : arrays) values.push_back(value_of(array));
  return values;
}

/// A read-only array, which copies nothing even if the value is a view.
nb::object shown(const std::optional<Value>& value) {
  return value ? wrap(Array::sharing(*value), Access::frozen) : nb::none();
}

nb::list shown_each(const auto& values) {
  nb::list arrays;
  for (const auto& value : values) arrays.append(shown(value));
  return arrays;
}

/// A value that broadcasts to the shape of `like`.
Value fitted(nb::handle array, const Value& like) {
  Value value = value_of(array);
  Shape shape = like.shape();
  if (!broadcast_with(shape, value.shape()) || shape != like.shape()) {
    fail<ValueError>("A derivative has shape {}, but its array has shape {}.",
                     value.shape(), like.shape());
  }
  return value;
}

void require_count(size_t have, size_t want) {
  if (have != want) fail<ValueError>("trace: expected {} items, got {}.", want, have);
}

class PythonRule final : public Rule {
 public:
  PythonRule(nb::object pull_back, nb::object apply, size_t results)
      : pull_back_(std::move(pull_back)), apply_(std::move(apply)), results_(results) {
    repeats = !apply_.is_none();
  }

  Cotangents pull_back(std::span<const Value> operands, std::span<const Value> results,
                       const Cotangents& cotangents) const override {
    const nb::list terms(call(pull_back_, {shown_each(operands), shown_each(results),
                                           shown_each(cotangents)}));
    require_count(terms.size(), operands.size());
    Cotangents values(operands.size());
    for (size_t i = 0; i < values.size(); ++i) {
      if (!terms[i].is_none()) values[i] = fitted(terms[i], operands[i]);
    }
    return values;
  }

  std::vector<Value> apply(std::span<const Value> operands) const override {
    std::vector<Value> values = values_of(call(apply_, {shown_each(operands)}));
    require_count(values.size(), results_);
    return values;
  }

 private:
  nb::object pull_back_;
  nb::object apply_;
  size_t results_;
};

nb::list add_rule(Session<Tape>& self, nb::handle operands, nb::handle results,
                  nb::handle needs, nb::object pull_back, nb::object apply) {
  const std::vector<Value> inputs = values_of(operands);
  std::vector<Value> outputs = values_of(results);
  const auto rule = std::make_shared<PythonRule>(pull_back, apply, outputs.size());
  for (const nb::handle each : needs) rule->needs.push_back(is_true(each));
  require_count(rule->needs.size(), inputs.size() + outputs.size());
  outputs = self.listener.add(rule, inputs, outputs);
  nb::list arrays;
  for (Value& value : outputs) arrays.append(new_array(std::move(value)));
  return arrays;
}

nb::list vjp(Session<Tape>& self, nb::handle results, const nb::list& cotangents,
             bool last) {
  if (self.running) fail<RuntimeError>("vjp: stop the tape first.");
  const std::vector<Value> outputs = values_of(results);
  require_count(cotangents.size(), outputs.size());
  std::vector<Value> seeds;
  for (const Value& output : outputs)
    seeds.push_back(fitted(cotangents[seeds.size()], output));
  nb::list arrays;
  for (std::optional<Value>& value : self.listener.vjp(outputs, seeds, last))
    arrays.append(value ? new_array(*std::move(value)) : nb::none());
  return arrays;
}

template <typename T>
nb::class_<Session<T>> define_trace(nb::module_& module, const char* name) {
  using Self = Session<T>;
  return nb::class_<Self>(module, name, nb::is_final())
      .def("start", &Self::start)
      .def("stop", &Self::stop)
      .def("follows", [](const Self& self,
                         nb::handle x) { return self.listener.follows(value_of(x)); })
      .def_prop_rw(
          "hearing", [](const Self& self) { return self.listener.hearing; },
          [](Self& self, Trace::Hearing hearing) { self.listener.hearing = hearing; });
}

bool is_traced(nb::handle object) {
  return is_array(object) && Trace::any_follows(array_of(object).read());
}

nb::object any_traced(Arguments arguments) { return nb::bool_(has_traced(arguments)); }

}  // namespace

bool has_traced(Arguments arguments) {
  if (!Recorder::listening()) return false;
  for (const nb::handle argument :
       std::span(arguments.values, arguments.total_count())) {
    if (is_traced(argument)) return true;
    if (!is_list(argument)) continue;
    for (const nb::handle item : argument) {
      if (is_traced(item)) return true;
    }
  }
  return false;
}

nb::object call_rule(const char* name, Arguments arguments) {
  return forward(nb::module_::import_("cxarray._transforms.rules").attr(name),
                 arguments);
}

void define_traces(nb::module_& module) {
  nb::enum_<Trace::Hearing>(module, "Hearing")
      .value("all", Trace::Hearing::all)
      .value("nothing", Trace::Hearing::nothing)
      .value("refuses", Trace::Hearing::refuses);
  define<any_traced>(module, "is_traced",
                     "Tell whether a trace follows any of the arrays.");

  module.def("whole_batch", [](nb::handle x) {
    return is_traced(x) ? shown(Batch::whole(value_of(x))) : nb::borrow(x);
  });

  using TapeSession = Session<Tape>;
  define_trace<Tape>(module, "Tape")
      .def(nb::init<>())
      .def("watch",
           [](TapeSession& self, nb::handle x) {
             return new_array(self.listener.watch(value_of(x)));
           })
      .def("add", add_rule, nb::arg(), nb::arg(), nb::arg(), nb::arg(),
           nb::arg().none())
      .def("open_region", [](TapeSession& self) { self.listener.open_region(); })
      .def("close_region", [](TapeSession& self) { self.listener.close_region(); })
      .def("vjp", vjp);

  using TangentsSession = Session<Tangents>;
  define_trace<Tangents>(module, "Tangents")
      .def(nb::init<>())
      .def("watch",
           [](TangentsSession& self, nb::handle x, nb::handle tangent) {
             const Value primal = value_of(x);
             return new_array(self.listener.watch(primal, fitted(tangent, primal)));
           })
      .def("adopt",
           [](TangentsSession& self, nb::handle x, nb::handle tangent) {
             const Value primal = value_of(x);
             return new_array(self.listener.adopt(primal, fitted(tangent, primal)));
           })
      .def("tangent_of", [](const TangentsSession& self, nb::handle x) {
        return shown(self.listener.tangent_of(value_of(x)));
      });

  using BatchSession = Session<Batch>;
  define_trace<Batch>(module, "Batch")
      .def(nb::init<int64_t>())
      .def("watch",
           [](BatchSession& self, nb::handle x) {
             return new_array(self.listener.watch(value_of(x)));
           })
      .def("gathered", [](const BatchSession& self, nb::handle x) {
        return shown(self.listener.gathered(value_of(x)));
      });
}

}  // namespace cx::python
