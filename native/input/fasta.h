// Turn FASTA text, given in pieces cut anywhere, into Easel's digital residues.
//
// Clean files read exactly as in Easel. A bad record becomes a problem and
// never disturbs its neighbours. Memory is bounded by one piece and one record.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hive::input {

// A residue's code is its place in this string.
inline constexpr char kSymbols[] = "ACDEFGHIKLMNPQRSTVWY-BJZOUX*~";
inline constexpr char kProtein[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ*";
inline constexpr unsigned char kLowerCase = 0x20;
inline constexpr std::size_t kMaxResidues = 100000;
inline constexpr std::size_t kMaxHeaderBytes = 1 << 20;

struct FastaRules {
  // What a sequence may hold, in upper case. '.' and '_' have the code of '-'.
  // A gap character (-._~) that is not here is dropped.
  std::string_view alphabet = kProtein;
  std::uint32_t max_residues = kMaxResidues;
  bool keep_case = false;  // the code of a lower-case letter has kLowerCase added
  bool for_blast = false;  // a header goes on past ^A, and any '#' line is a comment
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

  // These count only the records that were delivered.
  std::uint64_t gaps = 0;
  std::uint64_t nucleotide_records = 0;
  std::string first_nucleotide_name;

 private:
  enum class State { kResidues, kHeader, kIgnoredLine };
  using Cursor = const unsigned char*;

  Cursor read_residues(Cursor at, Cursor end);
  Cursor read_line(Cursor at, Cursor end);
  void read_other(unsigned char byte);
  void end_wide_character();
  void end_header();
  void end_record();
  void reject(const char* kind, std::uint64_t line, std::string_view found = {});
  void reject_character(std::string_view found);

  std::array<unsigned char, 256> codes_;
  std::array<unsigned char, 64> letter_codes_;  // of the bytes from 0x40, but for letters alone
  unsigned char case_bit_;
  std::size_t max_residues_;
  bool for_blast_;

  State state_ = State::kResidues;
  std::uint64_t line_ = 1;
  bool after_cr_ = false;  // so that CR LF counts as one line break
  bool line_is_blank_ = true;
  std::string wide_;  // the start of a UTF-8 character among the residues

  // The record being read.
  bool started_ = false, rejected_ = false;
  std::uint64_t header_line_ = 0, record_gaps_ = 0;
  std::string header_;
  bool header_cut_ = false;              // at a ^A, or at the limit
  std::string_view name_, description_;  // in header_

  // residues_[0, complete_) belongs to finished records, [complete_, size_) to this one.
  std::vector<unsigned char> residues_;
  std::size_t complete_ = 0, size_ = 0;
  std::vector<std::uint32_t> lengths_;
  std::string labels_;
  std::vector<Problem> problems_;
};

}  // namespace hive::input
