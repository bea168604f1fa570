#include "client/cli/project_file.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <utility>

#include <fmt/format.h>
#include <toml++/toml.h>

#include "client/cli/boards.h"
#include "client/cli/flag_scopes.h"
#include "client/cli/job_specs.h"
#include "core/support/file.h"
#include "core/support/text.h"
#include "core/target/suggest.h"
#include "core/target/target.h"

namespace paddock::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kProjectFile = "paddock.toml";
constexpr std::size_t kMaxProjectBytes = std::size_t{1} << 20;
// The parser recurses once for each dot of a key, and bounds only the nesting of brackets.
constexpr std::ptrdiff_t kMaxDotsInLine = 256;

struct Entry {
  std::string key;
  const toml::node* value;
};

// The library sorts a table by its keys.
std::vector<Entry> entries_of(const toml::table& table) {
  std::vector<Entry> entries;
  for (const auto& [key, value] : table) entries.push_back({std::string(key.str()), &value});
  std::ranges::sort(entries, {}, [](const Entry& entry) {
    return std::pair(entry.value->source().begin.line, entry.value->source().begin.column);
  });
  return entries;
}

// 4e8 and 5.0 are whole numbers. But 24.000 may mean 24000, so it stays for the flag to refuse.
std::string word_of(const toml::value<double>& number) {
  const double value = number.get();
  if (value != std::floor(value)) return fmt::format("{}", value);
  const std::string ambiguous = fmt::format("{:.3f}", value);
  const std::size_t written = number.source().end.column - number.source().begin.column;
  return value < 1000 && written == ambiguous.size() ? ambiguous : fmt::format("{:.0f}", value);
}

// A value as it would be typed after its flag.
std::string word_of(const std::string& key, const toml::node& value) {
  if (const auto* text = value.as_string()) {
    if (text->get().empty()) throw bad_input("'{}' is empty", key);
    if (text->get().contains('\0')) throw bad_input("'{}' holds a NUL character", key);
    return text->get();
  }
  if (const auto* number = value.as_integer()) return std::to_string(number->get());
  if (const auto* number = value.as_floating_point()) return word_of(*number);
  if (const auto* truth = value.as_boolean()) return truth->get() ? "true" : "false";
  throw bad_input("'{}' must be one text or number", key);
}

Words list_of(const std::string& key, const toml::node& value) {
  if (!value.is_array()) return {word_of(key, value)};
  Words words;
  for (const toml::node& item : *value.as_array()) words.push_back(word_of(key, item));
  return words;
}

// A flag that takes NAME=VALUE also takes a table of them. A shape is a list inside it.
Words values_for(const JobOption& option, const Entry& entry) {
  const toml::table* table = entry.value->as_table();
  if (table == nullptr || !option.declared.form().contains('='))
    return list_of(entry.key, *entry.value);
  Words words;
  for (const auto& [name, value] : entries_of(*table)) {
    if (value->is_table()) {
      throw bad_input("'{}' holds the table '{}'", entry.key, name)
          .remedy("Put a name that has dots in quotes.");
    }
    words.push_back(fmt::format("{}={}", name, fmt::join(list_of(name, *value), ",")));
  }
  return words;
}

// A project names its targets under `targets`.
bool is_key(const JobOption& option) {
  return !option.declared.per_call() && option.name() != "target";
}

Error unknown_key(const std::string& key, Words known) {
  Command call;
  CallFlags unused;
  add_call_flags(call, unused);
  if (std::ranges::count(call.flags, "--" + key, &Flag::name) > 0) {
    return bad_input("the key '{}' belongs to one call, not to the project", key)
        .remedy(fmt::format("Give it as `paddock check --{}`.", key));
  }
  for (const JobOption& option : job_options()) {
    if (is_key(option)) known.push_back(option.name());
  }
  return bad_input("unknown key '{}'", key)
      .remedy(did_you_mean(key, known) +
              "The keys are the flags of `paddock check`, less their --.");
}

// The settings that `owner` has for one target, if any.
const toml::table* table_for(const toml::table& owner, const std::string& target) {
  const toml::table* targets = owner["targets"].as_table();
  if (targets == nullptr) return nullptr;
  for (const auto& [name, table] : *targets) {
    if (is_same_target(name.str(), target)) return table.as_table();
  }
  return nullptr;
}

