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
#include "run/machine.h"
#include "run/run.h"

namespace hive::cli {
namespace {

// Beside the search of a larger file, Python's start costs little; and Python fills the cache.
constexpr size_t kMaxPlainBytes = 28 << 20, kChunkBytes = 1 << 16;
// All queries are read before a byte is written, and profiles then take half the size of their text.
constexpr size_t kProfileBytesPerThread = 16 << 20, kProfileBytesInTask = 1 << 19;
constexpr size_t kMaxSearchBytes = kMinCachedBytes - 1;  // what the cache takes is left to Python

std::optional<std::string> standard_input;  // what was read of it

bool is_standard_input(const std::string& path) { return path == "-" || path == "/dev/stdin"; }

std::shared_ptr<const std::string_view> read_plain(const std::string& path,
                                                   size_t most = kMaxPlainBytes) {
  if (!is_standard_input(path)) {
    const auto text = map_file(path, most);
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

// Where the profile that has the byte at `from` ends, or the text.
size_t profile_end(std::string_view text, size_t from) {
  for (size_t at = from; (at = text.find('/', at + 1)) != text.npos;)  // few bytes are slashes
    if (text.substr(at - 1, 4) == "\n//\n") return std::min(text.find_first_not_of('\n', at + 3), text.size());
  return text.size();
}

std::vector<Query> compile_all(std::string_view text) {
  std::vector<Query> profiles;
  for (size_t end; !text.empty(); text.remove_prefix(end)) {
    end = profile_end(text, 0);
    const size_t last = text.find_last_not_of('\n', end - 1) + 2;
    const bool closed = last >= 4 && last <= end && text.substr(last - 4, 4) == "\n//\n";
    const std::string binary = closed ? input::profile_to_binary(text.substr(0, last)) : "";
    if (binary.empty()) throw std::invalid_argument("not a regular profile");
    Query& query = profiles.emplace_back(Query{"", "", "", false, 0});
    query.compiled = compile_profile(binary, &query.label);
    query.length = uint64_t(Profile(query.compiled).nodes());
  }
  return profiles;
}

std::vector<Query> read_profiles(const std::string& path, const std::shared_ptr<Pool>& pool,
                                 size_t most_bytes) {
  auto text = read_plain(path, most_bytes);
  std::vector<std::vector<Query>> parts(divide_up(text->size(), kProfileBytesInTask));
  Job job(pool, 0);
  const auto read_part = [&](size_t part) {
    const auto cut = [&](size_t n) { return n ? profile_end(*text, n * kProfileBytesInTask) : 0; };
    const size_t begin = cut(part);
    parts[part] = compile_all(text->substr(begin, cut(part + 1) - begin));
  };
  job.fork(parts.size(), read_part, [&] { text.reset(); });
  while (!job.wait(HUGE_VAL)) {
  }
  require_success(job);
  std::vector<Query> profiles;
  for (std::vector<Query>& part : parts)
    std::move(part.begin(), part.end(), std::back_inserter(profiles));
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

std::string file_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

std::string program_for(const std::string& query_file, const std::string& target_file) {
  const auto starts = [](const std::string& path, std::string_view start) {
    const auto text = is_standard_input(path) ? nullptr : map_file(path);
    return text && text->substr(0, start.size()) == start;
  };
  const bool asks_sequences = starts(query_file, ">");
  require(asks_sequences || starts(query_file, "HMMER3/"));
  require(!is_standard_input(target_file));
  bool scan = starts(target_file, "HMMER3/");
  if (!scan && !starts(target_file, ">")) {
    const std::optional<Card> card = Card::find(target_file);
    require(card && !card->pieces.empty());
    scan = card->pieces[0].sections.count("tables");
    // An alignment is read as sequences only for some queries.
    require(scan || !asks_sequences || starts(target_file, "\x89HMMHIVE"));
  }
  require(!scan || asks_sequences);
  return program_of(scan, asks_sequences);
}

Targets read_targets(const CommandLine& line, const std::string& program_file,
                     const std::shared_ptr<Pool>& pool) {
  const std::string& path = line.invocation.target_file;
  const bool scan = line.invocation.program == "hmmscan";
  const bool has_name = !is_standard_input(path);
  std::optional<Card> card;
  if (!says_fasta(line, "--tformat") && has_name) card = Card::find(path);
  const bool is_known = bool(card);  // so any advice was given before
  if (line.is_search) require(card ? scan || !card->source.empty() : bool(map_file(path, kMaxSearchBytes)));
  if (!card && scan) {
    const std::string stamp = file_stamp(path);
    card = card_of(read_profiles(path, pool, kMaxPlainBytes));
    card->pieces.push_back({program_file, file_stamp(program_file), {}});
    // Only Python reads a bound on the cache, and a card keeps no warning.
    if (has_name && !card->repeats_names && !getenv("HMMHIVE_CACHE_SIZE")) card->keep(path, stamp);
  }
  Targets targets;
  if (card) {
    targets = {card->segments(), 0, card->letters, card->repeats_names, card->source};
    if (const Card::Piece& first = card->pieces[0]; card->database)
      targets.watch = std::make_unique<Watch>(first.path, first.stamp, card->database, path);
  } else {
    Fasta fasta(line, path);
    const auto all = Segment::of_sequences(fasta.residues, fasta.lengths, std::move(fasta.labels));
    targets = {{all}, 0, fasta.residues.size(), all->repeats_names, file_name(path)};
  }
  for (const auto& segment : targets.segments) {
    require(segment->profiles.has_value() == scan);
    targets.entries += segment->labels.size();
  }
  require(targets.entries > 0 && (!targets.repeats_names || is_known || !advises(line)));
  return targets;
}

std::vector<Query> read_queries(const CommandLine& line, const std::shared_ptr<Pool>& pool) {
  std::vector<Query> queries;
  if (line.invocation.program == "hmmsearch") {
    const size_t room = std::min(kProfileBytesPerThread * pool->threads, default_matrix_bytes() / 4);
    queries = read_profiles(line.invocation.query_file, pool, std::max(kMaxPlainBytes, room));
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
