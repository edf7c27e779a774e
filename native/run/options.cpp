#include "run/options.h"

namespace hive {
namespace {

constexpr const char* kCutoffs[] = {"cut_ga", "cut_tc", "cut_nc"};  // as in a profile
constexpr int kFirstCutoffFlag = 1 << 10;                           // libhmmer's p7H_GA

std::optional<double> given(const Numbers& options, const char* name) {
  const auto found = options.find(name);
  return found == options.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

Settings settings_of(const Numbers& options, uint64_t targets) {
  const bool max = options.count("max");
  const auto filter = [&](const char* name) { return max ? 1 : std::min(1.0, options.at(name)); };
  Settings s;
  s.E = options.at("E"), s.domE = options.at("domE");
  s.incE = options.at("incE"), s.incdomE = options.at("incdomE");
  s.T = given(options, "T"), s.domT = given(options, "domT");
  s.incT = given(options, "incT"), s.incdomT = given(options, "incdomT");
  s.F1 = filter("F1"), s.F2 = filter("F2"), s.F3 = filter("F3");
  s.Z = given(options, "Z").value_or(double(targets)), s.Z_is_given = options.count("Z");
  s.domZ = given(options, "domZ");
  s.bias_filter = !max && !options.count("nobias"), s.null2 = !options.count("nonull2");
  s.first_hits = uint64_t(given(options, "first_hits").value_or(0));
  s.seed = uint32_t(options.at("seed"));
  for (int kind = 0; kind < 3; ++kind)
    if (options.count(kCutoffs[kind])) s.cutoff = kind;
  return s;
}

ScoreSystem score_system_of(const Numbers& options, std::string name, std::string text) {
  const auto size = [&](const std::string& stage) {
    return SampleSize{int(options.at(stage + "L")), int(options.at(stage + "N"))};
  };
  return ScoreSystem({std::move(name), std::move(text), options.at("popen"), options.at("pextend"),
                      uint32_t(options.at("seed")), size("Em"), size("Ev"), size("Ef"),
                      options.at("Eft")});
}

Numbers pipeline_fields(const Numbers& options, bool scan, uint64_t query_length,
                        const Counts& counts, double Z, double domZ) {
  const Settings s = settings_of(options, 0);
  Numbers fields = {{"mode", scan},
                    {"Z", Z},
                    {"domZ", domZ},
                    {"Z_setby", s.Z_is_given},
                    {"domZ_setby", s.domZ.has_value()},
                    {"use_bit_cutoffs", s.cutoff < 0 ? 0 : kFirstCutoffFlag << s.cutoff},
                    {"do_max", options.count("max")},
                    {"do_biasfilter", s.bias_filter},
                    {"do_null2", s.null2},
                    {"F1", s.F1},
                    {"F2", s.F2},
                    {"F3", s.F3},
                    {scan ? "nseqs" : "nmodels", 1},
                    {scan ? "nres" : "nnodes", query_length},
                    {scan ? "nmodels" : "nseqs", counts[kTargets]},
                    {scan ? "nnodes" : "nres", counts[kTargetLength]},
                    {"n_past_msv", counts[kPastMsv]},
                    {"n_past_bias", counts[kPastBias]},
                    {"n_past_vit", counts[kPastViterbi]},
                    {"n_past_fwd", counts[kPastForward]}};
  const Thresholds t = s.thresholds(std::nullopt);
  const std::pair<std::string, Threshold> levels[] = {
      {"", t.report}, {"dom", t.report_domain}, {"inc", t.include}, {"incdom", t.include_domain}};
  for (const auto& [level, threshold] : levels) {
    fields[level + "E"] = threshold.evalue, fields[level + "T"] = threshold.bits.value_or(0);
    fields[level.empty() ? "by_E" : level + "_by_E"] = !threshold.bits && s.cutoff < 0;
  }
  return fields;
}

}  // namespace hive