class ProjectReader {
 public:
  ProjectReader(std::string path, const ProjectChoice& choice)
      : path_(std::move(path)), choice_(choice), root_(parse()) {}

  std::vector<JobFlags> jobs() const {
    // Mistakes are named even in what no model uses, such as a misspelt `models`.
    JobFlags unused;
    for (const std::string& target : targets_in(root_)) apply_with_target(root_, target, unused);
    apply_with_target(root_, "", unused);
    const toml::table* models = root_["models"].as_table();
    if (models == nullptr || models->empty()) {
      throw bad_input("{} has no table of models", path_)
          .remedy("Give each one a table, as in:\n  [models.kws]\n  file = \"kws.pt2\"");
    }

    std::vector<JobFlags> jobs;
    Words names;
    for (const Entry& model : entries_of(*models)) {
      names.push_back(model.key);
      const std::vector<JobFlags> own = at(*model.value, [&] { return jobs_of(model); });
      if (choice_.models.empty() || std::ranges::count(choice_.models, model.key) > 0) {
        jobs.insert(jobs.end(), own.begin(), own.end());
      }
    }
    for (const std::string& name : choice_.models) {
      if (std::ranges::count(names, name) > 0) continue;
      throw bad_input("{} has no model '{}'", path_, name).remedy(suggest(name, names, "models"));
    }
    refuse_idle_keys(*models);
    refuse_idle_flags(choice_.given, jobs);
    std::ranges::transform(jobs, jobs.begin(), without_idle_flags);
    return jobs;
  }

 private:
  toml::table parse() const {
    const Bytes file = read_file(path_);
    if (file.size() > kMaxProjectBytes) throw bad_input("{} is over 1 MiB", path_);
    const std::string text = decode_text(text_of(file), path_);
    for (const std::string& line : split(text, '\n')) {
      if (std::ranges::count(line, '.') <= kMaxDotsInLine) continue;
      throw bad_input("{} has a line with over {} dots", path_, kMaxDotsInLine);
    }
    try {
      return toml::parse(text);
    } catch (const toml::parse_error& error) {
      throw bad_input("the project file is not valid TOML: {}", error.description())
          .at(fmt::format("{}:{}", path_, error.source().begin.line));
    }
  }

  std::string line_of(const toml::node& node) const {
    return fmt::format("{}:{}", path_, node.source().begin.line);
  }

  template <typename Read>
  std::invoke_result_t<Read> at(const toml::node& node, Read read) const {
    try {
      return read();
    } catch (Error& error) {
      throw std::move(error).at(line_of(node));
    }
  }

  std::string from_here(const std::string& file) const {
    return fs::path(path_).parent_path() / file;
  }

  Words words_of(const JobOption& option, const Entry& entry) const {
    if (option.is_switch()) {
      if (!entry.value->is_boolean()) throw bad_input("'{}' must be true or false", entry.key);
      return entry.value->as_boolean()->get() ? Words{"true"} : Words();
    }
    if (option.field().is_repeated()) return values_for(option, entry);
    const std::string word = word_of(entry.key, *entry.value);
    return {names_file(option, word) ? from_here(word) : word};
  }

  // Sets what a table says, but for its `own_keys`, which are the caller's to read.
  void apply(const toml::table& table, JobFlags& flags, Words own_keys) const {
    own_keys.emplace_back("command");
    for (const Entry& entry : entries_of(table)) {
      at(*entry.value, [&] {
        if (entry.key == "command") {
          flags.run = one_of<bool>("command", word_of(entry.key, *entry.value),
                                   {{"run", true}, {"compile", false}});
        }
        if (std::ranges::count(own_keys, entry.key) > 0) return;
        const JobOption* option = find_job_option(entry.key);
        if (option == nullptr || !is_key(*option)) throw unknown_key(entry.key, own_keys);
        override_option(flags, *option, words_of(*option, entry));
        job_specs(flags);  // So that a bad value is blamed on its own line.
      });
    }
  }

  void apply_with_target(const toml::table& owner, const std::string& target,
                         JobFlags& flags) const {
    apply(owner, flags, {&owner == &root_ ? "models" : "file", "targets"});
    if (const auto* own = table_for(owner, target)) apply(*own, flags, {});
  }

