// Turns one sequence into a calibrated profile, as phmmer does.
#pragma once

#include <memory>
#include <string>

#include "filters/calibration.h"

namespace hive {

class ScoreSystem {
 public:
  struct Options {
    std::string matrix_name, matrix_text;  // the text is used if there is no name
    double open, extend;
    uint32_t seed;
    SampleSize msv, viterbi, forward;
    double tail_mass;
  };
  explicit ScoreSystem(Options options);

  enum Format { kBinary, kCompiled };
  std::string build(const std::string& name, std::string_view residues, Format format,
                    const Kernels& kernels, const StopFlag& stop) const;

 private:
  struct Conditionals;
  Options options_;
  std::shared_ptr<const Conditionals> conditionals_;
};

}  // namespace hive
