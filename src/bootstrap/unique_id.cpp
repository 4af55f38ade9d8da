#include "bootstrap/unique_id.hpp"

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "bootstrap/rendezvous.hpp"
#include "os/identity.hpp"

namespace rf::bootstrap {
namespace {

using Tag = std::array<std::byte, 16>;

struct IdFields {
  std::array<char, 8> format;
  Digest secret;
  Tag host;  // All zero if unknown, or if there is a rendezvous.
  Ticket ticket;
  os::Address rendezvous;  // Or port 0.
  std::array<std::byte, 20> reserved;
  Tag checksum;
};

constexpr std::array kFormat = {'r', 'a', 'n', 'k', 'f', 'l', 'd', '1'};

Tag shorten(const Digest& digest) {
  Tag tag;
  std::copy_n(digest.begin(), tag.size(), tag.begin());
  return tag;
}

Tag host_tag(const JobKey& key) {
  const std::string identity = os::network_identity();
  return identity.empty() ? Tag{} : shorten(key.sign("host " + identity));
}

Tag checksum(const JobKey& key, const IdFields& fields) {
  const auto bytes = std::as_bytes(std::span(&fields, 1));
  return shorten(key.sign("checksum", bytes.first(offsetof(IdFields, checksum))));
}

}  // namespace

rf_unique_id make_unique_id(const std::optional<os::Address>& address) {
  IdFields fields{};
  fields.format = kFormat;
  if (address) {
    const Invitation invitation = invite(*address);
    fields.secret = invitation.secret;
    fields.ticket = invitation.venue.ticket;
    fields.rendezvous = invitation.venue.addresses.front();
  } else {
    fill_random(fields.secret);
  }
  const JobKey key(fields.secret);
  if (!address) fields.host = host_tag(key);
  fields.checksum = checksum(key, fields);
  return std::bit_cast<rf_unique_id>(fields);
}

OpenedId open_unique_id(const rf_unique_id& id) {
  const auto fields = std::bit_cast<IdFields>(id);
  const JobKey key(fields.secret);
  if (fields.format != kFormat || fields.checksum != checksum(key, fields)) {
    throw_invalid("id did not come from rf_get_unique_id, or not all of its {} bytes were copied",
                  sizeof id);
  }
  if (fields.rendezvous.port != 0) {
    return {key, Venue{.addresses = {fields.rendezvous}, .ticket = fields.ticket}};
  }
  const Tag here = host_tag(key);
  if (here != fields.host && here != Tag{} && fields.host != Tag{}) {
    throw_invalid(
        "id was made on another host or in another network namespace, and is good only there; to "
        "span hosts, make it with options.network_interface or RANKFOLD_INTERFACE");
  }
  return {key, std::nullopt};
}

}  // namespace rf::bootstrap
