#include "rewrite.h"

#include "system.h"

namespace metal_sim {
namespace {

bool is_keyword_only_in_opencl(const Token& token) {
  return token.is_any({"global", "local", "generic", "read_only", "write_only",
                       "read_write", "pipe", "vec_step", "sampler_t", "event_t",
                       "queue_t", "atomic_long", "atomic_ulong", "atomic_half",
                       "atomic_flag"});
}

class Rewriter {
 public:
  Rewriter(const Tokens& tokens, Context& context)
      : tokens_(tokens), context_(context), edits_(tokens.size() + 1) {
    for (int i = 0; i < tokens.size(); ++i) edit_token(i);
  }

  void edit(const Declaration& declaration) {
    if (declaration.kind == Declaration::instantiation) {
      edit_instantiation(declaration);
    } else if (declaration.is_kernel && declaration.body) {
      edit_kernel(declaration);
    }
  }

  std::string text() const {
    std::string text;
    int line = -1;
    for (int i = 0; i < tokens_.size(); ++i) {
      const int ahead = tokens_[i].line - line;
      if (line < 0 || ahead < 0) {
        text += concat("\n#line ", tokens_[i].line, " \"", kSourceName, "\"\n");
      } else {
        text.append(ahead, '\n');
      }
      line = tokens_[i].line;
      write(i, text);
      text += edits_[i].declarations;
    }
    return text + "\n";
  }

 private:
  struct Edit {
    bool is_removed = false;
    std::string before;
    std::string after;
    std::string declarations;  ///< To follow the one that this token ends.
  };

  void write(int i, std::string& text) const {
    if (tokens_[i].follows_space || edits_[i].is_removed) text += ' ';
    text += edits_[i].before;
    if (!edits_[i].is_removed) text += tokens_[i].text;
    text += edits_[i].after;
  }

  std::string spell(Range range) const {
    std::string text;
    for (int i = range.begin; i < range.end; ++i) write(i, text);
    return text;
  }

  void edit_token(int i) {
    if (tokens_.starts_attribute(i)) {
      for (int j = i; j <= tokens_.partner(i); ++j) edits_[j].is_removed = true;
    } else if (tokens_[i] == "kernel") {
      edits_[i].is_removed = true;
    } else if (is_keyword_only_in_opencl(tokens_[i])) {
      edits_[i].after.insert(0, "_in_msl");
    } else if (tokens_[i] == "decltype" && tokens_[i + 3] == ")" &&
               tokens_[i + 2] != "auto") {
      edits_[i].before += " ::__sim::AsDeclared<";
      edits_[i + 3].after += ">";
    } else if (tokens_[i] == "?") {
      edit_conditional(i);
    }
  }

  /// OpenCL finds no common type for a struct in a variable and one that a call
  /// returns, as only the first has an address space. So copy the variable.
  void edit_conditional(int question) {
    int colon = question + 1;
    for (int nested = 0; colon < tokens_.size(); colon = tokens_.skip(colon)) {
      nested += tokens_[colon] == "?";
      if (tokens_[colon] == ":" && nested-- == 0) break;
    }
    for (const int begin : {question + 1, colon + 1}) {
      const int end = end_of_variable(begin);
      if (end == begin || !tokens_[end].is_any({":", ",", ";", ")", "]", "}"}))
        continue;
      edits_[begin].before += " SIM_COPY(";
      edits_[end - 1].after += ")";
    }
  }

  /// Of an expression such as `*p`, `(a)` or `a::b.c[i]`, or `begin` if it is none.
  int end_of_variable(int begin) const {
    int i = begin + (tokens_[begin] == "*");
    if (tokens_[i] == "(" && end_of_variable(i + 1) == tokens_.partner(i)) {
      i = tokens_.skip(i);
    } else if (tokens_[i++].kind != Token::word) {
      return begin;
    }
    while (tokens_[i].is_any({".", "->", "::", "["})) {
      i = tokens_[i] == "[" ? tokens_.skip(i) : i + 2;
    }
    return i;
  }

  void edit_kernel(const Declaration& kernel) {
    int variables = 0;
    for (const Range statement : threadgroup_variables(tokens_, *kernel.body)) {
      edit_threadgroup_variables(statement, variables);
    }
    const auto parameters = kernel_parameters(tokens_, *kernel.parameters);
    const Range name{kernel.head.end - 1, kernel.head.end};
    if (kernel.is_template) {
      context_.kernel_templates[std::string(tokens_[name.begin].text)] = parameters;
    } else {
      add_entry(kernel, name, parameters);
    }
  }

