// Results as the writers see them: views of what a run or Python holds.
#pragma once

#include <set>

#include "output/organisms.h"
#include "run/run.h"

namespace hive::output {

// As Python and JSON have them.
inline constexpr const char* kCountNames[kCounts] = {"targets",   "target_length", "past_msv",
                                                     "past_bias", "past_viterbi",  "past_forward"};

// A protein's name where names may repeat from file to file.
std::string qualified(std::string_view source, std::string_view name);

// The files of a database, each with its first position; as formats/folders.py has them.
struct Sources {
  std::vector<int64_t> starts;
  std::vector<std::string> names;
  bool several = false;

  size_t up_to(int64_t position) const;  // how many start there or earlier
  std::string_view of(int64_t position) const;
};

// What the results of a search have in common.
struct Search {
  bool scan;
  Settings settings;
  Sources sources = {};
  const Organisms* organisms = nullptr;  // unless each result brings its own
  uint64_t serial = next_serial();       // tells it from an earlier one at the same address

  static uint64_t next_serial();
};

// A result's place in an iterative search, as a Round of engine/iteration.py has it.
struct Round {
  uint64_t number, gained, rows, rows_before, names_before;
  bool converged, last;
  std::string_view first_label, first_residues;  // of the first round's query
};

struct Found : Totals {
  const Search* search;
  uint64_t position;  // of the query, from 1
  uint64_t length;
  bool is_sequence, in_folder, capped;
  std::string_view label, residues, source;
  std::string_view records, offsets, unreported, file_spaces;  // as in a Ranking
  double seconds;
  std::map<int64_t, Organism> organisms = {};  // by position, from the database's taxonomy
  std::string_view hmm = {};                   // if the search kept it
  std::optional<Round> round = {};
  bool first_part = true, last_part = true;  // of a result that is split by source

  size_t hits() const { return offsets.size() / sizeof(uint64_t); }
  bool scan() const { return search->scan; }
  // Else the query is the protein, for tables that describe one.
  bool protein_is_target() const { return !scan() && !is_sequence; }
  std::string_view program() const { return program_of(scan(), is_sequence); }
  // The search spaces of a target's E-values and conditional E-values.
  std::pair<double, double> spaces(int64_t position) const {
    return spaces_at(position, file_spaces, *this);
  }
  // That of the sequence that was found; in a scan, of the one that was asked.
  Organism organism(int64_t position, std::string_view description) const;
  // With the file's name in front, where names may repeat from file to file.
  std::string query_name() const;
  std::string target_name(std::string_view name, int64_t position) const;
};

// Results in the order of their queries.
class Findings {
 public:
  virtual ~Findings() = default;
  virtual size_t size() const = 0;
  // Nothing for a query that failed.
  virtual std::optional<Found> at(size_t index) const = 0;

  std::shared_ptr<Scratch> scratch;  // for copies of their hits, if the heap is not to hold them
};

struct AnsweredPass : Findings {
  AnsweredPass(std::vector<Answer> answers, std::shared_ptr<const Search> search)
      : answers(std::move(answers)), search(std::move(search)) {}
  size_t size() const override { return answers.size(); }
  std::optional<Found> at(size_t index) const override;
  Found even_if_failed(size_t index) const;

  std::vector<Answer> answers;
  std::shared_ptr<const Search> search;
};

// Answers again, so that a hit filter may change them. They are without their rounds and profiles.
class CopiedPass : public AnsweredPass {
 public:
  // `searches` are all that the original's results point to.
  CopiedPass(const Findings& original, std::vector<std::shared_ptr<const Search>> searches,
             std::shared_ptr<Scratch> room);
  std::optional<Found> at(size_t index) const override;

 private:
  const std::vector<std::shared_ptr<const Search>> searches_;
  std::vector<std::pair<const Search*, std::map<int64_t, Organism>>> own_;
  std::set<std::string> species_;
};

}  // namespace hive::output
