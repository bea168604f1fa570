#include "options/job_options.h"

#include <algorithm>

#include <fmt/format.h>

namespace paddock {
namespace {

using google::protobuf::Message;

void collect_options(const google::protobuf::Descriptor& message, std::vector<const Field*>& path,
                     std::vector<JobOption>& options) {
  for (int i = 0; i < message.field_count(); ++i) {
    const Field& field = *message.field(i);
    path.push_back(&field);
    const auto& declarations = field.options().GetRepeatedExtension(v1::job_option);
    for (v1::OptionDeclaration declared : declarations) {
      if (declared.form().empty())
        declared.set_form(fmt::to_string(fmt::join(declared.choices(), "|")));
      if (declared.keyword().empty()) {
        declared.set_keyword(declared.name());
        std::ranges::replace(*declared.mutable_keyword(), '-', '_');
      }
      options.push_back({declared, path});
    }
    if (declarations.empty() && field.message_type() != nullptr)
      collect_options(*field.message_type(), path, options);
    path.pop_back();
  }
}

template <typename Enum>
const std::string& declared_title(Enum value) {
  const auto& descriptor = *google::protobuf::GetEnumDescriptor<Enum>()->FindValueByNumber(value);
  return descriptor.options().GetExtension(v1::title);
}

}  // namespace

bool JobOption::is_for_runs() const {
  return declared.scope() == v1::OptionDeclaration::RUNS ||
         declared.scope() == v1::OptionDeclaration::DEVICE_RUNS;
}

Message& JobOption::owner_in(v1::JobSpec& spec) const {
  Message* owner = &spec;
  for (std::size_t i = 0; i + 1 < path.size(); ++i)
    owner = owner->GetReflection()->MutableMessage(owner, path[i]);
  return *owner;
}

const std::vector<JobOption>& job_options() {
  static const std::vector<JobOption> kOptions = [] {
    std::vector<JobOption> options;
    std::vector<const Field*> path;
    collect_options(*v1::JobSpec::descriptor(), path, options);
    std::ranges::stable_sort(options, {},
                             [](const JobOption& option) { return option.declared.group(); });
    return options;
  }();
  return kOptions;
}

const JobOption* find_job_option(std::string_view name) {
  const auto found = std::ranges::find(job_options(), name, &JobOption::name);
  return found == job_options().end() ? nullptr : &*found;
}

const std::string& title_of(v1::OptionDeclaration::Group group) { return declared_title(group); }
const std::string& title_of(v1::OptionDeclaration::Scope scope) { return declared_title(scope); }

bool is_in_scope(const TargetKind& kind, v1::OptionDeclaration::Scope scope) {
  switch (scope) {
    case v1::OptionDeclaration::DEVICE_TARGETS:
    case v1::OptionDeclaration::DEVICE_RUNS: return kind.runtime != Runtime::None;
    case v1::OptionDeclaration::VELA_TARGETS: return kind.takes_vela_options;
    case v1::OptionDeclaration::TOSA_TARGETS: return kind.takes_tosa_dev_mode;
    default: return true;
  }
}

void for_each_field(const Message& message,
                    const std::function<void(const Message& owner, const Field& field)>& visit) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const Field*> fields;
  reflection.ListFields(message, &fields);
  for (const Field* field : fields) {
    visit(message, *field);
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) {
      for_each_field(reflection.GetMessage(message, field), visit);
      continue;
    }
    for (int i = 0; i < reflection.FieldSize(message, field); ++i)
      for_each_field(reflection.GetRepeatedMessage(message, field, i), visit);
  }
}

bool has_unknown_enum_value(const Message& message) {
  bool found = false;
  for_each_field(message, [&](const Message& owner, const Field& field) {
    if (field.enum_type() == nullptr) return;
    const google::protobuf::Reflection& reflection = *owner.GetReflection();
    const int count = field.is_repeated() ? reflection.FieldSize(owner, &field) : 1;
    for (int i = 0; i < count; ++i) {
      const int number = field.is_repeated() ? reflection.GetRepeatedEnumValue(owner, &field, i)
                                             : reflection.GetEnumValue(owner, &field);
      if (field.enum_type()->FindValueByNumber(number) == nullptr) found = true;
    }
  });
  return found;
}

}  // namespace paddock
