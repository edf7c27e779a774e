// Feed arbitrary bytes to the FASTA parser and the sequence index, and check what must hold.
//
// Usage: fasta_fuzzer SEED ROUNDS. With -DLIBFUZZER it is a libFuzzer target instead.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <random>
#include <stdexcept>

#include "fasta.h"
#include "index.h"

namespace {

using namespace hive::input;

#define CHECK(condition) \
  ((condition) ? void() : (std::fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

// Exactly as large as its content, so that the sanitizer sees any read past it.
struct Exact : std::vector<char> {
  explicit Exact(std::string_view text) : std::vector<char>(text.begin(), text.end()) {}
  operator std::string_view() const { return {data(), size()}; }
};

struct Parsed {
  std::string residues, lengths, labels, problems;
  bool operator==(const Parsed& other) const {
    return residues == other.residues && lengths == other.lengths && labels == other.labels &&
           problems == other.problems;
  }
};

void rewind_and_empty(int fd) { CHECK(ftruncate(fd, 0) == 0 && lseek(fd, 0, SEEK_SET) == 0); }

void check_ids(const Parsed& parsed, const SequenceIndex& index) {
  std::map<std::string, std::uint32_t> ids;
  std::size_t start = 0;
  CHECK(index.sequence_ids().size() == parsed.lengths.size() / 4);
  for (std::size_t i = 0; i < index.sequence_ids().size(); ++i) {
    std::uint32_t length;
    std::memcpy(&length, &parsed.lengths[4 * i], 4);
    const auto known = ids.emplace(parsed.residues.substr(start, length), ids.size()).first;
    CHECK(index.sequence_ids()[i] == known->second);
    start += length;
  }
  CHECK(index.copies().starts.size() == ids.size() + 1);
  CHECK(index.label_starts().back() == parsed.labels.size());
}

// The index must accept whatever the parser gives.
Parsed parse_and_index(std::string_view text, std::size_t step, int fd, Dialect dialect) {
  rewind_and_empty(fd);
  FastaParser parser({kProtein, kMaxResidues, false, dialect});
  SequenceIndex index(fd, 0);
  Parsed all;
  for (bool more = true; more; text.remove_prefix(std::min(step, text.size()))) {
    more = !text.empty();
    const Records found = parser.feed(Exact(text.substr(0, step)));
    const Exact lengths(found.lengths);
    const auto unseen = index.add({Exact(found.residues), lengths, Exact(found.labels)}, 0, lengths);
    if (!unseen.empty()) CHECK(write(fd, unseen.data(), unseen.size()) > 0);
    all.residues += found.residues;
    all.lengths += found.lengths;
    all.labels += found.labels;
    for (const Problem& problem : found.problems)
      all.problems += std::to_string(problem.line) + problem.name + problem.kind;
  }
  check_ids(all, index);
  return all;
}

// With one argument replaced by arbitrary bytes, it either works or refuses and is unchanged.
void index_damaged(const Parsed& parsed, std::string_view damage, int fd) {
  for (int damaged = 0; damaged < 4; ++damaged) {
    std::string_view given[] = {parsed.residues, parsed.lengths, parsed.labels, parsed.lengths};
    given[damaged] = damage.substr(0, given[damaged].size() + damage.size() % 2);
    SequenceIndex index(fd, 0);
    try {
      index.add({Exact(given[0]), Exact(given[1]), Exact(given[2])}, 0, Exact(given[3]));
    } catch (const std::invalid_argument&) {
      CHECK(index.sequence_ids().empty());
    }
    index.copies();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const int fd = fileno(std::tmpfile());
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const auto dialect = static_cast<Dialect>(size % 3);
  const Parsed whole = parse_and_index(text, size + 1, fd, dialect);
  CHECK(parse_and_index(text, 1 + size % 23 + size / 500, fd, dialect) == whole);
  index_damaged(whole, text, fd);
  return 0;
}

#ifndef LIBFUZZER
int main(int count, char** arguments) {
  CHECK(count == 3);
  std::mt19937 random(std::atoi(arguments[1]));
  const char* pieces[] = {">",
                          "\n>a",
                          "\n>b c",
                          "\n",
                          "\r",
                          "\r\n",
                          " ",
                          "\t",
                          "M",
                          "mk",
                          "*",
                          "MKVLAAGIVG",
                          "ACGTACGTACGTACGTACGTACGT",
                          "-",
                          ".",
                          "\x1A",
                          "\n>ss_pred",
                          "1",
                          ";",
                          "#",
                          "\1",
                          "\xEF\xBB\xBF",
                          "\xC2\xA0",
                          "\xF0\x9F"};
  for (int round = std::atoi(arguments[2]); round--;) {
    std::string text;
    for (unsigned n = random() % 60; n--;) {
      const unsigned choice = random() % 20000;
      if (choice < 2)  // about as long as a limit
        text.append((choice ? kMaxResidues : kMaxHeaderBytes) - 2 + random() % 4, 'A');
      else if (choice < 600)
        text += static_cast<char>(random());
      else
        text += pieces[choice % std::size(pieces)];
    }
    LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(text.data()), text.size());
  }
  std::puts("no findings");
}
#endif
