// Turn FASTA text, given in pieces cut anywhere, into Easel's digital residues.
//
// What Easel reads is read alike. A bad record becomes a problem and never
// disturbs its neighbours. Memory is bounded by one piece and one record.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hive::input {

// A residue's code is its place in this string. '.' and '_' have the code of '-'.
inline constexpr char kSymbols[] = "ACDEFGHIKLMNPQRSTVWY-BJZOUX*~";
inline constexpr char kProtein[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ*._~";
inline constexpr unsigned char kLowerCase = 0x20;
inline constexpr std::size_t kMaxResidues = 100000;
inline constexpr std::size_t kMaxHeaderBytes = 1 << 20;

enum class Dialect {
  kPlain,    // a description ends at ^A, by which NCBI's nr joins headers
  kBlast,    // any line that starts with '#' is a comment
  kAligned,  // HH-suite's annotation rows are left out, and '.' is the lower case of '-'
};

struct FastaRules {
  // What a sequence may hold, in upper case. A record with a gap character (-._~) that is
  // not here is a row of an alignment, and loses all its gap characters.
  std::string_view alphabet = kProtein;
  std::uint32_t max_residues = kMaxResidues;
  bool keep_case = false;  // the code of a lower-case letter has kLowerCase added
  Dialect dialect = Dialect::kPlain;
};

struct Problem {
  std::uint64_t line;  // from 1
  std::string name;
  const char* kind;  // "character", "length", "name", "header" or "start"
  std::string found;
};

// Views into the parser, valid until it is next fed.
struct Records {
  std::string_view residues;  // end to end
  std::string_view lengths;   // one uint32 for each record
  std::string_view labels;    // name\0accession\0description\0 for each record
  std::vector<Problem> problems;
};

class FastaParser {
 public:
  explicit FastaParser(const FastaRules& rules = {});

  // The records that `text` completes. Empty text ends the input.
  Records feed(std::string_view text);

  // Residues of the record that is not complete yet.
  std::size_t pending() const { return size_ - complete_; }

  // Whether nothing so far was a problem or deserves a warning.
  bool regular() const {
    return !problem_count && !gaps && !nucleotide_records && first_spaced_name.empty() &&
           first_damaged_name.empty() && first_unknown_annotation.empty();
  }

  // A text may be cut at the start of a header line. Each piece, followed by that '>', then goes
  // to a parser of its own. This adds the tallies of the next such parser.
  void absorb(const FastaParser& next);
  std::uint64_t lines() const { return line_ - 1; }  // that have ended

  std::uint64_t problem_count = 0;
  // The reasons for a warning. They leave out the records that were problems.
  std::uint64_t gaps = 0;  // dropped
  std::uint64_t nucleotide_records = 0;
  std::string first_nucleotide_name;
  std::string first_spaced_name;         // it holds a no-break space
  std::string first_damaged_name;        // a NUL byte cuts its header short
  std::string first_unknown_annotation;  // left out for its prefix, but not one of HH-suite's

 private:
  enum class State { kResidues, kHeader, kCommentStart, kComment };
  enum class Word { kNone, kResidues, kNumber };
  using Cursor = const unsigned char*;

  Cursor read_residues(Cursor at, Cursor end);
  Cursor read_line(Cursor at, Cursor end);
  void read_other(unsigned char byte);
  void read_word(Word word);
  void end_wide_character();
  void end_header();
  void end_record();
  void keep_record();
  void reject(const char* kind, std::uint64_t line, std::string_view found = {});
  void reject_character(std::string_view found);

  std::array<unsigned char, 256> codes_;
  std::array<unsigned char, 64> letter_codes_;  // of the bytes from 0x40, but for letters alone
  unsigned char case_bit_;
  std::size_t max_residues_;
  Dialect dialect_;

  State state_ = State::kResidues;
  std::uint64_t line_ = 1;
  bool after_cr_ = false;  // so that CR LF counts as one line break
  bool line_is_blank_ = true;
  Word word_ = Word::kNone;  // what has come since the last white space
  std::string wide_;         // the start of a UTF-8 character among the residues

  // The record being read.
  bool started_ = false, rejected_ = false, damaged_ = false;
  std::uint64_t header_line_ = 0, record_gaps_ = 0;
  std::string header_;
  std::string_view name_, description_;  // in header_
  // Bytes that are harmless only in some places: the first digits of numbers, and marks of an end.
  struct Seen {
    std::uint64_t count = 0, line = 0;
    char byte = 0;
  } digit_, end_mark_;

  // residues_[0, complete_) belongs to finished records, [complete_, size_) to this one.
  std::vector<unsigned char> residues_;
  std::size_t complete_ = 0, size_ = 0;
  std::vector<std::uint32_t> lengths_;
  std::string labels_;
  std::vector<Problem> problems_;
};

}  // namespace hive::input
