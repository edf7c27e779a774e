#include "cli/inputs.h"

#include <strings.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <set>

#include "alphabet.h"
#include "hmmer/compile.h"
#include "input/fasta.h"
#include "input/profile_text.h"
#include "run/cards.h"

namespace hive::cli {
namespace {

// Beside the search of a larger file, Python's start costs little; and Python fills the cache.
constexpr size_t kMaxPlainBytes = 28 << 20, kChunkBytes = 1 << 16;
constexpr size_t kMaxSearchBytes = kMinCachedBytes - 1;  // what the cache takes is left to Python

std::optional<std::string> standard_input;  // what was read of it

bool is_standard_input(const std::string& path) { return path == "-" || path == "/dev/stdin"; }

std::shared_ptr<const std::string_view> read_plain(const std::string& path) {
  if (!is_standard_input(path)) {
    const auto text = map_file(path, kMaxPlainBytes);
    require(bool(text));
    return text;
  }
  require(!standard_input && !isatty(STDIN_FILENO));
  std::string& text = standard_input.emplace();
  char chunk[kChunkBytes];
  for (ssize_t size; (size = read(STDIN_FILENO, chunk, sizeof chunk));) {
    require(size > 0);
    require(text.append(chunk, size_t(size)).size() <= kMaxPlainBytes);
  }
  return std::make_shared<std::string_view>(text);
}

// HMMER gives no such advice, so its commands give it only to a terminal.
bool advises(const CommandLine& line) { return line.is_search || isatty(STDERR_FILENO); }

struct Fasta {
  Fasta(const CommandLine& line, const std::string& path) {
    const std::string ending = path.substr(path.rfind('.') + 1);
    for (const char* other : {"afa", "a2m", "a3m", "hive"})
      require(strcasecmp(ending.c_str(), other));
    const auto text = read_plain(path);
    require(text->substr(0, 1) == ">");
    residues.reserve(text->size());
    input::FastaParser parser;
    for (std::string_view rest = *text, chunk = rest; !chunk.empty();) {
      rest.remove_prefix((chunk = rest.substr(0, kChunkBytes)).size());
      const input::Records records = parser.feed(chunk);
      residues += records.residues, lengths += records.lengths, labels += records.labels;
    }
    require(!std::exchange(parser.nucleotide_records, 0) || !advises(line));
    require(parser.regular());
    size_t start = 0;  // gaps may mean an alignment; a final '.' is a stop
    for (const uint32_t length : Array<uint32_t>(lengths)) {
      const std::string_view inner(residues.data() + start, std::max(length, 1u) - 1);
      require(inner.find(char(kLetters.find('-'))) == inner.npos);
      start += length;
    }
  }
  std::string residues, lengths, labels;
};

// Pressed files beside a plain one may hold other profiles. Python compares them, unless their
// count agrees and they are the younger.
void require_pressed_agree(const std::string& path, uint64_t count) {
  struct stat plain, pressed;
  if (stat((path + ".h3m").c_str(), &pressed)) return;
  const auto index = map_file(path + ".h3i");
  constexpr size_t kCountAt = 14;
  require(!stat(path.c_str(), &plain) && index && index->size() >= kCountAt + sizeof count);
  uint64_t indexed;
  std::memcpy(&indexed, index->data() + kCountAt, sizeof indexed);
  require(__builtin_bswap64(indexed) == count && !is_newer(plain, pressed));
}

std::vector<Query> read_profiles(const std::string& path) {
  const auto whole = read_plain(path);
  std::vector<Query> profiles;
  for (std::string_view rest = *whole; !rest.empty();) {
    size_t end = 0;  // few of a profile's bytes are slashes
    do require((end = rest.find('/', end + 1)) != rest.npos);
    while (rest.substr(end - 1, 4) != "\n//\n");
    const std::string binary = input::profile_to_binary(rest.substr(0, end + 3));
    require(!binary.empty());
    Query& query = profiles.emplace_back(Query{"", "", "", false, 0});
    query.compiled = compile_profile(binary, &query.label);
    query.length = uint64_t(Profile(query.compiled).nodes());
    rest.remove_prefix(std::min(rest.find_first_not_of('\n', end + 3), rest.size()));
  }
  require(!profiles.empty());
  require_pressed_agree(path, profiles.size());
  return profiles;
}

bool repeats_names(const std::vector<Query>& queries) {
  std::set<std::string_view> names;
  for (const Query& query : queries) names.insert(query.label.c_str());
  return names.size() < queries.size();
}

Card card_of(const std::vector<Query>& profiles) {
  Card card{0, repeats_names(profiles), {{}}};
  std::string tables, labels;
  std::vector<uint64_t> table_starts = {0}, label_starts = {0};
  for (const Query& profile : profiles) {
    table_starts.push_back((tables += profile.compiled).size());
    label_starts.push_back((labels += profile.label).size());
    card.letters += profile.length;
  }
  const auto data = std::make_shared<std::string>(std::move(tables));
  card.pieces[0].sections["tables"] = {0, data->size()};
  for (const auto& [name, bytes] : {std::pair("table_starts", bytes_of(table_starts)),
                                    {"label_starts", bytes_of(label_starts)},
                                    {"labels", labels}}) {
    card.pieces[0].sections[name] = {data->size(), bytes.size()};
    *data += bytes;
  }
  card.data = {new std::string_view(*data), [data](auto* view) { delete view; }};
  return card;
}

// Whether the command line names the side's format, which can only be FASTA here.
bool says_fasta(const CommandLine& line, const char* flag) {
  require(!line.texts.count(flag) || !strcasecmp(line.texts.at(flag).c_str(), "fasta"));
  return line.texts.count(flag);
}

}  // namespace

std::string program_for(const std::string& query_file, const std::string& target_file) {
  const auto holds_profiles = [](const std::string& path) {
    const auto text = is_standard_input(path) ? nullptr : map_file(path, kMaxSearchBytes);
    require(text && (text->front() == '>' || text->substr(0, 7) == "HMMER3/"));
    return text->front() != '>';
  };
  const bool scan = holds_profiles(target_file), asks_profiles = holds_profiles(query_file);
  require(!scan || !asks_profiles);
  return program_of(scan, !asks_profiles);
}

Targets read_targets(const CommandLine& line, const std::string& program_file) {
  const std::string& path = line.invocation.target_file;
  const bool scan = line.invocation.program == "hmmscan";
  const bool has_name = !is_standard_input(path);
  std::optional<Card> card;
  if (!says_fasta(line, "--tformat") && has_name) card = Card::find(path);
  const bool is_known = card && !line.is_search;  // so any advice was given before
  if (!card && scan) {
    const std::string stamp = file_stamp(path);
    card = card_of(read_profiles(path));
    card->pieces.push_back({program_file, file_stamp(program_file), {}});
    // Only Python reads a bound on the cache, and a card keeps no warning.
    if (has_name && !card->repeats_names && !getenv("HMMHIVE_CACHE_SIZE")) card->keep(path, stamp);
  }
  Targets targets;
  if (card) {
    targets = {card->segments(), 0, card->letters, card->repeats_names};
  } else {
    Fasta fasta(line, path);
    const auto all = Segment::of_sequences(fasta.residues, fasta.lengths, std::move(fasta.labels));
    targets = {{all}, 0, fasta.residues.size(), all->repeats_names};
  }
  for (const auto& segment : targets.segments) {
    require(segment->profiles.has_value() == scan);
    targets.entries += segment->labels.size();
  }
  require(targets.entries > 0 && (!targets.repeats_names || is_known || !advises(line)));
  return targets;
}

std::vector<Query> read_queries(const CommandLine& line) {
  std::vector<Query> queries;
  if (line.invocation.program == "hmmsearch") {
    queries = read_profiles(line.invocation.query_file);
  } else {
    says_fasta(line, "--qformat");
    const Fasta fasta(line, line.invocation.query_file);
    std::string_view residues = fasta.residues, labels = fasta.labels;
    for (const uint32_t length : Array<uint32_t>(fasta.lengths)) {
      require(length > 0);
      const Label label(labels);
      const size_t size = label.name.size() + label.accession.size() + label.description.size() + 3;
      queries.push_back({std::string(labels.substr(0, size)),
                         std::string(residues.substr(0, length)), "", true, length});
      labels.remove_prefix(size), residues.remove_prefix(length);
    }
  }
  require(!advises(line) || !repeats_names(queries));
  return queries;
}

void put_back_standard_input() {
  if (!standard_input || lseek(STDIN_FILENO, -off_t(standard_input->size()), SEEK_CUR) >= 0) return;
  int ends[2];
  const pid_t child = pipe(ends) ? -1 : fork();
  if (!child) {  // its own child feeds the pipe, so that the next program has none to reap
    if (const pid_t feeder = fork()) _exit(feeder < 0);
    close(ends[0]), close(STDOUT_FILENO), close(STDERR_FILENO);
    char chunk[kChunkBytes];
    for (std::string_view text = *standard_input; write_all(ends[1], text);) {
      const ssize_t size = read(STDIN_FILENO, chunk, sizeof chunk);
      if (size <= 0) break;
      text = {chunk, size_t(size)};
    }
    _exit(0);
  }
  int status = 0;
  if (child < 0 || (waitpid(child, &status, 0) == child && status))
    throw std::runtime_error("cannot start a process to pass standard input on.");
  dup2(ends[0], STDIN_FILENO), close(ends[0]), close(ends[1]);
}

}  // namespace hive::cli
