// The hit filters that engine/refinement.py declares.
//
// The protein is the query in phmmer and hmmscan, and the target in hmmsearch. Scores and E-values
// never change. A dropped domain becomes unreported, so every output copes.
#pragma once

#include <functional>

#include "output/found.h"
#include "output/hits.h"
#include "refine/overlaps.h"

namespace hive::refine {

// The hits that a result keeps. They may take the place of all that it had.
struct Kept {
  void add(const output::HitRecord& hit);
  std::string_view records() const { return {place, size}; }

  char* place;
  size_t size = 0;
  std::vector<uint64_t> offsets = {};
  uint64_t included = 0;
  bool capped = false;
};

// A domain that is still in. With no domain it is a hit that was not judged by them, and keeps all.
struct Rival {
  uint64_t result;  // the position of its query
  uint32_t hit, position;
  int32_t domain;
  float score;  // of the hit
  Stretch stretch;
};

struct Rules {
  std::optional<double> E, T;
  double min_profile_coverage, min_sequence_coverage;
  int64_t overlap;
  uint64_t max_hits;  // 0 for all
  bool by_domain, cutoffs, clans, no_self, resolve_overlaps, best, best_per_source;
};

// What the tables of cutoffs and clans say of a profile.
struct Listing {
  std::optional<double> bits;
  bool bits_by_domain = false;
  std::optional<Family> family;
};

// Whether two sources may be one file, given alone, by way of a folder or through a pipe.
bool same_file(const std::string& one, const std::string& other);

// Each is for one thread at a time.
class Thinner {
 public:
  virtual ~Thinner() = default;
  // `place` has room for all the records.
  virtual Kept thin(const output::Found& found, char* place) = 0;
};

class Filter : public Thinner {
 public:
  // It is asked once about each name and accession.
  using LookUp = std::function<Listing(std::string_view, std::string_view)>;
  Filter(Rules rules, LookUp look_up) : rules(rules), look_up_(std::move(look_up)) {}

  // Those that pass the filters which look at one hit at a time, in order.
  std::vector<Rival> candidates(const output::Found& found);
  // Among those of one protein. The winners move to the front; returns their end.
  Rival* choose(Rival* begin, Rival* end, bool best = true) const;
  // For a protein as the query: the candidates after every step before --best.
  std::vector<Rival> unchosen(const output::Found& found);
  Kept finish(const output::Found& found, const Rival* begin, const Rival* end, char* place) const;

  // All the steps, if none looks beyond the result.
  Kept thin(const output::Found& found, char* place) override;

  const Rules rules;

 private:
  struct Known {
    Listing listing;
    const Family* family;
  };
  const Known& known(std::string_view name, std::string_view accession);

  const LookUp look_up_;
  std::map<std::pair<std::string, std::string>, Known> known_;
  std::set<Family> families_;
};

}  // namespace hive::refine
