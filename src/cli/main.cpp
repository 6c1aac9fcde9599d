// Parses the command line and runs one command.
#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>
#include <exception>
#include <map>
#include <sstream>
#include <system_error>

#include "api/kubernetes_version.h"
#include "base/error.h"
#include "base/string_format.h"
#include "cli/command.h"
#include "cli/completion.h"

namespace zonal::cli {
namespace {

void register_flag(CLI::App& app, const Flag& flag) {
  CLI::Option* option = flag.arity == Flag::Arity::kNoValue ? app.add_flag(flag.names)->description(flag.help)
                                                            : app.add_option(flag.names)->description(flag.help);
  option->type_name(flag.value_name)->required(flag.required)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (flag.arity == Flag::Arity::kMany && flag.is_positional()) option->expected(0, -1)->allow_extra_args();
}

Arguments collect_arguments(const CLI::App& app, const Command& command) {
  Arguments arguments;
  for (const Flag& flag : command.flags)
    arguments.set_values(flag.get_long_name(), app.get_option(flag.get_long_name())->results());
  return arguments;
}

ExitStatus run_command_line(int argc, char** argv) {
  const std::string_view program = argv[0];
  const std::vector<Command> commands = get_all_commands();
  const bool is_kubectl_completion = program.ends_with("kubectl_complete-zonal");
  if (is_kubectl_completion || (argc > 1 && argv[1] == kCompleteSubcommand)) {
    print_output(list_completions(commands, {argv + (is_kubectl_completion ? 1 : 2), argv + argc}));
    return ExitStatus::kClean;
  }

  const bool is_plugin = program.ends_with("kubectl-zonal");
  CLI::App root("What Kubernetes will do when an availability zone fails, before it fails.",
                is_plugin ? "kubectl zonal" : "zonal");
  root.set_version_flag("--version", fmt::format("zonal " ZONAL_VERSION " (the rules of Kubernetes {})",
                                                 api::get_default_kubernetes_version().name));
  root.footer(
      "Examples:\n"
      "  helm template ./chart | zonal drill -f -\n"
      "  zonal drill --help\n\n"
      "Exit status: 0 nothing found, 1 findings, 2 bad usage or input, 3 some verdicts unknown.");
  root.require_subcommand(0, 1);
  root.get_formatter()->column_width(36);

  std::map<std::string, CLI::App*> apps{{"", &root}};
  for (const Command& command : commands) {
    const std::size_t space = command.name.rfind(' ');
    CLI::App* parent = apps.at(space == std::string::npos ? "" : command.name.substr(0, space));
    CLI::App* app = apps[command.name] = parent->add_subcommand(command.name.substr(space + 1), command.summary);
    app->footer(command.examples.empty() ? "" : "Examples:\n" + command.examples);
    // Registering flags measurably slows start-up, so only commands that appear in `argv` get their flags.
    if (std::find(argv + 1, argv + argc, app->get_name()) == argv + argc) continue;
    for (const Flag& flag : command.flags) register_flag(*app, flag);
  }

  try {
    root.parse(argc, argv);
  } catch (const CLI::Success& request) {
    std::ostringstream output;
    root.exit(request, output);
    print_output(output.str());
    return ExitStatus::kClean;
  } catch (const CLI::ParseError& error) {
    std::string path = root.get_name();
    for (const CLI::App* app = &root; !app->get_subcommands().empty();) {
      app = app->get_subcommands().front();
      path += " " + app->get_name();
    }
    throw api::InputError(fmt::format("{}; see `{} --help`", error.what(), path));
  }
  for (const Command& command : commands) {
    const CLI::App& app = *apps.at(command.name);
    if (command.run && app.parsed()) return command.run(collect_arguments(app, command));
  }
  std::fputs(root.help().c_str(), stderr);
  return ExitStatus::kBadInput;
}

void print_exception(std::string_view label, const std::exception& error) {
  fmt::print(stderr, "zonal: {}{}\n", label, escape_for_terminal(error.what()));
}

}  // namespace
}  // namespace zonal::cli

int main(int argc, char** argv) {
  try {
    return static_cast<int>(zonal::cli::run_command_line(argc, argv));
  } catch (const std::bad_alloc&) {
    std::fputs("zonal: out of memory\n", stderr);
  } catch (const zonal::Error& error) {
    zonal::cli::print_exception("", error);
  } catch (const std::system_error& error) {  // From the operating system, such as a process limit.
    zonal::cli::print_exception("", error);
  } catch (const std::exception& error) {
    zonal::cli::print_exception("internal error: ", error);
  }
  return static_cast<int>(zonal::cli::ExitStatus::kBadInput);
}
