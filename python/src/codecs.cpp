// Dtypes that are defined in Python: the narrow floats, and the user's own.

#include <memory>

#include "cxarray/graph/codec.h"
#include "cxarray/graph/elementwise.h"
#include "cxarray/runtime/recipe.h"
#include "python/src/conversion.h"
#include "python/src/parts.h"

namespace cx::python {
namespace {

constexpr std::string_view kCaller = "register_dtype";

Type machine_type(nb::handle argument) {
  const DType dtype = dtype_from(argument, kCaller);
  if (dtype.codec()) fail<TypeError>("{}: {} is no machine type.", kCaller, dtype);
  return dtype.storage();
}

/// `function` takes a tuple of read-only arrays.
Recipe trace(const std::string& name, nb::handle function,
             const std::vector<DType>& parameters, DType result) {
  const auto run = [&](std::span<const Value> operands) {
    nb::list arrays;
    for (const Value& operand : operands) {
      arrays.append(wrap(Array(operand), Access::frozen));
    }
    const nb::object made = call(function, {nb::tuple(arrays)});
    if (!is_array(made)) {
      fail<TypeError>("{} must give a cxarray array, but it gave {}.", name,
                      class_name(made));
    }
    return array_of(made).read();
  };
  return Recipe(name, run, parameters, result);
}

/// The items of a dict, which the functions in it then cannot change.
nb::list items_of(nb::handle dict) {
  return nb::borrow<nb::list>(checked(PyDict_Items(dict.ptr())));
}

/// The types of a codec, and the tracing of its functions.
struct Signatures {
  std::string name;
  Type storage;
  Type compute;

  [[nodiscard]] auto decoder(nb::handle function) const {
    return [recipe = trace(format("decode of {}", name), function, {storage}, compute)](
               const Value& bits) { return recipe({&bits, 1}); };
  }

  /// `functions` has one for the compute type, which serves the types that have none.
  [[nodiscard]] auto encoder(nb::handle functions) const {
    std::map<Type, Recipe> recipes;
    for (const nb::handle item : items_of(functions)) {
      const Type from = machine_type(item[0]);
      recipes.emplace(from,
                      trace(format("encode of {}", name), item[1], {from}, storage));
    }
    if (!recipes.contains(compute)) {
      fail<ValueError>("{}: nothing encodes {}.", kCaller, DType(compute));
    }
    return [recipes = std::move(recipes), usual = compute](const Value& number) {
      const Type from = number.dtype.storage();
      const Value source = recipes.contains(from) ? number : cast(number, usual);
      return recipes.at(source.dtype.storage())({&source, 1});
    };
  }

  [[nodiscard]] Type type_of(Role role) const {
    const bool own = role == Role::same || (role == Role::real && !is_complex(compute));
    return own ? storage : type_in(role, compute);
  }

  [[nodiscard]] Recipe own_op(const OpInfo& row, nb::handle function) const {
    std::vector<DType> parameters;
    for (size_t i = 0; i < row.arity; ++i)
      parameters.push_back(type_of(row.operands[i]));
    return trace(format("{} of {}", row.name, name), function, parameters,
                 type_of(row.result));
  }
};

nb::object define_dtype(Arguments arguments) {
  const auto [argument, storage, compute, decode, encoders, ops, only_own_ops, part,
              rules] =
      arguments.match(kCaller,
                      {"dtype", "storage", "compute", "decode", "encoders", "ops",
                       "only_own_ops", "part", "rules"},
                      9);
  const nb::object object = call(numpy.dtype, {argument});
  const Signatures types{nb::str(object).c_str(), machine_type(storage),
                         machine_type(compute)};
  auto codec = std::make_unique<Codec>();
  codec->only_own_ops = is_true(only_own_ops);
  codec->part = optional_dtype_from(part, kCaller);
  const int64_t itemsize = size_of(types.storage);
  if (nb::cast<int64_t>(object.attr("itemsize")) != itemsize ||
      is_true(object.attr("hasobject")) ||
      (codec->part && 2 * codec->part->itemsize() != itemsize)) {
    fail<ValueError>("{}: the elements of {} are not the {} plain bytes of {}.",
                     kCaller, types.name, itemsize, DType(types.storage));
  }

  codec->decode = types.decoder(decode);
  codec->encode = types.encoder(encoders);
  for (const nb::handle item : items_of(ops)) {
    const std::optional<Op> op = find_op(text_from(item[0], kCaller, "an op's name"));
    if (!op)
      fail<ValueError>("{}: there is no op named {}.", kCaller, repr_of(item[0]));
    codec->own_ops[*op] = types.own_op(info(*op), item[1]);
  }

  // Another thread, or one of the functions, may have got there first.
  if (find_known_dtype(object)) return nb::bool_(false);
  register_dtype(
      DType::define(types.name, types.storage, types.compute, *codec.release()), object,
      given(rules) ? rules : nb::handle());
  return nb::bool_(true);
}

nb::object describe_dtype(Arguments arguments) {
  const auto [object] = arguments.match("describe_dtype", {"dtype"}, 1);
  const std::optional<DType> dtype = find_dtype(object);
  if (!dtype) return nb::none();
  const nb::handle rules = rules_of(*dtype);
  return nb::make_tuple(dtype_object(dtype->compute()),
                        rules.is_valid() ? rules : nb::handle(Py_None));
}

}  // namespace

void define_codecs(nb::module_& module) {
  define<define_dtype>(module, "define_dtype", "Add a dtype, unless it is there.");
  define<describe_dtype>(module, "describe_dtype",
                         "Give a dtype's compute dtype and its rules.");
}

}  // namespace cx::python
