// libhmmer's own tables and report, written from serialized hits.
#pragma once

#include <map>
#include <memory>
#include <string>

namespace hive {

class Report {
 public:
  // `pipeline` has fields of P7_PIPELINE, by name.
  Report(std::string_view records, std::string_view unreported,
         const std::map<std::string, double>& pipeline);

  std::string table(const std::string& kind, std::string name, std::string accession,
                    bool header) const;
  std::string targets(int width) const;
  std::string domains(int width) const;
  std::string statistics() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace hive
