#include "run/text.h"

#include <unistd.h>

#include <climits>
#include <cstring>
#include <ctime>

namespace hive {
namespace {

constexpr char kRelease[] = "3.4 (Aug 2023)";
constexpr char kRule[] =
    "# - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - - -\n";
constexpr int kDefaultWidth = 120;

struct Setting {
  const char *flag, *caption, *format;
};

// The lines of the report's header, in HMMER's order.
constexpr Setting kSettings[] = {
    {"queries", "query sequence file", "%s"},
    {"targets", "target sequence database", "%s"},
    {"-N", "maximum iterations set to", "%.0f"},
    {"-o", "output directed to file", "%s"},
    {"-A", "MSA of hits saved to file", "%s"},
    {"--tblout", "per-seq hits tabular output", "%s"},
    {"--domtblout", "per-dom hits tabular output", "%s"},
    {"--pfamtblout", "pfam-style tabular hit output", "%s"},
    {"--chkhmm", "HMM checkpoint files output", "%s-<i>.hmm"},
    {"--chkali", "MSA checkpoint files output", "%s-<i>.sto"},
    {"--acc", "prefer accessions over names", "yes"},
    {"--noali", "show alignments in output", "no"},
    {"--notextw", "max ASCII text line length", "unlimited"},
    {"--textw", "max ASCII text line length", "%.0f"},
    {"--seq_limit", "set max sequence hits to return", "%.0f"},
    {"--popen", "gap open probability", "%f"},
    {"--pextend", "gap extend probability", "%f"},
    {"--mx", "subst score matrix (built-in)", "%s"},
    {"--mxfile", "subst score matrix (file)", "%s"},
    {"-E", "sequence reporting threshold", "E-value <= %g"},
    {"-T", "sequence reporting threshold", "score >= %g"},
    {"--domE", "domain reporting threshold", "E-value <= %g"},
    {"--domT", "domain reporting threshold", "score >= %g"},
    {"--incE", "sequence inclusion threshold", "E-value <= %g"},
    {"--incT", "sequence inclusion threshold", "score >= %g"},
    {"--incdomE", "domain inclusion threshold", "E-value <= %g"},
    {"--incdomT", "domain inclusion threshold", "score >= %g"},
    {"--cut_ga", "model-specific thresholding", "GA cutoffs"},
    {"--cut_nc", "model-specific thresholding", "NC cutoffs"},
    {"--cut_tc", "model-specific thresholding", "TC cutoffs"},
    {"--max", "Max sensitivity mode", "on [all heuristic filters off]"},
    {"--F1", "MSV filter P threshold", "<= %g"},
    {"--F2", "Vit filter P threshold", "<= %g"},
    {"--F3", "Fwd filter P threshold", "<= %g"},
    {"--nobias", "biased composition HMM filter", "off"},
    {"--restrictdb_stkey", "Restrict db to start at seq key", "%s"},
    {"--restrictdb_n", "Restrict db to # target seqs", "%.0f"},
    {"--ssifile", "Override ssi file to", "%s"},
    {"--fragthresh", "define fragments if <= x*alen", "%.3f"},
    {"--wgsc", "relative weighting scheme", "G/S/C"},
    {"--wblosum", "relative weighting scheme", "BLOSUM filter"},
    {"--wnone", "relative weighting scheme", "none"},
    {"--wid", "frac id cutoff for BLOSUM wgts", "%f"},
    {"--eclust", "effective seq number scheme", "single linkage clusters"},
    {"--enone", "effective seq number scheme", "none"},
    {"--eset", "effective seq number", "set to %f"},
    {"--ere", "minimum rel entropy target", "%f bits"},
    {"--esigma", "entropy target sigma parameter", "%f bits"},
    {"--eid", "frac id cutoff for --eclust", "%f"},
    {"--pnone", "prior scheme", "none"},
    {"--plaplace", "prior scheme", "Laplace +1"},
    {"--nonull2", "null2 bias corrections", "off"},
    {"--EmL", "seq length, MSV Gumbel mu fit", "%.0f"},
    {"--EmN", "seq number, MSV Gumbel mu fit", "%.0f"},
    {"--EvL", "seq length, Vit Gumbel mu fit", "%.0f"},
    {"--EvN", "seq number, Vit Gumbel mu fit", "%.0f"},
    {"--EfL", "seq length, Fwd exp tau fit", "%.0f"},
    {"--EfN", "seq number, Fwd exp tau fit", "%.0f"},
    {"--Eft", "tail mass for Fwd exp tau fit", "%f"},
    {"-Z", "sequence search space set to", "%.0f"},
    {"--domZ", "domain search space set to", "%.0f"},
    {"--seed", "random number seed set to", "%.0f"},
    {"--qformat", "query <seqfile> format asserted", "%s"},
    {"--tformat", "target <seqdb> format asserted", "%s"},
    {"--cpu", "number of worker threads", "%.0f"},
};

// Where a program words a line its own way, slips included.
constexpr std::pair<const char*, Setting> kOwnSettings[] = {
    {"hmmsearch", {"queries", "query HMM file", "%s"}},
    {"hmmsearch", {"-A", "MSA of all hits saved to file", "%s"}},
    {"hmmsearch", {"--tformat", "targ <seqfile> format asserted", "%s"}},
    {"hmmscan", {"targets", "target HMM database", "%s"}},
    {"hmmscan", {"-E", "profile reporting threshold", "E-value <= %g"}},
    {"hmmscan", {"-T", "profile reporting threshold", "score >= %g"}},
    {"hmmscan", {"--incE", "profile inclusion threshold", "E-value <= %g"}},
    {"hmmscan", {"--incT", "profile inclusion threshold", "score >= %g"}},
    {"hmmscan", {"--qformat", "input seqfile format asserted", "%s"}},
    {"hmmscan", {"--cpu", "multithread parallelization", "%.0f workers"}},
    {"jackhmmer", {"-T", "sequence reporting threshold", "score <= %g"}},
    {"jackhmmer", {"--domT", "domain reporting threshold", "score <= %g"}},
};

template <class... Values> std::string formatted(const char* format, Values... values) {
  std::string text(size_t(std::snprintf(nullptr, 0, format, values...)), '\0');
  std::snprintf(text.data(), text.size() + 1, format, values...);
  return text;
}

std::string header_line(const std::string& caption, const std::string& value) {
  return formatted("# %-*s", value.rfind("<= ", 0) ? 33 : 30, (caption + ":").c_str()) + value +
         "\n";
}

std::string setting_lines(const std::string& program, Setting setting, const std::string& text) {
  const std::string flag = setting.flag;
  for (const auto& [owner, own] : kOwnSettings)
    if (program == owner && flag == own.flag) setting = own;
  if (std::strstr(setting.format, "%s"))
    return header_line(setting.caption, formatted(setting.format, text.c_str()));
  const double number = std::strtod(text.c_str(), nullptr);
  if (flag == "--cpu" && program == "hmmscan" && !number)
    return header_line(setting.caption, "off");
  return (flag == "--seed" && !number ? header_line("random number seed", "one-time arbitrary")
                                      : "") +
         header_line(setting.caption, formatted(setting.format, number));
}

}  // namespace

std::string banner(const std::string& program) {
  const std::map<std::string, const char*> purposes = {
      {"hmmsearch", "search profile(s) against a sequence database"},
      {"phmmer", "search a protein sequence against a protein database"},
      {"hmmscan", "search sequence(s) against a profile database"},
      {"jackhmmer", "iteratively search a protein sequence against a protein database"}};
  return "# " + program + " :: " + purposes.at(program) + "\n# HMMER " + kRelease +
         "; http://hmmer.org/\n"
         "# Copyright (C) 2023 Howard Hughes Medical Institute.\n"
         "# Freely distributed under the BSD open source license.\n"
         "# Searched by hmmhive " HMMHIVE_VERSION "\n" +
         kRule;
}

std::string query_heading(const Label& query, bool is_sequence, uint64_t length) {
  std::string text = "Query:       " + std::string(query.name) + (is_sequence ? "  [L=" : "  [M=") +
                     std::to_string(length) + "]\n";
  if (!query.accession.empty()) ((text += "Accession:   ") += query.accession) += '\n';
  if (!query.description.empty()) ((text += "Description: ") += query.description) += '\n';
  return text;
}

std::string Invocation::report_header() const {
  std::map<std::string, std::string> values = flags;
  values["queries"] = query_file, values["targets"] = target_file;
  std::vector<Setting> order(std::begin(kSettings), std::end(kSettings));
  const auto place = [&](std::string_view flag) {
    return std::find_if(order.begin(), order.end(), [&](Setting s) { return flag == s.flag; });
  };
  if (program == "jackhmmer") std::rotate(place("--nonull2"), place("--nonull2") + 1, place("-Z"));
  std::string text = banner(program);
  for (const Setting& setting : order) {
    if (values.count(setting.flag)) text += setting_lines(program, setting, values[setting.flag]);
  }
  return text + kRule + "\n";
}

int Invocation::width() const {
  if (flags.count("--notextw")) return 0;
  return flags.count("--textw") ? std::stoi(flags.at("--textw")) : kDefaultWidth;
}

std::string Invocation::alignment_note(uint64_t rows) const {
  if (!flags.count("-A")) return "";
  if (!rows) return "# No hits satisfy inclusion thresholds; no alignment saved\n";
  return "# Alignment of " + std::to_string(rows) +
         " hits satisfying inclusion thresholds saved to: " + flags.at("-A") + "\n";
}

std::string time_lines(double seconds, double cells) {
  seconds = std::max(seconds, 1e-6);
  const std::string clock =
      formatted("%02.0f:%02.0f:%05.2f", std::floor(seconds / 3600),
                std::fmod(std::floor(seconds / 60), 60), std::fmod(seconds, 60));
  return formatted("# CPU time: %.2fu 0.00s %s Elapsed: %s\n# Mc/sec: %.2f\n", seconds,
                   clock.c_str(), clock.c_str(), cells / seconds / 1e6);
}

std::string Invocation::table_footer(const std::string& kind) const {
  char current[PATH_MAX], date[32];
  const std::time_t now = std::time(nullptr);
  const std::pair<const char*, std::string> fields[] = {
      {"Program:", program},
      {"Version:", kRelease},
      {"Pipeline mode:", program == "hmmscan" && kind != "pfamtblout" ? "SCAN" : "SEARCH"},
      {"Query file:", query_file},
      {"Target file:", target_file},
      {"Option settings:", command_line},
      {"Current dir:", !folder.empty() ? folder : getcwd(current, sizeof current) ? current : "[unknown]"},
      {"Date:", std::string(ctime_r(&now, date), 24)}};
  std::string text = "#\n";
  for (const auto& [caption, value] : fields) text += formatted("# %-17s", caption) + value + "\n";
  return text + "# [ok]\n";
}

}  // namespace hive
