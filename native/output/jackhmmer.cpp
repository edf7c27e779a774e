#include "output/jackhmmer.h"

#include "hmmer/compile.h"
#include "output/format.h"

namespace hive::output {
namespace {

using std::to_string;

// --chkhmm: the profile that each result was searched with.
class Profiles : public Format {
  struct Text : Sheet {
    using Sheet::Sheet;
    size_t plan() override { return 1; }
    void write(size_t, std::string& out) const override { out += profile_as_text(found.hmm); }
  };
  std::unique_ptr<Sheet> sheet(const Found& found) override {
    return found.length ? std::make_unique<Text>(found) : nullptr;
  }
};

const Known kProfiles("profiles", [](const Layout&) { return new Profiles; });

}  // namespace

std::string round_label(std::string_view first_label, uint64_t number) {
  return std::string(first_label).insert(Label(first_label).name.size(), "-i" + to_string(number));
}

std::string round_opening(const Found& found) {
  const Round& round = found.round.value();
  if (round.number == 1)
    return query_heading(Label(found.label), found.is_sequence, found.length) + '\n';
  const bool own = !round.first_residues.empty();
  return "@@\n@@ Round:                  " + to_string(round.number) +
         "\n@@ Included in MSA:        " + to_string(round.rows_before) + " subsequences (" +
         (own ? "query + " : "") + to_string(round.rows_before - own) + " subseqs from " +
         to_string(round.names_before) +
         " targets)\n@@ Model size:             " + to_string(found.length) + " positions\n@@\n\n";
}

std::string round_closing(const Found& found, const Invocation& invocation) {
  const Round& round = found.round.value();
  std::string text = "\n@@ New targets included:   " + to_string(round.gained) +
                     "\n@@ New alignment includes: " + to_string(round.rows) + " subseqs (was " +
                     to_string(round.rows_before) +
                     (round.first_residues.empty() ? ")\n" : "), including original query\n");
  if (round.converged) {
    text += "@@\n@@ CONVERGED (in " + to_string(round.number) + " rounds). \n@@\n\n";
  } else if (!round.last) {
    text += "@@ Continuing to next round.\n\n";
  }
  return round.last ? text + invocation.alignment_note(round.rows) + "//\n" : text;
}

}  // namespace hive::output
