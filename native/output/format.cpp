#include "output/format.h"

namespace hive::output {
namespace {

std::map<std::string, Known::Maker>& makers() {
  static std::map<std::string, Known::Maker> all;
  return all;
}

}  // namespace

Known::Known(const char* name, Maker make) { makers()[name] = std::move(make); }

std::unique_ptr<Format> make_format(const std::string& name, const Layout& layout) {
  const auto maker = makers().find(name);
  if (maker == makers().end()) throw std::invalid_argument("no such format");
  return std::unique_ptr<Format>(maker->second(layout));
}

}  // namespace hive::output
