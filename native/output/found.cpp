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
               seconds};
}

}  // namespace hive::output
