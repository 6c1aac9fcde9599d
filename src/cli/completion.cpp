#include "cli/completion.h"

#include <algorithm>

namespace zonal::cli {
namespace {

constexpr std::string_view kBashScript = R"sh(_zonal() {
  local line
  COMPREPLY=()
  while IFS= read -r line; do
    case $line in
      :0) compopt -o default 2>/dev/null ;;
      :*) ;;
      *) COMPREPLY+=("${line%%$'\t'*}") ;;
    esac
  done < <(zonal __complete "${COMP_WORDS[@]:1:COMP_CWORD}")
}
complete -F _zonal zonal
)sh";

constexpr std::string_view kZshScript = R"sh(#compdef zonal
_zonal() {
  local -a lines=("${(@f)$(zonal __complete "${(@)words[2,CURRENT]}")}")
  if [[ $lines[-1] == :0 ]]; then
    _files
  else
    lines=("${(@)${(@)lines[1,-2]}/$'\t'/:}")
    _describe zonal lines
  fi
}
if [[ $funcstack[1] == _zonal ]]; then _zonal; else compdef _zonal zonal; fi
)sh";

constexpr std::string_view kFishScript = R"sh(function __zonal_complete
    set -l current (commandline -ct)
    set -l lines (zonal __complete (commandline -opc)[2..] "$current")
    if test "$lines[-1]" = :0
        __fish_complete_path "$current"
    else
        string match -v ':*' -- $lines
    end
end
complete -c zonal -f -a '(__zonal_complete)'
)sh";

bool matches_flag(const Flag& flag, const std::string& word) {
  return !flag.is_positional() && ("," + flag.names + ",").contains("," + word + ",");
}

// Returns the command with the longest name that is a prefix of `words`.
const Command& find_command(const std::vector<Command>& commands, const std::vector<std::string>& words) {
  static const Command root{.flags = {{"--version", "", "Print the version", Flag::Arity::kNoValue}}};
  const Command* matched = &root;
  for (const std::string& word : words) {
    const auto next = std::ranges::find(commands, matched == &root ? word : matched->name + " " + word, &Command::name);
    if (next == commands.end()) break;
    matched = &*next;
  }
  return *matched;
}

ExitStatus print_script(const Arguments& arguments) {
  const std::string shell = arguments.get_choice("SHELL", {"bash", "zsh", "fish"});
  print_output(shell == "bash" ? kBashScript : shell == "zsh" ? kZshScript : kFishScript);
  return ExitStatus::kClean;
}

const CommandRegistration kCompletionCommand([] {
  return Command{
      .name = "completion",
      .help_order = 1000,
      .summary = "Print the script that completes zonal's commands in a shell",
      .examples =
          "  source <(zonal completion bash)\n"
          "  zonal completion fish > ~/.config/fish/completions/zonal.fish",
      .flags = {{.names = "SHELL", .help = "bash, zsh or fish", .required = true, .choices = {"bash", "zsh", "fish"}}},
      .run = print_script};
});

}  // namespace

std::string list_completions(const std::vector<Command>& commands, std::vector<std::string> words) {
  if (words.empty()) words.emplace_back();
  // bash splits --output=json into three words.
  const std::string typed = words.back() == "=" ? "" : words.back();
  words.pop_back();
  std::erase(words, "=");

  std::string lines;
  const auto add_candidate = [&](const std::string& candidate, const std::string& description) {
    if (candidate.starts_with(typed)) lines += candidate + (description.empty() ? "" : "\t") + description + "\n";
  };
  const auto complete_flag_value = [&](const Flag& flag) {
    for (const std::string& choice : flag.choices) add_candidate(choice, "");
    return lines + (flag.choices.empty() ? ":0\n" : ":4\n");
  };

  const Command& command = find_command(commands, words);
  for (const Flag& flag : command.flags) {
    if (!words.empty() && matches_flag(flag, words.back()) && flag.arity != Flag::Arity::kNoValue)
      return complete_flag_value(flag);
  }
  if (typed.starts_with('-')) {
    for (const Flag& flag : command.flags) add_candidate(flag.get_long_name(), flag.help);
    add_candidate("--help", "Print the flags and examples");
    return lines + ":4\n";
  }
  const auto positional = std::ranges::find_if(command.flags, &Flag::is_positional);
  if (positional != command.flags.end() && !positional->choices.empty()) return complete_flag_value(*positional);
  const std::string prefix = command.name.empty() ? "" : command.name + " ";
  for (const Command& each : commands) {
    if (each.name.starts_with(prefix) && each.name.find(' ', prefix.size()) == std::string::npos) {
      add_candidate(each.name.substr(prefix.size()), each.summary);
    }
  }
  return lines + ":4\n";
}

}  // namespace zonal::cli
