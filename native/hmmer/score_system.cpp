#include "hmmer/score_system.h"

#include <cstring>

#include "hmmer/compile.h"
#include "hmmer/library.h"
#include "kernels/dispatch.h"
#include "search/targets.h"

extern "C" {
#include <esl_dmatrix.h>
#include <esl_fileparser.h>
#include <esl_gumbel.h>
#include <esl_scorematrix.h>
}

namespace hive {
namespace {

using OwnedMatrix = Owned<ESL_SCOREMATRIX, esl_scorematrix_Destroy>;

OwnedMatrix read_matrix(const std::string& name, const std::string& text) {
  const ESL_ALPHABET* alphabet = background()->abc;
  if (!name.empty()) {
    OwnedMatrix matrix(allocated(esl_scorematrix_Create(alphabet)));
    check(esl_scorematrix_Set(name.c_str(), matrix.get()), "there is no such built-in matrix.");
    return matrix;
  }
  const std::string lines = text + "\n";
  const Owned<FILE, std::fclose> file(
      allocated(fmemopen(const_cast<char*>(lines.data()), lines.size(), "r")));
  const Owned<ESL_FILEPARSER, esl_fileparser_Destroy> parser(
      allocated(esl_fileparser_Create(file.get())));
  check(esl_strdup("matrix", -1, &parser->filename), "");  // the reader names its result by it
  ESL_SCOREMATRIX* matrix = nullptr;
  const int status = esl_scorematrix_Read(parser.get(), alphabet, &matrix);
  check(status,
        std::string("not a substitution matrix in BLAST's format (") + parser->errbuf + ").");
  return OwnedMatrix(matrix);
}

void calibrate(P7_HMM& hmm, RandomScores random, const ScoreSystem::Options& options) {
  const char* failed =
      "its E-value parameters could not be fitted. Use more calibration sequences.";
  double lambda, msv, viterbi, location, slope;
  check(p7_Lambda(&hmm, const_cast<P7_BG*>(background()), &lambda), failed);
  if (std::min({options.msv.count, options.viterbi.count, options.forward.count}) < 2)
    check(eslFAIL, failed);
  std::vector<double> scores = random.msv(options.msv);
  check(esl_gumbel_FitCompleteLoc(scores.data(), int(scores.size()), lambda, &msv), failed);
  scores = random.viterbi(options.viterbi);
  check(esl_gumbel_FitCompleteLoc(scores.data(), int(scores.size()), lambda, &viterbi), failed);
  scores = random.forward(options.forward);
  if (!std::all_of(scores.begin(), scores.end(), [](double x) { return std::isfinite(x); }))
    check(eslFAIL, failed);
  check(esl_gumbel_FitComplete(scores.data(), int(scores.size()), &location, &slope), failed);
  const double tau = esl_gumbel_invcdf(1.0 - options.tail_mass, location, slope) +
                     std::log(options.tail_mass) / lambda;
  const double parameters[p7_NEVPARAM] = {msv, lambda, viterbi, lambda, tau, lambda};
  std::copy(parameters, parameters + p7_NEVPARAM, hmm.evparam);
  hmm.flags |= p7H_STATS;
}

}  // namespace

struct ScoreSystem::Conditionals {
  Owned<ESL_DMATRIX, esl_dmatrix_Destroy> matrix;
};

ScoreSystem::ScoreSystem(Options options) : options_(std::move(options)) {
  for (const SampleSize& size : {options_.msv, options_.viterbi, options_.forward}) {
    if (std::min(size.length, size.count) < 1 || std::max(size.length, size.count) > kMaxResidues) {
      throw std::invalid_argument("calibration sizes must be from 1 to 100,000.");
    }
  }
  const OwnedMatrix scores = read_matrix(options_.matrix_name, options_.matrix_text);
  const std::vector<double> frequencies(background()->f, background()->f + kAminoAcids);
  double lambda;
  ESL_DMATRIX* joint = nullptr;
  check(esl_scorematrix_ProbifyGivenBG(scores.get(), frequencies.data(), frequencies.data(),
                                       &lambda, &joint),
        "its scores are not log-odds: some must be positive, and their mean negative.");
  conditionals_ = std::make_shared<Conditionals>(Conditionals{{joint, {}}});
  check(esl_scorematrix_JointToConditionalOnQuery(background()->abc, joint), "it cannot be used.");
}

std::string ScoreSystem::build(const std::string& name, std::string_view residues, Format format,
                               const Kernels& kernels, const StopFlag& stop) const {
  const char* failed = "no profile can be built from it.";
  require_codes(residues);
  if (residues.empty() || residues.size() > kMaxResidues) check(eslFAIL, failed);
  const FlushDenormals flush;
  const P7_BG* null = background();
  std::vector<ESL_DSQ> digital(residues.size() + 2, eslDSQ_SENTINEL);
  std::copy(residues.begin(), residues.end(), digital.begin() + 1);
  const Owned<ESL_SQ, esl_sq_Destroy> sequence(allocated(esl_sq_CreateDigitalFrom(
      null->abc, name.c_str(), digital.data(), residues.size(), nullptr, nullptr, nullptr)));
  P7_HMM* built = nullptr;
  check(p7_Seqmodel(null->abc, digital.data(), int(residues.size()), sequence->name,
                    conditionals_->matrix.get(), null->f, options_.open, options_.extend, &built),
        failed);
  const OwnedHmm hmm(built);
  check(p7_hmm_SetComposition(built), failed);
  // For a degenerate last residue, libhmmer would choose the letter's case by what lies past its
  // array of emissions.
  const int last = built->M, code = digital[last];
  if (code >= kAminoAcids) sequence->dsq[last] = 0;
  check(p7_hmm_SetConsensus(built, sequence.get()), failed);
  if (code >= kAminoAcids) built->consensus[last] = char(std::tolower(null->abc->sym[code]));

  std::string compiled = compile_profile(*hmm);
  const Profile profile(compiled);
  calibrate(*hmm, RandomScores(profile, null->f, options_.seed, kernels, stop), options_);
  if (format == kBinary)
    return printed([&](FILE* file) { return p7_hmmfile_WriteBinary(file, -1, built); });
  std::memcpy(&compiled[offsetof(ProfileHeader, msv)], hmm->evparam, 3 * sizeof(Tail));
  return compiled;
}

}  // namespace hive
