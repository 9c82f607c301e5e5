// Changing one field of a protobuf message, at any depth, so that the lengths around it stay right.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <random>
#include <string>
#include <string_view>
#include <vector>

namespace fuzz {

class WireMutator {
 public:
  using MutateBytes = std::size_t (*)(std::uint8_t* data, std::size_t size, std::size_t room);

  WireMutator(unsigned seed, MutateBytes mutate_bytes) : random_(seed), mutate_bytes_(mutate_bytes) {}

  /// With a `donor`, the change takes a field from the same place in that.
  std::string Mutate(std::string_view message, std::string_view donor = {}, int depth = 0) {
    const std::vector<Field> fields = FieldsOf(message);
    if (fields.empty() || depth > 20) return donor.empty() ? Scrambled(message) : std::string(donor);
    // Choosing a byte favours the large fields, which hold the graph.
    const char* byte = message.data() + Below(message.size());
    const Field* field = &fields[Below(fields.size())];
    if (depth == 0 || Below(3) == 0) {
      for (const Field& other : fields) field = other.whole.data() <= byte ? &other : field;
    }
    const std::size_t start = field->whole.data() - message.data();
    return std::string(message).replace(start, field->whole.size(), Changed(*field, donor, depth));
  }

 private:
  struct Field {
    std::uint32_t tag;
    protozero::pbf_wire_type wire;
    std::string_view whole{};
    std::string_view payload{};
  };

  /// Empty unless all of it is well formed.
  static std::vector<Field> FieldsOf(std::string_view message) {
    std::vector<Field> fields;
    try {
      protozero::pbf_reader in(message.data(), message.size());
      for (const char* start = message.data(); in.next(); start = in.data().data()) {
        Field& field = fields.emplace_back(Field{in.tag(), in.wire_type()});
        if (field.wire == protozero::pbf_wire_type::length_delimited) {
          const protozero::data_view view = in.get_view();
          field.payload = {view.data(), view.size()};
        } else {
          in.skip();
        }
        field.whole = {start, in.data().data()};
      }
    } catch (const protozero::exception&) {
      fields.clear();
    }
    return fields;
  }

  std::string Changed(const Field& field, std::string_view donor, int depth) {
    std::vector<Field> gifts = FieldsOf(donor);
    std::erase_if(gifts, [&](const Field& gift) { return gift.tag != field.tag; });
    const Field gift = gifts.empty() ? field : gifts[Below(gifts.size())];
    if (depth > 0 && Below(12) == 0) return {};
    if (depth > 0 && Below(gifts.empty() ? 12 : 3) == 0) return std::string(field.whole).append(gift.whole);
    std::string changed;
    protozero::pbf_writer out(changed);
    if (field.wire == protozero::pbf_wire_type::length_delimited) {
      out.add_string(field.tag, Mutate(field.payload, gifts.empty() ? "" : gift.payload, depth + 1));
    } else if (field.wire == protozero::pbf_wire_type::varint) {
      out.add_int64(field.tag, Number());
    } else {
      changed = field.whole;
      changed[changed.size() - 1 - Below(4)] = static_cast<char>(random_());
    }
    return changed;
  }

  std::int64_t Number() {
    constexpr std::array<std::int64_t, 10> kEdges{0,         -1,        1 << 10,   1 << 20,   INT32_MAX,
                                                  INT32_MIN, 1LL << 32, 1LL << 62, INT64_MAX, INT64_MIN};
    return Below(3) == 0 ? kEdges[Below(kEdges.size())] : static_cast<std::int64_t>(Below(Below(2) == 0 ? 9 : 32)) - 4;
  }

  /// It may be raw int64 data, so sometimes a whole number in it changes.
  std::string Scrambled(std::string_view bytes) {
    std::string changed(bytes);
    if (!bytes.empty() && bytes.size() % 8 == 0 && Below(2) == 0) {
      const std::int64_t number = Number();
      return changed.replace(8 * Below(bytes.size() / 8), 8, reinterpret_cast<const char*>(&number), 8);
    }
    changed.resize(bytes.size() + 16);
    changed.resize(mutate_bytes_(reinterpret_cast<std::uint8_t*>(changed.data()), bytes.size(), changed.size()));
    return changed;
  }

  std::size_t Below(std::size_t limit) { return random_() % limit; }

  std::minstd_rand random_;
  MutateBytes mutate_bytes_;
};

}  // namespace fuzz
