#include "client/cli/completion.h"

#include <algorithm>
#include <memory>
#include <span>

#include "client/cli/terminal.h"
#include "core/target/target.h"

namespace paddock::cli {
namespace {

constexpr std::string_view kBashScript = R"sh(_paddock() {
  mapfile -t COMPREPLY < <(paddock __complete "${COMP_WORDS[@]:1:COMP_CWORD}")
  if [[ ${COMPREPLY[0]-} == *= ]]; then compopt -o nospace 2>/dev/null; fi
}
complete -o default -F _paddock paddock
)sh";

constexpr std::string_view kZshScript = R"sh(_paddock() {
  local -a found=(${(f)"$(paddock __complete "${(@)words[2,CURRENT]}")"})
  if (( ! $#found )); then _files
  elif [[ $found[1] == *= ]]; then compadd -S '' -a found
  else compadd -a found
  fi
}
compdef _paddock paddock
)sh";

constexpr std::string_view kFishScript = R"sh(function __paddock_words
    set -l current (commandline -ct)
    paddock __complete (commandline -opc)[2..] "$current" | string match -r '.+'
end
complete -c paddock -n '__paddock_words >/dev/null' -f -a '(__paddock_words)'
)sh";

Words values_of(const Flag& flag) {
  if (flag.form.starts_with("FILE")) return {};
  Words values = words_in(flag.form);
  if (flag.name == "--target") {
    values.emplace_back("all");
    for (const Target& target : builtin_targets()) values.push_back(target.name);
  }
  if (flag.name == "--budget")
    values = {
        "cycles=", "instructions=", "latency=", "flash=", "stack=", "top1=", "top1_agreement="};
  if (flag.name == "--budget" || flag.name == "--region") {
    for (const Region& region : standard_regions()) values.push_back(region.name + '=');
  }
  return values;
}

Words candidates(const Command& command, std::span<const std::string> before,
                 const std::string& partial) {
  if (!before.empty()) {
    const auto inner = std::ranges::find(command.subcommands, before.front(), &Command::name);
    if (inner != command.subcommands.end()) return candidates(*inner, before.subspan(1), partial);
    const auto flag = std::ranges::find(command.flags, before.back(), &Flag::name);
    if (flag != command.flags.end() && !flag->is_toggle()) return values_of(*flag);
  }
  Words words;
  if (partial.starts_with('-')) words.emplace_back("--help");
  for (const Command& subcommand : command.subcommands) words.push_back(subcommand.name);
  for (const Flag& flag : command.flags) {
    if (flag.is_argument()) {
      std::ranges::copy(words_in(flag.form), std::back_inserter(words));
    } else if (partial.starts_with('-')) {
      words.push_back(flag.name);
    }
  }
  return words;
}

}  // namespace

Words completions(const Command& root, const Words& words) {
  if (words.empty()) return {};
  Words found = candidates(root, std::span(words).first(words.size() - 1), words.back());
  std::erase_if(found, [&](const std::string& word) { return !word.starts_with(words.back()); });
  return found;
}

Command completion_command() {
  Command command{"completion", "Print a script that makes a shell complete paddock's words",
                  R"(Examples:
  source <(paddock completion bash)    in ~/.bashrc
  source <(paddock completion zsh)     in ~/.zshrc, after compinit
  paddock completion fish | source     in ~/.config/fish/config.fish)"};
  const auto shell = std::make_shared<std::string>();
  command.group().value("SHELL", "bash|zsh|fish", *shell, "bash, zsh or fish");
  command.action = [shell] {
    print(stdout, one_of<std::string_view>(
                      "SHELL", *shell,
                      {{"bash", kBashScript}, {"zsh", kZshScript}, {"fish", kFishScript}}));
    return ExitStatus::Success;
  };
  return command;
}

}  // namespace paddock::cli
