// GFF3's two ways to escape text.
#pragma once

#include <string>
#include <string_view>

namespace hive::output {

// A sequence's name, as the first column and the Target attribute take it.
void put_gff3_id(std::string& out, std::string_view raw);
void put_gff3_value(std::string& out, std::string_view raw);

}  // namespace hive::output
