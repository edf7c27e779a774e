#include "refine/reciprocity.h"

namespace hive::refine {

using output::Found;

Reciprocity::Reciprocity(Filter& filter, Segments database, output::Sources sources,
                         std::shared_ptr<Scratch> scratch)
    : filter_(filter),
      database_(std::move(database)),
      sources_(std::move(sources)),
      scratch_(std::move(scratch)) {}

std::string_view Reciprocity::best_hits(const Found& found) {
  std::vector<uint32_t> best;
  std::set<size_t> files;
  const bool several = sources_.starts.size() > 1;
  for (const Rival& c : filter_.unchosen(found)) {
    if (several ? files.insert(sources_.up_to(c.position)).second
                : best.empty() || (best.size() == 1 && best[0] != c.position))
      best.push_back(c.position);
  }
  if (several) std::sort(best.begin(), best.end());
  return numbers_.add(bytes_of(best), scratch_.get());
}

// A protein's own file counts only if there is no other.
std::vector<uint32_t> Reciprocity::others_among(std::string_view best,
                                                std::optional<uint32_t> own) const {
  std::vector<uint32_t> others;
  const bool several = sources_.starts.size() > 1;
  for (const uint32_t position : Array<uint32_t>(best)) {
    if (several ? !own || sources_.up_to(position) != sources_.up_to(*own)
                : others.empty() && position != own)
      others.push_back(position);
  }
  return others;
}

void Reciprocity::add(const Found& found) {
  if (found.position != asked_.size() + 1) throw std::invalid_argument("a query is left out");
  auto file = file_named_.find(found.source);
  if (file == file_named_.end()) {
    file = file_named_.emplace(found.source, files_.size()).first;
    files_.push_back({file->first, {}});
  }
  files_[file->second].queries.push_back(asked_.size());
  asked_.push_back({texts_.add(found.label, scratch_.get()),
                    texts_.add(found.residues, scratch_.get()),
                    best_hits(found),
                    {},
                    file->second});
}

// The database has the file if one of that name holds all its queries. Neither will do alone:
// genomes share proteins with their names, and many a file is protein.faa.
void Reciprocity::place(const File& file) {
  const uint32_t total = database_.entries();
  std::vector<std::pair<uint32_t, uint32_t>> spans;
  for (size_t i = 0; i < sources_.starts.size(); ++i) {
    if (same_file(file.name, sources_.names.at(i)))
      spans.emplace_back(sources_.starts[i],
                         i + 1 < sources_.starts.size() ? sources_.starts[i + 1] : total);
  }
  if (file.name.empty() || sources_.starts.empty()) spans.emplace_back(0, total);
  if (spans.empty()) return;

  using Protein = std::pair<std::string_view, std::string_view>;  // name and residues
  const auto protein = [&](size_t q) {
    return Protein(Label(asked_[q].label).name, asked_[q].residues);
  };
  std::set<std::string_view> names;
  std::set<Protein> wanted;
  for (const size_t q : file.queries) names.insert(wanted.insert(protein(q)).first->first);
  for (const auto& [begin, end] : spans) {
    std::map<Protein, std::vector<uint32_t>> copies;  // the last first
    for (uint32_t position = end; position-- > begin;) {
      const std::string_view name = Label(database_.label_at(position)).name;
      if (!names.count(name)) continue;
      const std::string residues = database_.residues_at(position);
      if (const auto own = wanted.find({name, residues}); own != wanted.end())
        copies[*own].push_back(position);
    }
    if (copies.size() < wanted.size()) continue;
    for (const size_t q : file.queries) {
      std::vector<uint32_t>& left = copies[protein(q)];
      best_of_entry_[*(asked_[q].place = left.back())] = asked_[q].best;
      if (left.size() > 1) left.pop_back();
    }
    return;
  }
}

// Their best hits, but for those whose own best hits are known.
Reciprocity::WayBack Reciprocity::way_back(const std::vector<size_t>& queries) const {
  std::set<uint32_t> positions;
  for (const size_t q : queries) {
    for (const uint32_t position : others_among(asked_[q].best, asked_[q].place))
      if (!asked_[q].place || !best_of_entry_.count(position)) positions.insert(position);
  }
  return {{positions.begin(), positions.end()}, {}};
}

const Reciprocity::WayBack* Reciprocity::next_search() {
  if (!searches_++) {
    std::vector<size_t> inside;
    for (const File& file : files_) place(file);
    for (size_t q = 0; q < asked_.size(); ++q)
      if (asked_[q].place) inside.push_back(q);
    search_ = way_back(inside);
  } else if (searches_ - 2 < files_.size()) {
    const std::vector<size_t>& queries = files_[searches_ - 2].queries;
    search_ = asked_[queries[0]].place ? WayBack() : way_back(queries);
    search_.queries = queries;
  } else {
    return nullptr;
  }
  return &search_;
}

void Reciprocity::add_back(const Found& found) {
  const uint32_t position = search_.positions.at(found.position - 1);
  if (search_.queries.empty()) {
    best_of_entry_[position] = best_hits(found);
  } else if (const std::vector<Rival> all = filter_.unchosen(found); !all.empty()) {
    files_[searches_ - 2].back[position] = search_.queries.at(all[0].position);
  }
}

bool Reciprocity::returns(uint32_t position, size_t query) const {
  const Asked& asked = asked_[query];
  if (!asked.place) {
    const auto& back = files_[asked.file].back;
    const auto found = back.find(position);
    return found != back.end() && found->second == query;
  }
  const auto found = best_of_entry_.find(position);
  if (found == best_of_entry_.end()) return false;
  if (sources_.starts.size() < 2)
    return others_among(found->second, position) == std::vector{*asked.place};
  const Array<uint32_t> best(found->second);
  return std::binary_search(best.begin(), best.end(), *asked.place);
}

Kept Reciprocity::thin(const Found& found, char* place) {
  const size_t query = found.position - 1;
  const std::vector<uint32_t> best = others_among(asked(query).best, asked(query).place);
  std::vector<Rival> kept;
  for (const Rival& c : filter_.unchosen(found)) {
    if (filter_.rules.best && !kept.empty() && kept[0].hit != c.hit) break;
    if (std::binary_search(best.begin(), best.end(), c.position) && returns(c.position, query))
      kept.push_back(c);
  }
  return filter_.finish(found, kept.data(), kept.data() + kept.size(), place);
}

}  // namespace hive::refine
