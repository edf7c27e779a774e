#include "output/found.h"

#include "input/species.h"

namespace hive::output {

std::string qualified(std::string_view source, std::string_view name) {
  std::string text;
  for (size_t at = 0; (at = source.find_first_not_of(" \t\n\v\f\r", at)) != source.npos;) {
    const std::string_view word = source.substr(at, source.find_first_of(" \t\n\v\f\r", at) - at);
    (text += word) += '_', at += word.size();
  }
  if (!text.empty()) text.back() = ':';
  return text += name;
}

uint64_t Search::next_serial() {
  static std::atomic<uint64_t> last{0};
  return ++last;
}

size_t Sources::up_to(int64_t position) const {
  return std::upper_bound(starts.begin(), starts.end(), position) - starts.begin();
}

std::string_view Sources::of(int64_t position) const {
  const size_t after = up_to(position);
  return after ? std::string_view(names.at(after - 1)) : std::string_view();
}

Organism Found::organism(int64_t position, std::string_view description) const {
  if (const auto known = organisms.find(position); known != organisms.end()) return known->second;
  if (const auto known = search->organisms ? search->organisms->at(position) : std::nullopt)
    return *known;
  if (scan()) description = Label(label).description;
  return {taxon_in(description), species_in(description)};
}

std::string Found::query_name() const {
  return qualified(in_folder ? source : "", Label(label).name);
}

std::string Found::target_name(std::string_view name, int64_t position) const {
  return qualified(search->sources.several && !scan() ? search->sources.of(position) : "", name);
}

std::optional<Found> AnsweredPass::at(size_t index) const {
  if (!answers[index].ranking.error.empty()) return std::nullopt;
  return even_if_failed(index);
}

Found AnsweredPass::even_if_failed(size_t index) const {
  const auto& [number, query, ranking, seconds, capped] = answers[index];
  const Origin* origin = query.origin.get();
  return Found{ranking,
               search.get(),
               number + 1,
               query.length,
               query.is_sequence,
               origin && origin->in_folder,
               capped,
               query.label,
               query.residues,
               origin ? origin->source : std::string_view(),
               ranking.records,
               ranking.offsets,
               ranking.unreported,
               ranking.spaces,
               seconds,
               {},
               query.hmm};
}

CopiedPass::CopiedPass(const Findings& original,
                       std::vector<std::shared_ptr<const Search>> searches,
                       std::shared_ptr<Scratch> room)
    : AnsweredPass({}, nullptr), searches_(std::move(searches)) {
  scratch = std::move(room);
  for (size_t index = 0; index < original.size(); ++index) {
    Found f = original.at(index).value();
    Answer& answer = answers.emplace_back();
    answer.number = f.position - 1, answer.seconds = f.seconds, answer.capped = f.capped;
    answer.query = {std::string(f.label), std::string(f.residues), "", f.is_sequence, f.length};
    answer.query.origin = std::make_shared<Origin>(Origin{std::string(f.source), f.in_folder});
    Ranking& r = answer.ranking;
    static_cast<Totals&>(r) = f;
    r.bytes = take(scratch.get(), f.offsets.size() + f.file_spaces.size() + f.records.size() +
                                      f.unreported.size());
    auto copy = [next = r.bytes.get()](std::string_view bytes) mutable {
      const size_t size = bytes.copy(next, bytes.size());
      return std::string_view(std::exchange(next, next + size), size);
    };
    r.offsets = copy(f.offsets), r.spaces = copy(f.file_spaces);  // first, to be aligned
    r.records = copy(f.records), r.unreported = copy(f.unreported);
    for (auto& [_, organism] : f.organisms)
      organism.species = *species_.emplace(organism.species).first;
    own_.emplace_back(f.search, std::move(f.organisms));
  }
}

std::optional<Found> CopiedPass::at(size_t index) const {
  Found found = even_if_failed(index);
  std::tie(found.search, found.organisms) = own_[index];
  return found;
}

}  // namespace hive::output
