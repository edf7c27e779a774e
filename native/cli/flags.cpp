#include "cli/flags.h"

#include <cstring>

namespace hive::cli {
namespace {

struct Flag {
  std::string_view program, name;
  char type;  // bool, int, float or str
  const char *option, *fallback, *variable;
  double low, high;
  std::string_view excludes;  // each between spaces
};

#include "flag_table.inc"  // from cli/flag_table.py

double number_of(const Flag& flag, const std::string& text) {
  if (flag.type == 'b') return 1;
  const char* allowed = flag.type == 'i' ? "0123456789" : "0123456789.eE+-";
  char* end;
  const double number = std::strtod(text.c_str(), &end);
  require(!text.empty() && text.find_first_not_of(allowed) == text.npos && !*end);
  require(flag.type != 'i' || text.size() < 10);
  require(flag.low <= number && number <= flag.high);
  return number;
}

// Only words that a shell needs no quotes for.
std::string typed(const std::vector<std::string>& words) {
  std::string line = "hmmhive search";
  for (const std::string& word : words) {
    for (const char c : word) require(c > 0 && (std::isalnum(c) || std::strchr("_@%+=:,./-", c)));
    line += " " + word;
  }
  return line;
}

}  // namespace

CommandLine::CommandLine(const std::string& program, std::vector<std::string> words)
    : is_search(program == "search"),
      options(std::begin(kDefaults), std::end(kDefaults)),
      matrix(kDefaultMatrix) {
  std::vector<const Flag*> flags;
  for (const Flag& flag : kFlags)
    if (flag.program == program) flags.push_back(&flag);
  require(!flags.empty());

  std::vector<std::string> files;
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (word->size() < 2 || (*word)[0] != '-' || (!is_search && !files.empty())) {
      files.push_back(*word);
      continue;
    }
    const auto flag =
        std::find_if(flags.begin(), flags.end(), [&](auto* f) { return f->name == *word; });
    require(flag != flags.end() && !texts.count(*word));
    std::string& text = texts[*word];
    if ((*flag)->type == 'b') continue;
    require(++word != words.end() && !word->empty() && ((*flag)->type != 's' || (*word)[0] != '-'));
    text = *word;
  }

  std::string line = program + " ";
  for (const Flag* flag : flags) {
    const std::string name(flag->name);
    if (*flag->variable && getenv(flag->variable)) texts.emplace(name, getenv(flag->variable));
    const bool given = texts.count(name);
    if (name == "--cpu") cpu = int(number_of(*flag, given ? texts[name] : flag->fallback));
    if (!given) continue;
    const std::string& text = texts[name];
    for (const auto& other : texts)
      require(flag->excludes.find(" " + other.first + " ") == std::string_view::npos);
    const double number = flag->type == 's' ? 0 : number_of(*flag, text);
    if (*flag->option) options[flag->option] = number;
    if (flag->type == 'b' || text != flag->fallback) invocation.flags[name] = text;
    line += name + (flag->type == 'b' ? "" : " " + text) + " ";
  }

  if (texts.count("-h")) {
    for (const auto& [owner, text] : kHelp)
      if (program == owner) help = banner(program) + text;
    return;
  }
  require(files.size() == 2 && (files[0] != "-" || files[1] != "-"));
  const bool scan = program == "hmmscan";
  invocation.program = program;
  invocation.query_file = files[scan], invocation.target_file = files[!scan];
  invocation.command_line = is_search ? typed(words) : line + files[0] + " " + files[1] + " ";
}

}  // namespace hive::cli
