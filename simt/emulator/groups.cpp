#include "simt/emulator/groups.hpp"

#include <map>
#include <utility>
#include <vector>

#include "simt/emulator/observer.hpp"

namespace simt::emulator {
namespace {

struct Group {
  std::vector<void*> offers;
  unsigned present = 0;
};

/// By first thread and size. A block's turn never ends while one of its groups is half gathered, unless it fails.
std::map<std::pair<unsigned, unsigned>, Group>& gathering_groups() {
  static auto& groups = *new std::map<std::pair<unsigned, unsigned>, Group>;
  return groups;
}

}  // namespace

void forget_groups() { gathering_groups().clear(); }

void meet_warps(unsigned rank, unsigned size, void* offer, void (*combine)(GroupOffers)) {
  const Intrinsic inside(SIMT_CALLER());
  Group& group = gathering_groups()[{running_thread() - rank, size}];
  if (observer) observer->arrive_at_group(&group);
  group.offers.resize(size);
  group.offers[rank] = offer;
  if (++group.present == size) {
    combine(group.offers);
    group.present = 0;
    wake_all(&group);
  } else {
    sleep_on(&group);
  }
  if (observer) observer->leave_group(&group);
}

}  // namespace simt::emulator