  // `targets` is a list of names, or a table of tables.
  Words targets_in(const toml::table& owner) const {
    const toml::node* node = owner.get("targets");
    if (node == nullptr) return {};
    return at(*node, [&] {
      Words names;
      if (const toml::table* tables = node->as_table()) {
        for (const auto& [name, value] : entries_of(*tables)) {
          if (!value->is_table()) throw bad_input("the target '{}' must be a table", name);
          names.push_back(name);
        }
      } else {
        names = list_of("targets", *node);
      }
      if (names.empty()) throw bad_input("'targets' is empty");
      job_specs({.options = {{"target", names}}});  // Refuses a repeat.
      return with_all_boards(names);
    });
  }

  // A model's list replaces the project's targets, and its tables add to them. The empty name
  // stands for the default.
  Words targets_of(const toml::table& model) const {
    Words names = targets_in(root_);
    if (model.contains("targets") && !model["targets"].is_table()) names.clear();
    for (const std::string& name : targets_in(model)) {
      const auto is_it = [&](const std::string& other) { return is_same_target(name, other); };
      if (std::ranges::none_of(names, is_it)) names.push_back(name);
    }
    return names.empty() ? Words(1) : names;
  }

  // From the general to the particular, each over the last.
  JobFlags job_of(const std::string& name, const toml::table& model,
                  const std::string& target) const {
    JobFlags flags{.run = true, .model_name = name};
    apply_with_target(root_, target, flags);
    apply_with_target(model, target, flags);
    if (!model.contains("file")) throw bad_input("the model '{}' has no 'file'", name);
    flags.model = from_here(word_of("file", *model.get("file")));
    for (const auto& [option, values] : choice_.given.options) {
      if (!values.empty()) override_option(flags, *find_job_option(option), values);
    }
    flags.options["target"] = target.empty() ? Words() : Words{target};
    return flags;
  }

  std::vector<JobFlags> jobs_of(const Entry& entry) const {
    const toml::table* model = entry.value->as_table();
    if (model == nullptr || entry.key.empty()) {
      throw bad_input("the model '{}' must be a table with a name and a 'file'", entry.key);
    }
    std::vector<JobFlags> jobs;
    const Words chosen = with_all_boards(choice_.given.values("target"));
    for (const std::string& target : chosen.empty() ? targets_of(*model) : chosen) {
      jobs.push_back(job_of(entry.key, *model, target));
    }
    return jobs;
  }

  // The jobs that the command line leaves out count too, so that it may choose any of them.
  void refuse_idle_keys(const toml::table& models) const {
    std::map<const toml::table*, std::vector<JobFlags>> jobs_under;
    for (const Entry& entry : entries_of(models)) {
      const toml::table& model = *entry.value->as_table();
      Words targets = targets_of(model);
      std::ranges::copy(with_all_boards(choice_.given.values("target")),
                        std::back_inserter(targets));
      for (const std::string& target : targets) {
        const JobFlags job = job_of(entry.key, model, target);
        for (const toml::table* table :
             {&root_, table_for(root_, target), &model, table_for(model, target)}) {
          if (table != nullptr) jobs_under[table].push_back(job);
        }
      }
    }
    for (const auto& [table, jobs] : jobs_under) {
      for (const Entry& entry : entries_of(*table)) {
        const JobOption* option = find_job_option(entry.key);
        if (option == nullptr) continue;
        at(*entry.value,
           [&] { refuse_if_idle(*option, fmt::format("the key '{}'", entry.key), jobs); });
      }
    }
  }

  std::string path_;
  const ProjectChoice& choice_;
  toml::table root_;
};

}  // namespace

std::optional<std::string> find_project_file() {
  const fs::path here = fs::current_path();
  std::error_code unreadable;
  for (fs::path folder = here;; folder = folder.parent_path()) {
    if (fs::exists(folder / kProjectFile, unreadable)) {
      return (folder / kProjectFile).lexically_relative(here);
    }
    if (fs::exists(folder / ".git", unreadable) || !folder.has_relative_path()) return std::nullopt;
  }
}

std::vector<JobFlags> read_project_file(const std::string& path, const ProjectChoice& choice) {
  job_specs(choice.given);  // A mistake on the command line is not the file's.
  return ProjectReader(path, choice).jobs();
}

}  // namespace paddock::cli