  /// `threadgroup T a[N];` declares a type, then a reference to the executor's memory.
  void edit_threadgroup_variables(Range statement, int& count) {
    edits_[statement.begin].before += "typedef ";
    for (const Range declarator : tokens_.split(statement)) {
      int name = declarator.end - 1;
      while (tokens_[name] == "]") name = tokens_.partner(name) - 1;
      const std::string variable = spell({name, name + 1});
      const std::string type = concat("__sim_variable", count);
      edits_[name] = {true, type, "", ""};
      edits_[statement.end].after +=
          concat(" ", type, "&", variable, " = *(", type, "*)sim_hook_variable(", count,
                 ", sizeof(", type, "));");
      ++count;
    }
  }

  void edit_instantiation(const Declaration& instantiation) {
    int word = instantiation.head.end - 1;
    if (tokens_[word] == ">") word = tokens_.opening_angle(word) - 1;
    const auto found = context_.kernel_templates.find(tokens_[word].text);
    if (found == context_.kernel_templates.end()) return;
    while (tokens_[word - 1] == "::" && tokens_[word - 2].kind == Token::word)
      word -= 2;
    add_entry(instantiation, {word, instantiation.head.end}, found->second);
  }

  std::string host_name(const Declaration& kernel, Range name) const {
    for (const Attribute& attribute : attributes_in(tokens_, kernel.head)) {
      if (attribute.name != "host_name") continue;
      std::string joined;
      for (int i = attribute.arguments.begin; i < attribute.arguments.end; ++i) {
        joined += tokens_[i].text.substr(1, tokens_[i].text.size() - 2);
      }
      return joined;
    }
    if (kernel.kind == Declaration::instantiation) {
      refuse(tokens_[name.begin].line, "an instantiated kernel needs a host_name");
    }
    return std::string(tokens_[name.begin].text);
  }

  void add_entry(const Declaration& kernel, Range function,
                 const std::vector<KernelParameter>& parameters) {
    const std::string name = host_name(kernel, function);
    const std::string signature = "__sim_signature_" + name;
    std::string text =
        kernel.parameters
            ? concat(" typedef void ", signature, "(", spell(*kernel.parameters), ");")
            : concat(" typedef decltype(", spell(function), ") ", signature, ";");
    std::string arguments;
    std::string records;
    std::string dimensions;
    for (size_t i = 0; i < parameters.size(); ++i) {
      const KernelParameter& parameter = parameters[i];
      const std::string type = concat("__sim::ParameterOf<", i, ", ", signature, ">");
      arguments += i > 0 ? ", " : "";
      if (parameter.slot) {
        const std::string buffer = "__sim::Buffer<" + type + ">::";
        arguments += concat(parameter.is_reference ? "*(" : "(", buffer,
                            "Pointer)__sim_buffers[", *parameter.slot, "]");
        records += concat("{\"", parameter.name.substr(0, 63), "\", ", *parameter.slot,
                          ", ", buffer, "access, ", parameter.is_reference, ", ",
                          buffer, "size, ", buffer, "alignment}, ");
        continue;
      }
      arguments += concat("__sim::Position<", type, ">::from(__sim_positions + ",
                          3 * *parameter.position, ")");
      const std::string lanes = "int(__sim::Lanes<" + type + ">::count)";
      if (*parameter.position >= kFirstScalarPosition) {
        text += concat(" static_assert(", lanes, " == 1, \"", parameter.name,
                       " must be a scalar\");");
      } else if (dimensions.empty()) {
        dimensions = lanes;
      } else {
        text += concat(" static_assert(", lanes, " == ", dimensions,
                       ", \"positions and sizes must have as many dimensions\");");
      }
    }
    edits_[kernel.end - 1].declarations = concat(
        text, " extern \"C\" void ", kEntryPrefix, name,
        "(const ulong* __sim_buffers, const uint* __sim_positions) { ", spell(function),
        "(", arguments, "); }", " extern \"C\" constant __sim::BufferRecord ",
        kBuffersPrefix, name, "[] = {", records, "{\"\", -1}};");
  }

  const Tokens& tokens_;
  Context& context_;
  std::vector<Edit> edits_;  ///< One for each token, and one for the end.
};

}  // namespace

std::string translate(const Tokens& tokens, Context& context) {
  const std::vector<Declaration> declarations = outline(tokens);
  lint(tokens, declarations, context.types);
  Rewriter rewriter(tokens, context);
  for (const Declaration& declaration : declarations) rewriter.edit(declaration);
  return rewriter.text();
}

}  // namespace metal_sim
