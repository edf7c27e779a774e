#include "run/query.h"

#include "hmmer/compile.h"

namespace hive {

std::unique_ptr<Comparison> compare(std::shared_ptr<Pool> pool, std::vector<Query>& queries,
                                    const std::optional<ScoreSystem>& scores,
                                    const Segment& segment, Settings settings, Part part,
                                    int priority) {
  settings.first_position = segment.first_position;
  if (segment.profiles) {
    std::vector<std::string_view> residues;
    for (const Query& query : queries) residues.push_back(query.residues);
    return std::make_unique<Comparison>(std::move(pool), residues, *segment.profiles,
                                        std::move(settings), part, priority);
  }
  std::vector<QueryCompiler> compilers;
  for (Query& query : queries) {
    compilers.push_back([&query, scores, keeps = settings.keeps_profiles](const Kernels& kernels,
                                                                          const StopFlag& stop) {
      const std::lock_guard lock(*query.compiling);
      if (!query.compiled.empty()) return query.compiled;
      if (!query.hmm.empty()) return query.compiled = compile_profile(query.hmm);
      if (query.residues.empty()) return std::string();
      if (!scores) throw std::invalid_argument("a sequence query needs a score system");
      const auto build = [&](ScoreSystem::Format format) {
        return scores->build(query.label.c_str(), query.residues, format, kernels, stop);
      };
      return query.compiled = keeps ? compile_profile(query.hmm = build(ScoreSystem::kBinary))
                                    : build(ScoreSystem::kCompiled);
    });
  }
  return std::make_unique<Comparison>(std::move(pool), std::move(compilers), *segment.sequences,
                                      std::move(settings), part, priority);
}

}  // namespace hive
